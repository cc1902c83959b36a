// What observing costs beyond ticks and hits: the observer's own work, and what its events add to
// each context switch. One caller at a time.
#pragma once

#include <cstdint>
#include <utility>

#include "sdk/sample/layout.h"

namespace perfscope::sample {

class Overhead {
 public:
  // What a thread had used when it was last charged. A new thread starts from zero.
  struct ThreadUsage {
    std::uint64_t cpu_ns = 0;
    std::uint64_t switches = 0;
  };

  Overhead();

  void add(std::uint64_t ns) { ns_ += ns; }

  // For the observer's own thread. All of its time counts; its switches do not, as it has no
  // events.
  void add_this_thread(ThreadUsage& usage);

  // The process's switches since the last call, at the prices of the layout that has the probes,
  // if any, and of that of the rate, which may be the same one or null.
  void add_switches(const Layout& probing, const Layout* ticking);

  std::uint64_t take_ns() { return std::exchange(ns_, 0); }

 private:
  std::uint64_t ns_ = 0;
  std::uint64_t settled_switches_;  // Those of the process that have been charged, or are free.
};

}  // namespace perfscope::sample
