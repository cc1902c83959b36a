#include "sdk/sinks/traces/trace_tree.h"

#include <map>

namespace perfscope::sinks {
namespace {

// Of the latest calls of the parent's path, the one that the child fits best.
std::size_t choose_parent(const Trace& trace, const std::vector<std::size_t>& candidates,
                          const TraceCall& child) {
  constexpr std::size_t kMostTried = 256;
  std::size_t best = candidates.back();
  int best_fit = 0;
  for (std::size_t i = 1; i <= std::min(candidates.size(), kMostTried); ++i) {
    const TraceCall& parent = trace.calls[candidates[candidates.size() - i]];
    const std::uint64_t end = parent.start_ns + parent.wall_ns;
    if (child.start_ns > end) continue;
    const int fit = (child.start_ns + child.wall_ns <= end ? 3 : 1) + (parent.tid == child.tid);
    if (fit <= best_fit) continue;
    best = candidates[candidates.size() - i];
    best_fit = fit;
    if (fit == 4) break;
  }
  return best;
}

}  // namespace

TraceCall whole_call(const Trace& trace) {
  std::uint64_t omitted_ns = trace.omitted.wall_ns;
  for (const TraceCall& call : trace.calls) omitted_ns -= std::min(omitted_ns, call.omitted_ns);
  return {trace.path,     trace.tid,  0,          trace.wall_ns,  trace.tags,
          trace.counters, omitted_ns, trace.span, trace.estimated};
}

std::vector<std::size_t> parents_of(const Trace& trace) {
  std::map<Path, std::vector<std::size_t>> by_path;
  std::vector<std::size_t> parents(trace.calls.size(), kWholeCall);
  for (std::size_t i = 0; i < trace.calls.size(); ++i) {
    const TraceCall& call = trace.calls[i];
    // A parent may be missing, as when it outlived the trace.
    for (Path above = call.path; above.size() > trace.path.size() + 1;) {
      above.pop_back();
      const auto found = by_path.find(above);
      if (found == by_path.end()) continue;
      parents[i] = choose_parent(trace, found->second, call);
      break;
    }
    by_path[call.path].push_back(i);
  }
  return parents;
}

}  // namespace perfscope::sinks
