#include "sdk/probes/triggers.h"

#include <asm/perf_regs.h>
#include <fmt/core.h>
#include <linux/hw_breakpoint.h>

#include <cerrno>

#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/kernel/events/sysfs.h"
#include "sdk/kernel/perf_api.h"
#include "sdk/kernel/sampled_group.h"
#include "sdk/probes/sites.h"

namespace perfscope::probes {
namespace {

using base::quote;

#if defined(__x86_64__)
constexpr unsigned kStackPointer = PERF_REG_X86_SP;
constexpr unsigned kBreakpointLength = sizeof(long);
#else
constexpr unsigned kStackPointer = PERF_REG_ARM64_SP;
constexpr unsigned kBreakpointLength = 4;
#endif

constexpr const char* kPrivilegeRemedy = "run as root, or grant CAP_PERFMON and CAP_SYS_ADMIN";

perf_event_attr firing(std::uint32_t type, std::uint64_t config = 0) {
  perf_event_attr attr = kernel::in_group(kernel::make_attr({type, {config}}));
  attr.sample_period = 1;
  attr.sample_type =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER;
  attr.sample_regs_user = std::uint64_t{1} << kStackPointer;
  return attr;
}

class Placer {
 public:
  Placer(ProbeSet& set, const symbols::Modules& modules, std::size_t members)
      : set_(set), modules_(modules), members_(members) {}
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;
  ~Placer() {
    for (kernel::Handle& trial : trials_) trial.close();
  }

  Status place(const config::ProbeSpec& spec, unsigned probe) {
    const std::size_t before = set_.triggers.size();
    std::vector<Use> uses;
    Status status = place_ends(spec, set_.probes[probe], uses);
    if (!status.ok()) {
      while (set_.triggers.size() > before) remove_last();
      return status;
    }
    for (const Use& use : uses) {
      if (use.stops) {
        use.trigger->stops.push_back({probe, use.is_shared});
      } else {
        use.trigger->starts.push_back(probe);
      }
    }
    return {};
  }

 private:
  struct Use {
    Trigger* trigger;
    bool stops;
    bool is_shared;
  };

  static bool is_user_code(const config::Point& point) {
    return point.kind == config::Point::Kind::kCode || point.kind == config::Point::Kind::kReturn;
  }

  Status place_ends(const config::ProbeSpec& spec, Probe& probe, std::vector<Use>& uses) {
    const config::Point* const points[] = {&spec.start, &spec.stop};
    Located ends[2];
    for (const unsigned end : {0U, 1U}) {
      if (!is_user_code(*points[end])) continue;
      if (Status status = locate(*points[end], modules_, ends[end]); !status.ok()) return status;
    }
    probe.is_call = spec.start.kind == config::Point::Kind::kCode &&
                    spec.stop.kind == config::Point::Kind::kReturn &&
                    ends[0].sites[0].address == ends[1].function;
    for (const unsigned end : {0U, 1U}) {
      if (!is_user_code(*points[end])) {
        if (Status status = add_in_kernel(*points[end]); !status.ok()) return status;
        uses.push_back({added_, end == 1, false});
      }
      for (const Site& site : ends[end].sites) {
        if (site.is_shared && !probe.is_call) {
          return Status::error(
              quote(points[end]->name) + " can end in a tail call, whose return others may reach",
              "start the probe at that same function, or build with -fno-optimize-sibling-calls");
        }
        if (Status status = add_in_user_code(site); !status.ok()) return status;
        uses.push_back({added_, end == 1, site.is_shared});
      }
    }
    return {};
  }

  // Points `added_` at a trigger like this one. A new one is opened, and stays so until the end,
  // since it is the kernel that knows how many breakpoints are left. Gives 0 or the error number.
  int add(Mechanism mechanism, const perf_event_attr& attr, const std::string& target,
          std::uint64_t address) {
    for (Trigger& known : set_.triggers) {
      added_ = &known;
      if (address != 0 ? known.address == address
                       : known.attr.type == attr.type && known.attr.config == attr.config &&
                             known.attr.config2 == attr.config2 && known.target == target) {
        return 0;
      }
    }
    // Beside them, a group holds its leader and the timer of its first tick.
    if (members_ + set_.triggers.size() + 2 >= kernel::kMaxLenderSize) {
      return E2BIG;
    }
    added_ =
        &set_.triggers.emplace_back(Trigger{mechanism, attr, {}, address, Replay::kOther, {}, {}});
    if (!target.empty()) added_->aim_at(target, attr.config2);
    perf_event_attr trial = added_->attr;
    trial.disabled = true;
    const int error = trials_.emplace_back().open(trial);
    if (error != 0) remove_last();
    return error;
  }

  void remove_last() {
    set_.triggers.pop_back();
    trials_.back().close();
    trials_.pop_back();
  }

  // A kprobe or a uprobe, at an offset from a symbol or in a file.
  int add_patch(Mechanism mechanism, const std::string& target, std::uint64_t offset,
                std::uint64_t address) {
    for (const kernel::Pmu& pmu : kernel::all_pmus()) {
      if (pmu.name != (mechanism == Mechanism::kKprobe ? "kprobe" : "uprobe")) continue;
      perf_event_attr attr = firing(pmu.type);
      attr.config2 = offset;
      return add(mechanism, attr, target, address);
    }
    return ENODEV;
  }

  static Status explain(int error) {
    if (error != E2BIG) return kernel::explain_open_error(error, nullptr);
    return Status::error("the probes have too many points between them", "set fewer in one run");
  }

  Status add_in_user_code(const Site& site) {
    perf_event_attr attr = firing(PERF_TYPE_BREAKPOINT);
    attr.exclude_kernel = attr.exclude_hv = true;
    attr.bp_type = HW_BREAKPOINT_X;
    attr.bp_addr = site.address;
    attr.bp_len = kBreakpointLength;
    const int error = add(Mechanism::kBreakpoint, attr, "", site.address);
    if (error == 0) return {};
    if (error != ENOSPC && error != ENOENT && error != ENODEV) return explain(error);

    const std::string cause = error == ENOSPC ? "the CPU has no breakpoint left (it takes one for "
                                                "each point and each return instruction)"
                                              : "this machine has no breakpoints";
    if (!site.is_certain) {
      return Status::error(cause + ", and an address in no known function is not safe to patch",
                           "set fewer probes, or keep the symbols");
    }
    const int patch_error =
        add_patch(Mechanism::kUprobe, site.file, site.file_offset, site.address);
    if (patch_error == 0) {
      added_->replay = site.replay;
      return {};
    }
    if (patch_error == E2BIG) return explain(patch_error);
    if (kernel::is_refusal(patch_error)) {
      return Status::error(cause + ", and a uprobe needs privilege",
                           std::string("set fewer probes, ") + kPrivilegeRemedy);
    }
    return Status::error(cause + ", and a uprobe gave " + base::describe_errno(patch_error),
                         "set fewer probes, or use a kernel with CONFIG_UPROBE_EVENTS");
  }

  Status add_in_kernel(const config::Point& point) {
    int error = 0;
    if (point.kind == config::Point::Kind::kTracepoint) {
      std::uint64_t id = 0;
      bool misspelt = false;
      Status status = kernel::find_tracepoint(point.within, point.name, id, misspelt);
      if (!status.ok()) return status;
      error = add(Mechanism::kTracepoint, firing(PERF_TYPE_TRACEPOINT, id), "", 0);
    } else {
      error = add_patch(Mechanism::kKprobe, point.name, point.offset, 0);
      if (error == ENODEV) {
        return Status::error("this kernel has no kprobes",
                             "use a tracepoint, or a kernel with CONFIG_KPROBE_EVENTS");
      }
      if (error == ENOENT || error == EINVAL || error == EILSEQ) {
        return Status::error("the kernel has no such place to probe: " + quote(point.name),
                             "/proc/kallsyms lists its functions");
      }
    }
    if (!kernel::is_refusal(error)) return error != 0 ? explain(error) : Status();
    return Status::error("a point in the kernel needs privilege", kPrivilegeRemedy);
  }

  ProbeSet& set_;
  const symbols::Modules& modules_;
  std::size_t members_;
  std::vector<kernel::Handle> trials_;  // One for each trigger.
  Trigger* added_ = nullptr;
};

}  // namespace

void add_triggers(ProbeSet& set, const std::vector<config::ProbeSpec>& specs,
                  const symbols::Modules& modules, std::size_t members) {
  Placer placer(set, modules, members);
  for (unsigned probe = 0; probe < specs.size(); ++probe) {
    set.probes[probe].problem = placer.place(specs[probe], probe);
  }
}

}  // namespace perfscope::probes
