// Reading the thread's counters, and keeping what is not theirs out of the open calls.
// All of this runs with the thread claimed. `innermost` is its innermost open node, or its root.
#pragma once

#include <cstdint>

#include "sdk/kernel/plan.h"
#include "sdk/record/thread.h"

namespace perfscope::record {

using Reading = std::int64_t[kernel::kMaxSlots];

void note_shortfall(Thread& thread, kernel::ThreadCounters::Shortfall shortfall);

// After a failed read: opens the counters anew, and gives up on the readings of all open calls.
void recover_counters(Thread& thread, Node& innermost);

// After a context switch: charges the time off the CPU and the switches to `innermost`, from where
// they pass outwards as calls end. Gives the moment that they are true of.
std::uint64_t catch_up(Thread& thread, Node& innermost);

// Takes `weight` times `deltas` out of every open call that is being read.
void exclude(Thread& thread, Node& innermost, const std::int64_t* deltas, std::int64_t weight);

// While it lives, what the thread does counts as overhead and is kept out of the open calls'
// counters. Their wall time and CPU time stay as they really were.
class OneTimeWork {
 public:
  OneTimeWork(Thread& thread, Node& innermost);
  OneTimeWork(const OneTimeWork&) = delete;
  OneTimeWork& operator=(const OneTimeWork&) = delete;
  ~OneTimeWork();

 private:
  Thread& thread_;
  Node& innermost_;
  std::uint64_t start_;
  bool reading_ = false;
  Reading before_;
};

}  // namespace perfscope::record
