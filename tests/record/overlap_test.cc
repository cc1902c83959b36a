#include "sdk/record/calibration/overlap.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

namespace perfscope::record {
namespace {

constexpr double kTick = 1 << kTimeBits;
constexpr unsigned kFence = 70;  // What the detour adds to each part of a lap.
constexpr unsigned kWait = 40;

// A scope takes 50 ticks, 25 of them inside; or 20 if it is untimed.
constexpr CallPrice kWhole{50 << kTimeBits, 25 << kTimeBits, 20 << kTimeBits};

using Work = std::function<unsigned(unsigned call)>;
Work always(unsigned ticks) {
  return [ticks](unsigned) { return ticks; };
}

struct Program {
  Work inside = always(0);
  Work between = always(0);
  double cost = 0;  // What a scope adds to it.
  std::uint64_t untimed = 0;
  unsigned clock_step = 1;
};

TrialResult trial_of(const Program& program) {
  const unsigned step = program.clock_step;
  const auto time = [&](unsigned ticks, unsigned call) {
    const unsigned phase = call * 7 % step;
    return static_cast<std::uint16_t>((phase + ticks + kFence) / step * step);
  };
  TrialResult trial{{}, {}, program.untimed};
  trial.blocks.fill(static_cast<std::uint32_t>(std::lround(program.cost * kBlockCalls + kFence)));
  for (unsigned i = 0; i < kBlocks * kBlockCalls; ++i) {
    trial.blocks[i / kBlockCalls] += program.inside(i) + program.between(i);
  }
  for (unsigned i = 0; i < kLaps; ++i) {
    trial.laps[i] = {time(program.inside(i), i), time(program.between(i), i)};
  }
  return trial;
}

CallPrice price_of(const Program& program) {
  const Program known{always(kWait), always(kWait), 0, 0, program.clock_step};
  return price_among(trial_of(program), {trial_of(known).laps, kWait}, kWhole);
}

double total_of(const Program& program) {
  return static_cast<double>(price_of(program).total) / kTick;
}

TEST(Overlap, CodeThatHidesNothingPaysTheWholePriceAndNoMore) {
  EXPECT_EQ(total_of({always(200), always(0), 50}), 50);
  EXPECT_EQ(total_of({always(200), always(0), 90}), 50);
}

TEST(Overlap, WorkInsideAScopeHidesThePartInsideFirst) {
  const CallPrice price = price_of({always(200), always(0), 37.5});
  EXPECT_EQ(price.total, 37.5 * kTick);
  EXPECT_EQ(price.inside, 12.5 * kTick);
  EXPECT_EQ(price.untimed, 15 * kTick);
}

TEST(Overlap, WorkBetweenScopesHidesThePartOutsideFirst) {
  const CallPrice price = price_of({always(0), always(200), 37.5});
  EXPECT_EQ(price.total, 37.5 * kTick);
  EXPECT_EQ(price.inside, 25 * kTick);
  EXPECT_EQ(price_of({always(0), always(200), 12.5}).inside, 12.5 * kTick);
}

TEST(Overlap, UntimedCallsAreMeasuredAgainstTheirOwnPrice) {
  EXPECT_EQ(price_of({always(200), always(0), 20, UINT64_MAX}).untimed, 20 * kTick);
  EXPECT_EQ(price_of({always(200), always(0), 5, UINT64_MAX}).untimed, 5 * kTick);
  EXPECT_EQ(total_of({always(200), always(0), 17.5, UINT32_MAX}), 25);  // Half of each kind.
}

TEST(Overlap, WorkTooShortToTellFromTheDetourIsNotCounted) {
  EXPECT_EQ(total_of({always(kWait / 2), always(kWait / 2), 20}), 50);
  EXPECT_EQ(total_of({always(200), always(10), 15}), 25);
}

TEST(Overlap, ACostJustBelowZeroIsNoiseAndOneFarBelowIsTheFences) {
  EXPECT_EQ(total_of({always(200), always(0), -3}), 0);
  EXPECT_EQ(total_of({always(200), always(0), -20}), 50);
}

TEST(Overlap, ACoarseClockBlursNothing) {
  for (unsigned work = 100; work < 126; ++work) {
    EXPECT_NEAR(total_of({always(work), always(0), 20, 0, 26}), 20, 1) << work;
  }
}

TEST(Overlap, ALoopOfUnlikeScopesIsMeasured) {
  const auto four_kinds = [](unsigned call) { return 100 + call % 4 * 150; };
  EXPECT_EQ(total_of({four_kinds, always(0), 25}), 25);
}

TEST(Overlap, RareLongCallsAreLeftOut) {
  for (const unsigned period : {23U, 32U, 100U}) {
    const auto rarely_long = [period](unsigned call) { return call % period == 5 ? 2000 : 200; };
    EXPECT_EQ(total_of({rarely_long, always(0), 25}), 25) << period;
  }
}

TEST(Overlap, LongCallsInEveryBlockLeaveTheWholePrice) {
  const auto often_long = [](unsigned call) { return call % 12 == 5 ? 2000 : 200; };
  EXPECT_EQ(total_of({often_long, always(0), 25}), 50);
}

TEST(Overlap, CallsThatDoNotRepeatPayTheWholePrice) {
  const auto mispredicted = [](unsigned call) { return call * call % 13 == 1 ? 240 : 200; };
  EXPECT_EQ(total_of({mispredicted, always(0), 25}), 50);
  EXPECT_EQ(total_of({always(200), mispredicted, 25}), 50);
}

TEST(Overlap, OneSpoiltTrialAmongThreeIsIgnored) {
  LatestPrices prices;
  const auto after = [&](std::uint64_t total) { return prices.middle_with({total}).total; };
  EXPECT_EQ(after(10), 10);
  EXPECT_EQ(after(12), 12);
  EXPECT_EQ(after(50), 12);
  EXPECT_EQ(after(11), 12);
  EXPECT_EQ(after(0), 11);
  EXPECT_EQ(after(1), 1);
}

}  // namespace
}  // namespace perfscope::record
