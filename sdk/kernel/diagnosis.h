// Why an event cannot be counted, and what to do about it, in words.
#pragma once

#include <perfscope/snapshot.h>
#include <perfscope/status.h>

#include <cerrno>
#include <optional>

#include "sdk/kernel/events/event.h"
#include "sdk/kernel/plan.h"

namespace perfscope::kernel {

// kernel.perf_event_paranoid; absent on a kernel with no perf_event.
std::optional<int> paranoid_level();

// Whether this error of perf_event_open is for want of privilege.
inline bool is_refusal(int error) { return error == EACCES || error == EPERM; }

// How to be let in at that level, when `needed` would do.
std::string remedy_for_access(std::optional<int> level, int needed);

// Explains an error of perf_event_open. `event` is null for one that any user may open.
Status explain_open_error(int error, const Event* event);

Status explain_map_error(int error);

// How the plan's event number `index` is counted, or why it is not.
EventStatus describe_event(const Plan& plan, unsigned index);

// Explains the gap in the counts after the host has closed our descriptors.
Status closed_by_host();

}  // namespace perfscope::kernel
