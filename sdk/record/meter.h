// Measures one stretch of the calling thread, outside the tree and the budget.
#pragma once

#include <cstdint>
#include <optional>

#include "sdk/record/readings.h"
#include "sdk/record/thread.h"

namespace perfscope::record {

class Meter {
 public:
  // Starts. On a thread with no state it measures only wall time.
  Meter();
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  void stop();

  std::uint64_t wall_ns() const { return wall_ns_; }

  // The plan's event number `index`, if it was counted throughout.
  std::optional<std::uint64_t> value(unsigned index) const;

 private:
  bool is_own_thread() const {
    return thread_ != nullptr && thread_ == this_thread && thread_->exists;
  }
  bool read(std::int64_t* values, bool at_end);

  Thread* thread_ = nullptr;
  bool valid_ = false;
  std::uint32_t reopenings_ = 0;
  kernel::EventMask events_ = 0;
  std::uint64_t wall_ns_ = 0;
  Reading first_ = {};
  Reading deltas_ = {};
};

}  // namespace perfscope::record
