#include "sdk/record/calibration/trial.h"

#include <algorithm>
#include <utility>

namespace perfscope::record {
namespace {

std::uint16_t lap_part(std::uint64_t ticks) {
  return static_cast<std::uint16_t>(std::min<std::uint64_t>(ticks, UINT16_MAX));
}

}  // namespace

bool Trial::visit(std::uint64_t now, std::uint64_t edge_ticks) {
  const bool had_edge = std::exchange(edge_ticks_, edge_ticks) != edge_ticks;
  if (stage_ == Stage::kResting) {
    result_.open_ticks = now - edge_ticks;
    enter(Stage::kOpen, kOpenCalls);
    return false;
  }
  if (stage_ == Stage::kOpen) {
    result_.open_ticks = now - edge_ticks - result_.open_ticks;
    take_laps(kFencedCalls);
    may_start_again_ = true;
  } else if (laps_left_ == 0) {
    enter(Stage::kOver, UINT32_MAX);
    return false;
  } else if (had_edge && std::exchange(may_start_again_, false)) {
    laps_left_ = kFencedCalls;  // It has disturbed the caches, and the next is far off.
  }
  --laps_left_;
  result_.laps[kLaps - 1 - laps_left_ % kLaps] = {lap_part(std::exchange(to_ends_, 0)),
                                                  lap_part(now - resumed_at_)};
  countdown_ = 1;
  return true;
}

void Trial::give_up() {
  result_.open_ticks = laps_left_ = 0;
  enter(Stage::kOver, UINT32_MAX);
}

void Trial::take_laps(std::uint32_t calls) {
  laps_left_ = calls;
  enter(Stage::kFenced, 1);
}

}  // namespace perfscope::record
