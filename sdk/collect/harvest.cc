#include "sdk/collect/harvest.h"

#include <algorithm>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/collect/calls.h"
#include "sdk/collect/details.h"
#include "sdk/model/histogram.h"
#include "sdk/record/budget/estimator.h"
#include "sdk/record/budget/timing.h"
#include "sdk/record/counts.h"
#include "sdk/record/repair.h"

namespace perfscope::collect {
namespace {

using base::Clock;
using record::Node;
using record::NodeKind;

// How far a running sum has come since it was last seen.
template <typename T>
T advance(T now, T& seen) {
  return now - std::exchange(seen, now);
}

Growth advance(Growth now, Growth& seen) {
  return {advance(now.total, seen.total), advance(now.self, seen.self)};
}

Growth sums_of(const record::Tally& tally) {
  const std::int64_t children = tally.closed_children.acquire();
  const std::int64_t total = tally.total.acquire();
  return {total, total - children};
}

// From ticks with kTimeBits of fraction.
double own_ns(std::uint64_t time) {
  return static_cast<double>(Clock::to_ns(time)) / (1 << record::kTimeBits);
}

// Takes the mean of the prices that the thread has measured since the last harvest, if any.
void follow_price(const record::PriceLog& log, PriceCursor& cursor) {
  const std::uint64_t version = log.version.acquire();
  const record::CallPrice sums{log.total.acquire(), log.inside.acquire(), log.untimed.acquire()};
  if (version % 2 != 0 || version != log.version.acquire() || version == cursor.version) return;
  const std::uint64_t count = advance(version, cursor.version) / 2;
  cursor.mean = {advance(sums.total, cursor.sums.total) / count,
                 advance(sums.inside, cursor.sums.inside) / count,
                 advance(sums.untimed, cursor.sums.untimed) / count};
}

bool is_in_tree(const Node& node) {
  return node.kind != NodeKind::kTask && node.kind != NodeKind::kSpan;
}

void add_sources(const Node& node, Account& account) {
  for (const base::Shared<std::uint32_t>& shared : node.published.sources) {
    const std::uint32_t source = shared.acquire();
    std::vector<std::uint32_t>& known = account.sources;
    if (source != 0 && std::find(known.begin(), known.end(), source) == known.end()) {
      known.push_back(source);
    }
  }
}

// Moves one node's news to the ledger, after its children's. A call that ends meanwhile may be seen
// in part; it changes the count of calls last, so the rest is taken the next time.
class NodeHarvest {
 public:
  NodeHarvest(const record::Thread& thread, const Node& node, NodeCursor& cursor,
              NodeCursor* parent, const ThreadCursor& prices, const Moment& now, Ledger& ledger)
      : thread_(thread),
        node_(node),
        cursor_(cursor),
        parent_(parent),
        price_(node.kind != NodeKind::kSpan ? prices.price() : record::CallPrice()),
        whole_price_(node.kind != NodeKind::kSpan ? prices.whole_price.mean : record::CallPrice()),
        now_(now),
        ledger_(ledger),
        plan_(ledger.plan()),
        thread_name_(node.tree->thread_name.acquire()) {}

  void run(Extras& extras) {
    take_calls(node_, plan_, cursor_.calls, news_);
    calls_ = news_.count.calls() - cursor_.calls;
    take_sums();
    const HeldTime::Released own = take_own_time();
    // A self time that rests on estimates says nothing of what can have been spent in it.
    const bool is_measured = untimed_.calls == 0 && untimed_children_ == 0;
    const double paid = at_price(price_) - (is_measured ? own.excess : 0);
    extras.overhead_ns += paid;
    extras.hidden_overhead_ns += at_price(whole_price_) - paid;
    std::vector<Bucket> histogram = take_histogram(node_, news_, cursor_);

    // A task with the empty path has nowhere to go; its scopes have nodes of their own.
    Account nowhere;
    Account& account = node_.path != 0 ? ledger_.account(node_.path, thread_name_) : nowhere;
    for (unsigned kind = 0; kind < record::kWorkKinds; ++kind) {
      account.work[kind] += take_work(node_.published.work[kind], cursor_.work[kind]);
    }
    take_counts();
    account.untimed_children += untimed_children_;

    if (node_.kind == NodeKind::kTask) {
      const auto at_least_zero = [](std::int64_t ns) {
        return static_cast<std::uint64_t>(std::max<std::int64_t>(ns, 0));
      };
      ledger_.span_times().add_tasks(node_.path, at_least_zero(wall_.total - lent_.total),
                                     at_least_zero(wall_.total - wall_.self));
      account.tasks_own.self += own.self;
      for (std::uint32_t path = node_.path; path != 0; path = record::path_step(path).parent) {
        Account& ancestor = ledger_.account(path, thread_name_);
        ancestor.tasks_own.total += own.total;
        add_events(ancestor, path == node_.path);
      }
      return;
    }
    account.calls += calls_;
    account.untimed += untimed_.calls;
    account.untimed_ns += static_cast<std::int64_t>(untimed_.ns);
    account.total_ns += wall_.total;
    if (node_.kind == NodeKind::kSpan) {
      const auto ns = static_cast<std::uint64_t>(wall_.total);
      account.span_ns = account.span_ns.value_or(0) + ns;
      ledger_.span_times().add_spans(node_.path, calls_, ns);
    } else {
      account.self_ns += wall_.self;
    }
    account.lent_ns += lent_.total;
    account.own.total += own.total;
    account.own.self += own.self;
    if (account.histogram.empty()) {
      account.histogram = std::move(histogram);
    } else {
      model::merge_histogram(account.histogram, histogram);
    }
    add_events(account, true);
    add_slowest(account);
    add_sources(node_, account);
  }

 private:
  struct SlotNews {
    Growth growth;
    std::int64_t own;
    double variance;
  };

  void take_sums() {
    const Node::Published& sums = node_.published;
    const auto self_ns = static_cast<std::int64_t>(sums.self_ns.acquire());
    wall_ = advance({static_cast<std::int64_t>(sums.total_ns.acquire()), self_ns}, cursor_.wall);
    const double variance = take_untimed();
    is_open_ = sums.start.acquire() != 0;
    lent_ = advance(sums_of(node_.lent), cursor_.lent);
    const std::uint64_t rdpmc_calls = advance(sums.rdpmc_calls.acquire(), cursor_.rdpmc_calls);
    measured_ = advance(sums.measured.acquire(), cursor_.measured) + rdpmc_calls;
    unreadable_ = advance(sums.unreadable.acquire(), cursor_.unreadable);

    cursor_.corrections.resize(plan_.corrections.size);
    for (unsigned i = 0; i < plan_.corrections.size; ++i) {
      corrections_[i] = {advance(sums_of(node_.corrections(plan_)[i]), cursor_.corrections[i]), 0,
                         0};
    }
    Growth& cpu = corrections_[kernel::kOffCpuCorrection].growth;
    cpu = {wall_.total - cpu.total - lent_.total, wall_.self - cpu.self - lent_.self};
    corrections_[kernel::kOffCpuCorrection].variance = variance;
    if (node_.kind == NodeKind::kSpan) {  // All of its counts come from its tasks.
      cpu = {};
      measured_ = calls_;
    }

    cursor_.slots.resize(plan_.slot_count);
    if (parent_ != nullptr) parent_->slots.resize(plan_.slot_count);
    for (unsigned slot = 0; slot < plan_.slot_count; ++slot) take_slot(slot);
    for (unsigned slot = 0; slot < std::min(plan_.slot_count, record::kMostRdpmcOnlyEvents);
         ++slot) {
      slots_[slot].own +=
          static_cast<std::int64_t>(rdpmc_calls) * thread_.published.rdpmc_inside[slot].get();
    }
  }

  // Adds the estimates to the wall time, and gives their variance.
  double take_untimed() {
    const Untimed children = std::exchange(cursor_.untimed_children, {});
    untimed_children_ = children.calls;
    wall_.self -= static_cast<std::int64_t>(children.ns);
    const record::Timing* timing = node_.published.timing.acquire();
    if (timing == nullptr) return 0;
    untimed_.calls = std::min(timing->untimed_calls.get() - cursor_.untimed.calls, calls_);
    cursor_.untimed.calls += untimed_.calls;
    untimed_.ns = advance(timing->untimed_ns.get(), cursor_.untimed.ns);
    wall_.total += static_cast<std::int64_t>(untimed_.ns);
    wall_.self += static_cast<std::int64_t>(untimed_.ns);
    parent_->untimed_children.calls += untimed_.calls;
    parent_->untimed_children.ns += untimed_.ns;
    return std::max(advance(timing->variance.get(), cursor_.untimed_variance),
                    untimed_.calls > 0 ? 1.0 : 0.0);
  }

  double timed_calls() const { return static_cast<double>(calls_ - untimed_.calls); }
  double at_price(const record::CallPrice& price) const {
    return timed_calls() * own_ns(price.total) +
           static_cast<double>(untimed_.calls) * own_ns(price.untimed);
  }

  // The owner books unread calls only with the next one that it reads, so the last few are added
  // here.
  void take_slot(unsigned slot) {
    const record::ReadTally& tally = node_.tallies()[slot];
    NodeCursor::Slot& seen = cursor_.slots[slot];
    Growth sums = sums_of(tally);
    const auto unread_calls =
        static_cast<std::int64_t>(news_.count.calls() - node_.published.estimated.acquire());
    const std::int64_t unread =
        record::expected_count(tally.expected.get(), std::max<std::int64_t>(unread_calls, 0));
    const std::int64_t more_unread = advance(unread, seen.unread);
    if (parent_ != nullptr) parent_->slots[slot].children_unread += more_unread;
    sums.total += unread;
    sums.self += unread - seen.children_unread;
    slots_[slot] = {advance(sums, seen.seen), advance(tally.own.get(), seen.own),
                    advance(tally.variance.get(), seen.variance)};
  }

  HeldTime::Released take_own_time() {
    const double inside = timed_calls() * own_ns(price_.inside);
    const auto total_ns = static_cast<double>(wall_.total);
    const HeldTime::Released own =
        cursor_.held.release(total_ns, static_cast<double>(wall_.self), inside, is_open_);
    if (parent_ != nullptr) {
      parent_->held.self += at_price(price_) - inside;
      parent_->held.in_children += own.total;
      parent_->held.children_ns += total_ns;
    }
    return own;
  }

  // The open call's work waits for its end.
  std::uint64_t take_work(const record::Work& work, std::uint64_t& seen) const {
    const std::uint64_t total = work.total.acquire();
    const std::uint64_t call = work.call.acquire();
    const bool is_open = call != 0 && call == node_.published.start.acquire();
    const std::uint64_t closed = is_open ? work.settled.acquire() : total;
    return closed > seen ? advance(closed, seen) : 0;
  }

  void take_counts() {
    cursor_.counts.resize(node_.published.count_size.acquire());
    const record::Work* counts = node_.published.counts.acquire();
    for (std::size_t i = 0; i < cursor_.counts.size(); ++i) {
      add_count(i, take_work(counts[i], cursor_.counts[i]));
    }
    const std::array<std::uint32_t, 2> numbers = record::allocation_counts();
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::uint64_t amount =
          advance(node_.published.allocations[i].get(), cursor_.allocations[i]);
      if (numbers[i] != 0) add_count(numbers[i] - 1, amount);
    }
  }

  void add_count(std::size_t index, std::uint64_t amount) {
    for (std::uint32_t path = node_.path; path != 0 && amount != 0;
         path = record::path_step(path).parent) {
      std::vector<CountSums>& sums = ledger_.account(path, thread_name_).counts;
      if (sums.size() <= index) sums.resize(index + 1);
      sums[index].total += amount;
      if (path == node_.path) sums[index].self += amount;
    }
  }

  void add_events(Account& account, bool with_self) {
    const bool is_task = node_.kind == NodeKind::kTask;
    for (unsigned e = 0; e < plan_.event_count; ++e) {
      if ((node_.tree->events >> e & 1) == 0) continue;
      const kernel::PlannedEvent& event = plan_.events[e];
      const SlotNews& news = (event.every_call ? corrections_ : slots_)[event.slot];
      EventSums& sums = account.events[e];
      sums.total += news.growth.total;
      sums.own += news.own;
      sums.variance += news.variance;
      if (with_self) sums.self += news.growth.self;
      if (is_task) sums.propagated += news.growth.total;
      if (news.growth.total != 0 || news.own != 0) ledger_.note_moved(e);
      (is_task ? sums.tasks : sums.eligible) +=
          calls_ - (event.every_call ? 0 : std::min(unreadable_, calls_));
      (is_task ? sums.tasks_measured : sums.measured) += event.every_call ? calls_ : measured_;
      if (!event.is_scaled) continue;
      const Growth& enabled = slots_[plan_.enabled_slot].growth;
      const Growth& lost = slots_[plan_.groups[event.group].lost_slot()].growth;
      sums.enabled_ns += enabled.total;
      sums.lost_ns += lost.total;
      sums.self_enabled_ns += with_self ? enabled.self : 0;
      sums.self_lost_ns += with_self ? lost.self : 0;
    }
  }

  void add_slowest(Account& account) const {
    if (const std::uint64_t shortest = news_.shortest_long_ns;
        shortest != 0 && (account.shortest_long_ns == 0 || shortest < account.shortest_long_ns)) {
      account.shortest_long_ns = shortest;
    }
    if (!news_.slowest) return;
    const record::SlowCall& slowest = *news_.slowest;
    if (account.slowest && account.slowest->wall_ns >= slowest.wall_ns) return;

    SlowestCall& call = account.slowest.emplace();
    call.start_unix_ns = now_.unix_ns_at(slowest.start_ticks);
    call.wall_ns = slowest.wall_ns;
    call.tid = slowest.tid;
    call.thread = thread_name_of(slowest.thread_name);
    const record::SlowCallDetails& details = news_.slowest_details;
    account.set_slowest_counts(details.counts);
    if (slowest.has_estimates) call.estimated = read_events_of(thread_.plan(), details.counts);
    for (unsigned i = 0; i < details.tag_count; ++i) add_tag(call.tags, details.tags[i]);
  }

  const record::Thread& thread_;
  const Node& node_;
  NodeCursor& cursor_;
  NodeCursor* parent_;  // Null for a task, whose parent changes from call to call.
  const record::CallPrice price_;
  const record::CallPrice whole_price_;
  const Moment& now_;
  Ledger& ledger_;
  const kernel::Plan& plan_;
  const std::uint32_t thread_name_;

  NewCalls news_;
  bool is_open_ = false;
  std::uint64_t calls_ = 0;
  std::uint64_t measured_ = 0;
  std::uint64_t unreadable_ = 0;
  Untimed untimed_;
  std::uint64_t untimed_children_ = 0;
  Growth wall_{};
  Growth lent_{};
  SlotNews slots_[kernel::kMaxSlots];  // Only the plan's are filled in.
  SlotNews corrections_[model::kSourceCount];
};

void add_open_call(Account& account, std::uint64_t start, const Moment& now) {
  ++account.open;
  const std::uint64_t age = now.ticks > start ? std::min(now.ticks - start, Clock::age()) : 0;
  account.oldest_open_ns = std::max(account.oldest_open_ns, Clock::to_ns(age));
}

void note_if_open(const Node& node, NodeCursor& cursor, const Moment& now, Ledger& ledger) {
  const std::uint64_t start = node.start();
  if (start == 0 || node.kind == NodeKind::kTask) return;
  // Another thread has tried to end it, and its own may never notice. Only a block has a source.
  if (record::is_orphan(node, start)) {
    return record::note_suspended_source(node.published.sources[0].acquire(), 0);
  }
  Account& account = ledger.account(node.path, node.tree->thread_name.acquire());
  if (record::is_untimed(start) && std::exchange(cursor.untimed_open_call, start) != start) {
    cursor.first_seen_open = now.ticks;
  }
  add_open_call(account, record::is_untimed(start) ? cursor.first_seen_open : start, now);
  add_sources(node, account);
}

}  // namespace

Moment Moment::now() { return {Clock::now(), base::kernel_ns(CLOCK_REALTIME)}; }

std::uint64_t Moment::unix_ns_at(std::uint64_t other_ticks) const {
  return other_ticks <= ticks ? unix_ns - Clock::to_ns(ticks - other_ticks)
                              : unix_ns + Clock::to_ns(other_ticks - ticks);
}

void harvest_open_spans(const Moment& now, Ledger& ledger) {
  record::process->cells.for_each_cell([&](const trace::Cell& cell) {
    const trace::Ticket span = trace::Ticket::of(cell);
    if (!span.is_of_span() || !span.is_open()) return;
    const std::uint32_t path = cell.path.acquire();
    const std::uint32_t thread_name = cell.thread.acquire();
    const std::uint64_t start = cell.start.acquire();
    if (path == 0 || !span.is_open()) return;
    Account& account = ledger.account(path, thread_name);
    add_open_call(account, start, now);
    account.span_ns = account.span_ns.value_or(0);
    ledger.span_times().add_open_span(path);
  });
}

void harvest(const record::Thread& thread, ThreadCursor& cursor, const Moment& now, Ledger& ledger,
             Extras& extras) {
  follow_price(thread.published.whole_prices, cursor.whole_price);
  follow_price(thread.published.paid_prices, cursor.paid_price);
  const Node* const newest = thread.published.nodes.acquire();
  if (newest != nullptr) cursor.nodes.resize(newest->number + 1);
  OpenCursor own;
  OpenCursor parent;  // It stays open from one sibling to the next.
  for (const Node* node = newest; node != nullptr; node = node->next) {
    PackedCursor& packed = cursor.nodes[node->number];
    if (parent.is_of(packed)) parent.close();
    const bool has_new_calls = node->calls() != packed.calls();
    if (!has_new_calls && node->start() == 0 && !node->is_root()) continue;
    NodeCursor& seen = own.open(packed);
    const double measured_ns = own_ns(advance(node->published.own_time.get(), seen.own_time));
    seen.held.self += measured_ns;
    extras.overhead_ns += measured_ns;
    if (has_new_calls) {
      NodeCursor* above =
          is_in_tree(*node) ? &parent.open(cursor.nodes[node->parent->number]) : nullptr;
      NodeHarvest(thread, *node, seen, above, cursor, now, ledger).run(extras);
    }
    note_if_open(*node, seen, now, ledger);
    own.close();
  }
  extras.overhead_ns += static_cast<double>(
      Clock::to_ns(advance(thread.published.overhead_ticks.get(), cursor.overhead_ticks)));
  for (std::size_t kind = 0; kind < record::kDropKinds; ++kind) {
    extras.drops[kind] += advance(thread.published.drops[kind].get(), cursor.drops[kind]);
  }
}

}  // namespace perfscope::collect
