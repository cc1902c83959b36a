// From what was stored of one call, or of one site, to what a snapshot shows.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sdk/kernel/plan.h"
#include "sdk/trace/cell.h"

namespace perfscope::collect {

// The names of path number `path`.
Path names_of(std::uint32_t path);

std::string thread_name_of(std::uint32_t number);

SourceLocation location_of(std::uint32_t source);

// What was measured for one call: of one of the plan's events, and of all by name.
std::optional<std::uint64_t> count_of(const trace::Counts& counts, unsigned event);
ByName<std::uint64_t> counters_of(const kernel::Plan& plan, const trace::Counts& counts);

// The events that trace::kEstimated is about.
std::vector<std::string> read_events_of(const kernel::Plan& plan, const trace::Counts& counts);

// Unless they have that key already, or are full. Text that was cut ends in "…".
void add_tag(ByName<std::string>& tags, const trace::Tag& tag);

// A PERF_COUNT's name among the events. One that an event has gets "program:" before it.
std::string count_name_of(const kernel::Plan& plan, std::uint32_t index);

}  // namespace perfscope::collect
