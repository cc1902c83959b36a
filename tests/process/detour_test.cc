// Real scopes on a trial's detour: see sdk/record/calibration/trial.h.
#include <gtest/gtest.h>
#include <perfscope/perfscope.h>
#include <perfscope/propagate.h>

#include <algorithm>
#include <string>

#include "sdk/record/calibration/calibration.h"
#include "sdk/record/thread.h"
#include "tests/support/isolate.h"

namespace perfscope {
namespace {

using record::Trial;

constexpr unsigned kCallsInATrial = record::kBlocks * record::kBlockCalls + 2 * Trial::kFencedCalls;

// Runs `body` in a new process, whose next scope begins a trial.
void on_trial(void (*body)()) {
  test::isolate([body] {
    Options options;
    options.filter = {"-silenced"};
    options.sinks = {"jsonl:/dev/null"};
    ASSERT_EQ(configure(options).message(), "");
    for (unsigned i = 0; i < Trial::kFirstRestCalls; ++i) {
      PERF_SCOPE("before");
    }
    ASSERT_TRUE(record::this_thread->trial.is_resting());
    body();
  });
}

void spin(std::uint64_t ticks) {
  for (const std::uint64_t start = record::fenced_ticks();
       record::fenced_ticks() - start < ticks;) {
  }
}

void expect_laps_of(void (*scope_around_a_spin)()) {
  for (unsigned i = 0; i < kCallsInATrial; ++i) {
    scope_around_a_spin();
    spin(5000);
  }
  const record::TrialResult& result = record::this_thread->trial.result();
  for (const std::uint32_t ticks : result.blocks) EXPECT_GE(ticks, 25'000 * record::kBlockCalls);
  unsigned shortest_to_ends = UINT16_MAX;
  unsigned shortest_to_beginning = UINT16_MAX;
  for (const record::Lap& lap : result.laps) {
    shortest_to_ends = std::min<unsigned>(shortest_to_ends, lap.to_ends);
    shortest_to_beginning = std::min<unsigned>(shortest_to_beginning, lap.to_beginning);
  }
  EXPECT_NEAR(shortest_to_ends, 22'500, 2500);
  EXPECT_NEAR(shortest_to_beginning, 7500, 2500);
}

TEST(Detour, TimesTheProgramInsideAndBetweenScopes) {
  on_trial([] {
    expect_laps_of([] {
      PERF_SCOPE("constant");
      spin(20'000);
    });
  });
}

TEST(Detour, TimesScopesWithShortAndLongRunTimeNames) {
  on_trial([] {
    expect_laps_of([] {
      static const std::string names[] = {"short", std::string(40, 'n')};
      static unsigned turn = 0;
      PERF_SCOPE_DYNAMIC(names[turn++ % 2]);
      spin(20'000);
    });
  });
}

TEST(Detour, LosesNoCallOfAnyKind) {
  on_trial([] {
    for (unsigned i = 0; i < kCallsInATrial; ++i) {
      PERF_SCOPE("outer");
      PERF_BYTES(3);
      const Task task{Context::current()};
      PERFSCOPE_SCOPE_HOT("hot");
      PERF_SCOPE_DYNAMIC(std::string_view("named"));
    }
    const Snapshot totals = snapshot();
    EXPECT_EQ(totals.find({"outer"})->bytes, 3 * kCallsInATrial);
    EXPECT_EQ(totals.find({"outer", "hot", "named"})->calls, kCallsInATrial);
    EXPECT_EQ(totals.dropped.at("unbalanced"), 0);
    EXPECT_TRUE(record::this_thread->trial.has_result());
  });
}

TEST(Detour, IsGivenUpAtAScopeThatIsNotRecorded) {
  on_trial([] {
    for (unsigned i = 0; i < kCallsInATrial; ++i) {
      PERF_SCOPE("outer");
      PERF_SCOPE("silenced");
    }
    EXPECT_EQ(snapshot().find({"outer"})->calls, kCallsInATrial);
    EXPECT_FALSE(record::this_thread->trial.has_result());
  });
}

// Or every checkpoint would use up an attempt, before the missing events had a turn on the PMU.
TEST(Detour, ATrialRestsEvenIfEventsAreStillToBeCalibrated) {
  on_trial([] {
    record::Thread& thread = *record::this_thread;
    thread.trial.give_up();
    thread.costs.missing_groups = 1;
    const unsigned attempts = thread.costs.attempts;
    record::Node* innermost = thread.current;
    thread.claim();
    record::update_costs(thread);
    thread.release(innermost);
    EXPECT_EQ(thread.costs.attempts, attempts + 1);
    EXPECT_TRUE(thread.trial.is_resting());
  });
}

}  // namespace
}  // namespace perfscope
