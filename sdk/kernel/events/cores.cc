#include "sdk/kernel/events/cores.h"

#include <algorithm>

#include "sdk/base/text.h"
#include "sdk/kernel/events/catalog.h"

namespace perfscope::kernel {
namespace {

struct ArmAlias {
  const char* generic;
  const char* aliases;  // The first that the core has.
};

constexpr ArmAlias kArmAliases[] = {
    {"cycles", "cpu_cycles,cycles"},
    {"instructions", "inst_retired,instructions"},
    {"cache-references", "l1d_cache"},
    {"cache-misses", "l1d_cache_refill"},
    {"branches", "br_retired,pc_write_retired"},
    {"branch-misses", "br_mis_pred"},
    {"bus-cycles", "bus_cycles"},
    {"stalled-cycles-frontend", "stall_frontend"},
    {"stalled-cycles-backend", "stall_backend"},
    {"L1-dcache-loads", "l1d_cache"},
    {"L1-dcache-load-misses", "l1d_cache_refill"},
    {"L1-icache-loads", "l1i_cache"},
    {"L1-icache-load-misses", "l1i_cache_refill"},
    {"dTLB-loads", "l1d_tlb"},
    {"dTLB-load-misses", "l1d_tlb_refill"},
    {"iTLB-loads", "l1i_tlb"},
    {"iTLB-load-misses", "l1i_tlb_refill"},
    {"LLC-loads", "ll_cache_rd"},
    {"LLC-load-misses", "ll_cache_miss_rd"},
};

bool is_arm(const Pmu& core) {
  return base::starts_with(core.name, "arm") || base::starts_with(core.name, "apple");
}

}  // namespace

std::optional<std::string> arm_alias_of(const Pmu& core, std::uint32_t type, std::uint64_t config) {
  if (!is_arm(core)) return std::nullopt;
  const std::vector<std::string> known = pmu_aliases(core);
  for (const ArmAlias& row : kArmAliases) {
    const GenericEvent generic = find_generic_event(row.generic).value_or(GenericEvent());
    if (generic.type != type || generic.config != config) continue;
    for (const std::string& alias : base::split(row.aliases, ',')) {
      if (std::find(known.begin(), known.end(), alias) != known.end()) return alias;
    }
  }
  return std::nullopt;
}

std::string meaning_of_cache_misses(const Pmu& core) {
  if (is_arm(core)) return "refills of the first-level data cache";
  Encoding encoding;
  if (!encode_terms(core, "cache-misses", encoding).ok()) return {};
  switch (encoding.config[0]) {
    case 0x412e:  // Intel.
      return "misses of the last-level cache";
    case 0x0964:  // Zen,
    case 0x077e:  // and AMD's cores before it.
      return "misses of the second-level cache";
    default:
      return {};
  }
}

}  // namespace perfscope::kernel
