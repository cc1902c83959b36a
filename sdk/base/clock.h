// The clock that times scopes.
//
// It counts in ticks of the CPU's own counter wherever the kernel trusts that counter, and is
// calibrated against CLOCK_MONOTONIC_RAW, which runs at the same rate as a thread's CPU clock.
// Elsewhere, or from the moment that the counter misbehaves, the same ticks are derived from the
// kernel's clock. Everything here is lock-free and async-signal-safe.
#pragma once

#include <cstdint>
#include <ctime>

#include "sdk/base/compiler.h"

namespace perfscope::base {

PERFSCOPE_ALWAYS_INLINE std::uint64_t cpu_ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  std::uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
#error "perfscope supports x86-64 and arm64"
#endif
}

inline std::uint64_t in_ns(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

inline timespec as_timespec(std::uint64_t ns) {
  return {static_cast<time_t>(ns / 1'000'000'000), static_cast<long>(ns % 1'000'000'000)};
}

// A kernel clock, in nanoseconds; 0 if it cannot be read.
std::uint64_t kernel_ns(clockid_t clock);

// The period of the scheduler's tick, at which CPU timers fire and events take turns on the PMU.
std::uint64_t kernel_tick_ns();

class Clock {
 public:
  static constexpr unsigned kScaleBits = 32;

  // Takes the first point of the calibration. The earlier, the less start() has to wait.
  static void take_origin();

  // Chooses the source and calibrates it, in well under a millisecond.
  static void start();

  static bool uses_cpu_ticks() { return !derived_.get(); }

  static std::uint64_t now() { return uses_cpu_ticks() ? cpu_ticks() : derived_ticks(); }

  // Nanoseconds a tick, with kScaleBits of fraction.
  static std::uint64_t scale() { return scale_.get(); }

  static std::uint64_t to_ns(std::uint64_t ticks) {
    return static_cast<std::uint64_t>(Wide{ticks} * scale() >> kScaleBits);
  }
  static std::uint64_t to_ticks(std::uint64_t ns) {
    return static_cast<std::uint64_t>((Wide{ns} << kScaleBits) / scale());
  }

  // The ticks since take_origin(), by the kernel's clock. No duration can be longer.
  static std::uint64_t age();

  // Compares the counter with the kernel's clock: refines the scale, or gives the counter up.
  static void check();

  // The same whenever the process has aged by a quarter. That keeps the scale so good that even a
  // short suspend, during which only the counter runs, stands out.
  static void check_if_due(std::uint64_t now) {
    if (now >= next_check_.get()) check();
  }

  // Gives the counter up if the kernel no longer uses it as its clock source. Reads a file.
  static void check_source();

  static void give_up_cpu_ticks() { derived_.set(true); }

 private:
  __extension__ using Wide = unsigned __int128;

  static std::uint64_t derived_ticks();

  // Any thread may write these. Each value stands alone, and a stale one is only less precise.
  static inline Shared<std::uint64_t> next_check_{0};
  static inline Shared<bool> derived_{false};
  static inline Shared<std::uint64_t> scale_{std::uint64_t{1} << kScaleBits};
};

}  // namespace perfscope::base
