#include "sdk/cli/commands/run_job.h"

#include <fmt/core.h>

#include <set>
#include <vector>

#include "sdk/base/text.h"
#include "sdk/model/derived.h"
#include "sdk/model/saturating.h"
#include "sdk/sinks/functions.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"

namespace perfscope::cli {

// A process's CPU clock runs on over an exec, so `cpu_ns` may hold time that nothing observed.
void JobAccount::add(const Snapshot& record) {
  processes_[record.pid] = {record.program, record.final};
  observed_ns_ += record.sampling ? record.sampling->unsampled_ns : record.cpu_ns;
  for (const Sample& sample : record.samples) observed_ns_ += sinks::cpu_ns_of(sample, record);
}

std::string JobAccount::describe_loss(std::uint64_t cpu_ns) const {
  constexpr std::uint64_t kExitNs = 50'000'000;  // To start, and to name the last samples.
  std::uint64_t unfinished = 0;
  std::set<std::string> programs;
  for (const auto& [pid, process] : processes_) {
    if (process.has_finished) continue;
    ++unfinished;
    if (programs.size() < 5) programs.insert(text::printable(process.program));
  }
  const std::uint64_t lost_ns = model::sub_saturating(cpu_ns, observed_ns_);
  if (unfinished == 0 && lost_ns < kExitNs + cpu_ns / 10) return "";
  const std::string amount = fmt::format("{} of the job's {} of CPU time is in no record",
                                         text::format_duration(model::real(lost_ns)),
                                         text::format_duration(model::real(cpu_ns)));
  if (unfinished == 0) {
    return amount +
           ": it went to starts and exits, to the last interval before an exec, or to processes "
           "that were static or killed at once";
  }
  return fmt::format("the last interval is missing of {} ({}) that {} killed or still {}; {}",
                     unfinished == 1 ? "1 process" : fmt::format("{} processes", unfinished),
                     base::join({programs.begin(), programs.end()}, ", "),
                     unfinished == 1 ? "was" : "were", unfinished == 1 ? "runs" : "run", amount);
}

}  // namespace perfscope::cli
