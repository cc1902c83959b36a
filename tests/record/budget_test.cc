// What the budget spends on one hot path, on a simulated clock.
#include "sdk/record/budget/budget.h"

#include <gtest/gtest.h>

#include "sdk/base/clock.h"

namespace perfscope::record {
namespace {

using base::Clock;

// The share of the time that goes to readings of 1 µs, among calls of 1 µs, once the savings are
// long gone. Catch-ups of 1 µs come at the given rate.
double share_spent(bool enters_kernel, int catch_ups_a_ms) {
  Clock::take_origin();
  Clock::start();
  const std::uint64_t microsecond = Clock::to_ticks(1000);
  constexpr std::uint64_t kWarmUp = 5'000'000;
  constexpr std::uint64_t kMeasured = 5'000'000;
  Budget budget;
  budget.start(0.01, {microsecond, enters_kernel}, 0, 1);
  SamplingState sampling;
  std::uint32_t countdown = 1;
  double readings = 0;
  for (std::uint64_t call = 1; call <= kWarmUp + kMeasured; ++call) {
    for (int i = 0; call % 1000 == 0 && i < catch_ups_a_ms; ++i) {
      budget.charge_chore(microsecond);
    }
    if (--countdown != 0) continue;
    budget.charge(microsecond, call * microsecond);
    countdown = budget.plan(sampling, sampling.drawn, call * microsecond);
    readings += call > kWarmUp ? 1 : 0;
  }
  return readings / kMeasured;
}

// The microseconds that go to readings of 1 µs in a burst of 100,000 calls of 20 ns.
int spent_in_a_burst(std::uint64_t idle_ns) {
  Clock::take_origin();
  Clock::start();
  Budget budget;
  budget.start(0.01, {Clock::to_ticks(1000), false}, 0, 1);
  SamplingState sampling;
  std::uint32_t countdown = 1;
  std::uint64_t now = Clock::to_ticks(idle_ns);
  int readings = 0;
  for (int call = 0; call < 100'000; ++call) {
    now += Clock::to_ticks(20);
    if (--countdown != 0) continue;
    budget.charge(Clock::to_ticks(1000), now += Clock::to_ticks(1000));
    countdown = budget.plan(sampling, sampling.drawn, now);
    ++readings;
  }
  return readings;
}

TEST(Budget, ANewThreadHasItsGrantButIdlingSavesUpLittle) {
  EXPECT_GE(spent_in_a_burst(0), 5000);
  EXPECT_GE(spent_in_a_burst(100'000'000), 4700);
  EXPECT_NEAR(spent_in_a_burst(500'000'000), 450, 50);
  EXPECT_NEAR(spent_in_a_burst(60'000'000'000), 450, 50);
}

TEST(Budget, ReadingsInUserModeTakeTheWholeShare) {
  EXPECT_NEAR(share_spent(false, 0), 0.01, 0.0005);
}

TEST(Budget, ReadingsBySystemCallAreChargedTwice) {
  EXPECT_NEAR(share_spent(true, 0), 0.005, 0.0005);
}

TEST(Budget, ReadingsMakeWayForCatchUpsButKeepAQuarterOfTheShare) {
  EXPECT_NEAR(share_spent(false, 4), 0.006, 0.0005);
  EXPECT_NEAR(share_spent(false, 100), 0.0025, 0.0005);
}

}  // namespace
}  // namespace perfscope::record
