// The event names that mean the same on every machine, and the presets.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfscope::kernel {

inline constexpr std::uint32_t kNoPerfType = ~0U;

struct GenericEvent {
  std::string name;        // Canonical.
  std::uint32_t type = 0;  // kNoPerfType if only the kernel's accounts know it.
  std::uint64_t config = 0;
  bool only_in_kernel = false;  // Counted in user mode alone, it would read 0.
};

// Every generic hardware, software and cache event, and every other quantity of the table.
std::vector<GenericEvent> generic_events();

// Looks up a lower-case name or alias.
std::optional<GenericEvent> find_generic_event(std::string_view name);

struct Preset {
  std::string_view name;
  std::string_view events;
};

inline constexpr Preset kPresets[] = {
    {"default",
     "task-clock,run-queue-wait,context-switches,preemptions,page-faults,"
     "cycles,instructions,branch-misses,cache-misses"},
    {"ipc", "task-clock,cycles,instructions"},
    {"cache",
     "task-clock,instructions,cache-references,cache-misses,L1-dcache-loads,L1-dcache-load-misses"},
    {"branch", "task-clock,instructions,branches,branch-misses"},
    {"topdown", "task-clock,topdown"},  // As an event, it stands for this CPU's inputs.
    {"none", ""},
};

}  // namespace perfscope::kernel
