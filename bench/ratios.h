// Machines are noisy, so every figure is a ratio of two benchmarks from one run, whose repetitions
// are interleaved. ratios.cc holds main(): it runs them and prints the ratios.
#pragma once

namespace perfscope::bench {

enum class Time { kCpu, kWall };

// Declares that `benchmark` is to be shown as a multiple of `base`. A target of 0 is none.
struct Ratio {
  Ratio(const char* title, const char* benchmark, const char* base, double target = 0,
        Time time = Time::kCpu);
};

}  // namespace perfscope::bench
