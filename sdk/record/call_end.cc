// The general slow path at a call's end.
#include <algorithm>
#include <utility>

#include "sdk/base/fence.h"
#include "sdk/record/budget/checkpoint.h"
#include "sdk/record/budget/estimator.h"
#include "sdk/record/call.h"
#include "sdk/record/edge.h"
#include "sdk/record/repair.h"
#include "sdk/record/tracing/tracing.h"
#include "sdk/record/tree.h"

namespace perfscope::record {
namespace {

using base::Clock;

// The longest call that the fast path books, which keeps its bucket within the near rows.
constexpr std::uint64_t kLongestFastCallNs = 1'000'000;

CallKind kind_of(const Node& node) {
  return node.kind == NodeKind::kTask ? CallKind::kTask : CallKind::kScope;
}

// Whether reading them enters the kernel, or a hypervisor that traps rdpmc.
bool has_dear_groups(const Thread& thread) {
  constexpr std::uint64_t kDearNs = 300;
  return thread.counters.has_unmapped_group() || thread.plan().rdpmc_ns > kDearNs;
}

// The end of one call, step by step.
class Ending {
 public:
  Ending(Thread& thread, Node& node, std::uint64_t now)
      : thread_(thread),
        node_(node),
        is_long_(now - node.start() >= thread.budget.long_ticks()),
        edge_(thread, now,
              (node.hot.slow_flags & kReading) != 0 ? Edge::kReadCall
              : is_long_                            ? Edge::kCheckpoint
                                                    : Edge::kChore),
        plan_(thread.plan()),
        // A task's counters reach their scopes through the collector; a root's sums mean nothing.
        rollup_parent_(node.kind == NodeKind::kTask ? *thread.tree->root : *node.parent) {}

  void run() {
    end_ = edge_.update(node_);
    Node* next = book();
    edge_.finish(Step::kEnd, *next);
    thread_.release(next);
  }

 private:
  bool has(std::uint8_t flag) const { return (node_.hot.slow_flags & flag) != 0; }

  // Gives the node that is innermost afterwards.
  Node* book() {
    if (!measure()) return abandon(thread_, node_, Drop::kBadClock);
    const bool is_estimated = has(kUntimed) && !is_long_;
    Duration call =
        place_in_histogram(thread_, node_, ns_ + (is_estimated ? node_.hot.timing->held_ns : 0));
    if (call.row == nullptr) return abandon(thread_, node_, Drop::kNoMemory);
    call.ns = ns_;
    add_corrections();
    add_counters();
    if (tables.rules->per_thread) check_name();
    if (is_estimated) abandon_trace(thread_, node_);
    call.rings = is_estimated || trace() || ns_ > UINT32_MAX ? Rings::kNone : Rings::kAtEdge;
    if (node_.hot.timing != nullptr) {
      note_slow_end(thread_, node_, {end_, ns_, static_cast<std::uint64_t>(cpu_ns_)});
    }
    commit_call(thread_, node_, kind_of(node_), call);
    plan_next_reading();
    clear_slow_flags();
    return thread_.after(node_);
  }

  void use_slow_clock() {
    thread_.slow_clock = true;
    thread_.next_checkpoint = 0;
    thread_.choose_paths();
  }

  // Works out the call's duration, or fails if the clock cannot be believed.
  bool measure() {
    const std::uint64_t start = node_.start();
    ticks_ = end_ - start;
    ns_ = Clock::to_ns(ticks_);
    if (ns_ > kLongestFastCallNs || end_ < start) {
      if (end_ < start) Clock::give_up_cpu_ticks();
      Clock::check();
      if (!Clock::uses_cpu_ticks()) {
        if (!thread_.slow_clock) {
          ticks_ = (end_ = Clock::now()) - start;
          use_slow_clock();
        }
        if (ticks_ > Clock::age()) return false;
      }
      ns_ = Clock::to_ns(ticks_);
    } else if (!Clock::uses_cpu_ticks() && !thread_.slow_clock) {
      use_slow_clock();
    }
    thread_.clock_scale = Clock::scale();
    // A refined scale must not make a call shorter than its children.
    if (!has(kUntimed) || is_long_) ns_ = std::max(ns_, node_.open_children_ns());
    return true;
  }

  // Books at most `most` of a correction. The rest happened just outside the call.
  static std::int64_t add_correction(Tally& tally, Tally& rollup_parent, std::int64_t most) {
    const std::int64_t amount = std::min(tally.open, most);
    accumulate(tally, rollup_parent, amount);
    close_children(tally);
    rollup_parent.open += std::exchange(tally.open, 0);
    return amount;
  }

  void add_corrections() {
    std::int64_t* amounts = thread_.counts + plan_.slot_count;
    std::fill_n(amounts, plan_.corrections.size, 0);
    auto own_ns = static_cast<std::int64_t>(ns_);  // The time that the call had the thread.
    if (has(kCorrected)) {
      own_ns -= add_correction(node_.lent, rollup_parent_.lent, own_ns);
      // Polling hands all of a period's short waits to whichever call ends it. That is fair on
      // average, and keeps the sums right, only if the call may take more than its own length.
      const bool is_stand_in = thread_.counters.detector().is_polling() && !is_long_;
      for (unsigned i = 0; i < plan_.corrections.size; ++i) {
        const bool is_bounded =
            model::unit_of(plan_.corrections.sources[i]) == model::Unit::kNanoseconds;
        const auto slack = static_cast<std::int64_t>(
            is_stand_in ? 2 * Clock::to_ns(thread_.checkpoint_period) : 0);
        amounts[i] =
            add_correction(node_.corrections(plan_)[i], rollup_parent_.corrections(plan_)[i],
                           is_bounded ? own_ns + slack : INT64_MAX);
      }
      rollup_parent_.set_slow_flag(kCorrected);
    }
    has_waited_ = amounts[kernel::kOffCpuCorrection] > static_cast<std::int64_t>(ns_ / 8);
    cpu_ns_ = std::max<std::int64_t>(own_ns - amounts[kernel::kOffCpuCorrection], 0);
    amounts[kernel::kOffCpuCorrection] = cpu_ns_;
  }

  Step inside_step() const {
    if (has(kByRdpmcPath)) return Step::kInsideRdpmcBegin;
    return node_.kind == NodeKind::kTask ? Step::kInsideTask : Step::kInside;
  }

  void add_counters() {
    was_read_ = edge_.has_reading() && (has(kReading) || (is_long_ && node_.has_first_reading()));
    // The calls since the last one that was read, and this one.
    const std::uint64_t calls =
        thread_.budget.is_off() ? 1 : node_.calls() + 1 - node_.published.estimated.get();
    if (was_read_) {
      count_since(thread_, node_.tallies(), inside_step(), cpu_ns_);
      add_reading(static_cast<std::int64_t>(calls) - 1);
    } else if (has(kReading | kUnreadable)) {
      node_.published.estimated.set(node_.calls() + 1);
      node_.published.unreadable.add(calls);
    } else if (node_.kind == NodeKind::kTask) {
      lend_expected(thread_, node_);
    }
    for (unsigned slot = 0; slot < plan_.slot_count; ++slot) close_children(node_.tallies()[slot]);
    if (has(kByRdpmcPath)) charge(Step::kRdpmcBegin);
    if (has(kReading) && node_.kind == NodeKind::kTask) charge(Step::kReadTask);
  }

  void charge(Step step) {
    for (unsigned slot = 0; slot < plan_.perf_slot_count; ++slot) {
      thread_.slots[slot].own += thread_.slots[slot].costs.of(step);
    }
  }

  void add_reading(std::int64_t unread) {
    // The collector must see this before the totals, or it would count the unread calls twice.
    node_.published.estimated.set(node_.calls() + 1);
    const std::int64_t weight = is_long_ ? 1 : node_.cold.sampling.weight;
    const bool is_typical = !is_long_ && !thread_.budget.is_off();
    // A call that is read with a weight above 1 stands for too many to be believed alone.
    const bool is_first = is_typical && weight == 1 && node_.cold.first_readings < kFirstReadings;
    if (is_first) ++node_.cold.first_readings;
    for (unsigned slot = 0; slot < plan_.slot_count; ++slot) {
      ReadTally& tally = node_.tallies()[slot];
      const std::int64_t count = thread_.counts[slot];
      const std::int64_t expected = tally.expected.get();
      const std::int64_t amount = estimate(expected, unread, weight, count);
      tally.total.publish(tally.total.get() + amount);
      rollup_parent_.tallies()[slot].children += amount;
      if (node_.kind == NodeKind::kTask) {
        thread_.slots[slot].lent += static_cast<std::uint64_t>(estimate(expected, 0, weight, count))
                                    << kExpectedBits;
      }
      tally.own.add(thread_.second_reading[slot]);  // Unread calls did not pay for a reading.
      tally.variance.add(has(kReading)
                             ? added_variance(expected, weight, count)
                             : first_reading_variance(thread_, node_, slot, count, cpu_ns_));
      if (is_typical) tally.expected.set(next_expected(expected, count, is_first));
    }
    node_.published.measured.add(1);
    rollup_parent_.set_slow_flag(kChildRead);
  }

  // This is a system call, so it is made only where the name will show.
  void check_name() {
    if (!is_name_due(thread_, end_)) return;
    const OwnFaults own_faults(thread_);
    follow_name(thread_, *node_.parent);
  }

  // Gives whether the call has got a cell.
  bool trace() {
    const std::uint32_t search = node_.requests.search.acquire();
    Shared<std::uint64_t>& shortest_ns = node_.slowest(plan_, search).shortest_long_ns;
    const std::uint64_t shortest = search != node_.cold.slowest_search ? 0 : shortest_ns.get();
    shortest_ns.set(is_long_ && (shortest == 0 || ns_ < shortest) ? ns_ : shortest);

    const bool is_slowest = node_.is_slowest(ns_, search);
    std::uint64_t& limit = node_.cold.usual_limit;
    if (is_slowest) {
      if (is_long_ && plan_.event_count > 0) check_name();
      limit = std::min(ticks_ + 1, thread_.budget.long_ticks());
    }
    if ((follow_slow_rules(node_) || is_slowest) && node_.tracing.slow_ns < Clock::to_ns(limit)) {
      limit = Clock::to_ticks(node_.tracing.slow_ns);
    }
    return trace_call(thread_, node_, {ns_, search, is_slowest, is_long_, was_read_});
  }

  bool is_inside_short_read_call() const {
    for (const Node* outer = node_.parent; !outer->is_root(); outer = outer->parent) {
      if (is_untimed(outer->start())) continue;
      if (end_ - outer->start() >= thread_.budget.long_ticks()) return false;
      if ((outer->hot.slow_flags & kReading) != 0) return true;
    }
    return false;
  }

  void plan_next_reading() {
    Budget& budget = thread_.budget;
    SamplingState& sampling = node_.cold.sampling;
    std::uint32_t& countdown = node_.hot.countdown;
    if (budget.is_off()) {
      if (countdown == 0) countdown = sampling.read_next();
      return;
    }
    if (has(kReading)) budget.charge(std::exchange(thread_.unpaid_readings, 0), end_);
    thread_.has_blind_edges =
        budget.is_thinning() && has_dear_groups(thread_) && !is_inside_short_read_call();
    // Polling cannot place a short wait, so a path that waits is read for as long as it does.
    const bool is_waiter = has(kReading) && has_waited_ && thread_.counters.detector().is_polling();
    if ((is_long_ || is_waiter) && (countdown == 0 || thread_.counters.needs_reading())) {
      countdown = sampling.read_next();
    } else if (countdown == 0 || (sampling.weight > 1 && budget.is_overdue(sampling, end_))) {
      countdown = budget.plan(sampling, sampling.drawn - countdown, end_);
    }
  }

  // The collector raises `search` and then zeroes `limit`. With the fence, either its zero comes
  // after our store or we see its search.
  void clear_slow_flags() {
    node_.hot.slow_flags = 0;
    node_.requests.limit.set(node_.cold.usual_limit);
    base::store_load_fence();
    if (node_.requests.search.get() != node_.cold.slowest_search) node_.requests.limit.set(0);
  }

  Thread& thread_;
  Node& node_;
  const bool is_long_;
  Edge edge_;
  const kernel::Plan& plan_;
  Node& rollup_parent_;  // Whose children this call's sums belong to.
  std::uint64_t end_ = 0;
  std::uint64_t ticks_ = 0;
  std::uint64_t ns_ = 0;
  std::int64_t cpu_ns_ = 0;
  bool has_waited_ = false;
  bool was_read_ = false;
};

[[gnu::noinline]] void end_at_edge(Thread& thread, Node& node, std::uint64_t now) noexcept {
  Ending(thread, node, now).run();
}

}  // namespace

void end_medium_call(Thread& thread, Node& node, std::uint64_t ns, std::uint64_t bucket,
                     Row& row) noexcept {
  commit_call(thread, node, CallKind::kScope, {ns, bucket, &row});
  thread.release(node.parent);
}

void end_any_call(Thread& thread, Node& node, std::uint64_t now) noexcept {
  if (thread.slow_clock) now = Clock::now();
  // With no deadline to go by, a thread comes here for every call, and most of those are plain.
  const std::uint64_t ticks = now - node.start();
  if (thread.deadline == 0 && ticks < node.requests.limit.get() && !has_real_alarm(thread, now)) {
    if (const Duration call = short_duration(thread, node, ticks); call.row != nullptr) {
      thread.watch.check(node);
      if (node.kind == NodeKind::kTask) lend_expected(thread, node);
      commit_call(thread, node, kind_of(node), call);
      return thread.release(node.parent);
    }
  }
  end_at_edge(thread, node, now);
}

}  // namespace perfscope::record
