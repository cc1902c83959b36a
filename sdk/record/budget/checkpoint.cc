#include "sdk/record/budget/checkpoint.h"

#include <algorithm>
#include <cmath>

namespace perfscope::record {
namespace {

// The quiet time is that of the last few periods.
constexpr double kQuietPeriods = 16;

double usual_growth(const Thread& thread, unsigned slot, std::uint64_t ticks) {
  if (thread.quiet_ticks <= 0) return 0;
  return std::max(thread.slots[slot].quiet_count, 0.0) * static_cast<double>(ticks) /
         thread.quiet_ticks;
}

// The user's part of a slot's growth since the last checkpoint.
std::int64_t growth_of(const Thread& thread, unsigned slot) {
  const SlotState& state = thread.slots[slot];
  return thread.unlent_reading(slot) - state.checkpoint -
         whole_count(thread.own_count(slot) - state.own_at_checkpoint);
}

void estimate_first_reading(const Thread& thread, Node& node) {
  const std::uint64_t gap = node.start() - thread.last_checkpoint;
  node.cold.estimated_call = node.start();
  node.cold.estimated_gap = gap;
  for (unsigned slot = 0; slot < thread.plan().slot_count; ++slot) {
    const double most = static_cast<double>(std::max<std::int64_t>(growth_of(thread, slot), 0));
    ReadTally& tally = node.tallies()[slot];
    tally.open = thread.slots[slot].checkpoint +
                 std::llround(std::min(usual_growth(thread, slot, gap), most));
    tally.own_at_open = thread.slots[slot].own_at_checkpoint;
  }
}

}  // namespace

void take_checkpoint(Thread& thread, Node& innermost, std::uint64_t now) {
  if (!thread.counters.needs_reading()) return;
  for (Node* node = &innermost; !node->is_root() && node->start() >= thread.last_checkpoint;
       node = node->parent) {
    if (!node->has_first_reading() && !is_untimed(node->start()) &&
        node->tree->events == thread.counters.events()) {
      estimate_first_reading(thread, *node);
    }
  }

  // A stretch of much more than a period has a long gap in it, and says nothing of the usual rate.
  const std::uint64_t ticks = now - thread.last_checkpoint;
  const bool is_quiet = ticks < thread.checkpoint_period * 3 / 2;
  const double kept = 1 - static_cast<double>(ticks) /
                              (kQuietPeriods * static_cast<double>(thread.checkpoint_period));
  if (is_quiet) thread.quiet_ticks = thread.quiet_ticks * kept + static_cast<double>(ticks);
  for (unsigned slot = 0; slot < thread.plan().slot_count; ++slot) {
    SlotState& state = thread.slots[slot];
    if (is_quiet) {
      state.quiet_count = state.quiet_count * kept + static_cast<double>(growth_of(thread, slot));
    }
    state.checkpoint = thread.unlent_reading(slot);
    state.own_at_checkpoint = thread.own_count(slot);
  }
}

// Between three and five quarters of the period, so that it cannot fall in step with a loop.
void schedule_checkpoint(Thread& thread, std::uint64_t now) {
  const std::uint64_t period = thread.checkpoint_period;
  const std::uint64_t random = now * 0x9e3779b97f4a7c15 >> 56;  // Below 256.
  thread.next_checkpoint = now + period * 3 / 4 + period / 512 * random;
}

// The gap may have been unlike the time before it. At worst it was as busy as the call.
double first_reading_variance(const Thread& thread, const Node& node, unsigned slot,
                              std::int64_t count, std::int64_t cpu_ns) {
  const std::uint64_t gap = node.cold.estimated_gap;
  const auto gap_ns = static_cast<double>(base::Clock::to_ns(gap));
  const double if_as_busy =
      static_cast<double>(count) * gap_ns / (gap_ns + static_cast<double>(cpu_ns) + 1);
  const double error = std::max(usual_growth(thread, slot, gap), if_as_busy) / 2;
  return 1 + error * error;
}

}  // namespace perfscope::record
