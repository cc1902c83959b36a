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
      const bool is_due = trial_.is_due();
      const bool is_fenced = is_due && trial_.visit(now_, last_checkpoint_);
      now_ += 100;
      if (is_due) trial_.resume(now_);
      now_ += 30;
      if (is_fenced) trial_.note_end(now_);
      now_ += 100;
      if (is_fenced) trial_.resume(now_);
      now_ += 7;
      detours += is_fenced ? 1 : 0;
    }
    return detours;
  }

  static constexpr unsigned kCallsBeforeLaps = Trial::kFirstRestCalls + kBlocks * kBlockCalls - 1;

  Trial trial_;
  std::uint64_t now_ = 1'000'000;
  std::uint64_t last_checkpoint_ = 0;
};

TEST_F(TrialOfALoop, TimesTheCallsAndThenTheProgramAlone) {
  EXPECT_EQ(run(kCallsBeforeLaps), 0);
  EXPECT_EQ(run(1000), Trial::kFencedCalls);
  ASSERT_TRUE(trial_.is_over() && trial_.has_result());
  for (const std::uint32_t ticks : trial_.result().blocks) {
    EXPECT_EQ(ticks, kBlockCalls * 237 - 100);
  }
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

TEST_F(TrialOfALoop, StartsItsLapsAgainAfterACheckpointButOnlyOnce) {
  unsigned detours = run(kCallsBeforeLaps + 10);
  ASSERT_EQ(detours, 10);
  for (int i = 0; i < 1000; ++i) {
    last_checkpoint_ = now_;
    detours += run(1);
  }
  EXPECT_EQ(detours, 10 + Trial::kFencedCalls);
  EXPECT_TRUE(trial_.is_over());
}

TEST_F(TrialOfALoop, HasNoResultOnceItIsGivenUp) {
  run(kCallsBeforeLaps + 10);
  trial_.give_up();
  EXPECT_EQ(run(1000), 0);
  EXPECT_TRUE(trial_.is_over());
  EXPECT_FALSE(trial_.has_result());
}

}  // namespace
}  // namespace perfscope::record
