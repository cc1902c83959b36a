// What sysfs and tracefs say about this machine's event sources.
#pragma once

#include <perfscope/status.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/kernel/events/event.h"

namespace perfscope::kernel {

struct Pmu {
  std::string name;
  std::uint32_t type = 0;
  bool core = false;  // Counts for a kind of CPU core.
};

std::vector<Pmu> all_pmus();

// None with no PMU, and several on a hybrid CPU.
std::vector<Pmu> core_pmus();

// Says that there is no core PMU.
Status no_pmu_problem();

// The names in the PMU's events/ folder.
std::vector<std::string> pmu_aliases(const Pmu& pmu);

// Encodes "event=0xc2,umask=1" or an alias, by the PMU's format/ folder.
Status encode_terms(const Pmu& pmu, std::string_view terms, Encoding& encoding);

// If `term` is an alias whose counts have a scale, gives that. Only whole numbers can be applied.
Status read_scale(const Pmu& pmu, std::string_view term, std::uint64_t& scale);

// The folder that holds tracefs's events, or nothing if this process can read none.
std::optional<std::string> tracepoint_folder();

// Looks a tracepoint up in tracefs. If that is readable and has no such name, sets `misspelt`.
Status find_tracepoint(const std::string& group, const std::string& name, std::uint64_t& id,
                       bool& misspelt);

}  // namespace perfscope::kernel
