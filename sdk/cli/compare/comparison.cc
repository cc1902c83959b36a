#include "sdk/cli/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "sdk/cli/compare/statistics.h"
#include "sdk/model/derived.h"
#include "sdk/model/histogram.h"
#include "sdk/model/net.h"
#include "sdk/model/topdown.h"

namespace perfscope::cli {
namespace {

using model::kTaskClock;
using model::real;

// A run's fastest call and its percentiles come from histogram buckets, and are never surer than
// those.
constexpr std::string_view kFastest = "fastest call";
constexpr double kBucketResolution = 0.02;

// One path on one side: each quantity's value in each run that has it.
struct Side {
  ByName<std::vector<double>> values;
  std::vector<double> own_ns;   // The library's time that was taken off, in each run.
  bool has_own_counts = false;  // Much of the metric was the library's, and was taken off.
  std::size_t runs = 0;         // Those with calls.
  bool estimate = false;

  const std::vector<double>* find(std::string_view name) const {
    const auto found = values.find(name);
    return found == values.end() ? nullptr : &found->second;
  }
};

struct Sides {
  Side before;
  Side after;
  Basis basis = Basis::kNet;

  std::optional<Movement> movement(std::string_view name) const {
    const std::vector<double>* a = before.find(name);
    const std::vector<double>* b = after.find(name);
    if (a == nullptr || b == nullptr) return std::nullopt;
    return Movement{std::string(name), median(*a), median(*b)};
  }

  std::size_t runs(std::string_view name) const {
    return movement(name) ? std::min(before.find(name)->size(), after.find(name)->size()) : 0;
  }

  double p(std::string_view name, bool trim) const {
    return difference_p(
        *before.find(name), *after.find(name), trim,
        name == kFastest || find_percentile(name) != nullptr ? kBucketResolution : 0);
  }
};

// With the calls spread evenly over their bucket. A bucket's middle would move in steps of up to
// 6%.
double interpolated(const WallTime& wall, double calls_below) {
  for (const Bucket& bucket : wall.histogram) {
    if (calls_below <= real(bucket.count)) {
      const double least = real(std::max(bucket.lower_ns, wall.min));
      const double most = real(std::min(model::bucket_ceiling(bucket.lower_ns), wall.max));
      return least + std::max(most - least, 0.0) * calls_below / real(bucket.count);
    }
    calls_below -= real(bucket.count);
  }
  return real(wall.max);
}

void add_percentile(Side& side, const Stats& row, const Percentile& percentile, bool is_net) {
  if (row.calls < percentile.least_calls || row.wall_ns.histogram.empty()) return;
  const double ns = interpolated(row.wall_ns, percentile.quantile * real(row.calls));
  // As model::take_own_time_off() has it: the mean part, and less of a shorter call.
  const double own = is_net ? real(std::min(row.own_ns->total, row.wall_ns.total)) : 0;
  side.own_ns.push_back(own *
                        std::min(1 / real(row.calls), ns / std::max(real(row.wall_ns.total), 1.0)));
  side.values[std::string(percentile.name)].push_back(ns - side.own_ns.back());
}

void add_means(Side& side, Stats row, const Question& question, bool is_net) {
  const Per per = question.per;
  const double units = real(per == Per::kCall   ? row.calls
                            : per == Per::kByte ? row.bytes
                                                : row.items);
  if (units == 0) return;
  row.wall_ns.histogram.clear();  // It would be moved for nothing.
  if (is_net) model::take_own_time_off(row);
  side.own_ns.push_back(is_net ? real(row.own_ns->total) / units : 0);
  const bool of_time = question.metric == kWall || find_percentile(question.metric) != nullptr;
  side.estimate = side.estimate || (of_time && row.untimed > 0);
  side.values[std::string(kWall)].push_back(real(row.wall_ns.total) / units);
  if (per == Per::kCall && row.calls > 1) {
    side.values[std::string(kFastest)].push_back(real(row.wall_ns.min));
  }
  if (const auto off_cpu = model::off_cpu_ns(row)) {
    side.values[std::string(kOffCpu)].push_back(real(*off_cpu) / units);
  }
  for (const auto& counter : row.counters) {
    const std::optional<model::Figure> mean = model::per_call(row, counter.first);
    if (!mean) continue;
    side.values[counter.first].push_back(mean->value * (real(row.calls) / units));
    if (counter.first != question.metric) continue;
    side.estimate = side.estimate || mean->estimate;
    // `own` covers only what was measured, while `total` is scaled up to the whole.
    const double measured = real(*counter.second.total) * counter.second.coverage();
    side.has_own_counts = side.has_own_counts ||
                          (model::quantity_of(counter.first).summing == model::Summing::kScaled &&
                           real(counter.second.own) > question.threshold * measured);
  }
}

// Roughly the CPU time of one event, only to tell which counter's change is big enough to matter.
std::optional<double> nanoseconds_each(std::string_view event, const Sides& sides) {
  const model::Quantity& quantity = model::quantity_of(event);
  if (quantity.name == model::kInstructions) {
    const std::optional<Movement> cpu = sides.movement(kTaskClock);
    const double count = sides.movement(event)->before;
    if (cpu && count > 0) return cpu->before / count;
  }
  return quantity.typical_ns > 0 ? std::optional(quantity.typical_ns) : std::nullopt;
}

// Several tests look for the change, and the smallest p is multiplied by their number. Beside the
// cost itself, with and without its disturbed runs, wall time has witnesses that a busy machine
// sways less. One is heard only if its own change is large enough to count.
double evidence(const Sides& sides, const Movement& moved, double threshold) {
  double least = sides.p(moved.name, false);
  int tests = 1;
  if (sides.runs(moved.name) >= 5) {
    least = std::min(least, sides.p(moved.name, true));
    ++tests;
  }
  for (const auto& entry : sides.after.values) {
    const std::string& name = entry.first;
    if (moved.name != kWall || sides.runs(name) < kLeastRuns) continue;
    const Movement witness = *sides.movement(name);
    const std::optional<double> cost =
        name == kTaskClock || name == kFastest ? 1 : nanoseconds_each(name, sides);
    if (!cost || witness.before + witness.after == 0) continue;
    ++tests;
    const double along = std::copysign(*cost, moved.difference()) * witness.difference();
    if (along > threshold * moved.before) least = std::min(least, sides.p(name, false));
  }
  return std::min(1.0, least * tests);
}

// The counter that accounts for most of `effect`: by its cost if that is known and `effect` is a
// time, or else by having moved at least half as far in proportion.
std::optional<Movement> leading_counter(const Sides& sides, const Movement& effect, bool is_time) {
  constexpr double kLeastPart = 0.2;
  std::optional<Movement> leader;
  double best = 0;
  for (const auto& entry : sides.after.values) {
    const std::string& name = entry.first;
    const std::optional<Movement> counter = sides.movement(name);
    const auto input = model::find_topdown_input(name);  // The first measures all of the work.
    const bool is_clock =
        name == kWall || name == kOffCpu || name == kFastest || name.rfind("cycles", 0) == 0 ||
        // It follows the length of a call, whatever made that longer.
        model::quantity_of(name).source == model::Source::kPreemptions ||
        (input && input->index == 0) || model::unit_of(name) == model::Unit::kNanoseconds;
    if (!counter || is_clock || name == effect.name) continue;
    double part = 0;
    if (const auto cost = is_time ? nanoseconds_each(name, sides) : std::nullopt) {
      part = *cost * counter->difference() / effect.difference();
    } else if (counter->change() / effect.change() >= 0.5) {
      part = kLeastPart;
    }
    if (part < kLeastPart || part <= best || std::abs(counter->change()) < 0.01) continue;
    best = part;
    leader = counter;
  }
  return leader;
}

// Whether CPU time is behind a change of wall time. On a busy machine more work also waits longer
// for a CPU, so moving in proportion is enough, as long as it is a fair part of the call.
bool is_driven_by(const Movement& cpu, const Movement& wall) {
  return cpu.difference() / wall.difference() >= 0.5 ||
         (cpu.change() / wall.change() >= 0.5 && cpu.before >= 0.2 * wall.before);
}

std::vector<Movement> explain(const Sides& sides, const Movement& moved) {
  std::vector<Movement> causes;
  const auto add = [&](const std::optional<Movement>& cause) {
    if (cause) causes.push_back(*cause);
  };
  const auto goes_along = [&](const std::optional<Movement>& other) {
    return other && other->difference() / moved.difference() > 0;
  };
  const std::optional<Movement> cpu = sides.movement(kTaskClock);
  if (moved.name != kWall) {
    add(leading_counter(sides, moved, model::unit_of(moved.name) == model::Unit::kNanoseconds));
  } else if (!cpu) {
    add(leading_counter(sides, moved, true));
  } else if (!is_driven_by(*cpu, moved)) {
    if (const auto off_cpu = sides.movement(kOffCpu); goes_along(off_cpu)) add(off_cpu);
    const std::optional<Movement> queued = sides.movement(model::kRunQueueWait);
    if (queued && queued->difference() / moved.difference() >= 0.5) add(queued);
    const std::optional<Movement> switches = sides.movement(model::kContextSwitches);
    if (goes_along(switches) && std::abs(switches->change()) >= 0.1) add(switches);
  } else {
    add(leading_counter(sides, *cpu, true));
    add(cpu);
  }
  return causes;
}

// How much of a change of time may be an error in what was taken off as the library's. A scope's
// price is known to about a third, and errs alike on both sides to about a tenth.
double own_time_doubt(const Sides& sides, const Question& question) {
  if (question.metric != kWall && find_percentile(question.metric) == nullptr &&
      model::quantity_of(question.metric).source != model::Source::kThreadClock) {
    return 0;
  }
  const double before = median(sides.before.own_ns);
  const double after = median(sides.after.own_ns);
  return std::abs(after - before) / 3 + std::min(before, after) / 10;
}

double bucket_width(double ns) {
  const auto whole = static_cast<std::uint64_t>(std::min(ns, 1e18));
  return real(model::bucket_ceiling(whole) - model::bucket_floor(whole)) + 1;
}

Change measure(const Sides& sides, const Question& question) {
  Change change;
  change.basis = sides.basis;
  change.estimate = sides.before.estimate || sides.after.estimate;
  const std::vector<double>* before = sides.before.find(question.metric);
  const std::vector<double>* after = sides.after.find(question.metric);
  if (before != nullptr) change.before = median(*before);
  if (after != nullptr) change.after = median(*after);
  const bool is_percentile = find_percentile(question.metric) != nullptr;
  if (is_percentile) change.verdict = Verdict::kTooFewCalls;
  if (sides.before.runs == 0) change.verdict = Verdict::kAdded;
  if (sides.after.runs == 0) change.verdict = Verdict::kRemoved;
  if (before == nullptr || after == nullptr) return change;
  // The runs that have enough calls must not be too few to tell the noise, where all would do.
  if (is_percentile &&
      sides.runs(question.metric) < std::min({kLeastRuns, sides.before.runs, sides.after.runs})) {
    change.before = change.after = std::nullopt;
    return change;
  }
  if (sides.basis == Basis::kMixed && (sides.before.has_own_counts || sides.after.has_own_counts)) {
    return change;
  }

  const Movement moved = *sides.movement(question.metric);
  if (sides.runs(question.metric) >= kLeastRuns) {
    change.noise = std::max(relative_spread(*before), relative_spread(*after));
    change.p = evidence(sides, moved, question.threshold);
  }
  constexpr double kRounding = 1e-12;  // 105 over 100 is a little more than 5%.
  if (std::abs(moved.change()) <= question.threshold + kRounding) {
    change.verdict = Verdict::kSame;
  } else if (std::abs(moved.difference()) < own_time_doubt(sides, question) ||
             (is_percentile &&
              std::abs(moved.difference()) <= bucket_width(std::max(moved.before, moved.after)))) {
    change.verdict = Verdict::kNoise;
  } else {
    change.verdict = moved.change() > 0 ? Verdict::kWorse : Verdict::kBetter;
    change.causes = explain(sides, moved);
  }
  return change;
}

Basis basis_of(const std::vector<Snapshot>& before, const std::vector<Snapshot>& after) {
  bool with = false;
  bool without = false;
  for (const std::vector<Snapshot>* runs : {&before, &after}) {
    for (const Snapshot& run : *runs) {
      for (const ScopeRow& row : run.scopes) {
        if (row.calls > 0) (row.own_ns ? with : without) = true;
      }
    }
  }
  return !without ? Basis::kNet : with ? Basis::kMixed : Basis::kGross;
}

void discount_noise(std::vector<Change>& changes) {
  std::vector<double> p_values;
  for (const Change& change : changes) {
    if (change.p) p_values.push_back(*change.p);
  }
  p_values = holm_adjust(p_values);
  auto adjusted = p_values.begin();
  for (Change& change : changes) {
    if (!change.p) continue;
    change.p = *adjusted++;
    if (change.verdict == Verdict::kSame || *change.p < kErrorRate) continue;
    change.verdict = Verdict::kNoise;
    change.causes.clear();
  }
}

std::vector<Change> compare_one_metric(const std::vector<Snapshot>& before,
                                       const std::vector<Snapshot>& after,
                                       const Question& question) {
  std::map<std::pair<Path, ScopeKind>, Sides> paths;
  const Basis basis = basis_of(before, after);
  const auto add_side = [&](const std::vector<Snapshot>& runs, Side Sides::*side) {
    for (const Snapshot& run : runs) {
      for (const ScopeRow& row : run.scopes) {
        if (row.calls == 0) continue;
        Sides& sides = paths[{row.path, row.kind}];
        sides.basis = basis;
        ++(sides.*side).runs;
        if (const Percentile* percentile = find_percentile(question.metric)) {
          add_percentile(sides.*side, row, *percentile, basis == Basis::kNet);
        } else {
          add_means(sides.*side, row, question, basis == Basis::kNet);
        }
      }
    }
  };
  add_side(before, &Sides::before);
  add_side(after, &Sides::after);

  std::vector<Change> changes;
  for (const auto& [scope, sides] : paths) {
    Change& change = changes.emplace_back(measure(sides, question));
    change.path = scope.first;
    change.kind = scope.second;
  }
  discount_noise(changes);
  return changes;
}

// Goes by the highest percentile that a path has the calls for. Nobody asked, so it takes a large
// change, and a very large one where the noise is unknown.
void note_tails(std::vector<Change>& changes, const std::vector<Snapshot>& before,
                const std::vector<Snapshot>& after, double threshold) {
  std::vector<bool> is_judged(changes.size());
  for (const std::string name : {"p99", "p90"}) {
    const std::vector<Change> tails =
        compare_one_metric(before, after, {name, Per::kCall, std::max(threshold, 0.25)});
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Change& tail = tails[i];
      if (is_judged[i] || !tail.before || !tail.after) continue;
      is_judged[i] = true;
      const bool has_moved = tail.verdict == Verdict::kWorse || tail.verdict == Verdict::kBetter;
      const bool is_sure =
          tail.p || *tail.after > 3 * *tail.before || *tail.before > 3 * *tail.after;
      // A mean that moved as far, but within its noise, is no news of the tail.
      const bool is_apart = changes[i].verdict != tail.verdict && changes[i].before &&
                            changes[i].after && changes[i].change() / tail.change() < 0.5;
      if (has_moved && is_sure && is_apart) {
        changes[i].tail = Movement{name, *tail.before, *tail.after};
      }
    }
  }
}

}  // namespace

const Percentile* find_percentile(std::string_view name) {
  for (const Percentile& percentile : kPercentiles) {
    if (percentile.name == name) return &percentile;
  }
  return nullptr;
}

double Movement::change() const {
  if (before > 0) return after / before - 1;
  return after > 0 ? std::numeric_limits<double>::infinity() : 0;
}

std::vector<Change> compare(const std::vector<Snapshot>& before, const std::vector<Snapshot>& after,
                            const Question& question) {
  std::vector<Change> changes = compare_one_metric(before, after, question);
  if (question.metric == kWall && question.per == Per::kCall) {
    note_tails(changes, before, after, question.threshold);
  }
  return changes;
}

}  // namespace perfscope::cli
