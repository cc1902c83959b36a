// The group of events that every observed thread gets, worked out once, by trying.
//
// Its leader is a task-clock, which is the sampling timer. The members only count. The triggers are
// the probes' points. A tick or a trigger writes the whole group's counts to the leader's ring.
#pragma once

#include <linux/perf_event.h>
#include <perfscope/status.h>

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "sdk/kernel/plan.h"
#include "sdk/observe/modules.h"
#include "sdk/observe/wishes.h"

namespace perfscope::observe {

// A thread's running totals at one record: these, then the members' counts.
enum ValueIndex : unsigned { kWallNs, kSwitches, kEnabledNs, kRunningNs, kTaskClock, kFirstMember };
using Values = std::vector<std::uint64_t>;

// An event as reports show it.
struct Column {
  std::string name;
  unsigned value = kTaskClock;
  bool hardware = false;
  bool proven = true;  // Else a 0 may only mean that a hypervisor leaves it out.
};

struct Trigger {
  struct Role {
    unsigned probe = 0;
    bool is_shared = false;  // See Site.
  };

  perf_event_attr attr{};
  std::string target;         // The file or kernel symbol that `attr` points to.
  std::uint64_t address = 0;  // For a point in user code.
  std::vector<Role> stops;
  std::vector<unsigned> starts;
};

struct Probe {
  std::string name;
  Status problem;
  // It spans one whole call, so the stack pointer is the same at both ends and tells which belong
  // together, even after an exception.
  bool is_call = false;
};

struct Layout {
  // Keeps no reference to its arguments. The plan's events are tried on the calling thread.
  Layout(const Wishes& wishes, const kernel::Plan& plan, const Modules& modules);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  bool is_usable() const { return problem.ok() && (period_ns != 0 || !triggers.empty()); }
  unsigned value_count() const { return kFirstMember + static_cast<unsigned>(members.size()); }

  Status problem;      // Why no thread can have the group.
  Status shortcoming;  // Why some events are not in it.
  std::uint64_t period_ns = 0;
  bool sees_kernel = false;
  perf_event_attr leader{};
  std::vector<perf_event_attr> members;  // Hardware first.
  kernel::EventMask hardware = 0;        // The plan's events that those are.
  bool user_access = false;
  std::vector<Column> columns;
  std::deque<Trigger> triggers;
  std::vector<Probe> probes;
};

// Gives `attr` what all events of one group must agree on.
perf_event_attr in_group(perf_event_attr attr);

}  // namespace perfscope::observe
