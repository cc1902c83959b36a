// A recording thread's state.
//
// It lives in an arena that a fork wipes and that no destructor frees. When its thread exits, it is
// kept with its counts, for the collector to take and for the next new thread to use.
#pragma once

#include <cstdint>
#include <string_view>

#include "sdk/base/arena.h"
#include "sdk/base/assert.h"
#include "sdk/base/clock.h"
#include "sdk/base/compiler.h"
#include "sdk/base/fence.h"
#include "sdk/base/top_bit.h"
#include "sdk/kernel/counters.h"
#include "sdk/record/budget/budget.h"
#include "sdk/record/budget/estimator.h"
#include "sdk/record/calibration/costs.h"
#include "sdk/record/calibration/overlap.h"
#include "sdk/record/calibration/trial.h"
#include "sdk/record/memory.h"
#include "sdk/record/node.h"
#include "sdk/record/process.h"
#include "sdk/record/tracing/recent.h"
#include "sdk/trace/pool.h"
#include "sdk/trace/shelf.h"

namespace perfscope::record {

// Tells a sampler which scope the records in its ring fell in, with no signal. At each entry and
// exit the thread compares the ring's head with `seen`. If it has moved, `note` is told that the
// records from `seen` to `head` were written inside path number `path`. It runs on that thread, on
// the scope path, so it must not lock, allocate or make a system call.
struct RingWatch {
  const volatile __u64* head = nullptr;
  std::uint64_t seen = 0;
  void (*note)(void* context, std::uint64_t head, std::uint32_t path) = nullptr;
  void* context = nullptr;
  std::uint32_t version = 0;  // See Process::watch_version.

  PERFSCOPE_ALWAYS_INLINE void check(const Node& innermost) {
    if (head == nullptr || *head == seen) return;
    seen = *head;
    note(context, seen, innermost.path);
  }
};

// The thread's side of one slot of a reading.
struct SlotState {
  std::uint64_t own = 0;  // What the library has added to it, but for the toll. See own_count().
  CountCosts costs;
  // What tasks have added to it, by their own estimate and with kExpectedBits of fraction. A task's
  // counts are not those of the calls that it interrupts.
  std::uint64_t lent = 0;

  // As the last edge that measured itself left them.
  std::int64_t resumed = 0;
  std::uint64_t own_at_resume = 0;

  // As the last checkpoint found them, and the user's count over the quiet time before it.
  std::int64_t checkpoint = 0;
  std::uint64_t own_at_checkpoint = 0;
  double quiet_count = 0;
};

// The sums of all the prices that the thread has measured, under a sequence lock. The collector
// takes the mean of those that are new.
struct PriceLog {
  void add(CallPrice price) {
    version.add(1);
    total.publish(total.get() + price.total);
    inside.publish(inside.get() + price.inside);
    untimed.publish(untimed.get() + price.untimed);
    version.publish(version.get() + 1);
  }

  Shared<std::uint64_t> version;  // Twice their number, and odd during a write.
  Shared<std::uint64_t> total;
  Shared<std::uint64_t> inside;
  Shared<std::uint64_t> untimed;
};

inline constexpr unsigned kMostRdpmcOnlyEvents = 4;

struct SpanPaths;
struct TagRing;

using ThreadArena = base::Arena<base::AtFork::kWiped>;

// The time of the last checkpoint, if there is none that later readings can be compared with.
inline constexpr std::uint64_t kNoCheckpoint = UINT64_MAX;

struct alignas(64) Thread {
  // The innermost open node, or a root. Null means "do not touch": the thread has no state yet, or
  // a fork has wiped it, or the library is at work on it and this is a signal handler.
  Node* current = nullptr;

  // A scope's edge takes the slow path if the kernel's word has moved, as it does at each context
  // switch, or if the clock has reached the deadline. See set_alarms().
  const volatile std::uint32_t* switch_word = nullptr;
  std::uint32_t switch_seen = 0;
  base::TopBit top_bit;
  std::uint64_t deadline = 0;

  std::uint64_t clock_scale = 0;
  std::uint64_t toll = 0;  // See costs.h.

  // The slow paths that suit the thread's counters.
  void (*begin_slow)(Token&, Thread&, Node&) noexcept = nullptr;
  void (*end_slow)(Thread&, Node&, std::uint64_t now) noexcept = nullptr;

  kernel::UserPage* rdpmc_pages[kMostRdpmcOnlyEvents] = {};

  SlotState* slots = nullptr;
  Costs costs;
  Trial trial;
  LatestPrices trial_prices;
  Thread* scratch = nullptr;       // Where they are measured.
  std::int64_t* trials = nullptr;  // These two are a scratch state's room for that.
  std::int64_t* drill_readings = nullptr;
  std::uint64_t attempted_at = 0;
  unsigned failed_attempts = 0;  // In a row.

  bool exists = false;  // False after a fork.
  bool is_scratch = false;
  bool slow_clock = false;        // The CPU's ticks cannot be used.
  bool has_blind_edges = false;   // Measuring every slow path would cost too much just now.
  bool has_taken_memory = false;  // Since start_timing_work().
  bool is_surplus = false;        // Guarded by the registry's lock.
  bool has_given_name = false;    // By register_thread(). Otherwise it follows the kernel's.
  bool was_renamed = false;
  int tid = 0;
  std::uint32_t name = 0;
  std::uint64_t name_checked_at = 0;
  RingWatch watch;
  TreeKey* tree = nullptr;
  TreeKey* trees = nullptr;
  kernel::ThreadCounters counters{nullptr, nullptr, nullptr};
  std::uint32_t reopenings = 0;
  ThreadArena arena;
  std::size_t memory = 0;  // What it has counted against the limit.

  Budget budget;
  std::uint64_t unpaid_readings = 0;  // Ticks of edges that the budget has not been told of.

  // See checkpoint.h. All are in ticks.
  std::uint64_t checkpoint_period = 0;
  std::uint64_t last_checkpoint = kNoCheckpoint;
  std::uint64_t next_checkpoint = 0;
  double quiet_ticks = 0;
  std::uint64_t resumed_at = 0;

  // Each has room for a reading and the corrections. An edge takes the first when it begins and the
  // second when it ends; the third is a call's counts.
  std::int64_t* reading = nullptr;
  std::int64_t* second_reading = nullptr;
  std::int64_t* counts = nullptr;

  std::int64_t corrections[model::kSourceCount] = {};  // Their running sums, for count().

  trace::Stock cells;
  TagRing* tags = nullptr;  // These two are made when they are first needed.
  SpanPaths* span_paths = nullptr;
  // Those begun less those ended, that the process has not been told of.
  std::int64_t open_spans = 0;

  // The owner writes these and the collector reads them.
  struct Published {
    Shared<Node*> nodes;  // Newest first. A node is whole before it is published.
    // The library's time that lies in no node: set-up, and what the kernel spends for us.
    Shared<std::uint64_t> overhead_ticks;
    Shared<std::uint64_t> drops[kDropKinds];
    PriceLog whole_prices;
    PriceLog paid_prices;  // Less what the CPU hid: see overlap.h.
    // What the paths of call_rdpmc.cc take off every call, and leave to the collector to sum up.
    Shared<std::int64_t> rdpmc_inside[kMostRdpmcOnlyEvents];

    // The collector also takes traces off these two.
    trace::Shelf slowest_traces;       // Of outermost calls, one for each path.
    trace::Shelf slow_traces;          // Of calls over their threshold,
    Shared<std::uint64_t> slow_calls;  // and the number of those.
  } published;

  Thread* next = nullptr;  // The registry's lists.
  Thread* next_spare = nullptr;

  RecentCalls recent;

  const kernel::Plan& plan() const { return counters.plan(); }

  PERFSCOPE_ALWAYS_INLINE std::uint64_t now() const {
    return slow_clock ? base::Clock::now() : base::cpu_ticks();
  }

  void count_memory(std::size_t bytes) {
    if (is_scratch) return;
    memory += bytes;
    use_memory(bytes);
  }

  // Memory that lasts as long as the state, or null.
  template <typename T>
  T* make_array(std::size_t count) {
    count_memory(count * sizeof(T));
    return arena.make_array<T>(count);
  }

  void drop(Drop cause, std::uint64_t times = 1) {
    published.drops[static_cast<std::size_t>(cause)].add(times);
  }

  // All that the library has added to a slot so far, with kCountBits of fraction and modulo 2^64.
  // A reading less this is the count of the user's code alone.
  PERFSCOPE_ALWAYS_INLINE std::uint64_t own_count(unsigned slot) const {
    return slots[slot].own + toll * slots[slot].costs.per_toll;
  }

  // A slot of `reading` as the open calls see it, which is without tasks.
  std::int64_t unlent_reading(unsigned slot) const { return reading[slot] - lent_count(slot); }
  std::int64_t lent_count(unsigned slot) const {
    return static_cast<std::int64_t>(slots[slot].lent) >> kExpectedBits;
  }

  // Owns up to `times` passes along a route, made while `innermost` was the innermost node.
  PERFSCOPE_ALWAYS_INLINE void charge(Route route, Node& innermost, std::uint64_t times = 1) {
    toll += times * costs.of(route).toll;
    innermost.published.own_time.add(times * costs.of(route).time);
  }

  // Takes `current`, so that a signal handler's scopes keep out, until release().
  PERFSCOPE_ALWAYS_INLINE void claim() {
    PERFSCOPE_ASSERT(current != nullptr);
    __atomic_store_n(&current, nullptr, __ATOMIC_RELAXED);
    base::compiler_fence();
  }
  PERFSCOPE_ALWAYS_INLINE void release(Node* innermost) {
    PERFSCOPE_ASSERT(current == nullptr);
    base::compiler_fence();
    __atomic_store_n(&current, innermost, __ATOMIC_RELEASE);  // A sampler reads its path.
  }

  // A root stands for that of the thread's present tree, which may have changed since.
  Node* or_present_root(Node* innermost) const {
    return innermost->is_root() ? tree->root : innermost;
  }

  // What `current` becomes once the call of `node` is over.
  Node* after(const Node& node) const { return or_present_root(node.parent); }

  // With a slow clock or a sampler, every edge has something to do first.
  bool is_diverted() const { return slow_clock || watch.head != nullptr; }

  void set_alarms() {
    switch_word = counters.detector().word();
    switch_seen = counters.detector().seen();
    deadline = is_diverted() ? 0 : next_checkpoint;
  }

  bool reads_every_call() const { return budget.is_off() && counters.needs_reading(); }

  bool has_rdpmc_only_paths() const {
    return budget.is_off() && counters.only_group() != nullptr &&
           counters.only_group()->size() <= kMostRdpmcOnlyEvents && !is_diverted() &&
           reopenings == 0;
  }

  // After a change of the counters, the clock or the watch.
  void choose_paths();
};

PERFSCOPE_ALWAYS_INLINE bool has_switched(const Thread& thread) {
  return *thread.switch_word != thread.switch_seen;
}

// A difference of two own_count()s, as a whole number.
PERFSCOPE_ALWAYS_INLINE std::int64_t whole_count(std::uint64_t own) {
  return static_cast<std::int64_t>(own + (1 << kCountBits) / 2) >> kCountBits;
}

// The calling thread's state. It is never null: a thread with none points at one whose `current`
// is.
extern PERFSCOPE_THREAD_LOCAL Thread* this_thread;

// Whether the calling thread has state, even if that is claimed just now.
inline bool is_attached() { return this_thread->exists; }

// What a thread takes from its sampler, if it has one.
struct SamplerLink {
  kernel::Handle* lender = nullptr;  // Leads a group whose hardware counters scopes can share.
  RingWatch watch;
};

// Gives the calling thread state and opens its counters. Fails only for want of memory.
bool attach_thread(const SamplerLink& link);

// At the thread's exit: closes its counters and keeps its counts.
void detach_thread();

// In a forked child, where the kernel may not have wiped the state.
void forget_thread();

// With no name, the thread follows the kernel's name for it.
void name_thread(std::string_view name);

// Whether it is time to look if the kernel has a new name for the thread.
inline bool is_name_due(const Thread& thread, std::uint64_t now) {
  constexpr std::uint64_t kPeriodNs = 10'000'000;
  return !thread.has_given_name && base::Clock::to_ns(now - thread.name_checked_at) >= kPeriodNs;
}

// These two take a claimed thread, and give what `current` should be.

// Takes up a new name that the kernel has for the thread.
Node* follow_name(Thread& thread, Node& innermost);

// Picks the tree that fits the thread now. Scopes that are open stay in the old one.
Node* choose_tree(Thread& thread, Node* innermost);

}  // namespace perfscope::record
