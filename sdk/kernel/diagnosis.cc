#include "sdk/kernel/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "sdk/base/system.h"
#include "sdk/kernel/events/sysfs.h"

namespace perfscope::kernel {
namespace {

using base::describe_errno;

Status explain_no_access(const Event* event) {
  const bool sees_kernel =
      event != nullptr && !event->encodings.empty() && !event->encodings[0].exclude_kernel;
  const int needed = sees_kernel ? 1 : 2;
  if (const std::optional<int> level = paranoid_level(); level > needed) {
    return Status::error(
        fmt::format("perf_event_open gave EACCES, as kernel.perf_event_paranoid is {}", *level),
        remedy_for_access(level, needed));
  }
  return Status::error(
      "perf_event_open gave EACCES",
      fmt::format("grant CAP_PERFMON, or keep kernel.perf_event_paranoid at most {} and let the "
                  "security module allow perf_event",
                  needed));
}

void note(EventStatus& status, const std::string& prefix, const Status& problem) {
  status.reason = prefix + problem.cause();
  status.remedy = problem.remedy();
}

EventStatus describe_accounted(const Plan& plan, const PlannedEvent& planned) {
  EventStatus status{true, "syscall", {}, {}};
  if (!planned.every_call) return status;
  const int open_error = plan.detector_error;
  const int map_error = plan.detector_map_error;
  if (open_error == 0 && map_error == 0) return {true, "gate", {}, {}};
  if (plan.detector_opened) status.via = "gate+syscall";
  const std::uint64_t long_ns = std::max(plan.long_call_ns.load(), kShortestLongCallNs);
  const std::string limit = fmt::format(
      "{}a wait of under about {} µs may be booked to a scope near it, though each thread's sum is "
      "right",
      plan.detector_opened ? "in some threads " : "", (long_ns + 25'000) / 50'000 * 50);
  const bool is_explained =  // Another event says why, with the remedy.
      map_error == 0 && is_lasting(open_error) &&
      std::any_of(plan.events, plan.events + plan.event_count,
                  [&](const PlannedEvent& other) { return other.error == open_error; });
  if (is_explained) return {true, status.via, limit, {}};
  note(status, limit + ": ",
       map_error != 0 ? explain_map_error(map_error) : explain_open_error(open_error, nullptr));
  return status;
}

Status explain_missing_account(const PlannedEvent& planned) {
  if (planned.error == kNoSchedstat) {
    return Status::error("/proc/thread-self/schedstat is missing or all zeros",
                         "mount /proc, on a kernel with CONFIG_SCHED_INFO");
  }
  if (planned.error != kNotKept) {
    return Status::error("getrusage is refused", "allow it in the seccomp profile");
  }
  return Status::error(
      planned.event->source == Source::kThreadClock
          ? "this kernel's CPU clock moves in steps of a millisecond or more, as under gVisor"
          : "this kernel does not keep count of it, as under gVisor",
      "run on a Linux kernel; wall time is not affected");
}

}  // namespace

std::optional<int> paranoid_level() {
  const auto text = base::read_file("/proc/sys/kernel/perf_event_paranoid");
  if (!text) return std::nullopt;
  return static_cast<int>(std::strtol(text->c_str(), nullptr, 10));
}

std::string remedy_for_access(std::optional<int> level, int needed) {
  // Level 3 is Debian's addition, and its check does not know CAP_PERFMON.
  return fmt::format("run `sysctl kernel.perf_event_paranoid={}`, or grant {}", needed,
                     level > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
}

Status explain_open_error(int error, const Event* event) {
  switch (error) {
    case EACCES:
      return explain_no_access(event);
    case EPERM:
      return Status::error(
          "perf_event_open gave EPERM, as in a container",
          "run with `--cap-add PERFMON`, or allow the call in the seccomp profile");
    case ENOSYS:
      return Status::error(
          "perf_event_open gave ENOSYS, as in a sandbox",
          "allow the call in the seccomp profile, on a kernel with CONFIG_PERF_EVENTS");
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
      if (event != nullptr && event->hardware && core_pmus().empty()) return no_pmu_problem();
      return Status::error("this CPU or kernel cannot count it: " + describe_errno(error),
                           "`perfscope list` shows the events that work here");
    case EMFILE:
    case ENFILE:
      return Status::error("the process ran out of descriptors", "raise `ulimit -n`");
    case kOverDescriptorShare:
      return Status::error("perfscope has used up its share of descriptors",
                           "raise `ulimit -n` or PERFSCOPE_LIMITS=descriptors=N");
    case EBUSY:
    case ENOSPC:
      return Status::error("another user holds the counters", "stop the other profiler");
    default:
      return Status::error("perf_event_open gave " + describe_errno(error),
                           "`perfscope doctor` shows what this machine can count");
  }
}

Status explain_map_error(int error) {
  if (error == kOverPageShare) {
    return Status::error("perfscope has used up its share of locked pages",
                         "raise PERFSCOPE_LIMITS=locked_pages=N");
  }
  return Status::error("mmap of a counter's page gave " + describe_errno(error),
                       "raise `ulimit -l` or kernel.perf_event_mlock_kb");
}

Status closed_by_host() {
  return Status::error("the program closed perfscope's descriptors, and some counts went with them",
                       "call configure() after closing descriptors");
}

EventStatus describe_event(const Plan& plan, unsigned index) {
  const PlannedEvent& planned = plan.events[index];
  const Event& event = *planned.event;
  EventStatus status;
  if (!event.problem.ok()) {
    note(status, "", event.problem);
  } else if (event.source != Source::kPerf) {
    if (planned.error == 0) status = describe_accounted(plan, planned);
    if (planned.error != 0) note(status, "", explain_missing_account(planned));
    if (const int error = plan.run_queue_error;
        error != 0 && event.source == Source::kRunQueueWait) {
      note(
          status, "some waits for a CPU count as blocked: ",
          Status::error("/proc/thread-self/schedstat gave " + describe_errno(error),
                        error == EMFILE ? "raise `ulimit -n`" : "keep /proc mounted and readable"));
    }
  } else if (planned.error != 0) {
    note(status, "", explain_open_error(planned.error, &event));
  } else {
    const PlannedGroup& group = plan.groups[planned.group];
    status = {true, group.use_pages ? "rdpmc" : "syscall", {}, {}};
    if (const int error = group.thread_error) {
      note(status, "some threads do not count it: ", explain_open_error(error, &event));
    } else if (const int map_error = group.map_error) {
      if (group.use_pages) status.via = "rdpmc+syscall";
      note(status, "some threads read it by system call: ", explain_map_error(map_error));
    } else if (group.spec.lanes() < event.encodings.size()) {
      note(status, "",
           Status::error("only some kinds of core have it, so the time on others is estimated",
                         "for an exact count, keep the thread on one kind, as with `taskset`"));
    }
    status.meaning = event.meaning;
  }
  return status;
}

}  // namespace perfscope::kernel
