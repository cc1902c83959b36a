#include "sdk/record/budget/pace.h"

#include <algorithm>
#include <utility>
#include "sdk/model/saturating.h"

namespace perfscope::record {

void Pace::plan(const TimedCall& call) {
  constexpr double kBusyPaths = 8;
  const double period = static_cast<double>(model::sub_saturating(call.start, planned_at_)) /
                        static_cast<double>(call.number - planned_call_);
  const double weight = call.worth / std::max({mean_length_, period / kBusyPaths, 1.0});
  weight_ = call.number < kExactCalls
                ? 1
                : static_cast<std::uint32_t>(std::clamp<double>(weight, 1, kMostWeight));
  planned_at_ = call.start;
  planned_call_ = call.number;
  random_ ^= call.start;
}

std::uint32_t Pace::gap_after(const TimedCall& call) {
  constexpr double kCallsInMean = 256;
  const bool is_slow = static_cast<double>(call.length) > 8 * call.worth;
  const bool has_turned_slow = std::exchange(was_slow_, is_slow) && is_slow;
  if (++timed_ % kGapsInPlan == 0 || (has_turned_slow && weight_ > 1)) plan(call);
  mean_length_ += (static_cast<double>(call.length) - mean_length_) * (1 / kCallsInMean);
  if (weight_ == 1 || call.start < exact_until_) return 0;

  // From half the weight to one and a half, which scatters less than a draw for each call would.
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  const std::uint32_t half = weight_ / 2;
  return weight_ - 1 - half + static_cast<std::uint32_t>((random_ >> 32) * (2 * half + 1) >> 32);
}

void Pace::stay_exact(std::uint64_t end, std::uint64_t length) {
  exact_until_ = std::max(exact_until_, end + 20 * length);
}

}  // namespace perfscope::record
