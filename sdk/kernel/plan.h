// The plan: which of the events asked for can be counted, in which groups, and read how.
//
// It is worked out once, by trying, so that no thread repeats what is bound to fail. Making it
// allocates nothing, since that may happen in the first scope of an allocator.
#pragma once

#include <perfscope/options.h>

#include <atomic>
#include <cstdint>
#include <vector>

#include "sdk/kernel/events/event.h"
#include "sdk/kernel/group.h"

namespace perfscope::kernel {

inline constexpr unsigned kMaxEvents = 48;

// A reading is an array of slots, and the plan says what each holds: first every group's counts,
// then the CPU time that hardware events were enabled for, then the accounts under the budget.
inline constexpr unsigned kMaxSlots = 2 * kMaxEvents + 1;
inline constexpr unsigned kNone = ~0U;

inline constexpr std::uint64_t kShortestLongCallNs = 100'000;

// A set of events, by their index in the plan.
using EventMask = std::uint64_t;

// The accounts that cover every call are not read, but corrected after each context switch. The
// first correction is always the time off the CPU.
inline constexpr unsigned kOffCpuCorrection = 0;

// Error numbers of our own: the kernel does not really keep that account, or does not show it.
inline constexpr int kNotKept = 1003;
inline constexpr int kNoSchedstat = 1004;

struct PlannedEvent {
  const Event* event = nullptr;
  int error = 0;            // Why the kernel refused it.
  unsigned slot = kNone;    // Its place in a reading, or kNone if it cannot be counted.
  bool every_call = false;  // Then `slot` is its place among the corrections instead.
  bool is_scaled = false;   // Its sums are scaled by the time that its group was on the PMU.
  unsigned group = kNone;   // kNone unless its source is kPerf.
  unsigned lane_mask = 0;   // Those of its encodings that the kernel accepts.
  bool moved = false;       // It counted something when it was tried.
};

// Some of the kernel's accounts, each once.
struct SourceList {
  Source sources[model::kSourceCount] = {};
  unsigned size = 0;

  // Gives the source's place in the list.
  unsigned add(Source source);
};

struct PlannedGroup {
  GroupSpec spec;
  unsigned first_slot = 0;
  unsigned first_handle = 0;
  EventMask events = 0;
  bool use_pages = false;
  bool user_access = false;  // rdpmc works, whether or not it is used.

  // What became of it in threads since. Any thread writes these, and they order nothing.
  mutable std::atomic<int> thread_error{0};
  mutable std::atomic<int> map_error{0};

  unsigned lost_slot() const { return first_slot + spec.size; }
};

struct Plan {
  // Tries the events on the calling thread. They must outlive the plan; those past kMaxEvents are
  // left out. With no events it never calls perf_event_open.
  Plan(const std::vector<Event>& asked, ReadMethod method);

  PlannedEvent events[kMaxEvents];
  unsigned event_count = 0;

  PlannedGroup groups[kMaxEvents];  // Hardware first.
  unsigned group_count = 0;
  unsigned hardware_group_count = 0;
  unsigned handle_count = 0;

  unsigned perf_slot_count = 0;   // The groups' slots, which come first.
  unsigned enabled_slot = kNone;  // Only with hardware groups.
  unsigned first_account_slot = 0;
  unsigned slot_count = 0;
  SourceList read_accounts;  // Their slots follow first_account_slot.
  SourceList corrections;

  EventMask accounted = 0;  // The events that need no perf_event.
  bool wants_detector = false;
  bool follows_run_queue = false;
  mutable std::atomic<int> run_queue_error{0};  // Why some look at it has failed since.

  mutable std::atomic<int> detector_error{0};  // Why some or all threads cannot watch for switches,
  mutable std::atomic<int> detector_map_error{0};  // at perf_event_open or at mmap.
  mutable std::atomic<bool> detector_opened{false};

  // The most that any thread takes for a long call, which is also the time between its checkpoints.
  mutable std::atomic<std::uint64_t> long_call_ns{0};

  std::uint64_t switch_ns = 0;  // What our events add to each of a thread's context switches.

  // One reading of the first hardware group each way, or 0 where that was not timed.
  std::uint64_t rdpmc_ns = 0;
  std::uint64_t syscall_ns = 0;
};

// Resolves the names of PERFSCOPE_EVENTS, up to kMaxEvents. Misspelt events stay, to be reported as
// unavailable, and also go to `problems`.
std::vector<Event> choose_events(const std::vector<std::string>& lists,
                                 std::vector<Status>& problems);

// Whether an error will strike every later thread too, so that none need try.
bool is_lasting(int error);

// The first event that a quiet system opens takes up to 17 ms, while the kernel patches its
// scheduler, and again after each second with none. This pays that once, and keeps one event open.
void keep_perf_warm();

// In a forked child: the page that kept it warm is gone.
void forget_warmth();

}  // namespace perfscope::kernel
