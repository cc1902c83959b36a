// The slow paths at a call's end.
#include <algorithm>

#include "sdk/record/call.h"
#include "sdk/record/readings.h"
#include "sdk/record/repair.h"
#include "sdk/record/tree.h"

namespace perfscope::record {
namespace {

using base::Clock;

// The longest call that the fast path books, which keeps its bucket within the near rows.
constexpr std::uint64_t kLongestFastCallNs = 1'000'000;

PERFSCOPE_ALWAYS_INLINE void book(Tally& tally, Tally& heir, std::int64_t amount) {
  const std::int64_t total = tally.total.get() + amount;
  tally.total.set(total);
  tally.self.set(total - tally.children);
  heir.children += amount;
}

PERFSCOPE_ALWAYS_INLINE void clear_needs(Node& node) {
  node.needs = 0;
  node.limit.set(node.usual_limit);
  base::compiler_fence();
  if (node.harvests.get() != node.slowest_harvest) node.limit.set(0);  // One came meanwhile.
}

// The end of one call, step by step.
class Ending {
 public:
  Ending(Thread& thread, Node& node, std::uint64_t end)
      : thread_(thread),
        node_(node),
        plan_(thread.counters.plan()),
        // A task's counters reach their scopes through the collector; a root's sums mean nothing.
        heir_(node.kind == NodeKind::kTask ? *thread.variety->root : *node.parent),
        end_(thread.slow_clock ? Clock::now() : end) {}

  // With `has_front`, the thread's reading holds the front group's part already.
  void run(bool has_front) {
    const bool switched = thread_.counters.gate().moved();
    if ((node_.needs & kReading) != 0 && !thread_.counters.read_after(deltas_, has_front)) {
      recover_counters(thread_, node_);
    }
    if (switched) end_ = catch_up(thread_, node_);
    if ((node_.needs & kReading) != 0) {
      pay_for_readings(switched);
      for (unsigned slot = 0; slot < thread_.counters.slots(); ++slot) {
        deltas_[slot] -= node_.tallies()[slot].open;
      }
    }
    if (!measure()) return thread_.release(abandon(thread_, node_, Drop::kBadClock));

    const unsigned bucket = model::bucket_index(ns_);
    Row* row = node_.row(bucket / model::kBucketsPerRow);
    if (row == nullptr) {
      const OneTimeWork work(thread_, *node_.parent);
      row = make_row(thread_, node_, bucket / model::kBucketsPerRow);
    }
    if (row == nullptr) return thread_.release(abandon(thread_, node_, Drop::kNoMemory));

    book_corrections();
    book_counters();
    if (node_.kind == NodeKind::kTask) {
      book_task_time(thread_, node_, ns_);
    } else {
      book_scope_time(node_, ns_);
    }
    keep_if_slowest();
    book_bucket(node_, *row, bucket);
    plan_next_reading();
    close();
  }

 private:
  bool is_long() const { return ticks_ >= thread_.budget.long_ticks(); }

  void use_slow_clock() {
    thread_.slow_clock = true;
    thread_.aim_gate();
  }

  void pay_for_readings(bool switched) {
    if (thread_.budget.is_off()) return thread_.overhead_ticks.add(thread_.read_ticks);
    const std::uint64_t now = Clock::now();
    const std::uint64_t ticks =
        switched || node_.read_ticks == 0 ? 0 : now - end_ + node_.read_ticks;
    thread_.overhead_ticks.add(thread_.budget.charge(ticks, now));
  }

  // Works out the call's duration, or fails if the clock cannot be believed.
  bool measure() {
    const std::uint64_t start = node_.start.get();
    ticks_ = end_ - start;
    ns_ = Clock::to_ns(ticks_);
    if (ns_ > kLongestFastCallNs || end_ < start) {
      if (end_ < start) Clock::give_up_cpu_ticks();
      Clock::check();
      if (!Clock::uses_cpu_ticks()) {
        if (!thread_.slow_clock) ticks_ = (end_ = Clock::now()) - start;
        use_slow_clock();
        if (ticks_ > Clock::age()) return false;
      }
      ns_ = Clock::to_ns(ticks_);
    } else if (!Clock::uses_cpu_ticks()) {
      use_slow_clock();
    }
    thread_.clock_scale = Clock::scale();
    // A refined scale must not make a call shorter than its children.
    ns_ = std::max(ns_, node_.children_ns - (node_.total_ns.get() - node_.self_ns.get()));
    cpu_ns_ = static_cast<std::int64_t>(ns_);
    return true;
  }

  // Books at most `most` of a correction. The rest happened just outside the call.
  std::int64_t book_correction(unsigned slot, std::int64_t most) {
    Tally& tally = node_.tallies()[slot];
    const std::int64_t amount = std::min(tally.open, most);
    book(tally, heir_.tallies()[slot], amount);
    heir_.tallies()[slot].open += tally.open;
    tally.open = 0;
    return amount;
  }

  void book_corrections() {
    if ((node_.needs & kCorrected) == 0) return;
    cpu_ns_ -= book_correction(plan_.slot_count, cpu_ns_);
    if (node_.variety->gated) {
      cpu_ns_ -= book_correction(plan_.clock_slot, cpu_ns_);
      switches_ = book_correction(plan_.switches_slot, INT64_MAX);
    }
    heir_.need(kCorrected);
  }

  void book_counters() {
    const unsigned slots = thread_.counters.slots();
    const std::int64_t weight = node_.pace.weight;
    if ((node_.needs & kReading) != 0) {
      thread_.counters.settle(deltas_, cpu_ns_);
      for (unsigned slot = 0; slot < slots; ++slot) {
        book(node_.tallies()[slot], heir_.tallies()[slot], weight * deltas_[slot]);
      }
      // The lean path leaves the parent's lost time alone, so it must not end on that path.
      if (thread_.lean_group != nullptr && deltas_[thread_.lean_group->size()] != 0)
        heir_.need(kCorrected);
      node_.measured.add(1);
      heir_.need(kChildRead);
      if (node_.kind == NodeKind::kTask) exclude(thread_, *node_.parent, deltas_, weight);
    } else if ((node_.needs & kChildRead) != 0) {
      for (unsigned slot = 0; slot < slots; ++slot)
        book(node_.tallies()[slot], heir_.tallies()[slot], 0);
    }
    if ((node_.needs & kUnreadable) != 0) node_.unreadable.add(node_.pace.weight);
  }

  void keep_if_slowest() {
    const std::uint32_t harvest = node_.harvests.acquire();
    const bool is_first = harvest != node_.slowest_harvest;
    const auto ns = static_cast<std::int64_t>(ns_);
    Shared<std::int64_t>* words = node_.slowest(plan_.slot_count, harvest);
    const std::int64_t shortest = is_first ? 0 : words[kShortestNs].get();
    words[kShortestNs].set(is_long() && (shortest == 0 || ns < shortest) ? ns : shortest);
    if (!is_first && ns_ <= node_.slowest_ns) return;
    node_.slowest_harvest = harvest;
    node_.slowest_ns = ns_;
    node_.usual_limit = std::min(ticks_ + 1, thread_.budget.long_ticks());

    // Every store is a release, so none can pass the odd version.
    const bool was_read = (node_.needs & kReading) != 0;
    words[kVersion].add(1);
    words[kStartTicks].publish(static_cast<std::int64_t>(node_.start.get()));
    words[kWallNs].publish(ns);
    words[kThreadId].publish(std::int64_t{thread_.name} << 32 | thread_.tid);
    words[kWasRead].publish(was_read);
    Shared<std::int64_t>* values = words + kSlowestWords;
    for (unsigned slot = 0; was_read && slot < thread_.counters.slots(); ++slot) {
      values[slot].publish(deltas_[slot]);
    }
    if (node_.variety->gated) {
      values[plan_.clock_slot].publish(cpu_ns_);
      values[plan_.switches_slot].publish(switches_);
    }
    words[kVersion].publish(words[kVersion].get() + 1);
  }

  void plan_next_reading() {
    Pace& pace = node_.pace;
    if (thread_.budget.is_off() || is_long()) {
      if (node_.countdown == 0 || thread_.counters.needs_reading())
        node_.countdown = pace.read_next();
    } else if (node_.countdown == 0 || (pace.weight > 1 && thread_.budget.is_overdue(pace, end_))) {
      node_.countdown = thread_.budget.plan(pace, pace.drawn - node_.countdown, end_);
    }
  }

  void close() {
    clear_needs(node_);
    node_.start.publish(0);
    thread_.release(node_.parent->is_root() ? thread_.variety->root : node_.parent);
  }

  Thread& thread_;
  Node& node_;
  const kernel::Plan& plan_;
  Node& heir_;  // Whose children this call's sums belong to.
  std::uint64_t end_;
  std::uint64_t ticks_ = 0;
  std::uint64_t ns_ = 0;
  std::int64_t cpu_ns_ = 0;
  std::int64_t switches_ = 0;
  std::int64_t* deltas_ = thread_.reading;
};

[[gnu::noinline]] void end_any_call(Thread& thread, Node& node, std::uint64_t end, bool has_front) {
  thread.watch.check(node);
  Ending(thread, node, end).run(has_front);
}

[[gnu::noinline]] void close_under_budget(Thread& thread, Node& node, std::uint64_t end) {
  thread.overhead_ticks.add(thread.budget.charge(0, end));
  node.countdown = thread.budget.plan(node.pace, node.pace.drawn, end);
  clear_needs(node);
  close_short_call<false>(thread, node, ShortCall(thread, node, end - node.start.get()));
}

// A scope that was read by rdpmc alone, and is otherwise as plain as one on the fast path.
PERFSCOPE_ALWAYS_INLINE void end_lean_call(Thread& thread, Node& node, std::uint64_t end,
                                           std::size_t size) {
  const std::uint64_t ticks = end - node.start.get();
  Tally* tally = node.tallies();
  if (PERFSCOPE_UNLIKELY((node.needs & kCorrected) != 0 || node.kind == NodeKind::kTask ||
                         *thread.gate != thread.gate_seen || ticks >= node.usual_limit ||
                         node.harvests.get() != node.slowest_harvest ||
                         thread.reading[size] != tally[size].open)) {
    return end_any_call(thread, node, end, true);
  }
  const ShortCall call(thread, node, ticks);
  if (PERFSCOPE_UNLIKELY(call.row == nullptr)) return end_any_call(thread, node, end, true);

  // The counts; then the lost time, of which there is none; then the enabled time.
  const std::int64_t weight = node.pace.weight;
  Tally* heir = node.parent->tallies();
  const std::int64_t* value = thread.reading;
  do {
    book(*tally, *heir++, weight * (*value - tally->open));
    ++tally;
  } while (++value != thread.reading + size);
  book(tally[1], heir[1], weight * static_cast<std::int64_t>(call.ns | 1));
  node.measured.add(1);
  node.parent->need(kChildRead);

  if (!thread.budget.is_off()) return close_under_budget(thread, node, end);
  thread.overhead_ticks.add(thread.read_ticks);
  node.countdown = 1;
  node.needs = 0;
  close_short_call<false>(thread, node, call);
}

// A thread that is only watching a ring comes here for every call, most of which are plain.
[[gnu::noinline]] void end_unread_call(Thread& thread, Node& node, std::uint64_t end) {
  const std::uint64_t ticks = end - node.start.get();
  if (ticks < node.limit.get() && node.kind != NodeKind::kTask && !thread.slow_clock &&
      !thread.counters.gate().moved() && !thread.watch.has_moved()) {
    const ShortCall call(thread, node, ticks);
    if (call.row != nullptr) return close_short_call<false>(thread, node, call);
  }
  end_any_call(thread, node, end, false);
}

}  // namespace

void end_call_slow(Thread& thread, Node& node, std::uint64_t end) noexcept {
  const kernel::Group* front = thread.front_group;
  if ((node.needs & kReading) == 0) return end_unread_call(thread, node, end);
  if (front == nullptr || !front->read_lane(thread.reading))
    return end_any_call(thread, node, end, false);
  if (thread.lean_group == nullptr) return end_any_call(thread, node, end, true);
  end_lean_call(thread, node, end, front->size());
}

}  // namespace perfscope::record
