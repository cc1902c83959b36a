// One event that only counts, for a thread and its descendants or for a CPU, read by system call.
#pragma once

#include <linux/perf_event.h>
#include <perfscope/snapshot.h>

#include <optional>
#include <utility>

#include "sdk/kernel/handle.h"

namespace perfscope::totals {

class FreeCounter {
 public:
  // 0 or the error number. What it had counted before stays in its sum.
  int open(perf_event_attr attr, int tid, int cpu);
  void close() { handle_.close(); }
  bool is_open() const { return handle_.has_descriptor(); }

  enum class Progress { kCounting, kStill, kGone };

  // Adds what is new to the sum. If the host has closed the descriptor, it is kGone, and closed.
  Progress update();

  // The last update, and close().
  void finish();

  // Takes the sum out, unscaled.
  Total take() { return std::exchange(sum_, {}); }

 private:
  kernel::Handle handle_;
  Total last_;
  Total sum_;
};

// Scales a sum and takes it out. One from a time wholly off the PMU stays, for a later count to
// scale.
std::optional<Total> take_scaled(Total& sum);

}  // namespace perfscope::totals
