#include "sdk/kernel/events/topdown.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/kernel/events/sysfs.h"

namespace perfscope::kernel {
namespace {

using model::CpuCondition;
using model::CpuVendor;

struct CpuIdentity {
  CpuVendor vendor = CpuVendor::kOther;
  std::uint64_t family = 0;
  std::uint64_t model = 0;
  std::uint64_t revision = 0;  // On Arm: 0x12 is r1p2.
  std::string description = "sysfs does not say which it is";
};

std::string cpu_file(const char* name) {
  return base::read_file(std::string(base::sysfs_root) + "/devices/system/cpu/" + name)
      .value_or("");
}

CpuIdentity identify_cpu() {
  if (const auto midr = base::parse_unsigned(cpu_file("cpu0/regs/identification/midr_el1"))) {
    constexpr std::uint64_t kArmLimited = 0x41;
    return {(*midr >> 24 & 0xff) == kArmLimited ? CpuVendor::kArm : CpuVendor::kOther, 0,
            *midr >> 4 & 0xfff, (*midr >> 16 & 0xf0) | (*midr & 0xf),
            fmt::format("MIDR {:#x}", *midr)};
  }
  // "cpu:type:x86,ven0000fam0006mod008F:feature:..."
  const std::string alias = cpu_file("modalias");
  const auto field = [&](const char* name) {
    const std::size_t at = alias.find(name);
    return at == alias.npos ? std::nullopt : base::parse_unsigned(alias.substr(at + 3, 4), 16);
  };
  const auto vendor = field("ven"), family = field("fam"), number = field("mod");
  if (!vendor || !family || !number) return {};
  const bool is_intel = *vendor == 0, is_amd = *vendor == 2;
  return {is_intel ? CpuVendor::kIntel
          : is_amd ? CpuVendor::kAmd
                   : CpuVendor::kOther,
          *family, *number, 0,
          fmt::format("{} family {:#x}, model {:#x}",
                      is_intel ? "Intel"
                      : is_amd ? "AMD"
                               : "x86",
                      *family, *number)};
}

bool has_model(std::string_view models, std::uint64_t number) {
  const std::vector<std::string> ranges = base::split(models, ',');
  return std::any_of(ranges.begin(), ranges.end(), [&](const std::string& range) {
    const auto [from, to] = base::cut(range, '-');
    return base::parse_unsigned(from, 16) <= number &&
           number <= base::parse_unsigned(to.value_or(from), 16);
  });
}

bool is_row_of(const model::TopdownCpu& row, const CpuIdentity& cpu, std::size_t kinds_of_core) {
  const bool is_hybrid = row.small_codes[0] != 0;
  return row.vendor == cpu.vendor && row.family == cpu.family && has_model(row.models, cpu.model) &&
         (kinds_of_core == 1 || is_hybrid) &&
         (row.condition != CpuCondition::kSmtOn || cpu_file("smt/active") == "1") &&
         (row.condition != CpuCondition::kBeforeR0p3 || cpu.revision < 3);
}

// It is the raw event, under another name, and with another code on E-cores.
Event topdown_event(const model::TopdownInput& input, std::string_view modifier) {
  const model::TopdownCpu& cpu = *input.cpu;
  Event event = parse_event(fmt::format("r{:x}{}", cpu.codes[input.index], modifier));
  event.name =
      model::topdown_events(cpu)[input.index].append(model::split_modifier(event.name).second);
  event.spelling = event.name;
  const std::vector<Pmu> cores = core_pmus();
  for (std::size_t lane = 0; lane < std::min(cores.size(), event.encodings.size()); ++lane) {
    if (cores[lane].name == "cpu_atom" && cpu.small_codes[0] != 0) {
      event.encodings[lane].config[0] = cpu.small_codes[input.index];
    }
  }
  return event;
}

}  // namespace

const model::TopdownCpu* find_topdown_cpu(Status& problem) {
  const std::size_t kinds_of_core = core_pmus().size();
  if (kinds_of_core == 0) {
    problem = no_pmu_problem();
    return nullptr;
  }
  const CpuIdentity cpu = identify_cpu();
  for (const model::TopdownCpu& row : model::kTopdownCpus) {
    if (is_row_of(row, cpu, kinds_of_core)) return &row;
  }
  problem =
      Status::error("perfscope has no top-down formula for this CPU (" + cpu.description + ")",
                    "use the presets ipc, cache and branch; docs/topdown.md lists the CPUs");
  return nullptr;
}

std::optional<std::vector<Event>> parse_topdown(std::string_view name) {
  const auto [bare, modifier] = model::split_modifier(name);
  const std::optional<model::TopdownInput> input = model::find_topdown_input(name);
  if ((bare != model::kTopdownName && !input) || modifier.find('h') != modifier.npos) {
    return std::nullopt;
  }

  Event absent;
  absent.name = absent.spelling = name;
  absent.hardware = true;
  const model::TopdownCpu* cpu = find_topdown_cpu(absent.problem);
  if (cpu != nullptr && input && input->cpu != cpu) {
    absent.problem = Status::error(fmt::format("it is another CPU's, and this is {}", cpu->name),
                                   "ask for 'topdown'");
  }
  if (cpu == nullptr || !absent.problem.ok()) return std::vector{absent};
  if (input) return std::vector{topdown_event(*input, modifier)};

  std::vector<Event> events;
  const std::size_t count = model::topdown_events(*cpu).size();
  events.reserve(count);
  for (std::size_t i = 0; i < count; ++i) events.push_back(topdown_event({cpu, i}, modifier));
  return events;
}

}  // namespace perfscope::kernel
