// The sum of a long series of snapshots, in time that follows their size.
//
// Merging a small snapshot into a large one moves the large one's sorted lists, which is quadratic
// if the series keeps bringing new paths, stacks or threads. So this keeps a few partial sums, each
// over twice the size of the next, and merges only those of like size. Memory stays under twice
// that of the result.
#pragma once

#include <perfscope/snapshot.h>

#include <cstddef>
#include <vector>

namespace perfscope::model {

class RunningSum {
 public:
  // Whether the parts merge as by append_interval() or as by merge_run().
  enum class Of { kIntervals, kRuns };

  explicit RunningSum(Of parts = Of::kIntervals) : parts_(parts) {}

  void add(Snapshot&& next);
  // Of an interval that is much like those before, only what is new is copied.
  void add(const Snapshot& next);

  bool empty() const { return partials_.empty(); }

  // The sum so far. This one goes on.
  Snapshot get() const { return RunningSum(*this).take(); }

  // The same without a copy. This one starts again from nothing.
  Snapshot take();

 private:
  struct Partial {
    Snapshot sum;
    std::size_t size;  // How many elements its sorted lists have.
  };

  void merge_like_sizes();
  void merge_last_two();

  Of parts_;
  std::vector<Partial> partials_;  // The earliest and largest first.
};

}  // namespace perfscope::model
