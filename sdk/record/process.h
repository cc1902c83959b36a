// What all recording threads share.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sdk/config/record_config.h"
#include "sdk/config/slow_rules.h"
#include "sdk/kernel/accounts/cgroup.h"
#include "sdk/kernel/plan.h"
#include "sdk/model/dropped.h"
#include "sdk/record/calibration/costs.h"
#include "sdk/record/names/interner.h"
#include "sdk/trace/pool.h"

namespace perfscope::record {

struct Drills;
struct Node;
struct Thread;

using model::Drop;
inline constexpr std::size_t kDropKinds = model::kDropCauses.size();

// A name is known by a key: its number, which carries kSilenced if the filter rejects it. The
// children of a node are found by key, so the other kinds of child have keys too.
inline constexpr std::uint32_t kSilenced = 1U << 30;
inline constexpr std::uint32_t kTaskKey = 1U << 31;  // Plus the number of the task's path.
inline constexpr std::uint32_t kSpanKey = 3U << 30;  // The same.
inline constexpr std::uint32_t kTooManyNames = kSilenced - 1;
inline constexpr std::uint32_t kNameTooLong = kSilenced - 2;
inline constexpr std::uint32_t kOverflowKey = kSilenced - 3;

// Paths have numbers too, and 0 is the empty path.
struct PathStep {
  std::uint32_t parent = 0;
  std::uint32_t name = 0;  // Or kOverflowKey.
};

inline constexpr std::uint32_t kMostCounts = 64;
inline constexpr std::size_t kMostSuspendedNames = 256;

// The part that a forked child inherits. It is written once, before any thread records.
struct Tables {
  const config::RecordConfig* rules = nullptr;
  const kernel::Plan* plan = nullptr;
  Interner names;         // Tagged with kSilenced.
  Interner paths;         // Of PathSteps, tagged with their depth.
  Interner overflows;     // The same; their numbers follow max_paths.
  Interner thread_names;  // Past its limit a thread's name is 0.
  Interner sources;       // Of SourceNumbers. One that was held across a suspension is tagged 1.
  Interner source_texts;
  Interner counts;  // The names of PERF_COUNT.
  // The names that are silenced for having been held across a suspension. See repair.h.
  std::atomic<std::uint32_t> suspended_names[kMostSuspendedNames] = {};
  const Drills* drills = nullptr;
  std::uint32_t cpus = 1;  // Those that the process may use.

  // What the limits on traces come to.
  std::uint32_t cells_per_thread = 0;
  std::uint32_t cells_per_trace = 0;
  std::uint32_t shelf_size = 0;
};

// The part that a fork wipes: all zeros is its initial state.
struct Process {
  std::atomic<std::uint64_t> start_ticks;        // 0 until recording starts.
  std::atomic<std::uint64_t> drops[kDropKinds];  // Those with no thread state to go to.
  std::atomic<std::uint32_t> attached;           // Threads that record. It orders nothing.
  std::atomic<std::size_t> memory;               // In bytes; see memory.h. Nor does this.
  Interner::Writer writer;
  kernel::CgroupReading cgroup_at_start;  // Written before start_ticks.

  // Raised when samplers change. A thread then has its RingWatch renewed at its next edge, by a
  // function that is set before the version is raised.
  std::atomic<std::uint32_t> watch_version;
  std::atomic<void (*)(Thread&, const Node& innermost)> renew_watch;

  pthread_mutex_t registry;  // Guards the lists. Nothing allocates while it is held.
  Thread* threads;           // All, whether in use or spare.
  Thread* spare;

  // The costs that a thread has measured, for the next thread of its kind. The same lock guards
  // them.
  Costs costs;
  CountCosts count_costs[kernel::kMaxSlots];

  // Unbalanced calls that one side has reported and the other not yet. See repair.h.
  std::atomic<std::uint64_t> orphans[256];
  std::atomic<std::uint64_t> suspended_calls[kMostSuspendedNames];

  trace::Pool cells;
  // These two order nothing. Threads add to the second in steps.
  std::atomic<std::int64_t> thread_states;
  std::atomic<std::int64_t> open_spans;
};

extern __attribute__((visibility("hidden"))) Tables tables;
extern Process* process;  // Null until the library is loaded.

// Whether scopes record. Any bit set means that they do not. Written by any thread; a scope that
// sees an old value merely counts as having begun a little earlier.
inline constexpr std::uint32_t kSwitchedOff = 1;
inline constexpr std::uint32_t kStopped = 2;
extern __attribute__((visibility("hidden"))) std::atomic<std::uint32_t> mode;

// Null until any are set. Rules are never changed or freed once they have been in force.
extern __attribute__((visibility("hidden"))) base::Shared<const config::SlowRules*> slow_rules;
inline bool traces_are_on() {
  const config::SlowRules* rules = slow_rules.acquire();
  return rules == nullptr || !rules->is_off;
}

// One caller at a time. It allocates only if they differ from those in force.
void set_slow_rules(const config::SlowRules& rules);

void count_drop(Drop cause);

// The calls dropped before `process` existed.
std::uint64_t take_early_drops();

// Sets up `tables` afresh. The arguments must live for ever.
void make_tables(const config::RecordConfig& rules, const kernel::Plan& plan, const Drills& drills);

// The key of a name that is in the table, else 0.
PERFSCOPE_ALWAYS_INLINE std::uint32_t find_known_name(std::string_view name) {
  if (name.size() > Digest::kEnds && name.size() > tables.rules->max_name_bytes) return 0;
  const std::uint32_t id = tables.names.find(name);
  return PERFSCOPE_UNLIKELY(id == 0) ? 0 : id | tables.names.tag(id);
}

// For one that is not: 0 if it can be added.
std::uint32_t key_of_new_name(std::string_view name);

inline std::uint32_t find_name(std::string_view name) {
  const std::uint32_t key = find_known_name(name);
  return key != 0 ? key : key_of_new_name(name);
}
std::uint32_t add_name(std::string_view name);

// Whether a key that was given out as recorded has been silenced since.
inline bool is_silenced_since(std::uint32_t key) {
  return tables.names.has(key) && tables.names.tag(key) != 0;
}

// The number of a path, or 0 if there is none, or there are too many.
std::uint32_t find_path(PathStep step);
std::uint32_t add_path(PathStep step, std::uint32_t depth);
bool has_room_for_path(PathStep step);
PathStep path_step(std::uint32_t path);
std::uint32_t path_depth(std::uint32_t path);
inline bool is_overflow(std::uint32_t path) { return path > tables.rules->max_paths; }

}  // namespace perfscope::record
