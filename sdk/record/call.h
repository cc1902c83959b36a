// A call's beginning and end, once its node is known: the fast paths, inline, and the slow ones.
// Each takes a claimed thread and releases it.
#pragma once

#include <cstdint>

#include "sdk/base/assert.h"
#include "sdk/base/clock.h"
#include "sdk/base/compiler.h"
#include "sdk/record/budget/timing.h"
#include "sdk/record/thread.h"

namespace perfscope::record {

// A token's `node` is a Node's address. Its low bits mark the calls that are not plain scopes, so
// that the fast exit's one comparison with `current` fails for them.
inline constexpr std::uintptr_t kMutedTag = 1;   // Not recorded. `start` is the old `muted_call`.
inline constexpr std::uintptr_t kNestedTag = 2;  // Inside an overflow call of that node.
inline constexpr std::uintptr_t kTaskTag = 3;
inline constexpr std::uintptr_t kDetourTag = 4;  // See trial.h.
inline constexpr std::uintptr_t kTagMask = 7;

// These read the counters, catch up after a switch, and do whatever else is rare.
void begin_any_call(Token& token, Thread& thread, Node& node) noexcept;
void end_any_call(Thread& thread, Node& node, std::uint64_t now) noexcept;

// Apart from the fast path, so that short calls do not save the registers that this one needs.
void end_medium_call(Thread& thread, Node& node, std::uint64_t ns, std::uint64_t bucket,
                     Row& row) noexcept;

// Gives a thread that reads one small group on every call, by rdpmc, slow paths made for that.
void choose_rdpmc_only_paths(Thread& thread);

// At the start of an edge: readies the open calls that those paths began for a general end.
void leave_rdpmc_only_paths(Thread& thread, Node& innermost);

// Adds a call's amount to its tally, and to the children of its parent's.
PERFSCOPE_ALWAYS_INLINE void accumulate(Tally& tally, Tally& rollup_parent, std::int64_t amount) {
  tally.total.add(amount);
  rollup_parent.children += amount;
}

PERFSCOPE_ALWAYS_INLINE void close_children(Tally& tally) {
  tally.closed_children.set(tally.children);
}

// How a call goes into the thread's rings.
enum class Rings {
  kFirstOnly,  // It is known to be too short for the others.
  kByFastPath,
  kAtEdge,
  kNone,  // It has a cell, and they only count it.
};

// A call's length, and its place in its node's histogram.
struct Duration {
  std::uint64_t ns;
  std::uint64_t bucket;
  Row* row;  // Null if no call has reached it yet.
  Rings rings = Rings::kByFastPath;
};

inline Duration find_in_histogram(const Node& node, std::uint64_t ns) {
  const unsigned bucket = model::bucket_index(ns);
  return {ns, bucket, node.row(bucket / model::kBucketsPerRow)};
}

// For a call that is short enough for the fast paths.
PERFSCOPE_ALWAYS_INLINE Duration short_duration(const Thread& thread, const Node& node,
                                                std::uint64_t ticks) {
  const std::uint64_t ns = ticks * thread.clock_scale >> base::Clock::kScaleBits;
  const std::uint64_t bucket = model::bucket_index(ns, thread.top_bit(ns | model::kBucketsPerRow));
  PERFSCOPE_ASSERT(bucket / model::kBucketsPerRow < kNearRows);
  return {ns, bucket, node.published.near_rows[bucket / model::kBucketsPerRow].get()};
}

enum class CallKind {
  kScope,
  kTask,    // The call that it interrupted has lent it the thread for that time.
  kNested,  // Inside a call of the same overflow entry, which has its time already and stays open.
  kSpan,    // It lies in no call of this thread.
};

// Takes a task's calls out of the traces of the calls that it interrupted, unless nothing but their
// path says whose they are.
PERFSCOPE_ALWAYS_INLINE void forget_recent_calls(Thread& thread, const Node& task) {
  if (task.tracing.holder.cell() == nullptr && task.parent->path == task.path) return;
  thread.recent.rewind(task.hot.calls_before, task.tracing.marks);
}

// Books a call that has ended. Every call comes here, by whichever path; its counters, if it has
// any, have been added before.
PERFSCOPE_ALWAYS_INLINE void commit_call(Thread& thread, Node& node, CallKind kind,
                                         const Duration& call) {
  PERFSCOPE_ASSERT(thread.current == nullptr && (node.start() != 0 || kind == CallKind::kSpan));
  PERFSCOPE_ASSERT(call.row ==
                   node.row(static_cast<unsigned>(call.bucket / model::kBucketsPerRow)));
  PERFSCOPE_ASSERT((kind == CallKind::kTask) == (node.kind == NodeKind::kTask));
  Node::Published& sums = node.published;
  Node& parent = *node.parent;
  if (kind == CallKind::kScope) {
    parent.hot.children_ns += call.ns;
    thread.recent.add(call.rings != Rings::kNone ? &node : nullptr, node.start(), call.ns);
    if (call.rings != Rings::kFirstOnly && call.rings != Rings::kNone &&
        PERFSCOPE_UNLIKELY(call.ns >= thread.recent.medium_ns())) {
      if (call.rings == Rings::kByFastPath) thread.charge(Route::kMediumCall, parent);
      thread.recent.add_medium(&node, node.start(), call.ns, node.open_children_ns());
    }
  } else if (kind == CallKind::kNested) {
    thread.recent.add(nullptr, 0, 0);
  } else if (kind == CallKind::kTask) {
    forget_recent_calls(thread, node);
    parent.lent.open += static_cast<std::int64_t>(call.ns);
    if (parent.path == node.path) {  // Then the scopes in the task are the waiter's children.
      parent.hot.children_ns += node.open_children_ns();
      parent.lent.children += static_cast<std::int64_t>(node.open_children_ns());
    }
    parent.set_slow_flag(kCorrected);
  }
  if (kind != CallKind::kNested) {
    const std::uint64_t total = sums.total_ns.get() + call.ns;
    sums.total_ns.set(total);
    sums.self_ns.set(total - node.hot.children_ns);
    sums.start.set(0);  // Before the news, or the collector would hold this call's work back.
  }
  if (kind != CallKind::kSpan) thread.toll += kScopeToll;
  node.hot.pending_cell->add(1);
  node.hot.pending_cell = &call.row->counts[call.bucket % model::kBucketsPerRow];
  sums.count.publish(CallCount{sums.count.get()}.with_call_in(call.bucket));
}

// Hides a task that was not read from the calls that it interrupted, as far as it is expected.
PERFSCOPE_ALWAYS_INLINE void lend_expected(Thread& thread, const Node& task) {
  if (task.parent->is_root()) return;
  const unsigned slots = thread.plan().slot_count;
  for (unsigned slot = 0; slot < slots; ++slot) {
    thread.slots[slot].lent += static_cast<std::uint64_t>(task.tallies()[slot].expected.get());
  }
}

PERFSCOPE_ALWAYS_INLINE void open_call(Token& token, Thread& thread, Node& node,
                                       std::uint64_t start) {
  PERFSCOPE_ASSERT(node.start() == 0);  // A path is open at most once.
  node.published.start.set(start);
  token.start = start;
  thread.release(&node);
}

// The clock must be read first: a switch after this test then lies within the call.
PERFSCOPE_ALWAYS_INLINE bool has_alarm(const Thread& thread, std::uint64_t now) {
  return PERFSCOPE_UNLIKELY(now >= thread.deadline) || PERFSCOPE_UNLIKELY(has_switched(thread));
}

PERFSCOPE_ALWAYS_INLINE void begin_timed_call(Token& token, Thread& thread, Node& node,
                                              std::uint64_t start) {
  if (PERFSCOPE_UNLIKELY(has_alarm(thread, start))) return thread.begin_slow(token, thread, node);
  open_call(token, thread, node, start);
}

PERFSCOPE_ALWAYS_INLINE void begin_call(Token& token, Thread& thread, Node& node,
                                        void* const* frame) {
  token.node = reinterpret_cast<std::uintptr_t>(&node);
  node.hot.token = &token;
  node.hot.frame = frame;
  node.hot.return_address = *frame;
  node.hot.calls_before = thread.recent.count();
  if (PERFSCOPE_UNLIKELY(--node.hot.countdown == 0)) return thread.begin_slow(token, thread, node);
  Timing* timing = node.hot.timing;
  if (timing == nullptr) return begin_timed_call(token, thread, node, base::cpu_ticks());
  if (PERFSCOPE_UNLIKELY(has_switched(thread))) return thread.begin_slow(token, thread, node);
  if (PERFSCOPE_UNLIKELY(--timing->countdown == 0)) return begin_paced_call(token, thread, node);
  open_call(token, thread, node, node.untimed_start());
}

template <CallKind kKind>
PERFSCOPE_ALWAYS_INLINE void end_call(Thread& thread, Node& node, std::uint64_t start) {
  const std::uint64_t now = base::cpu_ticks();
  if (PERFSCOPE_UNLIKELY(now - start >= node.requests.limit.get() || has_alarm(thread, now))) {
    return thread.end_slow(thread, node, now);
  }
  Duration call = short_duration(thread, node, now - start);
  if (PERFSCOPE_UNLIKELY(call.row == nullptr)) return thread.end_slow(thread, node, now);
  if (kKind == CallKind::kScope && PERFSCOPE_UNLIKELY(call.ns >= thread.recent.medium_ns())) {
    return end_medium_call(thread, node, call.ns, call.bucket, *call.row);
  }
  call.rings = Rings::kFirstOnly;
  Node* parent = node.parent;
  if (kKind == CallKind::kTask) lend_expected(thread, node);
  commit_call(thread, node, kKind, call);
  thread.release(parent);
}

// For a diverted thread, all of whose edges come to the slow paths: whether this one has a reason.
PERFSCOPE_ALWAYS_INLINE bool has_real_alarm(const Thread& thread, std::uint64_t now) {
  return now >= thread.next_checkpoint || has_switched(thread);
}

}  // namespace perfscope::record
