// How often a hot scope is timed.
//
// A path may spend the budget's share of its own time on the clock, or an eighth of that share of
// the thread's time if that is more. So a slow scope and a rare one are timed on every call.
//
// The gap after a timed call is random, so that it cannot fall in step with the program. It does
// not depend on that call's length, and its mean changes only after many gaps. So every call has
// the same chance to be timed and then stands for the same number, which makes the sums unbiased.
#pragma once

#include <cstdint>

namespace perfscope::record {

class Pace {
 public:
  static constexpr std::uint64_t kExactCalls = 10'000;  // These keep a short program exact.
  static constexpr std::uint32_t kMostWeight = 128;
  static constexpr std::uint32_t kGapsInPlan = 32;

  struct TimedCall {
    std::uint64_t number;  // Among the path's calls, from 1.
    std::uint64_t start;   // Every time here is in nanoseconds.
    std::uint64_t length;
    double worth;  // The length of a call to which the clock adds just the budget's share.
  };

  // The number of calls after this one that go untimed.
  std::uint32_t gap_after(const TimedCall& call);

  // After a long call, all are timed until it is under 5% of the time. If such calls matter,
  // another comes before that.
  void stay_exact(std::uint64_t end, std::uint64_t length);

  double mean_length() const { return mean_length_; }
  std::uint64_t planned_call() const { return planned_call_; }

 private:
  void plan(const TimedCall& call);

  std::uint32_t weight_ = 1;  // The mean number of calls that a timed one stands for.
  std::uint32_t timed_ = 0;
  bool was_slow_ = false;  // Two slow calls in a row do not wait for the next plan.
  double mean_length_ = 0;
  std::uint64_t planned_at_ = 0;
  std::uint64_t planned_call_ = 0;
  std::uint64_t exact_until_ = 0;
  std::uint64_t random_ = 0;
};

}  // namespace perfscope::record
