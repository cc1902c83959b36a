// CPU time and context switches on every call, with no system call in most.
//
// While a thread keeps its CPU there is no switch, and its CPU time advances with the clock. So the
// kernel needs asking only after a switch, and the detector's job is to notice one.
//
// Usually it watches the `lock` word of a mapped event's page, which the kernel moves each time
// that it switches the thread in. Where no event can be opened it polls: the thread's checkpoints
// show it the kernel's count of switches.
#pragma once

#include <cstdint>

#include "sdk/kernel/accounts/accounts.h"
#include "sdk/kernel/accounts/run_queue.h"
#include "sdk/kernel/handle.h"

namespace perfscope::kernel {

// What happened since the last catch-up.
struct OffCpuDelta {
  std::uint64_t ticks = 0;  // The moment that this is true of.
  Accounts growth;          // Under kThreadClock, the time off the CPU.
  int run_queue_error = 0;  // Why the wait for a CPU could not be looked up.
};

perf_event_attr dummy_attr();

// Opens an event that counts nothing, for the calling thread, and leaves only its page mapped.
// The result is 0 or the error number; `map_failed` tells whose.
int open_dummy_event(Handle& handle, bool enabled, bool& map_failed);

class SwitchDetector {
 public:
  // First, if catch-ups are to tell the wait for a CPU.
  void follow_run_queue() { follows_run_queue_ = true; }

  // Call one of these two, or neither for a detector that never notices anything.
  int watch(bool& map_failed);
  void poll();
  void close();

  bool is_watching() const { return handle_.page() != nullptr; }
  bool is_polling() const { return is_polling_; }

  // The word to watch, and its value at the last catch-up. Unless it is watching, that never moves.
  const volatile std::uint32_t* word() const { return word_; }
  std::uint32_t seen() const { return seen_; }
  bool moved() const { return *word_ != seen_; }

  // Makes a copy's word one that never moves.
  void hold_still() {
    word_ = &kStill;
    seen_ = kStill;
  }

  // When polling: whether the thread's accounts, just read, call for a catch-up.
  bool is_behind(const Accounts& accounts, std::uint64_t now, bool is_in_scope) const;

  // Whether the thread's CPU time has fallen behind the clock, as it does with no switch when a
  // hypervisor takes the CPU. It is a system call.
  bool has_lost_time() const;

  // A copy of a detector leaves the descriptors as they are.
  OffCpuDelta catch_up(bool is_copy = false);

 private:
  static constexpr std::uint32_t kStill = 0;

  RunQueueBook::Absence absence_until(const Accounts& now) const;

  const volatile std::uint32_t* word_ = &kStill;
  std::uint32_t seen_ = kStill;
  bool is_polling_ = false;
  std::uint64_t caught_up_at_ = 0;
  Accounts totals_;  // At the last catch-up. Under kThreadClock, the clock less the CPU time.
  Handle handle_;
  bool follows_run_queue_ = false;
  RunQueueBook run_queue_;
  SchedulerFile scheduler_file_;
};

}  // namespace perfscope::kernel
