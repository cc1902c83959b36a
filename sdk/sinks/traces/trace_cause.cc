#include "sdk/sinks/traces/trace_cause.h"

#include <algorithm>
#include <array>
#include <map>

#include "sdk/model/derived.h"
#include "sdk/sinks/traces/trace_outliers.h"
#include "sdk/sinks/traces/trace_sums.h"
#include "sdk/sinks/traces/trace_tree.h"
#include "sdk/text/escape.h"

namespace perfscope::sinks {
namespace {

using model::real;

constexpr double kFarMore = 3;  // Times the mean, for a count to be worth naming.
constexpr std::size_t kManyCalls = 4;

// What a path has in a usual call of the trace's path.
struct Usual {
  double calls = 0;
  double ns = 0;
  Split split;
  ByName<double> counts;
};

class CauseFinder {
 public:
  CauseFinder(const Trace& trace, const Snapshot& recorded)
      : trace_(trace),
        recorded_(recorded),
        whole_(whole_call(trace)),
        sums_(sum_by_path(trace, whole_)) {}

  Cause find() {
    Cause cause;
    cause.usual_ns = usual_ns(trace_, recorded_);
    const PathSum* place = &sums_.at(trace_.path);
    // A call that is hardly longer than usual has no extra time to explain.
    if (cause.usual_ns && place->ns > 1.25 * *cause.usual_ns) {
      other_calls_ = real(recorded_.find(trace_.path)->calls - 1);
    }
    Usual usual = usual_of(trace_.path, cause.usual_ns.value_or(0));
    const double half = (place->ns - usual.ns) / 2;
    while (!(cause.surplus = more_calls_of(*place, usual))) {
      const PathSum* worst = nullptr;
      Usual worst_usual;
      for (const PathSum* child : place->children) {
        Usual own = usual_of(*child->path, usual.ns);
        if (child->ns - own.ns <= (worst != nullptr ? worst->ns - worst_usual.ns : half)) continue;
        worst = child;
        worst_usual = std::move(own);
      }
      if (worst == nullptr) break;
      // The listed calls of a child that ran far more often are only its longest.
      const bool is_partly_listed = place->omitted_ns > 0 && worst->calls.size() >= kManyCalls;
      if (is_partly_listed && more_calls_in(*place, usual)) break;
      place = worst;
      usual = std::move(worst_usual);
    }
    explain(*place, usual, cause);
    return cause;
  }

 private:
  // The row without the trace's own calls, and at most `most_ns` long. Other slow calls are still
  // in it, so the time goes by the median.
  Usual usual_of(const Path& path, double most_ns) const {
    const ScopeRow* row = recorded_.find(path);
    if (row == nullptr || other_calls_ == 0) return {};
    const auto found = sums_.find(path);
    const PathSum none;
    const PathSum& traced = found != sums_.end() ? found->second : none;
    const double calls = real(row->calls) - real(traced.calls.size());
    if (calls <= 0) return {};

    Usual usual;
    usual.calls = calls / other_calls_;
    const double wall = real(row->wall_ns.total);
    const double mean = (wall > traced.sum_ns ? wall - traced.sum_ns : wall) / calls;
    usual.ns = std::min(std::min(real(row->wall_ns.percentile(0.5)), mean) * usual.calls, most_ns);
    ByName<double> totals;
    for (const auto& [event, counter] : row->counters) {
      const std::optional<model::Figure> each = model::per_call(*row, event);
      if (!each) continue;
      const double total = totals[event] = each->value * real(row->calls);
      usual.counts[event] = std::max(total - count_in(traced.counts, event), 0.0) / other_calls_;
    }
    Split split = split_time(wall, wall - real(row->suspended_ns.value_or(0)), totals);
    split.add(traced.split, -1);
    usual.split = split.scaled_to(usual.ns);
    return usual;
  }

  std::vector<const ScopeRow*> rows_below(const Path& path) const {
    std::vector<const ScopeRow*> rows;
    auto row = std::upper_bound(recorded_.scopes.begin(), recorded_.scopes.end(), path,
                                [](const Path& a, const ScopeRow& b) { return a < b.path; });
    for (; row != recorded_.scopes.end() && lies_within(row->path, path); ++row) {
      rows.push_back(&*row);
    }
    return rows;
  }

  // Whether so many more calls account for the place's time, but for its wait for a CPU.
  static bool keeps_pace(double calls, double mean, const PathSum& place, const Usual& usual) {
    mean = std::max(mean, 1.0);
    const double ns = place.ns - place.split.scaled_to(place.ns)[Activity::kQueued];
    return calls >= kFarMore * mean && calls / mean * usual.ns >= ns / kFarMore;
  }

  std::optional<Surplus> more_calls_of(const PathSum& place, const Usual& usual) const {
    // With some left out, the count would be too low. The parent has it.
    if (trace_.omitted.calls > place.calls.size() / 10) return std::nullopt;
    const double calls = real(place.calls.size());
    if (!keeps_pace(calls, usual.calls, place, usual)) return std::nullopt;
    return Surplus{"calls", calls, usual.calls};
  }

  // A trace does not say where its omitted calls were, so they go by their time.
  std::optional<Surplus> more_calls_in(const PathSum& place, const Usual& usual) const {
    if (other_calls_ == 0) return std::nullopt;
    double calls = 0;
    double omitted_ns = 0;
    for (auto sum = sums_.find(*place.path);
         sum != sums_.end() && lies_within(sum->first, *place.path); ++sum) {
      if (&sum->second != &place) calls += real(sum->second.calls.size());
      omitted_ns += sum->second.omitted_ns;
    }
    if (omitted_ns >= 0.9 * real(trace_.omitted.wall_ns)) calls += real(trace_.omitted.calls);
    const std::vector<const ScopeRow*> rows = rows_below(*place.path);
    double in_rows = 0;
    for (const ScopeRow* row : rows) in_rows += real(row->calls);
    const double mean = std::max(in_rows - calls, 0.0) / other_calls_;
    if (!keeps_pace(calls, mean, place, usual)) return std::nullopt;
    for (const ScopeRow* row : rows) {
      const double of_others = in_rows - real(row->calls);  // In all of the log.
      if (of_others >= calls / 2 || real(row->calls) <= of_others) continue;
      const std::string& name = row->path.back();
      return Surplus{of_others == 0 ? "calls of " + name : "calls (mostly " + name + ")", calls,
                     mean};
    }
    return Surplus{"calls inside it", calls, mean};
  }

  // The event that costs most, if that is enough to explain the extra CPU time.
  std::optional<Surplus> more_events(const PathSum& place, const Usual& usual,
                                     double extra_ns) const {
    if (other_calls_ == 0) return std::nullopt;
    std::optional<Surplus> best;
    double best_ns = extra_ns / 10;
    for (const auto& [event, count] : place.counts) {
      const double mean = count_in(usual.counts, event);
      const double ns = (count - mean) * model::quantity_of(event).typical_ns;
      if (count < kFarMore * std::max(mean, 1.0) || ns <= best_ns) continue;
      best = Surplus{event, count, mean, place.estimated.count(event) > 0};
      best_ns = ns;
    }
    return best;
  }

  // The split of the time that no child of `place` covers.
  static Split between_children(const PathSum& place, double ns) {
    Split split = place.split;
    const auto is_on_its_thread = [&](const PathSum& child) {
      return !child.span && child.calls[0]->tid == place.calls[0]->tid;
    };
    for (const PathSum* child : place.children) {
      if (place.span || is_on_its_thread(*child)) split.add(child->split, -1);
    }
    split[Activity::kRunning] = std::max(split[Activity::kRunning] - place.omitted_ns, 0.0);
    if (!place.span) return split.scaled_to(ns);
    split[Activity::kSuspended] = 0;  // Its children can overlap, so it is what remains.
    split[Activity::kSuspended] = std::max(ns - split.sum(), 0.0);
    return split.scaled_to(ns);
  }

  void explain(const PathSum& place, const Usual& usual, Cause& cause) const {
    cause.place = *place.path;
    cause.place_ns = place.ns;
    Split split = place.split.scaled_to(place.ns);
    Split usual_split = usual.split;
    if (!cause.surplus) cause.surplus = more_calls_in(place, usual);

    Stretches of_children;
    for (const PathSum* child : place.children) {
      of_children.insert(of_children.end(), child->stretches.begin(), child->stretches.end());
    }
    const double children_ns = covered_by(of_children) + place.omitted_ns;
    if (!cause.surplus && children_ns > 0) {
      Split usual_own = usual.split;
      for (const ScopeRow* row : rows_below(*place.path)) {
        if (row->path.size() > place.path->size() + 1) continue;
        usual_own.add(usual_of(row->path, usual.ns).split, -1);
      }
      const double own_ns = std::max(place.ns - children_ns, 0.0);
      cause.part = Cause::Part::kAcrossChildren;
      if (own_ns - usual_own.sum() >= (place.ns - usual.ns) / 2) {
        cause.part = Cause::Part::kBetweenChildren;
        cause.place_ns = own_ns;
        split = between_children(place, own_ns);
        usual_split = usual_own;
      }
    }
    if (!place.span && place.counts.count(model::kTaskClock) == 0) return;

    const auto growth = [&](Activity activity) { return split[activity] - usual_split[activity]; };
    std::array<Activity, 5> order{Activity::kRunning, Activity::kQueued, Activity::kBlocked,
                                  Activity::kOffCpu, Activity::kSuspended};
    std::stable_sort(order.begin(), order.end(),
                     [&](Activity a, Activity b) { return growth(a) > growth(b); });
    for (const Activity activity : {order[0], order[1]}) {
      if (split[activity] <= 0 || growth(activity) < growth(order[0]) / 2) break;
      cause.activities.emplace_back(activity, split[activity]);
    }
    // Waiting for a CPU comes with any long run on a busy machine, and must not hide what ran.
    if (growth(Activity::kRunning) < std::max(usual.ns, growth(order[0]) / 50) &&
        order[0] != Activity::kRunning) {
      return;
    }
    if (order[0] != Activity::kRunning && order[0] != Activity::kQueued) return;
    if (cause.activities.size() == 1 && order[0] == Activity::kQueued) {
      cause.activities.emplace_back(Activity::kRunning, split[Activity::kRunning]);
    }
    if (!cause.surplus) {
      cause.surplus = more_events(place, usual, growth(Activity::kRunning));
    }
    cause.function = hottest_function(cause);
  }

  std::string hottest_function(const Cause& cause) const {
    constexpr double kLeastSamples = 3;
    ByName<double> hits;
    double all = 0;
    for (const Sample& sample : trace_.samples) {
      const bool inside = cause.part == Cause::Part::kBetweenChildren
                              ? sample.path == cause.place
                              : lies_within(sample.path, cause.place);
      if (!inside) continue;
      all += real(sample.count);
      if (!sample.stack.empty()) hits[text::frame_name(sample.stack[0])] += real(sample.count);
    }
    for (const auto& [function, count] : hits) {
      if (count >= kLeastSamples && count > all / 2) return function;
    }
    return {};
  }

  const Trace& trace_;
  const Snapshot& recorded_;
  const TraceCall whole_;
  const std::map<Path, PathSum> sums_;
  double other_calls_ = 0;  // Of the trace's path. With none, everything is usually zero.
};

}  // namespace

Cause find_cause(const Trace& trace, const Snapshot& recorded) {
  return CauseFinder(trace, recorded).find();
}

}  // namespace perfscope::sinks
