// An edge is one visit to a slow path, between two stretches of the user's code. All of this runs
// with the thread claimed. `innermost` is its innermost open node, or its root.
//
// An edge measures itself. It reads the perf events when it begins and again when it ends, and adds
// the difference to the thread's own count; so to the scopes around it, the counters stood still
// meanwhile. Its time goes to the `own_time` of the node that it lies in.
//
// Where readings are dear and thinned, an edge that needs none takes none. It is blind, and its
// counts are estimated from its time. But none is blind inside a short call that is being read,
// since that call stands for many, and so would the error.
#pragma once

#include <cstdint>

#include "sdk/record/thread.h"

namespace perfscope::record {

// For work that no reading measures: these two own up to its counts by its time, at the rate of a
// plain scope. The first gives `start`.
std::uint64_t start_timing_work(Thread& thread);
void charge_time_since(Thread& thread, std::uint64_t start);

class Edge {
 public:
  enum Purpose {
    kChore,       // Nothing needs reading, unless a checkpoint is due.
    kCheckpoint,  // The thread's `reading` must hold every slot.
    kReadCall,    // The same, for a call that the budget has chosen.
  };

  // `now` is when the user's code stopped.
  Edge(Thread& thread, std::uint64_t now, Purpose purpose);
  Edge(const Edge&) = delete;
  Edge& operator=(const Edge&) = delete;

  // Completes the reading, catches up after a context switch, and takes the checkpoint. Gives the
  // time of the edge: later than `now` if the thread lost its CPU in between.
  std::uint64_t update(Node& innermost);

  // After update(): whether the thread's `reading` holds every slot.
  bool has_reading() const { return purpose_ != kChore && is_sound_; }

  // Gives the time at which the user's code goes on.
  std::uint64_t finish(Step step, Node& innermost);

 private:
  bool read_accounts(const Node& innermost, bool& is_behind);
  bool was_robbed(const Node& innermost) const;
  void catch_up(Node& innermost);
  void refund_time_off_the_pmu();

  Thread& thread_;
  std::uint64_t began_;
  std::uint64_t updated_at_ = 0;  // Only a blind edge of a thread with perf events sets it.
  Purpose purpose_;
  bool is_measured_;
  bool is_sound_ = true;  // No reading has failed.
};

// Inside an edge: while it lives, the thread's page faults are the library's.
class OwnFaults {
 public:
  explicit OwnFaults(Thread& thread);
  OwnFaults(const OwnFaults&) = delete;
  OwnFaults& operator=(const OwnFaults&) = delete;
  ~OwnFaults();

 private:
  Thread& thread_;
  kernel::Accounts before_;
  bool is_read_;
};

// Does one-time work, such as making a node, in an edge of its own. `work` takes the innermost
// node, and gives the one that is innermost after it, as does this.
template <typename Work>
Node* work_at_edge(Thread& thread, Node* innermost, Work work) {
  Edge edge(thread, thread.now(), Edge::kCheckpoint);
  edge.update(*innermost);
  {
    const OwnFaults own_faults(thread);
    innermost = work(*thread.or_present_root(innermost));
  }
  edge.finish(Step::kOther, *innermost);
  return innermost;
}

// The same for work that may come often, and that minds its own page faults.
template <typename Work>
void chore_at_edge(Thread& thread, Node& innermost, Work work) {
  Edge edge(thread, thread.now(), Edge::kChore);
  edge.update(innermost);
  work();
  edge.finish(Step::kOther, innermost);
}

void note_shortfall(Thread& thread, kernel::ThreadCounters::Shortfall shortfall);

// The part of a ReadTally that holds a first reading.
struct FirstReading {
  std::int64_t open;
  std::uint64_t own_at_open;
};

// Starts a call's counts from the thread's `reading`. `First` is one of those two types.
template <typename First>
void keep_first_reading(const Thread& thread, First* first);

// Fills the thread's `counts` with the user's part of the growth from a first reading to its
// `reading`. The library's part, which includes `inside`, goes to its `second_reading`.
template <typename First>
void count_since(Thread& thread, const First* first, Step inside, std::int64_t cpu_ns);

}  // namespace perfscope::record
