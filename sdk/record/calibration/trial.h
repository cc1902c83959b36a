// A trial times a stretch of a thread's calls as they run, and then the program's own code in a
// second stretch. overlap.h works out from the two what the scopes really cost.
//
// The calls of the second stretch go by a detour, which wraps each beginning and end in fenced
// readings of the clock. So nothing of ours runs beside the program's code, or is timed with it.
#pragma once

#include <array>
#include <cstdint>

#include "sdk/base/clock.h"
#include "sdk/base/compiler.h"
#include "sdk/base/fence.h"

namespace perfscope::record {

// No earlier instruction is still running, and no later one has begun.
PERFSCOPE_ALWAYS_INLINE std::uint64_t fenced_ticks() {
  base::execution_fence();
  const std::uint64_t ticks = base::cpu_ticks();
  base::execution_fence();
  return ticks;
}

// The lengths of the two stretches, in calls.
inline constexpr unsigned kOpenCalls = 256;
inline constexpr unsigned kLaps = 64;

// The program's time from one call's beginning to the next one's, in ticks.
struct Lap {
  std::uint16_t to_ends;  // Up to each end of a call that came in between.
  std::uint16_t to_beginning;
};
using Laps = std::array<Lap, kLaps>;

struct TrialResult {
  std::uint64_t open_ticks = 0;  // Of the first stretch, without its edges; 0 if there is none.
  Laps laps{};
  std::uint64_t untimed = 0;  // A bit for each lap whose call did not read the clock.
};

class Trial {
 public:
  // With its pricing, a trial takes about as long as 1,000 calls. So this is 0.5%.
  static constexpr std::uint32_t kRestCalls = 200'000;
  static constexpr std::uint32_t kFirstRestCalls = kRestCalls / 8;
  static constexpr std::uint32_t kFencedCalls = 8 + kLaps;  // The first few run cold.

  // At each call's beginning: whether it must go to visit().
  bool is_due() { return --countdown_ == 0; }

  // Gives whether the call goes by the detour. `edge_ticks` is the thread's running sum.
  bool visit(std::uint64_t now, std::uint64_t edge_ticks);

  // The rest of the detour.
  void note_call(bool is_untimed) { result_.untimed = result_.untimed << 1 | (is_untimed ? 1 : 0); }
  void note_end(std::uint64_t now) { to_ends_ += now - resumed_at_; }
  void resume(std::uint64_t now) { resumed_at_ = now; }

  void rest() { enter(Stage::kResting, kRestCalls); }
  void give_up();
  void take_laps(std::uint32_t calls);  // The second stretch alone.

  bool is_resting() const { return stage_ == Stage::kResting; }
  bool is_over() const { return stage_ == Stage::kOver; }
  const TrialResult& result() const { return result_; }

 private:
  enum class Stage : std::uint8_t { kResting, kOpen, kFenced, kOver };

  void enter(Stage stage, std::uint32_t calls) {
    stage_ = stage;
    countdown_ = calls;
  }

  std::uint32_t countdown_ = kFirstRestCalls;
  Stage stage_ = Stage::kResting;
  bool may_start_again_ = false;
  std::uint32_t laps_left_ = 0;
  std::uint64_t edge_ticks_ = 0;
  std::uint64_t resumed_at_ = 0;
  std::uint64_t to_ends_ = 0;
  TrialResult result_;
};

}  // namespace perfscope::record
