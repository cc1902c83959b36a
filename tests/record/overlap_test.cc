#include "sdk/record/calibration/overlap.h"

#include <gtest/gtest.h>

#include <functional>
#include <memory>

#include "sdk/base/clock.h"

namespace perfscope::record {
namespace {

constexpr double kTick = 1 << kTimeBits;

// A program whose calls come `period(i)` apart, and take half of that. Fences add `delay` to both.
CallTimes delay_of(const std::function<unsigned(unsigned)>& period, unsigned delay,
                   unsigned clock_step = 1) {
  const auto recent = std::make_unique<RecentCalls>();
  std::uint64_t now = 1000;
  for (unsigned i = 0; i < 2 * kStretchCalls; ++i) {
    const unsigned more = i < kStretchCalls ? 0 : delay;
    now += period(i) + more;
    const std::uint64_t start = (now - period(i) / 2 - more) / clock_step * clock_step;
    recent->add(nullptr, start, now / clock_step * clock_step - start);
  }
  return fence_delay(*recent, std::uint64_t{1} << base::Clock::kScaleBits);
}

// An empty scope takes 50 ticks, 25 of them inside, and fences add 70.
CallPrice price_with(const CallTimes& delay) {
  const CallPrice whole{50 << kTimeBits, 25 << kTimeBits, 20 << kTimeBits};
  return price_among(delay, {whole, delay_of([](unsigned) { return 50; }, 70)});
}

double total_with(const CallTimes& delay) {
  return static_cast<double>(price_with(delay).total) / kTick;
}

unsigned steady(unsigned /*call*/) { return 200; }

TEST(Overlap, CodeThatHidesNothingPaysTheWholePrice) {
  EXPECT_EQ(total_with(delay_of(steady, 70)), 50);
  EXPECT_EQ(total_with(delay_of(steady, 40)), 50);
}

TEST(Overlap, WhatFencesAddBeyondAnEmptyScopeComesOffThePrice) {
  const CallPrice price = price_with(delay_of(steady, 80));
  EXPECT_EQ(price.total, 40 * kTick);
  EXPECT_EQ(price.inside, 15 * kTick);
  EXPECT_EQ(price.untimed, 16 * kTick);
}

TEST(Overlap, NoMoreThanThePriceCanBeHidden) {
  const CallPrice price = price_with(delay_of(steady, 500));
  EXPECT_EQ(price.total + price.inside + price.untimed, 0);
}

TEST(Overlap, ACoarseClockBlursNothing) {
  EXPECT_NEAR(total_with(delay_of(steady, 90, 26)), 30, 1);
}

TEST(Overlap, AnInterruptAndTheColdFirstCallsAreLeftOut) {
  const auto disturbed = [](unsigned i) {
    return i == 120 ? 50'000 : i % kStretchCalls < 10 ? 280 + i : 200;
  };
  EXPECT_EQ(total_with(delay_of(disturbed, 90)), 30);
}

TEST(Overlap, CallsThatVaryTooMuchToTellPayTheWholePrice) {
  const auto mixed = [](unsigned i) { return i % (i < kStretchCalls ? 4 : 3) == 0 ? 1000 : 200; };
  const CallTimes delay = delay_of(mixed, 70);
  EXPECT_GT(delay.period, 110 * kTick);
  EXPECT_EQ(total_with(delay), 50);
}

}  // namespace
}  // namespace perfscope::record
