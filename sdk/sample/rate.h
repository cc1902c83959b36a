// The sampling rate in force, and what an interval says of it. One caller at a time.
#pragma once

#include <perfscope/snapshot.h>
#include <perfscope/status.h>

#include <cstdint>
#include <optional>

#include "sdk/sample/layout.h"

namespace perfscope::sample {

class Rate {
 public:
  Rate();

  // The layout must outlive it, and need not be usable. Null is no sampling.
  void set(const Layout* layout, unsigned hz);
  const Layout* layout() const { return layout_; }

  // Stops the ticks if the host has installed a handler of its own for their signal.
  void check_signal();

  // Counts as unsampled the process's new CPU time that `sampled_ns`, the sum of all samples so
  // far, does not cover. A thread's time since its last sample is among it, and is made up for
  // later. Time with sampling off does not count.
  void add_unsampled(std::uint64_t sampled_ns);

  // Gives the piece its totals, if it has had a rate. `shortfall` is their reason if there is no
  // worse one.
  void write(Snapshot& piece, const Status& shortfall, bool has_lost_kernel);

 private:
  const Layout* layout_ = nullptr;
  std::optional<SamplingTotals> totals_;  // Of the next piece.
  Status signal_loss_;
  std::uint64_t outside_samples_ns_;  // The process's CPU time so far that is in no sample.
};

}  // namespace perfscope::sample
