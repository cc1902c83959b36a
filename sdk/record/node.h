// A node: one path on one thread, with its running sums and its open call, if it has one.
//
// A path is open at most once on a thread, so the tree is also the stack. A node's state is split
// by who writes it:
//
//   hot, cold   the owning thread alone; nobody else looks
//   published   the owning thread, which only ever adds; the collector reads it meanwhile
//   requests    the collector, which sees a node as const and can write nothing else
//
// The collector remembers what it has seen in a cursor of its own, and takes the difference. So it
// needs no lock, and intervals add up exactly.
#pragma once

#include <perfscope/internal/entry.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "sdk/base/compiler.h"
#include "sdk/config/slow_rules.h"
#include "sdk/kernel/plan.h"
#include "sdk/model/histogram.h"
#include "sdk/record/budget/budget.h"
#include "sdk/record/tracing/recent.h"
#include "sdk/record/tracing/slowest.h"
#include "sdk/trace/holder.h"

namespace perfscope::record {

using base::Shared;
using internal::Token;

struct Timing;

// One octave of a histogram. Rows are allocated as calls reach them.
struct alignas(64) Row {
  Shared<std::uint64_t> counts[model::kBucketsPerRow];
};
inline constexpr unsigned kNearRows = 17;  // To a millisecond, which bounds the fast path.

// One quantity's sums, with and without the children's.
struct Tally {
  // The owner's. For a slot that is read, `open` is the reading at the open call's start. For a
  // correction, such as time off the CPU, it is the open call's amount so far.
  std::int64_t open;
  std::int64_t children;  // All that the node's children have added to their totals.

  // Published.
  Shared<std::int64_t> total;
  Shared<std::int64_t> closed_children;  // `children` as of the last call's end: total less self.
};

class SharedReal {
 public:
  double get() const {
    const std::uint64_t bits = bits_.get();
    double value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
  void add(double amount) {
    const double value = get() + amount;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    bits_.set(bits);
  }

 private:
  Shared<std::uint64_t> bits_;
};

// The tally of a slot that is read.
struct ReadTally : Tally {
  std::uint64_t own_at_open;  // The owner's: Thread::own_count() at the open call's start.

  // Published.
  Shared<std::int64_t> own;       // What was taken off the readings as the library's.
  Shared<std::int64_t> expected;  // For a call that is not read: see estimator.h.
  SharedReal variance;            // Of `total`.
};

// What sets a thread's calls apart in reports. Each key has a tree of its own.
struct TreeKey {
  Shared<std::uint32_t> thread_name;  // 0 unless PERFSCOPE_PER_THREAD is on.
  kernel::EventMask events = 0;
  int only_tid = 0;  // The one thread that has used the tree, or 0 if there were several.
  struct Node* root = nullptr;
  TreeKey* next = nullptr;
};

enum class NodeKind : std::uint8_t {
  kRoot,
  kScope,
  kOverflow,
  kTask,  // Runs as `path` without being a call of it. Its parent is whatever it interrupts.
  kSpan,  // Has the sums of the spans of `path` that ended on this thread. It is never open.
};

// The slow flags: why the open call's end must take the slow path. Setting one zeroes `limit`.
inline constexpr std::uint8_t kReading = 1;      // Its start was read,
inline constexpr std::uint8_t kByRdpmcPath = 2;  // by the path of call_rdpmc.cc.
inline constexpr std::uint8_t kUnreadable = 4;   // It was to be read, but cannot be.
inline constexpr std::uint8_t kChildRead = 8;
inline constexpr std::uint8_t kCorrected = 16;
inline constexpr std::uint8_t kHadEdge = 32;   // Since kByRdpmcPath was set.
inline constexpr std::uint8_t kTraced = 64;    // It has cells or a holder.
inline constexpr std::uint8_t kUntimed = 128;  // It began at its start or before.

// An untimed call has no start, but still needs a number that tells it from the others.
inline bool is_untimed(std::uint64_t start) { return static_cast<std::int64_t>(start) < 0; }

// A Node::source that no site has, so that the next call asks again whether it is recorded.
inline constexpr std::uint32_t kStaleSource = ~0U;

// PERF_BYTES, PERF_ITEMS, or one name of PERF_COUNT.
enum WorkKind : unsigned { kBytes, kItems, kWorkKinds };
struct Work {
  PERFSCOPE_ALWAYS_INLINE void add(std::uint64_t amount, std::uint64_t open_call) {
    if (call.get() != open_call) {
      settled.publish(total.get());
      call.publish(open_call);
    }
    total.publish(total.get() + amount);
  }

  Shared<std::uint64_t> total;
  Shared<std::uint64_t> settled;  // The total before the call that began at `call`.
  Shared<std::uint64_t> call;
};

// A node's number of calls and the last one's bucket, in one word so that they are seen together.
struct CallCount {
  static constexpr unsigned kBucketBits = 10;
  static constexpr std::uint64_t kBucketMask = (1 << kBucketBits) - 1;
  static constexpr std::uint64_t kOneCall = 1 << kBucketBits;

  std::uint64_t calls() const { return word >> kBucketBits; }
  unsigned last_bucket() const { return static_cast<unsigned>(word & kBucketMask); }
  std::uint64_t with_call_in(std::uint64_t bucket) const {
    return (word | kBucketMask) + 1 + bucket;
  }

  std::uint64_t word;
};

struct alignas(64) Node {
  // Fixed, but for a task's parent and `source`, which only the owner looks at. More follows below:
  // the order keeps what a call touches within three cache lines.
  Node* parent;
  std::uint32_t key;
  // Of the last site that entered it. With `key`, it equals that site's word. A change of the
  // filter writes it too, from another thread: see filter.h.
  Shared<std::uint32_t> source;

  struct Hot {
    Node** children;  // A hash table by key, whose empty places hold a vacant node.
    std::uint32_t child_mask;
    std::uint32_t countdown;  // The call that brings it to 0 is read.
    const Token* token;       // These three tell whether the call's stack frame still exists.
    void* const* frame;
    const void* return_address;
    std::uint64_t children_ns;
    // The last call's place in the histogram. It is counted there one call late, since a store
    // whose address depends on the clock holds up every load after it.
    Shared<std::uint64_t>* pending_cell;
    std::uint64_t calls_before;  // The thread's, at the open call's start.
    Timing* timing;              // Null unless its calls may go untimed.
    std::uint8_t slow_flags;
  } hot;

  mutable struct Requests {
    // A call of this many ticks or more ends by the slow path. That one comparison catches a long
    // call, a new slowest one, a clock that ran backwards and, at 0, every slow flag. The owner
    // sets it too; the collector only zeroes it.
    Shared<std::uint64_t> limit;
    Shared<std::uint32_t> search;  // Raised to start a new search for the slowest call.
  } requests;

  struct Published {
    Shared<std::uint64_t> start;  // In ticks; 0 while closed.
    Shared<std::uint64_t> total_ns;
    Shared<std::uint64_t> self_ns;
    Shared<std::uint64_t> count;  // A CallCount. A call changes it last, which tells of the news.
    Shared<Row*> near_rows[kNearRows];
    Shared<Shared<Row*>*> far_rows;
    // The library's time while this was the innermost node, in ticks with kTimeBits of fraction. It
    // leaves out the fixed price of each call, which the collector works out from their number.
    Shared<std::uint64_t> own_time;
    Shared<std::uint64_t> measured;     // Calls that were read,
    Shared<std::uint64_t> rdpmc_calls;  // more that were, by the paths of call_rdpmc.cc,
    Shared<std::uint64_t> unreadable;   // those that could not be,
    Shared<std::uint64_t> estimated;    // and all that the read tallies account for so far.
    Work work[kWorkKinds];
    Shared<std::uint64_t> allocations[2];  // Their number and bytes; see allocation_link.h.
    Shared<Work*> counts;    // By the number of their name. It is published before its size.
    Shared<Timing*> timing;  // Null unless it has ever been hot.
    Shared<std::uint32_t> count_size;
    Shared<std::uint32_t> sources[3];  // Those of the first sites that entered it; then 0.
  } published;

  struct Cold {
    Node* next_instance;  // A task node for the same path, for when this one is open.
    std::uint32_t child_count;
    std::uint32_t slowest_search;  // The search that `slowest_ns` belongs to.
    std::uint64_t slowest_ns;
    std::uint64_t usual_limit;  // `limit` when no slow flag is set.
    std::uint64_t muted_call;   // The call, by its start, that has an unrecorded scope open.
    // The call, by its start, whose first reading a checkpoint has estimated, and how far it began
    // after the checkpoint before.
    std::uint64_t estimated_call;
    std::uint64_t estimated_gap;
    std::uint64_t toll_at_open;    // With kByRdpmcPath.
    std::uint32_t first_readings;  // Up to kFirstReadings; see estimator.h.
    SamplingState sampling;
    Shared<std::uint64_t> no_cell;  // Where `pending_cell` points before the first call.
  } cold;

  // The owner's. See tracing.h.
  struct Tracing {
    trace::CellList cells;  // Of the open call's descendants.
    trace::Ticket holder;   // A scope's own, if its call has one; or the one that a task works for.
    RecentCalls::Marks marks;   // A task's, at its start.
    std::uint64_t tagged_call;  // The call, by its start, that `tag_places` is about.
    std::uint64_t tag_places;   // A bit for each of its tags in the thread's TagRing.
    const config::SlowRules* rules;
    std::uint64_t slow_ns;  // Its threshold by those rules.
  } tracing;

  Tally lent;  // The time that the thread spent on tasks while this call was open.

  const TreeKey* tree;
  Node* next;  // In the thread's list of all nodes, which has children before their parents.
  std::uint32_t path;
  std::uint32_t depth;
  std::uint32_t number;  // In the order of making, from 0.
  NodeKind kind;

  // Behind the node lie a tally for each slot and each correction, and two slowest calls.
  static std::size_t size(const kernel::Plan& plan) {
    return sizeof(Node) + plan.slot_count * sizeof(ReadTally) +
           plan.corrections.size * sizeof(Tally) + 2 * SlowestRecord::size(plan);
  }
  ReadTally* tallies() { return reinterpret_cast<ReadTally*>(this + 1); }
  Tally* corrections(const kernel::Plan& plan) {
    return reinterpret_cast<Tally*>(tallies() + plan.slot_count);
  }
  SlowestRecord& slowest(const kernel::Plan& plan, std::uint32_t search) {
    char* first = reinterpret_cast<char*>(corrections(plan) + plan.corrections.size);
    return *reinterpret_cast<SlowestRecord*>(first + search % 2 * SlowestRecord::size(plan));
  }
  const ReadTally* tallies() const { return const_cast<Node*>(this)->tallies(); }
  const Tally* corrections(const kernel::Plan& plan) const {
    return const_cast<Node*>(this)->corrections(plan);
  }
  const SlowestRecord& slowest(const kernel::Plan& plan, std::uint32_t search) const {
    return const_cast<Node*>(this)->slowest(plan, search);
  }

  Row* row(unsigned index) const {
    if (index < kNearRows) return published.near_rows[index].acquire();
    const Shared<Row*>* far = published.far_rows.acquire();
    return far != nullptr ? far[index - kNearRows].acquire() : nullptr;
  }

  // Whatever has that key's first place in the table.
  PERFSCOPE_ALWAYS_INLINE Node& likely_child(std::uint32_t child_key) const {
    return *hot.children[child_key & hot.child_mask];
  }

  bool is_root() const { return kind == NodeKind::kRoot; }
  std::uint64_t site_word() const {
    static_assert(offsetof(Node, source) == offsetof(Node, key) + sizeof key);
    static_assert(offsetof(Node, key) % alignof(std::uint64_t) == 0);
    using Word [[gnu::may_alias]] = std::uint64_t;
    const Word* word = reinterpret_cast<const Word*>(&key);
#if defined(__aarch64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
    return *static_cast<const volatile Word*>(word);  // As in Shared.
#else
    return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
  }
  std::uint64_t start() const { return published.start.get(); }
  std::uint64_t untimed_start() const { return ~published.count.get(); }
  std::uint64_t calls() const { return CallCount{published.count.get()}.calls(); }

  // The time of the children that have ended during the open call.
  std::uint64_t open_children_ns() const {
    return hot.children_ns - (published.total_ns.get() - published.self_ns.get());
  }

  // Whether the read tallies' `open` words belong to the open call.
  bool has_first_reading() const {
    return (hot.slow_flags & kReading) != 0 || cold.estimated_call == start();
  }

  bool is_slowest(std::uint64_t ns, std::uint32_t search) const {
    return search != cold.slowest_search || ns > cold.slowest_ns;
  }

  void set_slow_flag(std::uint8_t flag) {
    hot.slow_flags |= flag;
    requests.limit.set(0);
  }
};

}  // namespace perfscope::record
