// A stand-in for a thread's state, where drills run without leaving a trace in any report.
#pragma once

#include <cstdint>

#include "sdk/record/thread.h"

namespace perfscope::record {

// While it lives, the calling thread's scopes go to the scratch state of `real`, inside one open
// call. That state reads the same counters by the same paths, and starts with the same costs.
class Scratch {
 public:
  explicit Scratch(Thread& real);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // False for want of memory. Nothing else may be called then.
  bool exists() const { return real_.scratch != nullptr; }

  Thread& thread() const { return *real_.scratch; }
  Node& plain() const;
  Node& task() const;

  // Has all of the drills' calls read, or none, and clears any reason for a slow path.
  void set_reading(bool is_read) const;

  // The time that slow paths and routes have owned up to so far, with kTimeBits of fraction.
  std::uint64_t own_time() const;

 private:
  Thread& real_;
  Thread* const interrupted_;
};

}  // namespace perfscope::record
