// A trial times a few blocks of a thread's calls as they run, and then the program's own code for a
// few laps. overlap.h works out from the two what the scopes really cost.
//
// For the laps, calls go by a detour, which wraps each beginning and end in fenced readings of the
// clock. So nothing of ours runs beside the program's code, or is timed with it.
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

inline constexpr unsigned kBlocks = 16;
inline constexpr unsigned kBlockCalls = 16;
inline constexpr unsigned kLaps = 64;

// The program's time from one call's beginning to the next one's, in ticks.
struct Lap {
  std::uint16_t to_ends;  // Up to each end of a call that came in between.
  std::uint16_t to_beginning;
};
using Laps = std::array<Lap, kLaps>;

struct TrialResult {
  std::array<std::uint32_t, kBlocks> blocks{};  // Their ticks, from one fenced reading to the next.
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

  // Gives whether the call's end must go by the detour too.
  bool visit(std::uint64_t now, std::uint64_t last_checkpoint);

  // The rest of the detour.
  void note_call(bool is_untimed) { result_.untimed = result_.untimed << 1 | (is_untimed ? 1 : 0); }
  void note_end(std::uint64_t now) { to_ends_ += now - resumed_at_; }
  void resume(std::uint64_t now) { resumed_at_ = now; }

  void rest() { enter(Stage::kResting, kRestCalls); }  // The result stays until the next trial.
  void take_laps(std::uint32_t calls) { enter(Stage::kInLaps, 1, calls); }
  void give_up() {
    has_result_ = false;
    enter(Stage::kOver, UINT32_MAX);
  }

  bool is_resting() const { return stage_ == Stage::kResting; }
  bool is_over() const { return stage_ == Stage::kOver; }
  bool has_result() const { return has_result_; }
  const TrialResult& result() const { return result_; }

 private:
  enum class Stage : std::uint8_t { kResting, kInBlocks, kInLaps, kOver };

  void enter(Stage stage, std::uint32_t countdown, std::uint32_t left = 0) {
    stage_ = stage;
    countdown_ = countdown;
    left_ = left;
  }

  std::uint32_t countdown_ = kFirstRestCalls;
  std::uint32_t left_ = 0;  // Of the blocks or laps.
  Stage stage_ = Stage::kResting;
  bool may_start_again_ = false;
  bool has_result_ = false;
  std::uint64_t last_checkpoint_ = 0;
  std::uint64_t resumed_at_ = 0;
  std::uint64_t to_ends_ = 0;
  TrialResult result_;
};

}  // namespace perfscope::record
