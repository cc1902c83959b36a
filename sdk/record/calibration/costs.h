// What the library's own code adds to the clock and to the counters, as measured on this machine.
//
// A slow path measures itself: see edge.h. These are the costs that remain, which are the same each
// time: the fast paths, and the few instructions of a slow one that lie outside its own readings.
// calibrator.h says how they are found.
#pragma once

#include <cstddef>
#include <cstdint>

namespace perfscope::record {

inline constexpr unsigned kTimeBits = 8;    // Bits of fraction in a time, which is in ticks,
inline constexpr unsigned kCountBits = 16;  // and in a count.

// A fast path cannot afford to update every counter, so it adds to one word, the toll. A plain
// scope pays this much, and the other routes in proportion to their instructions.
inline constexpr std::uint64_t kScopeToll = 1024;

// The ways through the library that take no reading, and what they cost beyond a plain scope.
enum class Route {
  kTask,
  kNamed,       // Looking up a run-time name,
  kLongName,    // the first of its Digest::middle_words(),
  kNameWord,    // and each further one.
  kCollision,   // A child that is not in its first place in the table.
  kMuted,       // A scope that is not recorded. This is all of its cost.
  kUntimed,     // The same for an untimed call.
  kChoose,      // Choosing a call of a hot scope to be timed,
  kLook,        // looking at it afterwards,
  kGap,         // the same when a gap follows,
  kPlan,        // and, on top of either, planning the gaps anew.
  kDetour,      // Half of one: the part inside the call, or outside. See trial.h.
  kWork,        // PERF_BYTES or PERF_ITEMS.
  kMediumCall,  // One that goes into a second ring.
  kCount,
  kTag,        // Also making a holder, or pushing to one.
  kSpan,       // Each of its two ends. Spans pay no plain scope's price.
  kBlindEdge,  // What a blind edge adds outside the part that it times.
  kEnd,
};

struct RouteCost {
  std::uint64_t toll = 0;
  std::uint64_t time = 0;
};

// The fixed parts of the paths that take readings.
enum class Step {
  // What an edge costs the scopes around it, beyond what it measures.
  kBegin,
  kEnd,
  kOther,
  kRdpmcBegin,  // These two are on top of those, for a call that is read.
  kReadTask,

  // What lies between a call's own two readings.
  kInside,
  kInsideRdpmcBegin,  // Begun by call_rdpmc.cc, but ended by the general path.
  kInsideRdpmcCall,
  kInsideTask,
  kInsideCount,
  kSteps,
};

// For one slot.
struct CountCosts {
  std::uint64_t of(Step step) const { return steps[static_cast<std::size_t>(step)]; }

  // Some are negative, and all are added modulo 2^64.
  std::uint64_t per_toll = 0;
  std::uint64_t steps[static_cast<std::size_t>(Step::kSteps)] = {};
};

// The time of a call of the thread's usual kind, without what it measures itself.
struct CallPrice {
  CallPrice scaled_to(std::uint64_t other_total) const {
    const double factor =
        total != 0 ? static_cast<double>(other_total) / static_cast<double>(total) : 0;
    return {other_total, static_cast<std::uint64_t>(static_cast<double>(inside) * factor),
            static_cast<std::uint64_t>(static_cast<double>(untimed) * factor)};
  }

  std::uint64_t total = 0;
  std::uint64_t inside = 0;   // The part between its two readings of the clock.
  std::uint64_t untimed = 0;  // The total of one that does not read it.
};

struct Costs {
  const RouteCost& of(Route route) const { return routes[static_cast<std::size_t>(route)]; }

  RouteCost routes[static_cast<std::size_t>(Route::kEnd)];
  CallPrice price;               // With no other work to hide any of it.
  std::uint64_t edge_time = 0;   // What a slow path takes beyond what it measures.
  std::uint64_t read_ticks = 0;  // The whole of a call that is read.

  std::uint64_t setup = 0;  // The kind of thread that they are true of; 0 if none.
  unsigned attempts = 0;
  std::uint64_t missing_groups = 0;  // Those that have not been on the PMU for a whole attempt.
};

}  // namespace perfscope::record
