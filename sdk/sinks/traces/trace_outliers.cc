#include "sdk/sinks/traces/trace_outliers.h"

#include "sdk/model/derived.h"

namespace perfscope::sinks {

std::optional<double> usual_ns(const Trace& trace, const Snapshot& recorded) {
  const ScopeRow* row = recorded.find(trace.path);
  if (row == nullptr || row->calls < 2 || row->wall_ns.histogram.empty()) return std::nullopt;
  return model::real(row->wall_ns.percentile(0.5));
}

const Trace* outstanding_trace(const Snapshot& recorded) {
  constexpr std::uint64_t kLeastCalls = 10;
  const Trace* worst = nullptr;
  double worst_extra_ns = 1e6;  // Less than a millisecond is any machine's noise.
  for (const Trace& trace : recorded.traces) {
    const ScopeRow* row = recorded.find(trace.path);
    const std::optional<double> usual = usual_ns(trace, recorded);
    if (!usual || row->calls < kLeastCalls) continue;
    const double ns = model::real(trace.wall_ns);
    if (ns < 5 * *usual || ns < 3 * model::real(row->wall_ns.percentile(0.9))) continue;
    if (ns - *usual <= worst_extra_ns) continue;
    worst = &trace;
    worst_extra_ns = ns - *usual;
  }
  return worst;
}

}  // namespace perfscope::sinks
