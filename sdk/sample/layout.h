// The group of events that every observed thread gets, worked out once, by trying.
//
// Its leader is a task-clock, which is the sampling timer. The members only count. The triggers are
// the probes' points. A tick or a trigger writes the whole group's counts to the leader's ring.
#pragma once

#include <linux/perf_event.h>
#include <perfscope/status.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "sdk/config/observe_config.h"
#include "sdk/kernel/plan.h"
#include "sdk/kernel/sampled_group.h"
#include "sdk/probes/probe.h"
#include "sdk/symbols/modules.h"

namespace perfscope::sample {

// What being observed costs a thread on this machine. See costs.h.
struct Costs {
  std::uint64_t tick_ns = 0;
  std::uint64_t switch_ns = 0;        // Added to each context switch: the group stops and starts.
  std::vector<std::uint64_t> hit_ns;  // For each trigger of the layout.
  Status problem;                     // Why one of them could not be timed, and so is 0.
};

// Whether the hardware counters are free for a group, or scopes or probes have their own by now.
enum class Counters { kFree, kTaken };

struct Layout : probes::ProbeSet {
  // Keeps no reference to its arguments. The plan's events are tried on the calling thread.
  Layout(const config::ObserveConfig& settings, const kernel::Plan& plan,
         const symbols::Modules& modules, Counters counters = Counters::kFree);

  bool is_usable() const { return problem.ok() && (period_ns != 0 || !triggers.empty()); }
  unsigned value_count() const {
    return kernel::kFirstMember + static_cast<unsigned>(members.size());
  }

  Status problem;      // Why no thread can have the group.
  Status shortcoming;  // Why some events are not in it.
  std::uint64_t period_ns = 0;
  int signal = 0;  // If it is not 0, there is no group: a SignalTimer takes the samples.
  bool copies_stacks = false;
  bool sees_kernel = false;
  perf_event_attr leader{};
  std::vector<perf_event_attr> members;  // Hardware first.
  kernel::EventMask hardware = 0;        // The plan's events that those are.
  bool user_access = false;
  std::vector<kernel::SampledEvent> events;
  Costs costs;

  // For threads that come after the host has given up the privilege behind `sees_kernel`.
  std::uint32_t may_exclude_kernel = 0;  // A bit for each member that can do with user mode.
  std::optional<unsigned> switches;      // The value that would then read 0, if there is one.
};

}  // namespace perfscope::sample
