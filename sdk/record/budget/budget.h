// The budget: which calls have their counters read.
//
// A thread earns reading time at a fixed share of the clock, and can save up 0.4 ms of it: all that
// readings can add to a burst of work. So that a short program is exact, a new thread is granted
// 5 ms, which fade within half a second.
//
// While it has any, every call is read. When it runs out, each path gets a weight k: a call is read
// with probability 1/k, and estimator.h makes a total of that. Since k depends only on earlier
// calls, the expected total is the true total, whatever pattern the calls follow.
//
// That clock is the thread's own, and leaves out most of the time that it is off a busy CPU.
// Otherwise a hundred threads that share one CPU could spend all of it on readings.
//
// The draw is made ahead as a geometric countdown, so an unread call pays one decrement. That
// distribution has no memory: throwing a countdown away for a new one biases nothing.
//
// The weights give every busy path the same number of readings a second, so the hottest paths are
// thinned most and rare ones not at all.
#pragma once

#include <cstdint>

namespace perfscope::record {

// One path's part, on one thread.
struct SamplingState {
  std::uint32_t weight = 1;
  std::uint32_t drawn = 1;  // The countdown's first value.
  std::uint32_t round = 0;  // The last round that it was counted as busy in.
  float calls = 0;          // Recent calls and the ticks that they spanned, both decaying.
  float ticks = 0;
  std::uint64_t planned_at = 0;

  // Has the next call read, and gives the countdown for that.
  std::uint32_t read_next() { return weight = drawn = 1; }
};

class Budget {
 public:
  struct Price {
    std::uint64_t ticks;  // A first guess at what a call's readings take.
    bool enters_kernel;
  };

  // `share` is infinite for no budget at all.
  void start(double share, Price price, std::uint64_t now, std::uint64_t seed);

  bool is_off() const { return off_; }
  bool is_thinning() const { return thinning_; }
  bool has_thinned() const { return has_thinned_; }

  // A call this long is worth a reading at any rate. It is also the time between checkpoints.
  std::uint64_t long_ticks() const { return long_ticks_; }

  // Pays for one call's readings. 0 ticks means "the usual".
  void charge(std::uint64_t ticks, std::uint64_t now);

  // Pays for a checkpoint, or a catch-up after a switch. Those cannot be skipped, so readings make
  // way for them; but they do not eat into the savings that keep a short program exact.
  void charge_chore(std::uint64_t ticks);

  // Takes time that has passed off the thread's clock.
  void forfeit(std::uint64_t ticks) { forfeited_ += ticks; }

  // Whether a path has slowed down so much that its countdown is far too long.
  bool is_overdue(const SamplingState& sampling, std::uint64_t now) const;

  // Chooses a path's next weight after `calls` more calls, and gives its countdown.
  std::uint32_t plan(SamplingState& sampling, std::uint32_t calls, std::uint64_t now);

 private:
  std::uint64_t own_time(std::uint64_t now) const { return now - forfeited_; }

  // These take the thread's own time, which is also what the members and a SamplingState hold.
  double savings_limit(std::uint64_t now) const;
  void earn(std::uint64_t now);
  double spacing(SamplingState& sampling, std::uint64_t now);
  std::uint32_t draw(std::uint32_t weight);

  bool off_ = false;
  bool thinning_ = false;
  bool has_thinned_ = false;
  double share_ = 0;
  double markup_ = 1;  // On the cost of readings, while thinning.
  double credit_ = 0;  // These are in ticks.
  double grant_ = 0;   // Also the most that it can owe.
  double grant_life_ = 0;
  double usual_cost_ = 0;
  double spacing_ = 0;  // Between two readings of one busy path.
  std::uint64_t long_ticks_ = 0;
  std::uint64_t started_at_ = 0;
  std::uint64_t earned_at_ = 0;
  std::uint64_t forfeited_ = 0;

  // Busy paths are counted in rounds, each a few spacings long.
  std::uint32_t round_ = 0;
  std::uint32_t busy_now_ = 0;
  std::uint32_t busy_before_ = 0;
  std::uint64_t round_start_ = 0;

  std::uint64_t random_ = 0;
};

}  // namespace perfscope::record
