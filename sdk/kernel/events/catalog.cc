#include "sdk/kernel/events/catalog.h"

#include <linux/perf_event.h>

#include "sdk/base/text.h"
#include "sdk/model/quantities.h"

namespace perfscope::kernel {
namespace {

struct Entry {
  const char* name;
  const char* alias;
  std::uint32_t type;
  std::uint64_t config;
  bool only_in_kernel = false;
};

constexpr std::uint32_t kHardware = PERF_TYPE_HARDWARE;
constexpr std::uint32_t kSoftware = PERF_TYPE_SOFTWARE;
constexpr std::uint64_t kCgroupSwitches = 11;  // Newer than some kernel headers.

constexpr Entry kEntries[] = {
    {"task-clock", "", kSoftware, PERF_COUNT_SW_TASK_CLOCK},
    {"cpu-clock", "", kSoftware, PERF_COUNT_SW_CPU_CLOCK},
    {"context-switches", "cs", kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES, true},
    {"page-faults", "faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", "", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"cpu-migrations", "migrations", kSoftware, PERF_COUNT_SW_CPU_MIGRATIONS, true},
    {"cgroup-switches", "", kSoftware, kCgroupSwitches, true},
    {"alignment-faults", "", kSoftware, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", kSoftware, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cycles", "cpu-cycles", kHardware, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", kHardware, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", kHardware, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", kHardware, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", kHardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", kHardware, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", kHardware, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", kHardware,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", kHardware,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", "", kHardware, PERF_COUNT_HW_REF_CPU_CYCLES},
};

// A cache event is CACHE-OPERATIONs or CACHE-OPERATION-misses. Each table is in the kernel's order.
struct Spelling {
  const char* name;
  const char* others;  // Lower case, comma-separated.
};
constexpr Spelling kCaches[] = {
    {"L1-dcache", "l1-dcache,l1-data,l1-d,l1d"},
    {"L1-icache", "l1-icache,l1-instruction,l1-i,l1i"},
    {"LLC", "llc"},
    {"dTLB", "dtlb,d-tlb,data-tlb"},
    {"iTLB", "itlb,i-tlb,instruction-tlb"},
    {"branch", "branch,bpu,btb,bpc"},
    {"node", "node"},
};
constexpr Spelling kOperations[] = {
    {"load", "load,loads,read"},
    {"store", "store,stores,write"},
    {"prefetch", "prefetch,prefetches"},
};

GenericEvent from_entry(const Entry& entry) {
  return {entry.name, entry.type, entry.config, entry.only_in_kernel};
}

GenericEvent cache_event(std::uint64_t cache, std::uint64_t operation, bool misses) {
  const char* plural = operation == PERF_COUNT_HW_CACHE_OP_PREFETCH ? "es" : "s";
  return {std::string(kCaches[cache].name) + "-" + kOperations[operation].name +
              (misses ? "-misses" : plural),
          PERF_TYPE_HW_CACHE, cache | operation << 8 | std::uint64_t{misses} << 16};
}

// If `text` starts with one of the spellings as whole words, removes it and returns its index.
template <std::size_t kCount>
std::optional<std::uint64_t> take_word(std::string& text, const Spelling (&table)[kCount]) {
  for (std::size_t i = 0; i < kCount; ++i) {
    for (const std::string& word : base::split(table[i].others, ',')) {
      if (text == word || base::starts_with(text, word + "-")) {
        text.erase(0, word.size() + 1);
        return i;
      }
    }
  }
  return std::nullopt;
}

std::optional<GenericEvent> find_cache_event(std::string rest) {
  const auto cache = take_word(rest, kCaches);
  if (!cache || rest.empty()) return std::nullopt;
  const std::uint64_t operation = take_word(rest, kOperations).value_or(0);
  const bool misses = rest == "misses" || rest == "miss";
  if (!misses && !rest.empty() && rest != "refs" && rest != "access") return std::nullopt;
  return cache_event(*cache, operation, misses);
}

}  // namespace

std::vector<GenericEvent> generic_events() {
  std::vector<GenericEvent> events;
  for (const Entry& entry : kEntries) events.push_back(from_entry(entry));
  for (const model::Quantity& quantity : model::kQuantities) {
    const std::optional<GenericEvent> event = find_generic_event(quantity.name);
    if (event && event->type == kNoPerfType) events.push_back(*event);
  }
  for (std::uint64_t cache = 0; cache < std::size(kCaches); ++cache) {
    for (std::uint64_t operation = 0; operation < std::size(kOperations); ++operation) {
      for (const bool misses : {false, true}) {
        events.push_back(cache_event(cache, operation, misses));
      }
    }
  }
  return events;
}

std::optional<GenericEvent> find_generic_event(std::string_view name) {
  if (name.empty()) return std::nullopt;
  for (const Entry& entry : kEntries) {
    if (name == entry.name || name == entry.alias) return from_entry(entry);
  }
  if (const model::Quantity& quantity = model::quantity_of(name);
      quantity.name == name && quantity.source != model::Source::kPerf) {
    return GenericEvent{std::string(name), kNoPerfType};
  }
  return find_cache_event(std::string(name));
}

}  // namespace perfscope::kernel
