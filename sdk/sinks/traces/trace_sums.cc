#include "sdk/sinks/traces/trace_sums.h"

#include "sdk/model/derived.h"
#include "sdk/sinks/traces/trace_tree.h"

namespace perfscope::sinks {
namespace {

using model::real;

std::pair<double, double> stretch_of(const TraceCall& call, const Trace& trace) {
  const double end = real(trace.wall_ns);
  return {std::min(real(call.start_ns), end),
          std::min(real(call.start_ns) + real(call.wall_ns), end)};
}

void add_up(PathSum& sum, const Trace& trace) {
  for (const TraceCall* call : sum.calls) {
    const double wall = real(call->wall_ns);
    ByName<double> counts;
    for (const auto& [event, count] : call->counters) {
      sum.counts[event] += counts[event] = real(count);
    }
    sum.estimated.insert(call->estimated.begin(), call->estimated.end());
    if (!call->span) sum.split.add(split_time(wall, wall, counts));
    sum.stretches.push_back(stretch_of(*call, trace));
    sum.sum_ns += wall;
    sum.omitted_ns += real(call->omitted_ns);
    sum.span = sum.span || call->span;
  }
  sum.ns = covered_by(sum.stretches);
  if (!sum.span) return;
  Stretches attended;
  for (const TraceCall& task : trace.tasks) {
    if (lies_within(task.path, *sum.path)) attended.push_back(stretch_of(task, trace));
  }
  sum.split = split_time(sum.sum_ns, covered_by(attended), sum.counts);
}

}  // namespace

double count_in(const ByName<double>& counts, std::string_view event) {
  const auto found = counts.find(event);
  return found == counts.end() ? 0 : found->second;
}

Split split_time(double wall, double attended, const ByName<double>& counts) {
  const bool timed = counts.count(model::kTaskClock) > 0;
  const double cpu = timed ? count_in(counts, model::kTaskClock) : attended;
  const double queued = count_in(counts, model::kRunQueueWait);
  attended = std::min(std::max(attended, cpu + queued), wall);
  Split split;
  split[Activity::kRunning] = std::min(cpu, attended);
  const double waited = attended - split[Activity::kRunning];
  split[Activity::kQueued] = std::min(queued, waited);
  split[counts.count(model::kRunQueueWait) > 0 ? Activity::kBlocked : Activity::kOffCpu] =
      waited - split[Activity::kQueued];
  split[Activity::kSuspended] = wall - attended;
  return split;
}

double covered_by(Stretches stretches) {
  std::sort(stretches.begin(), stretches.end());
  double covered = 0;
  double reached = 0;
  for (const auto& [begin, end] : stretches) {
    covered += std::max(end - std::max(begin, reached), 0.0);
    reached = std::max(reached, end);
  }
  return covered;
}

std::map<Path, PathSum> sum_by_path(const Trace& trace, const TraceCall& whole) {
  std::map<Path, PathSum> sums;
  for (const TraceCall& call : trace.calls) {
    if (call.path.size() == trace.path.size() || !lies_within(call.path, trace.path)) continue;
    sums[call.path].calls.push_back(&call);
  }
  sums[trace.path].calls.push_back(&whole);

  std::vector<PathSum*> around;
  for (auto& [path, sum] : sums) {
    sum.path = &path;
    add_up(sum, trace);
    while (!around.empty() && !lies_within(path, *around.back()->path)) around.pop_back();
    if (!around.empty()) around.back()->children.push_back(&sum);
    around.push_back(&sum);
  }
  return sums;
}

}  // namespace perfscope::sinks
