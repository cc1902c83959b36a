// Figures computed from a row's sums. Every output takes its ratios from here.
//
// A figure is absent unless all of its inputs were measured, and an estimate if any of them is
// one. Events that were open for different calls are compared by their means per eligible call.
#pragma once

#include <perfscope/snapshot.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/model/quantities.h"

namespace perfscope::model {

inline double real(std::uint64_t count) { return static_cast<double>(count); }

struct Figure {
  double value = 0;
  bool estimate = false;
};

struct Metric {
  Place place;
  std::string key;    // For programs: "ipc", "branch_miss_rate:k".
  std::string title;  // For people: "IPC", "branch-miss:k".
  Unit unit = Unit::kRatio;
  Figure figure;
};

// Whether some of the row's calls did not have the event open, so that its total falls short.
inline bool is_partial(const Stats& stats, const Counter& counter) {
  return counter.eligible < stats.calls;
}

inline bool is_estimate(const Counter& counter) {
  return counter.coverage() < 1 || counter.variance > 0;
}

// These two are about one of the counts of a SlowestCall, a TraceCall or a Trace.
template <typename Call>
bool is_estimate(const Call& call, std::string_view event) {
  return std::find(call.estimated.begin(), call.estimated.end(), event) != call.estimated.end();
}

template <typename Call>
std::optional<Figure> count_of_call(const Call& call, std::string_view event) {
  const auto found = call.counters.find(event);
  if (found == call.counters.end()) return std::nullopt;
  return Figure{real(found->second), is_estimate(call, event)};
}

// How far off a counter's total may be, squared. Beside the spread of its readings, this allows for
// the smallest count that they could have missed, and for the time off the PMU.
double variance_of(const Counter& counter);

// Whether an estimate rests on too few readings, or too few that counted anything, to go by.
bool is_weak(const Counter& counter);

// Whether a total was on the PMU for only part of its time, and for what share of it.
inline bool is_scaled(const Total& total) { return total.running_ns < total.enabled_ns; }
inline double coverage_of(const Total& total) {
  return is_scaled(total) ? real(total.running_ns) / real(total.enabled_ns) : 1;
}

// What a count would have been, had it been on the PMU all the time.
Total scale(Total raw);

// An event's mean for a call that had it open.
std::optional<Figure> per_call(const Stats& stats, std::string_view event);

// One event over another, such as instructions over cycles.
std::optional<Figure> ratio(const Stats& stats, std::string_view above, std::string_view below);

// Wall time spent neither on the CPU nor on other scopes' tasks. It is known only where task-clock
// was read for every call and has no propagated part; so not for a span, whose tasks may overlap.
std::optional<std::uint64_t> off_cpu_ns(const Stats& stats);

// The part of that in which the thread was not ready to run. It needs run-queue-wait too.
std::optional<std::uint64_t> blocked_ns(const Stats& stats);

// Every metric whose inputs the row has.
std::vector<Metric> derived_metrics(const Stats& stats);

// How much of the process's count of `event` fell inside scopes.
std::optional<Figure> share_in_scopes(const Snapshot& snapshot, std::string_view event);

// How much of the machine's count of `event` came from other processes.
std::optional<Figure> share_of_others(const Snapshot& snapshot, std::string_view event);

}  // namespace perfscope::model
