// Where kinds of core differ in what a generic event is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sdk/kernel/events/sysfs.h"

namespace perfscope::kernel {

// The name in an Arm core's events/ folder for a generic hardware or cache event, if it has one.
std::optional<std::string> arm_alias_of(const Pmu& core, std::uint32_t type, std::uint64_t config);

// Which cache `cache-misses` is about, or nothing if that is not known.
std::string meaning_of_cache_misses(const Pmu& core);

}  // namespace perfscope::kernel
