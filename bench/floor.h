// The floor under any scope timer: two bare readings of the CPU's clock.
#pragma once

#include <benchmark/benchmark.h>

#include "sdk/base/clock.h"

namespace perfscope::bench {

inline void two_clock_reads(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) {
    asm volatile("" : : "r"(base::cpu_ticks()));
    asm volatile("" : : "r"(base::cpu_ticks()));
  }
}

}  // namespace perfscope::bench
