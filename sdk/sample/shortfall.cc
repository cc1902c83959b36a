#include "sdk/sample/shortfall.h"

#include <string>

#include "sdk/base/system.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/sample/sampler_registry.h"

namespace perfscope::sample {

Status explain_missing_samplers(const Layout& layout) {
  const auto [error, at_mmap, needs_lost_privilege] = registry::last_failure();
  if (error == 0) return layout.shortcoming;
  if (layout.signal != 0) {
    return Status::error(
        "some threads went without, as a timer gave " + base::describe_errno(error),
        "raise `ulimit -i`, and allow timer_create in the seccomp profile");
  }
  if (needs_lost_privilege) {
    return Status::error(
        "some threads went without, as the process has given up the privilege that an event or a "
        "probe needs",
        "keep CAP_PERFMON (for a uprobe, CAP_SYS_ADMIN too), or start the threads first");
  }
  const Status problem =
      at_mmap ? kernel::explain_map_error(error) : kernel::explain_open_error(error, nullptr);
  return Status::error("some threads went without: " + problem.cause(), problem.remedy());
}

Status explain_blindness() {
  return Status::error(
      "/proc is missing or is another PID namespace's, so threads with no scope may not be found",
      "mount /proc, also inside a chroot, or link perfscope::threads");
}

Status explain_late_threads(std::uint64_t count) {
  return Status::error("calls may be missing, as " + std::to_string(count) +
                           (count == 1 ? " thread was" : " threads were") +
                           " probed late or ended too soon",
                       "link perfscope::threads, or use `perfscope run`");
}

Status both(const Status& first, const Status& second) {
  if (first.ok() || second.ok()) return first.ok() ? second : first;
  return Status::error(first.cause() + "; " + second.cause(),
                       first.remedy() + "; " + second.remedy());
}

}  // namespace perfscope::sample
