// The estimate of a path's total, from calls that are read at random.
#include "sdk/record/budget/estimator.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>
#include <utility>

namespace perfscope::record {
namespace {

struct Estimate {
  double total = 0;
  double variance = 0;
};

// Reads each of `calls` calls with probability 1/weight, but the first for certain.
Estimate run(int calls, std::int64_t weight, unsigned seed,
             const std::function<std::int64_t(int)>& count) {
  std::mt19937 random(seed);
  Estimate result;
  std::int64_t expected = 0;
  std::int64_t unread = 0;
  for (int call = 0; call < calls; ++call) {
    const std::int64_t k = call == 0 ? 1 : weight;
    if (random() % static_cast<unsigned>(k) != 0) {
      ++unread;
      continue;
    }
    result.total +=
        static_cast<double>(estimate(expected, std::exchange(unread, 0), k, count(call)));
    result.variance += added_variance(expected, k, count(call));
    expected = next_expected(expected, count(call), call == 0);
  }
  result.total += static_cast<double>(expected_count(expected, unread));
  return result;
}

TEST(Estimator, CallsThatAllDoTheSameComeOutExact) {
  const Estimate result = run(100'000, 1000, 1, [](int) { return 50; });
  EXPECT_EQ(result.total, 5'000'000);
  EXPECT_EQ(result.variance, 0);
}

TEST(Estimator, IsUnbiasedAndKnowsItsOwnSpread) {
  constexpr int kRuns = 400;
  constexpr double kTruth = 400 * (9 * 10 + 1000);
  double errors = 0;
  double squares = 0;
  double variances = 0;
  for (unsigned seed = 0; seed < kRuns; ++seed) {
    const Estimate result =
        run(4000, 20, seed, [](int call) { return call % 10 == 3 ? 1000 : 10; });
    errors += result.total - kTruth;
    squares += (result.total - kTruth) * (result.total - kTruth);
    variances += result.variance;
  }
  EXPECT_LT(std::abs(errors / kRuns), 3 * std::sqrt(squares) / kRuns);
  EXPECT_NEAR(variances / squares, 1, 0.25);
}

TEST(Estimator, OneCostlyCallIsForgottenAtTheNextThatCountsNothing) {
  EXPECT_EQ(next_expected(next_expected(0, 10'000), 0), 0);
}

}  // namespace
}  // namespace perfscope::record
