// Which calls of a hot scope are timed, on a simulated clock.
#include "sdk/record/budget/pace.h"

#include <gtest/gtest.h>

#include <functional>

namespace perfscope::record {
namespace {

constexpr std::uint64_t kCalls = 10'000'000;

struct Outcome {
  double estimate_over_truth;
  double timed_share;
};

// The clock costs 20 ns and the budget is 1%.
Outcome run(const std::function<std::uint64_t(std::uint64_t)>& length_of,
            std::uint64_t idle_ns = 0) {
  Pace pace;
  std::uint64_t truth = 0;
  std::uint64_t estimate = 0;
  std::uint64_t held = 0;
  std::uint64_t timed = 0;
  for (std::uint64_t call = 1, gap = 0; call <= kCalls; ++call) {
    const std::uint64_t length = length_of(call);
    if (gap-- == 0) {
      gap = pace.gap_after({call, truth + call * idle_ns, length, 2000});
      held = length;
      ++timed;
    }
    truth += length;
    estimate += held;
  }
  return {static_cast<double>(estimate) / static_cast<double>(truth),
          static_cast<double>(timed) / kCalls};
}

TEST(Pace, NoRhythmBiasesTheTotal) {
  for (const std::uint64_t period : {2U, 3U, 50U, 64U, 100U, 128U, 1000U, 4096U, 100'000U}) {
    const auto length_of = [=](std::uint64_t call) {
      return call % period <= period / 100 ? 1000U : 10U;
    };
    EXPECT_NEAR(run(length_of).estimate_over_truth, 1, 0.05) << period;
  }
}

TEST(Pace, TheClockTakesTheBudgetsShareOfAScopesTime) {
  EXPECT_NEAR(run([](std::uint64_t) { return 100U; }).timed_share, 0.05, 0.005);
}

TEST(Pace, EvenTheShortestScopeIsTimedOftenEnoughToSeeItChange) {
  EXPECT_NEAR(run([](std::uint64_t) { return 1U; }).timed_share, 1.0 / Pace::kMostWeight, 0.002);
}

TEST(Pace, ASlowScopeAndARareOneAreAlwaysTimed) {
  EXPECT_EQ(run([](std::uint64_t) { return 1500U; }).timed_share, 1);
  EXPECT_EQ(run([](std::uint64_t) { return 10U; }, 20'000).timed_share, 1);
}

TEST(Pace, AScopeThatTurnsSlowIsSoonTimedOnEveryCall) {
  constexpr std::uint64_t kSlowCalls = 2000;
  const auto timed_calls = [](std::uint64_t last_ns) {
    return kCalls * run([=](std::uint64_t call) {
                      return call > kCalls - kSlowCalls ? last_ns : 1U;
                    }).timed_share;
  };
  EXPECT_GT(timed_calls(50'000) - timed_calls(1), kSlowCalls - 500);
}

TEST(Pace, AfterALongCallAllAreTimedForTwentyTimesItsLength) {
  Pace pace;
  std::uint64_t call = 0;
  const auto gap_at = [&](std::uint64_t start) {
    return pace.gap_after({++call, start, 10, 2000});
  };
  while (call < 2 * Pace::kExactCalls) gap_at(10 * call);
  pace.stay_exact(1'000'000, 1000);
  EXPECT_EQ(gap_at(1'019'999), 0U);
  EXPECT_GT(gap_at(1'020'000), 0U);
}

}  // namespace
}  // namespace perfscope::record
