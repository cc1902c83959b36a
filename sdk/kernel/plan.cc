#include "sdk/kernel/plan.h"

#include <algorithm>
#include <cerrno>

#include "sdk/base/text.h"
#include "sdk/kernel/accounts/run_queue.h"
#include "sdk/kernel/accounts/switch_detector.h"
#include "sdk/kernel/trial.h"

namespace perfscope::kernel {
namespace {

Handle warm_event;

class Planner {
 public:
  Planner(Plan& plan, ReadMethod method) : plan_(plan), method_(method) {}

  void run() {
    Accounts accounts;
    if (plan_.event_count > 0) {
      usage_error_ = !read_thread_accounts(accounts) ? EPERM : are_accounts_kept() ? 0 : kNotKept;
      clock_error_ = is_cpu_clock_fine() ? 0 : kNotKept;
    }
    place_in_groups(true);
    plan_.hardware_group_count = plan_.group_count;
    place_in_groups(false);
    for (unsigned g = 0; g < plan_.group_count; ++g) examine(plan_.groups[g]);
    assign_slots();
    if (plan_.wants_detector) time_switches();
  }

 private:
  void place_in_groups(bool hardware) {
    const unsigned first_group = plan_.group_count;
    for (unsigned e = 0; e < plan_.event_count; ++e) {
      PlannedEvent& planned = plan_.events[e];
      const Event& event = *planned.event;
      if (!event.problem.ok() || event.source != Source::kPerf || event.hardware != hardware) {
        continue;
      }
      const GroupSpec alone = try_alone(planned);
      if (planned.error != 0) continue;
      // It tries the latest group on the same kinds of core.
      unsigned group = plan_.group_count;
      while (group > first_group && plan_.groups[group - 1].spec.lane_mask != alone.lane_mask) {
        --group;
      }
      if (group == first_group || !try_to_add(plan_.groups[group - 1].spec, event)) {
        plan_.groups[plan_.group_count++].spec = alone;
        group = plan_.group_count;
      }
      planned.group = group - 1;
      plan_.groups[planned.group].events |= EventMask{1} << e;
    }
  }

  // An event that one kind of core lacks is counted on the others.
  static GroupSpec try_alone(PlannedEvent& planned) {
    const Event& event = *planned.event;
    planned.error = E2BIG;
    for (unsigned lane = 0; lane < event.encodings.size() && event.encodings.size() <= kMaxLanes;
         ++lane) {
      const int error = Trial({{&event}, 1, 1U << lane, event.hardware}, false).error();
      if (error == 0) planned.lane_mask |= 1U << lane;
      planned.error = planned.lane_mask != 0 ? 0 : error;
    }
    return {{&event}, 1, planned.lane_mask, event.hardware};
  }

  // Chooses how a group is read, and notes which of its members move.
  void examine(PlannedGroup& planned) {
    const Trial trial(planned.spec, method_ != ReadMethod::kSyscall);
    if (trial.error() != 0) return;
    const Group& group = trial.group();
    std::int64_t first[kMaxGroupSize + 1] = {};
    const bool is_readable = group.read_by_pages(first);
    // While others have all the counters, only the page can say what will work later.
    planned.user_access = is_readable || (group.promises_user_access() && !trial.has_run());
    planned.map_error = group.map_error();
    if (is_readable && plan_.rdpmc_ns == 0) {
      // A hypervisor may trap each rdpmc. On x86 that includes the kernel's own, in read().
      plan_.rdpmc_ns = least_ns([&] { group.read_by_pages(first); });
      plan_.syscall_ns = least_ns([&] { group.read_by_syscall(first); });
    }
    planned.use_pages = planned.user_access &&
                        (method_ == ReadMethod::kRdpmc || plan_.rdpmc_ns <= plan_.syscall_ns);

    group.read_by_syscall(first);
    unsigned member = 0;
    for (unsigned e = 0; e < plan_.event_count; ++e) {
      if ((planned.events >> e & 1) == 0) continue;
      plan_.events[e].moved = first[member++] != 0;
    }
  }

  void time_switches() {
    const auto least = [](auto call) { return least_ns(call); };
    if (Handle dummy; dummy.open(dummy_attr()) == 0) {
      plan_.switch_ns = dummy.map() == 0 ? time_switch(dummy, least) : 0;
      dummy.close();
    }
    for (unsigned g = 0; g < plan_.group_count; ++g) {
      const Trial trial(plan_.groups[g].spec, plan_.groups[g].use_pages);
      if (trial.error() == 0) plan_.switch_ns += time_switch(trial.leader(), least);
    }
  }

  void assign_slots() {
    unsigned next = 0;
    for (unsigned g = 0; g < plan_.group_count; ++g) {
      PlannedGroup& group = plan_.groups[g];
      group.first_slot = next;
      group.first_handle = plan_.handle_count;
      plan_.handle_count += group.spec.handle_count();
      for (unsigned e = 0; e < plan_.event_count; ++e) {
        PlannedEvent& planned = plan_.events[e];
        if (planned.group != g) continue;
        planned.slot = next++;
        planned.is_scaled =
            group.spec.hardware &&
            model::quantity_of(planned.event->name).summing == model::Summing::kScaled;
      }
      next = group.first_slot + group.spec.slot_count();
    }
    plan_.perf_slot_count = next;
    // Scaling a multiplexed count takes the call's CPU time.
    plan_.wants_detector = plan_.hardware_group_count > 0;
    if (plan_.hardware_group_count > 0) plan_.enabled_slot = next++;

    plan_.first_account_slot = next;
    plan_.corrections.add(Source::kThreadClock);
    for (unsigned e = 0; e < plan_.event_count; ++e) assign_account(e);
    plan_.slot_count = next + plan_.read_accounts.size;
  }

  void assign_account(unsigned index) {
    PlannedEvent& planned = plan_.events[index];
    const Event& event = *planned.event;
    if (!event.problem.ok() || event.source == Source::kPerf) return;
    planned.error = event.source == Source::kThreadClock ? clock_error_ : usage_error_;
    if (event.source == Source::kRunQueueWait) {
      // It is a part of the time off the CPU, which takes both of the others.
      if (planned.error == 0) planned.error = clock_error_;
      if (planned.error == 0 && SchedulerFile().read() < 0) planned.error = kNoSchedstat;
      plan_.follows_run_queue = planned.error == 0;
    }
    if (planned.error != 0) return;
    planned.every_call = model::quantity_of(event.name).coverage == model::Coverage::kEveryCall;
    planned.slot = planned.every_call
                       ? plan_.corrections.add(event.source)
                       : plan_.first_account_slot + plan_.read_accounts.add(event.source);
    plan_.accounted |= EventMask{1} << index;
    plan_.wants_detector = plan_.wants_detector || planned.every_call;
  }

  Plan& plan_;
  ReadMethod method_;
  int usage_error_ = 0;
  int clock_error_ = 0;
};

}  // namespace

unsigned SourceList::add(Source source) {
  const auto place = static_cast<unsigned>(std::find(sources, sources + size, source) - sources);
  if (place == size) sources[size++] = source;
  return place;
}

Plan::Plan(const std::vector<Event>& asked, ReadMethod method)
    : event_count(static_cast<unsigned>(std::min<std::size_t>(asked.size(), kMaxEvents))) {
  for (unsigned e = 0; e < event_count; ++e) events[e].event = &asked[e];
  Planner(*this, method).run();
}

std::vector<Event> choose_events(const std::vector<std::string>& lists,
                                 std::vector<Status>& problems) {
  std::vector<Event> events = parse_events(lists);
  if (events.size() > kMaxEvents) {
    problems.push_back(
        Status::error("PERFSCOPE_EVENTS: " + base::quote(events[kMaxEvents].name) +
                          " and all after it are left out",
                      "ask for at most " + std::to_string(kMaxEvents) + " events in one run"));
    events.resize(kMaxEvents);
  }
  for (const Event& event : events) {
    if (!event.misspelt) continue;
    problems.push_back(Status::error(
        "PERFSCOPE_EVENTS: " + base::quote(event.spelling) + ": " + event.problem.cause(),
        event.problem.remedy()));
  }
  return events;
}

bool is_lasting(int error) {
  return error == EACCES || error == EPERM || error == ENOSYS || error == ENOENT || error == ENODEV;
}

void keep_perf_warm() {
  bool map_failed = false;
  if (warm_event.page() == nullptr) open_dummy_event(warm_event, false, map_failed);
}

void forget_warmth() { warm_event = {}; }

}  // namespace perfscope::kernel
