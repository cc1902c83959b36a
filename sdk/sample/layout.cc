#include "sdk/sample/layout.h"

#include <algorithm>

#include "sdk/base/clock.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/kernel/perf_api.h"
#include "sdk/probes/triggers.h"
#include "sdk/sample/signal_timer.h"
#include "sdk/sample/tick.h"
#include "sdk/symbols/libdw.h"

namespace perfscope::sample {
namespace {

using kernel::Source;

constexpr std::size_t kMostMembers = 2 * kernel::kMaxGroupSize;
static_assert(kMostMembers <= 32, "see Layout::may_exclude_kernel");

int try_event(perf_event_attr attr) {
  kernel::Handle handle;
  attr.disabled = true;
  const int error = handle.open(attr);
  handle.close();
  return error;
}

void add_member(Layout& layout, const kernel::PlannedEvent& planned, perf_event_attr attr) {
  const kernel::Event& event = *planned.event;
  layout.events.push_back(
      {event.name, layout.value_count(), event.hardware, planned.moved || !event.hardware});
  layout.members.push_back(kernel::in_group(attr));
}

// A group runs whole or not at all. If it had to take turns on the PMU, ticks and hits would be
// missed, so it holds the hardware events only where they all fit at once.
void add_hardware(Layout& layout, const kernel::Plan& plan, Counters counters) {
  if (plan.hardware_group_count == 0) return;
  if (counters == Counters::kTaken) {
    layout.shortcoming = Status::error(
        "hardware events are left out, as the rate was set after scopes or probes took the "
        "counters",
        "set it at the start to get them");
    return;
  }
  const kernel::PlannedGroup& group = plan.groups[0];
  if (group.spec.members[0]->is_on_hybrid_cpu) {
    layout.shortcoming = Status::error(
        "hardware events are left out, as they would tie it to one of this CPU's kinds of core",
        "put a scope around the code to get them");
    return;
  }
  if (plan.hardware_group_count > 1) {
    layout.shortcoming =
        Status::error("hardware events are left out, as they do not all fit on one PMU at once",
                      "ask for fewer events");
    return;
  }
  layout.hardware = group.events;
  layout.user_access = group.use_pages;
  for (unsigned e = 0; e < plan.event_count; ++e) {
    if ((group.events >> e & 1) == 0) continue;
    perf_event_attr attr = kernel::make_attr(plan.events[e].event->encodings[0]);
    if (group.use_pages) kernel::ask_for_user_access(attr);
    add_member(layout, plan.events[e], attr);
  }
}

void add_software(Layout& layout, const kernel::Plan& plan, bool has_probes) {
  for (unsigned e = 0; e < plan.event_count; ++e) {
    const kernel::Event& event = *plan.events[e].event;
    if (plan.events[e].slot == kernel::kNone || event.hardware) continue;
    if (event.source == Source::kThreadClock) {
      if (event.name != layout.events[0].name) layout.events.push_back({event.name});
    } else if (event.source == Source::kSwitches && !layout.sees_kernel) {
      // The event would read 0. The ring can tell instead, at a price that only probes are worth.
      layout.leader.context_switch = has_probes;
      if (has_probes) layout.events.push_back({event.name, kernel::kSwitches});
    } else if (!event.encodings.empty() && layout.members.size() < kMostMembers) {
      perf_event_attr attr = kernel::make_attr(event.encodings[0]);
      if (event.source != Source::kPerf) {
        attr.exclude_kernel = !layout.sees_kernel;
        layout.may_exclude_kernel |= 1U << layout.members.size();
      }
      if (event.source == Source::kSwitches) layout.switches = layout.value_count();
      add_member(layout, plan.events[e], attr);
    }
  }
}

Status choose_leader(Layout& layout, const kernel::Plan& plan) {
  if (plan.event_count == 0) {
    return Status::error("PERFSCOPE_EVENTS is 'none', which rules out perf_event_open",
                         "set it to 'task-clock' or 'default'");
  }
  perf_event_attr& leader = layout.leader;
  leader = kernel::in_group(kernel::make_attr({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_TASK_CLOCK}}));
  leader.disabled = true;
  leader.task = true;  // Tells of the threads that this one starts, and of its end.
  if (layout.period_ns != 0) {
    leader.sample_period = layout.period_ns;
    leader.sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN;
    leader.exclude_callchain_kernel = true;
    leader.mmap = leader.mmap2 = leader.sample_id_all = true;  // Tells what code comes, and when.
    layout.copies_stacks = symbols::has_libdw_for_stacks();
  }
  if (layout.copies_stacks) {  // How much of the stack depends on each thread's ring.
    leader.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    leader.sample_regs_user = kSampledRegisters;
  }
  layout.sees_kernel = try_event(leader) == 0;
  leader.exclude_kernel = leader.exclude_hv = !layout.sees_kernel;
  const int error = layout.sees_kernel ? 0 : try_event(leader);
  return error != 0 ? kernel::explain_open_error(error, nullptr) : Status();
}

// `layout.problem` is why there can be no group.
void fall_back_on_signal(Layout& layout, int signal) {
  const Status refusal = layout.problem;
  if (signal == 0) {
    layout.problem =
        Status::error(refusal.cause(), refusal.remedy() + ", or set PERFSCOPE_SAMPLE_SIGNAL=on");
    return;
  }
  if (const Status claim = claim_signal(signal); !claim.ok()) {
    layout.problem = Status::error(refusal.cause() + ", and " + claim.cause(), claim.remedy());
    return;
  }
  layout.problem = {};
  layout.signal = signal;
  layout.period_ns = std::max(layout.period_ns, base::kernel_tick_ns());
  layout.sees_kernel = true;  // A signal from a tick in the kernel comes as the call returns.
  layout.events.push_back({"task-clock"});
  if (!can_copy_stacks()) {
    layout.shortcoming = Status::error("stacks are cut, as process_vm_readv is refused",
                                       "allow it in the seccomp profile");
  }
}

}  // namespace

Layout::Layout(const config::ObserveConfig& settings, const kernel::Plan& plan,
               const symbols::Modules& modules, Counters counters)
    : period_ns(settings.hz != 0 ? 1'000'000'000 / settings.hz : 0) {
  for (const config::ProbeSpec& spec : settings.probes) probes.push_back({spec.name, {}});
  if (!settings.wants_samplers()) return;
  problem = settings.prefers_signal
                ? Status::error("perf_event may not see the kernel, where most time goes",
                                "grant CAP_PERFMON")
                : choose_leader(*this, plan);
  if (!problem.ok()) {
    for (probes::Probe& probe : probes) probe.problem = problem;
    if (period_ns != 0) fall_back_on_signal(*this, settings.signal);
    return;
  }
  events.push_back({"task-clock"});
  add_hardware(*this, plan, counters);
  add_software(*this, plan, !probes.empty());
  // The process's and the machine's counters want the PMU too, and only they can be scaled.
  leader.pinned = settings.system && hardware != 0;
  probes::add_triggers(*this, settings.probes, modules, members.size());
}

}  // namespace perfscope::sample
