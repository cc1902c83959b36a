// Hot scopes: most calls are untimed. They take their place in the tree and are counted like any
// other, but never read the clock.
//
// A timed call takes the usual paths. The next call looks at how long it took, and pace.h chooses a
// gap. The calls of that gap are booked with the same time on the CPU. That estimate is kept apart
// from the node's sums, which hold only what was measured, and the collector adds the two.
//
// A wait is never multiplied: the switch detector finds it in an untimed call too. Nor is a long
// call, which would make a lone outlier count a hundred times.
#pragma once

#include <cstdint>

#include "sdk/base/compiler.h"
#include "sdk/record/budget/pace.h"
#include "sdk/record/node.h"
#include "sdk/record/thread.h"

namespace perfscope::record {

struct alignas(64) Timing {
  std::uint32_t countdown = 1;  // The call that brings it to 0 goes to begin_paced_call().
  std::uint32_t held_ns = 0;    // What an untimed call is booked with,
  Shared<std::uint64_t>* held_cell = nullptr;  // and its place in the histogram.

  // Published.
  Shared<std::uint64_t> untimed_calls;
  Shared<std::uint64_t> untimed_ns;
  SharedReal variance;  // Of those.

  // The call that was chosen to be timed, until the next one has looked at it.
  struct Chosen {
    std::uint64_t number = 0;
    std::uint64_t start = 0;
    std::uint64_t total_before = 0;  // The node's.
    std::uint64_t waited_ns = 0;
  } chosen;

  // The last gap. If two long calls in a row follow it, the scope has turned slow within it.
  struct Gap {
    std::uint64_t start = 0;
    std::uint64_t untimed_before = 0;
    std::uint64_t calls = 0;  // These two are set by the first of those calls.
    std::uint64_t ticks = 0;
  } gap;
  std::uint64_t last_long_call = 0;

  Pace pace;
};

// Lets the node's calls go untimed from now on, or not. Gives false if that needs make_timing().
bool set_hot(Node& node, bool is_hot);

// Inside an edge. Without memory, the node's calls stay timed.
void make_timing(Thread& thread, Node& node);

// These two take a claimed thread and release it, like those of call.h.
void begin_paced_call(Token& token, Thread& thread, Node& node) noexcept;
void end_untimed_at_edge(Thread& thread, Node& node) noexcept;

// A call of a hot node has ended by the slow path, and is about to be booked.
struct SlowEnd {
  std::uint64_t end;
  std::uint64_t ns;
  std::uint64_t cpu_ns;
};
void note_slow_end(Thread& thread, Node& node, const SlowEnd& call);

PERFSCOPE_ALWAYS_INLINE void count_untimed(Timing& timing) {
  timing.untimed_calls.add(1);
  timing.untimed_ns.add(timing.held_ns);
}

PERFSCOPE_ALWAYS_INLINE void end_untimed_call(Thread& thread, Node& node) {
  if (PERFSCOPE_UNLIKELY(node.hot.slow_flags != 0 || has_switched(thread))) {
    return end_untimed_at_edge(thread, node);
  }
  Timing& timing = *node.hot.timing;
  Node::Published& sums = node.published;
  count_untimed(timing);
  timing.held_cell->add(1);
  thread.toll += thread.costs.of(Route::kUntimed).toll;
  sums.self_ns.set(sums.total_ns.get() - node.hot.children_ns);
  sums.start.set(0);
  sums.count.publish(sums.count.get() + CallCount::kOneCall);
  thread.release(node.parent);
}

}  // namespace perfscope::record
