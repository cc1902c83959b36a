#include "sdk/record/calibration/overlap.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "sdk/base/clock.h"

namespace perfscope::record {
namespace {

constexpr unsigned kWarmCalls = kStretchCalls - 16;
static_assert(2 * kStretchCalls < RecentCalls::kSize);

std::uint64_t less_hidden(std::uint64_t price, double hidden) {
  const auto whole = static_cast<double>(price);
  return static_cast<std::uint64_t>(whole - std::clamp(hidden, 0.0, whole));
}

}  // namespace

// A median would not do, since some clocks step by as much as half a scope.
CallTimes times_of_stretch(const RecentCalls& recent, std::uint64_t clock_scale, unsigned back) {
  const double ticks_per_ns =
      std::ldexp(1 / static_cast<double>(clock_scale), base::Clock::kScaleBits);
  const auto length = [&](unsigned i) { return recent.last(back + i).ns * ticks_per_ns; };
  const auto period = [&](unsigned i) {
    const auto gap =
        static_cast<std::int64_t>(recent.last(back + i).start - recent.last(back + i + 1).start);
    return static_cast<double>(gap) + length(i) - length(i + 1);
  };
  std::array<float, kWarmCalls> periods;
  for (unsigned i = 0; i < kWarmCalls; ++i) periods[i] = static_cast<float>(period(i));
  const auto long_one = periods.begin() + kWarmCalls * 7 / 8;
  std::nth_element(periods.begin(), long_one, periods.end());

  CallTimes sums;
  double calls = 0;
  for (unsigned i = 0; i < kWarmCalls; ++i) {
    const double ticks = period(i);
    if (ticks > 1.5 * *long_one) continue;
    sums = {sums.period + ticks, sums.length + std::min(length(i), ticks),
            sums.doubt + ticks * ticks};
    ++calls;
  }
  const double unit = (1 << kTimeBits) / std::max(calls, 1.0);
  const double scatter = sums.doubt - sums.period * sums.period / std::max(calls, 1.0);
  return {sums.period * unit, sums.length * unit, std::max(scatter, 0.0) * unit * unit};
}

CallTimes fence_delay(const RecentCalls& recent, std::uint64_t clock_scale) {
  const CallTimes fenced = times_of_stretch(recent, clock_scale);
  const CallTimes open = times_of_stretch(recent, clock_scale, kStretchCalls);
  return {fenced.period - open.period, fenced.length - open.length, fenced.doubt + open.doubt};
}

CallPrice price_among(const CallTimes& delay, const EmptyScope& empty) {
  const double hidden = delay.period - empty.fence_delay.period;
  if (hidden <= 2 * std::sqrt(delay.doubt + empty.fence_delay.doubt)) return empty.price;
  CallPrice price = empty.price.scaled_to(less_hidden(empty.price.total, hidden));
  price.inside = std::min(less_hidden(empty.price.inside, delay.length - empty.fence_delay.length),
                          price.total);
  return price;
}

}  // namespace perfscope::record
