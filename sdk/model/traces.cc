#include "sdk/model/traces.h"

#include <algorithm>
#include <set>
#include <type_traits>
#include <utility>

#include "sdk/model/fields.h"

namespace perfscope::model {

void keep_slowest_traces(std::vector<Trace>& traces, std::size_t most) {
  const auto is_slower = [](const Trace& a, const Trace& b) { return a.wall_ns > b.wall_ns; };
  // After a merge there are two sorted runs, and traces are dear to move.
  const auto rest = std::is_sorted_until(traces.begin(), traces.end(), is_slower);
  if (!std::is_sorted(rest, traces.end(), is_slower)) {
    std::stable_sort(rest, traces.end(), is_slower);
  }
  std::inplace_merge(traces.begin(), rest, traces.end(), is_slower);
  if (traces.size() <= most) return;

  const auto by_path = [](const Trace* a, const Trace* b) { return a->path < b->path; };
  std::set<const Trace*, decltype(by_path)> paths(by_path);
  std::vector<bool> leads;
  leads.reserve(traces.size());
  for (const Trace& trace : traces) {
    leads.push_back(paths.size() < most && paths.insert(&trace).second);
  }
  std::size_t room = most - paths.size();
  std::vector<Trace> kept;
  kept.reserve(most);
  for (std::size_t i = 0; i < traces.size(); ++i) {
    if (!leads[i] && room == 0) continue;
    if (!leads[i]) --room;
    kept.push_back(std::move(traces[i]));
  }
  traces = std::move(kept);
}

void SlowestTraces::add(Trace trace) {
  const auto bar = bars_.find(trace.path);
  if (bar != bars_.end() && trace.wall_ns <= bar->second) return;
  traces_.push_back(std::move(trace));
  if (traces_.size() > most_ + most_ / 4) trim();
}

std::vector<Trace> SlowestTraces::take() && {
  keep_slowest_traces(traces_, most_);
  return std::move(traces_);
}

// A trace must beat either its path's slowest, or the fastest that is no path's slowest.
void SlowestTraces::trim() {
  keep_slowest_traces(traces_, most_);
  bars_.clear();
  std::uint64_t fastest_other_ns = UINT64_MAX;
  for (const Trace& trace : traces_) {
    if (!bars_.try_emplace(trace.path, trace.wall_ns).second) fastest_other_ns = trace.wall_ns;
  }
  for (auto& [path, ns] : bars_) ns = std::min(ns, fastest_other_ns);
}

Snapshot without_traces(const Snapshot& snapshot) {
  Snapshot copy;
  for_each_field<Snapshot>([&](const auto& field) {
    if constexpr (!std::is_same_v<decltype(field.member), decltype(&Snapshot::traces)>) {
      copy.*field.member = snapshot.*field.member;
    }
  });
  return copy;
}

bool is_inside_other_calls(const Trace& trace, const Snapshot& interval) {
  constexpr std::uint64_t kManyTimes = 8;
  const ScopeRow* row = interval.find(trace.path);
  const std::uint64_t calls = row != nullptr ? row->calls : 1;
  const bool has_details = !trace.calls.empty() || !trace.tags.empty() || trace.span;
  const std::uint64_t half_ns = (interval.end_unix_ns - interval.start_unix_ns) / 2;
  for (Path path = trace.path; path.size() > 1;) {
    path.pop_back();
    const ScopeRow* outer = interval.find(path);
    if (outer == nullptr || outer->calls == 0) continue;
    const bool is_lasting = outer->calls == 1 || outer->wall_ns.total / outer->calls >= half_ns;
    const bool is_loop =
        is_lasting ? calls >= 2 * outer->calls : has_details && calls >= kManyTimes * outer->calls;
    if (!is_loop) return true;
  }
  return false;
}

void keep_available_counters(Trace& trace, const Snapshot& interval) {
  for (const auto& [event, status] : interval.events) {
    if (status.available) continue;
    leave_out_count(trace, event);
    for (TraceCall& call : trace.calls) leave_out_count(call, event);
    for (TraceCall& task : trace.tasks) leave_out_count(task, event);
  }
}

}  // namespace perfscope::model
