#include "sdk/record/calibration/trial.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace perfscope::record {
namespace {

template <typename Ticks>
Ticks capped(std::uint64_t ticks) {
  return static_cast<Ticks>(std::min<std::uint64_t>(ticks, std::numeric_limits<Ticks>::max()));
}

}  // namespace

bool Trial::visit(std::uint64_t now, std::uint64_t last_checkpoint) {
  const bool had_checkpoint = std::exchange(last_checkpoint_, last_checkpoint) != last_checkpoint;
  if (stage_ == Stage::kResting) {
    enter(Stage::kInBlocks, kBlockCalls, kBlocks);
    return false;
  }
  if (stage_ == Stage::kInBlocks) {
    result_.blocks[--left_] = capped<std::uint32_t>(now - resumed_at_);
    countdown_ = kBlockCalls;
    if (left_ != 0) return false;
    take_laps(kFencedCalls);
    may_start_again_ = true;
  } else if (left_ == 0) {
    has_result_ = stage_ == Stage::kInLaps;
    enter(Stage::kOver, UINT32_MAX);
    return false;
  } else if (had_checkpoint && std::exchange(may_start_again_, false)) {
    left_ = kFencedCalls;  // It has disturbed the caches, and the next is far off.
  }
  --left_;
  result_.laps[kLaps - 1 - left_ % kLaps] = {capped<std::uint16_t>(std::exchange(to_ends_, 0)),
                                             capped<std::uint16_t>(now - resumed_at_)};
  countdown_ = 1;
  return true;
}

}  // namespace perfscope::record
