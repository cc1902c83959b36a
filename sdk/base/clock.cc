#include "sdk/base/clock.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstdio>
#include <optional>
#include <string_view>

#include "sdk/base/system.h"

namespace perfscope::base {
namespace {

// Both clocks at one moment, give or take half of `spread_ns`.
struct Point {
  std::uint64_t ticks = 0;
  std::uint64_t ns = 0;
  std::uint64_t spread_ns = UINT64_MAX;
};

Point origin;  // Written before any scope runs.

// A calibration this many times as long as its points' spread is good to about 1 in 4,000.
constexpr std::uint64_t kSpreadsPerCalibration = 4000;
constexpr std::uint64_t kShortestCalibrationNs = 100'000;
constexpr std::uint64_t kLongestCalibrationNs = 20'000'000;

// The clocks have parted when they differ by this much, beyond what the scale's error explains.
constexpr std::uint64_t kToleranceNs = 1'000'000;

Shared<std::uint64_t> calibrated_ns;  // The time that the scale was measured over.

// How far the scale may have led the counter astray in `ns`.
std::uint64_t drift_ns(std::uint64_t ns, std::uint64_t spread_ns) {
  constexpr std::uint64_t kRounding = 1 << 26;  // Of the scale, and of the kernel's own.
  return ns / std::max<std::uint64_t>(calibrated_ns.acquire() / (4 * spread_ns), 256) +
         ns / kRounding;
}

std::uint64_t raw_ns() { return kernel_ns(CLOCK_MONOTONIC_RAW); }

// The tightest of a few tries, since any one may be preempted, or the first that is tight enough.
Point take_point(std::uint64_t good_spread_ns = 0) {
  Point best;
  for (int attempt = 0; attempt < 3 && best.spread_ns > good_spread_ns; ++attempt) {
    const std::uint64_t before = raw_ns();
    const std::uint64_t ticks = cpu_ticks();
    const std::uint64_t spread = raw_ns() - before;
    if (spread < best.spread_ns) best = {ticks, before + spread / 2, spread};
  }
  return best;
}

// None if sysfs is missing.
std::optional<bool> kernel_trusts_cpu_ticks() {
  char path[512];
  char buffer[64];
  std::snprintf(path, sizeof path, "%s/devices/system/clocksource/clocksource0/current_clocksource",
                sysfs_root);
  const std::string_view source = read_into(path, buffer, sizeof buffer);
  if (source.empty()) return std::nullopt;
  return source == "tsc" || source == "arch_sys_counter";
}

// With no sysfs, go by the CPU's promise of an invariant counter; check() still watches it.
bool cpu_promises_steady_ticks() {
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) != 0 && (edx & (1U << 8)) != 0;
#else
  return true;
#endif
}

}  // namespace

std::uint64_t kernel_ns(clockid_t clock) {
  const KeepErrno keep_errno;
  timespec time{};
  clock_gettime(clock, &time);
  return in_ns(time);
}

std::uint64_t kernel_tick_ns() {
  const KeepErrno keep_errno;
  timespec tick{0, 4'000'000};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return std::max<std::uint64_t>(in_ns(tick), 1);
}

void Clock::take_origin() { origin = take_point(); }

void Clock::start() {
  if (kernel_trusts_cpu_ticks().value_or(cpu_promises_steady_ticks())) {
    const std::uint64_t span = std::clamp(origin.spread_ns * kSpreadsPerCalibration,
                                          kShortestCalibrationNs, kLongestCalibrationNs);
    Point point = take_point();
    // The count bounds the wait where the kernel's clock stands still.
    for (int i = 0; i < 1'000'000 && point.ns - origin.ns < span; ++i) point = take_point();
    if (point.ticks > origin.ticks && point.ns > origin.ns) {
      const Wide scale = (Wide{point.ns - origin.ns} << kScaleBits) / (point.ticks - origin.ticks);
      // No real counter runs above 16 GHz or below 1 MHz.
      if (scale >= Wide{1} << (kScaleBits - 4) && scale <= Wide{1} << (kScaleBits + 10)) {
        scale_.set(static_cast<std::uint64_t>(scale));
        return;
      }
    }
  }
  origin.ticks = origin.ns;  // A tick is a nanosecond.
  give_up_cpu_ticks();
}

std::uint64_t Clock::age() {
  const std::uint64_t ns = raw_ns() - origin.ns;
  return scale() == std::uint64_t{1} << kScaleBits ? ns : to_ticks(ns);
}

std::uint64_t Clock::derived_ticks() { return origin.ticks + age(); }

void Clock::check() {
  if (!uses_cpu_ticks()) return;
  const std::uint64_t good_spread_ns = 2 * origin.spread_ns + 100;
  const Point point = take_point(good_spread_ns);
  const std::uint64_t ticks = point.ticks - origin.ticks;
  const std::uint64_t ns = point.ns - origin.ns;
  const std::uint64_t tolerance_ns = kToleranceNs + point.spread_ns + drift_ns(ns, good_spread_ns);
  const std::uint64_t claimed = to_ns(ticks);
  if (point.ticks <= origin.ticks || std::max(claimed, ns) - std::min(claimed, ns) > tolerance_ns) {
    give_up_cpu_ticks();
  } else if (point.spread_ns <= good_spread_ns && point.ticks >= next_check_.get()) {
    scale_.set(static_cast<std::uint64_t>((Wide{ns} << kScaleBits) / ticks));
    calibrated_ns.publish(ns);
    next_check_.set(point.ticks + ticks / 4);
  }
}

void Clock::check_source() {
  // If sysfs has gone since the start, as in a chroot, the earlier answer stands.
  if (uses_cpu_ticks() && kernel_trusts_cpu_ticks() == false) give_up_cpu_ticks();
}

}  // namespace perfscope::base
