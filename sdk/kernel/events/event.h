// An event as the user named it, and how the kernel is asked for it.
#pragma once

#include <perfscope/status.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/kernel/accounts/accounts.h"

namespace perfscope::kernel {

// The part of perf_event_attr that says what to count.
struct Encoding {
  std::uint32_t type = 0;
  std::uint64_t config[3] = {};
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hypervisor = false;
  bool exclude_guest = false;
};

struct Event {
  std::string name;  // Canonical.
  Source source = Source::kPerf;
  bool hardware = false;            // Takes a counter of the core PMU.
  std::vector<Encoding> encodings;  // One for each kind of core, whose counts add up. A quantity
                                    // that only the kernel's accounts know has none.
  Status problem;                   // If not ok, it cannot be counted and `encodings` is empty.
  std::string spelling;             // As it was given.
  std::uint64_t scale = 1;          // What each count stands for, as the PMU's description says.
  std::string meaning;              // What it counts on this CPU, if that differs between CPUs.
  bool is_precise_only = false;     // It counts only while it is sampled with PEBS.
  bool is_on_hybrid_cpu = false;
  bool misspelt = false;  // The problem is in the name, not in the machine.
};

// Resolves one name in perf's spelling. Reads sysfs and tracefs, and may load libpfm4.
Event parse_event(std::string_view text);

// Resolves names, presets and lists of them; repeats are dropped.
std::vector<Event> parse_events(const std::vector<std::string>& lists);

}  // namespace perfscope::kernel
