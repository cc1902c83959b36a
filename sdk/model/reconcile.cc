#include "sdk/model/reconcile.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sdk/model/derived.h"
#include "sdk/model/tree.h"

namespace perfscope::model {
namespace {

using Count = Reconciler::Count;

// Beyond this, exact counts differ for a reason, such as a call that was given up.
constexpr double kLargestExactShare = 0.02;

// So that exact children give way in proportion to their size.
constexpr double kDoubtPerCount = 1e-9;

Count count_of(Stats& stats, std::size_t parent, std::string_view event) {
  const auto found = stats.counters.find(event);
  Count count;
  if (found == stats.counters.end() || !found->second.total) return count;
  Counter& counter = *(count.counter = &found->second);
  count.parent = parent;
  count.holds_children = stats.calls > 0 && stats.open == 0 && !is_partial(stats, counter);
  count.total = real(*counter.total);
  count.doubt = variance_of(counter);
  return count;
}

double excess_of(const Count& count) {
  const double excess = count.children - count.total;
  if (!count.holds_children || excess <= 0) return 0;
  if (count.doubt + count.children_doubt >= 1) return excess;
  // A task's scopes are booked before the task itself.
  if (count.counter->tasks > 0) return 0;
  // Stolen time that comes to light late is taken off a call that may be too short for it. That
  // leaves a negative self, or a child below zero.
  const double within_calls = count.children_deficit - static_cast<double>(count.counter->self);
  return excess > std::max(kLargestExactShare * count.children, within_calls) ? 0 : excess;
}

// As a child. However unsure a count is, it cannot be too high by more than itself.
double weight_of(const Count& count) {
  return std::min(count.doubt, count.total * count.total) + kDoubtPerCount * count.total;
}

// From the leaves up, each parent rises by its share of the doubt.
void raise_parents(std::vector<Count>& counts) {
  for (std::size_t i = counts.size(); i-- > 0;) {
    Count& count = counts[i];
    if (const double excess = excess_of(count); excess > 0) {
      count.moved = std::floor(excess * count.doubt / (count.doubt + count.children_doubt));
      count.total += count.moved;
    }
    if (count.parent == Reconciler::kNoParent) continue;
    counts[count.parent].children += count.total;
    counts[count.parent].children_doubt += weight_of(count);
  }
}

// From the roots down, the children give up the rest.
void lower_children(std::vector<Count>& counts) {
  std::vector<double> excess(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    Count& count = counts[i];
    const bool was_raised_or_lowered = count.moved != 0;
    if (count.parent != Reconciler::kNoParent && excess[count.parent] > 0) {
      Count& parent = counts[count.parent];
      // At least what the later siblings cannot give.
      parent.children -= count.total;
      const double share =
          std::min(weight_of(count) / std::max(parent.children_doubt, kDoubtPerCount), 1.0);
      const double cut = std::min(std::max(std::round(excess[count.parent] * share),
                                           excess[count.parent] - parent.children),
                                  count.total);
      parent.children_doubt -= weight_of(count);
      excess[count.parent] -= cut;
      count.total -= cut;
      count.moved -= cut;
    }
    const bool has_moved = was_raised_or_lowered || count.moved != 0;
    excess[i] = has_moved && count.holds_children ? count.children - count.total : excess_of(count);
    if (count.parent != Reconciler::kNoParent) counts[count.parent].children_moved += count.moved;
  }
}

void apply_moves(const std::vector<Count>& counts, std::size_t event, std::vector<Shift>& shifts) {
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const Count& count = counts[i];
    if (count.counter == nullptr || (count.moved == 0 && count.children_moved == 0)) continue;
    const auto whole = [](double amount) {
      return static_cast<std::int64_t>(std::clamp(amount, -4e18, 4e18));
    };
    const Shift shift{i, event, whole(count.moved), whole(count.moved - count.children_moved)};
    Counter& counter = *count.counter;
    counter.total = static_cast<std::uint64_t>(std::min(count.total, 1.8e19));
    counter.self = whole(static_cast<double>(counter.self) + static_cast<double>(shift.self));
    counter.propagated = std::min(counter.propagated, *counter.total);
    shifts.push_back(shift);
  }
}

}  // namespace

Reconciler::Reconciler(std::vector<std::string_view> events, std::size_t members)
    : events_(std::move(events)), counts_(events_.size()) {
  for (std::vector<Count>& counts : counts_) counts.reserve(members);
}

void Reconciler::add(Stats& stats, std::size_t parent) {
  for (std::size_t e = 0; e < events_.size(); ++e) {
    counts_[e].push_back(count_of(stats, parent, events_[e]));
  }
}

void Reconciler::note_deficit(std::size_t event, double deficit) {
  std::vector<Count>& counts = counts_[event];
  if (counts.back().parent != kNoParent) counts[counts.back().parent].children_deficit += deficit;
}

std::vector<Shift> Reconciler::run() && {
  std::vector<Shift> shifts;
  for (std::size_t e = 0; e < events_.size(); ++e) {
    raise_parents(counts_[e]);
    lower_children(counts_[e]);
    apply_moves(counts_[e], e, shifts);
  }
  return shifts;
}

void reconcile(Snapshot& snapshot) {
  const Tree tree = make_tree(snapshot);
  Stats absent;
  for (const auto& entry : snapshot.events) {
    Reconciler reconciler({entry.first}, tree.size());
    for (const TreeNode& node : tree) {
      const bool has_row = !node.row->path.empty();
      reconciler.add(
          has_row ? snapshot.scopes[static_cast<std::size_t>(node.row - snapshot.scopes.data())]
                  : absent,
          node.parent);
    }
    std::move(reconciler).run();
  }
}

}  // namespace perfscope::model
