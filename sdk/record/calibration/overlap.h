// How much of a scope's price the CPU hides behind the program's own work.
//
// While a program waits for its own results, the CPU runs our instructions for free. So a scope
// adds anything from its whole price to almost nothing, and only the running program can tell
// which.
//
// To find out, a thread sends two stretches of calls by a detour. In the second the detour has
// fences, so that nothing of ours runs beside the program's code. That delays empty scopes by a
// known time. Whatever it delays the program's calls beyond that had been hidden.
//
// The first stretch is there because any new path upsets the prediction of the program's branches.
#pragma once

#include <cstdint>
#include <optional>

#include "sdk/record/calibration/costs.h"
#include "sdk/record/tracing/recent.h"

namespace perfscope::record {

inline constexpr unsigned kStretchCalls = 80;

// A call's mean, in ticks with kTimeBits of fraction.
struct CallTimes {
  double period = 0;  // From one call's end to the next one's.
  double length = 0;
  double doubt = 0;  // The variance of `period`.
};

// Of the stretch of calls that ended `back` calls ago, without its first few and its outliers.
// `clock_scale` is the one that they were timed with.
CallTimes times_of_stretch(const RecentCalls& recent, std::uint64_t clock_scale, unsigned back = 0);

// What the last stretch took more than the one before.
CallTimes fence_delay(const RecentCalls& recent, std::uint64_t clock_scale);

struct EmptyScope {
  CallPrice price;
  CallTimes fence_delay;
};

// The price among calls that the fences delay like this. It is whole if the difference from empty
// scopes may be chance.
CallPrice price_among(const CallTimes& delay, const EmptyScope& empty);

}  // namespace perfscope::record
