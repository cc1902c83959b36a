// An x86 PMU for machines that have none, for one thread.
//
// It stands in for the kernel behind kernel::perf_api, and fills user pages by the kernel's rules.
// The library's rdpmc is the real instruction: with no counter mapped it raises SIGSEGV, and a
// handler supplies the result. Software events still go to the real kernel.
#pragma once

#include <cstdint>
#include <functional>

namespace perfscope::test {

struct SimulatedPmu {
  // Set these before install().
  unsigned counters = 4;       // A larger group is refused.
  unsigned free_counters = 4;  // A larger group opens, and never runs.
  std::uint64_t refused_event = ~0ULL;
  std::uint64_t frozen_event = ~0ULL;  // Opens and runs, but stays at 0.
  std::uint32_t core = 0;              // The type of the PMU that the thread is on, if hybrid.

  // These may change at any time; then call switch_in().
  bool user_access = true;
  std::uint64_t first_raw = -(1ULL << 47) + 1;  // What a counter is loaded with.

  // Runs in the handler, before each rdpmc takes its value.
  std::function<void()> before_rdpmc;

  std::uint64_t rdpmcs = 0;
  std::uint64_t reads = 0;

  void install();

  // The thread does `amount` of work: event number N counts it N + 1 times.
  void work(std::uint64_t amount, std::uint64_t ns = 1'000'000);

  // As after a preemption: each event gets another counter, offset and lock.
  void switch_in();
};

extern SimulatedPmu pmu;

}  // namespace perfscope::test
