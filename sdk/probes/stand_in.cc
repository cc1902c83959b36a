#include "sdk/probes/stand_in.h"

#include "sdk/base/system.h"
#include "sdk/kernel/events/sysfs.h"

// A function with one instruction of each class of Replay, in their order, four bytes apart.
extern "C" [[gnu::visibility("hidden")]] void perfscope_stand_in_points();
#if defined(__x86_64__)
#define PERFSCOPE_STAND_IN_CODE "jmp 1f; .balign 4; 1: mov %rax, %rax; nop; nopl (%rax); nop; ret"
#else
#define PERFSCOPE_STAND_IN_CODE "b 1f; 1: mov x0, x0; nop; eor x0, x0, x1; ret"
#endif
asm(".pushsection .text; .balign 16; perfscope_stand_in_points: " PERFSCOPE_STAND_IN_CODE
    "; .popsection");

namespace perfscope::probes {
namespace {

#if defined(__x86_64__)
constexpr const char* kKernelPoint = "__x64_sys_getppid";
#else
constexpr const char* kKernelPoint = "__arm64_sys_getppid";
#endif

bool aim_uprobe(Trigger& trigger, std::uint64_t address, const symbols::Modules& modules) {
  const symbols::Mapping* mapping = modules.find(address);
  if (mapping == nullptr) return false;
  trigger.aim_at(mapping->module->file.path(), mapping->offset_of(address));
  return true;
}

bool aim_tracepoint(Trigger& trigger) {
  std::uint64_t id = 0;
  bool misspelt = false;
  const bool found = kernel::find_tracepoint("syscalls", "sys_enter_getppid", id, misspelt).ok() ||
                     kernel::find_tracepoint("raw_syscalls", "sys_enter", id, misspelt).ok();
  trigger.attr.config = id;
  return found;
}

}  // namespace

bool make_stand_in(Trigger& trigger, const symbols::Modules& modules) {
  const std::uint64_t point = reinterpret_cast<std::uint64_t>(perfscope_stand_in_points) +
                              4 * static_cast<std::uint64_t>(trigger.replay);
  switch (trigger.mechanism) {
    case Mechanism::kBreakpoint:
      trigger.attr.bp_addr = point;
      return true;
    case Mechanism::kUprobe:
      return aim_uprobe(trigger, point, modules);
    case Mechanism::kTracepoint:
      return aim_tracepoint(trigger);
    case Mechanism::kKprobe:
      trigger.aim_at(kKernelPoint, 0);
      return true;
  }
  return false;
}

void hit_stand_ins() {
  perfscope_stand_in_points();
  base::system_call(SYS_getppid);
}

}  // namespace perfscope::probes
