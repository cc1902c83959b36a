#include "sdk/record/calibration/trial.h"

#include <gtest/gtest.h>

namespace perfscope::record {
namespace {

// A loop that works for 30 ticks inside a scope and 7 outside. Each of our two parts takes 100.
class TrialOfALoop : public testing::Test {
 protected:
  // Gives the number of calls that went by the detour.
  unsigned run(unsigned calls) {
    unsigned detours = 0;
    for (; calls != 0; --calls) {
      const bool is_fenced = trial_.is_due() && trial_.visit(now_, edge_ticks_);
      now_ += 100;
      if (is_fenced) trial_.resume(now_);
      now_ += 30;
      if (is_fenced) trial_.note_end(now_);
      now_ += 100;
      if (is_fenced) trial_.resume(now_);
      now_ += 7;
      detours += is_fenced ? 1 : 0;
    }
    return detours;
  }

  void take_edge() {
    now_ += 5000;
    edge_ticks_ += 5000;
  }

  Trial trial_;
  std::uint64_t now_ = 1'000'000;
  std::uint64_t edge_ticks_ = 0;
};

TEST_F(TrialOfALoop, TimesTheCallsAndThenTheProgramAlone) {
  EXPECT_EQ(run(Trial::kFirstRestCalls + 100), 0);
  take_edge();
  EXPECT_EQ(run(1000), Trial::kFencedCalls);
  ASSERT_TRUE(trial_.is_over());
  EXPECT_EQ(trial_.result().open_ticks, kOpenCalls * 237);
  for (const Lap& lap : trial_.result().laps) {
    EXPECT_EQ(lap.to_ends, 30);
    EXPECT_EQ(lap.to_beginning, 7);
  }
}

TEST_F(TrialOfALoop, WaitsForItsResultToBeTakenAndThenRests) {
  EXPECT_EQ(run(3 * Trial::kRestCalls), Trial::kFencedCalls);
  trial_.rest();
  EXPECT_EQ(run(Trial::kRestCalls), 0);
  EXPECT_EQ(run(1000), Trial::kFencedCalls);
}

TEST_F(TrialOfALoop, StartsItsLapsAgainAfterAnEdgeButOnlyOnce) {
  unsigned detours = run(Trial::kFirstRestCalls + kOpenCalls + 9);
  ASSERT_EQ(detours, 10);
  for (int i = 0; i < 1000; ++i) {
    take_edge();
    detours += run(1);
  }
  EXPECT_EQ(detours, 10 + Trial::kFencedCalls);
  EXPECT_TRUE(trial_.is_over());
}

TEST_F(TrialOfALoop, HasNoResultOnceItIsGivenUp) {
  run(Trial::kFirstRestCalls + kOpenCalls + 9);
  trial_.give_up();
  EXPECT_EQ(run(1000), 0);
  EXPECT_TRUE(trial_.is_over());
  EXPECT_EQ(trial_.result().open_ticks, 0);
}

}  // namespace
}  // namespace perfscope::record
