#include "sdk/record/budget/timing.h"

#include <algorithm>
#include <utility>

#include "sdk/model/saturating.h"
#include "sdk/record/call.h"
#include "sdk/record/edge.h"
#include "sdk/record/tree.h"

namespace perfscope::record {
namespace {

using base::Clock;

// Looks at the chosen call, which has just ended, and gives the gap that it stands for.
std::uint32_t hold_chosen_call(Thread& thread, Node& node, Timing& timing) {
  const Timing::Chosen chosen = std::exchange(timing.chosen, {});
  const CallPrice& price = thread.costs.price;
  const std::uint64_t ns = node.published.total_ns.get() - chosen.total_before;
  // A sampler needs to see every edge, so then the clock adds nothing.
  const std::uint64_t clock_ns = thread.is_diverted() ? 0 : Clock::to_ns(price.total) >> kTimeBits;
  const double worth = static_cast<double>(clock_ns) / std::max(tables.rules->budget, 1e-9);
  const std::uint32_t gap =
      timing.pace.gap_after({chosen.number, Clock::to_ns(chosen.start), ns, worth});
  timing.gap.start = chosen.start;
  timing.gap.untimed_before = timing.untimed_calls.get();
  if (gap == 0 || thread.is_diverted()) return 0;

  const std::uint64_t rest = chosen.waited_ns + (Clock::to_ns(price.inside) >> kTimeBits);
  Duration held = find_in_histogram(node, model::sub_saturating(ns, rest));
  if (held.row == nullptr) {
    chore_at_edge(thread, *node.parent, [&] { held = place_in_histogram(thread, node, held.ns); });
    if (held.row == nullptr) return 0;
  }
  timing.held_ns = static_cast<std::uint32_t>(held.ns);
  timing.held_cell = &held.row->counts[held.bucket % model::kBucketsPerRow];
  const double error = gap * (static_cast<double>(held.ns) - timing.pace.mean_length());
  timing.variance.add(error * error + 1);
  return gap;
}

// Books as many of the last gap's calls as fit into its time like this long one.
void rebook_gap(Thread& thread, Node& node, Timing& timing, std::uint64_t cpu_ns) {
  if (timing.gap.calls == 0) return;
  const std::uint64_t calls = std::min({std::exchange(timing.gap.calls, 0), timing.held_cell->get(),
                                        Clock::to_ns(timing.gap.ticks) / cpu_ns});
  const Duration call = place_in_histogram(thread, node, cpu_ns);
  if (call.row == nullptr || cpu_ns < timing.held_ns) return;
  timing.held_cell->add(0 - calls);
  call.row->counts[call.bucket % model::kBucketsPerRow].add(calls);
  timing.untimed_ns.add(calls * (cpu_ns - timing.held_ns));
}

}  // namespace

bool set_hot(Node& node, bool is_hot) {
  Timing* timing = node.published.timing.get();
  node.hot.timing = is_hot ? timing : nullptr;
  return timing != nullptr || !is_hot || node.kind != NodeKind::kScope || !has_any_memory();
}

void make_timing(Thread& thread, Node& node) {
  node.hot.timing = thread.make_array<Timing>(1);
  node.published.timing.publish(node.hot.timing);
}

void begin_paced_call(Token& token, Thread& thread, Node& node) noexcept {
  Timing& timing = *node.hot.timing;
  if (timing.chosen.number != 0 && timing.chosen.number == node.calls()) {
    timing.countdown = hold_chosen_call(thread, node, timing);
    thread.charge(timing.countdown != 0 ? Route::kGap : Route::kLook, *node.parent);
    if (timing.pace.planned_call() == node.calls()) thread.charge(Route::kPlan, *node.parent);
    if (timing.countdown != 0) return open_call(token, thread, node, node.untimed_start());
  }
  thread.charge(Route::kChoose, *node.parent);
  timing.countdown = 1;
  timing.chosen = {node.calls() + 1, 0, node.published.total_ns.get(), 0};
  timing.chosen.start = base::cpu_ticks();
  begin_timed_call(token, thread, node, timing.chosen.start);
}

// The call gets a start that makes it as long as it is known to be.
void end_untimed_at_edge(Thread& thread, Node& node) noexcept {
  if (has_switched(thread)) chore_at_edge(thread, node, [] {});
  const std::int64_t off_cpu_ns = node.corrections(thread.plan())[kernel::kOffCpuCorrection].open;
  std::uint64_t known = Clock::to_ticks(static_cast<std::uint64_t>(off_cpu_ns + node.lent.open));
  // Short children are in the estimate already.
  const std::uint64_t in_children = Clock::to_ticks(node.open_children_ns());
  if (in_children >= thread.budget.long_ticks()) known = std::max(known, in_children);

  const std::uint64_t now = thread.now();
  node.published.start.set(now - std::min(known, now - 1));
  node.set_slow_flag(kUntimed);
  count_untimed(*node.hot.timing);
  thread.end_slow(thread, node, now);
}

void note_slow_end(Thread& thread, Node& node, const SlowEnd& call) {
  Timing& timing = *node.hot.timing;
  const std::uint64_t long_ns = Clock::to_ns(thread.budget.long_ticks());
  timing.chosen.waited_ns = model::sub_saturating(call.ns, call.cpu_ns);
  // Polling would not find the next wait, if that call went untimed.
  if ((thread.counters.detector().is_polling() ? call.ns : call.cpu_ns) < long_ns) return;
  timing.chosen.number = 0;
  timing.countdown = 1;
  if (call.cpu_ns < long_ns) return;

  timing.pace.stay_exact(Clock::to_ns(call.end), call.cpu_ns);
  if (std::exchange(timing.last_long_call, node.calls() + 1) == node.calls()) {
    return rebook_gap(thread, node, timing, call.cpu_ns);
  }
  const std::uint64_t untimed = timing.untimed_calls.get();
  timing.gap.calls = untimed - std::exchange(timing.gap.untimed_before, untimed);
  timing.gap.ticks = model::sub_saturating(node.start(), timing.gap.start);
}

}  // namespace perfscope::record
