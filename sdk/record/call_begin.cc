// The general slow path at a call's beginning.
#include "sdk/record/call.h"
#include "sdk/record/edge.h"

namespace perfscope::record {
namespace {

[[gnu::noinline]] std::uint64_t begin_at_edge(Thread& thread, Node& node, std::uint64_t now) {
  Node& parent = *node.parent;
  const bool is_chosen = node.hot.countdown == 0;
  Edge edge(thread, now, is_chosen ? Edge::kReadCall : Edge::kChore);
  edge.update(parent);
  node.hot.slow_flags &= static_cast<std::uint8_t>(~(kReading | kUnreadable));  // Of a first try.
  // After the host has closed a descriptor, the thread may no longer count what its tree says.
  if (is_chosen && (node.tree->events != thread.counters.events() || !edge.has_reading())) {
    node.set_slow_flag(kUnreadable);
  } else if (is_chosen && !thread.counters.needs_reading()) {
    node.hot.countdown = UINT32_MAX;
  } else if (is_chosen) {
    keep_first_reading(thread, node.tallies());
    node.set_slow_flag(kReading);
    thread.has_blind_edges = false;
  }
  return edge.finish(Step::kBegin, parent);
}

}  // namespace

void begin_any_call(Token& token, Thread& thread, Node& node) noexcept {
  std::uint64_t now = thread.now();
  if (node.hot.countdown == 0 || has_real_alarm(thread, now)) {
    // If the thread loses its CPU in the edge, neither the wait nor the catching up is the call's,
    // so it tries again. Every try must run the same instructions from its reading to the call.
    unsigned tries = 2;
#pragma GCC unroll 1
    do {
      now = begin_at_edge(thread, node, now);
    } while (has_real_alarm(thread, now) && --tries != 0);
    return open_call(token, thread, node, now);
  }
  thread.watch.check(*node.parent);
  open_call(token, thread, node, now);
}

}  // namespace perfscope::record
