// Runs the drills on a scratch state, and works out from them what each way through the library
// costs.
//
// A drill runs between two readings. Whatever those count beyond what the library has owned up to
// is a cost still missing. Each drill has one such unknown, so they are solved one after another.
#pragma once

#include <optional>

#include "sdk/record/calibration/overlap.h"
#include "sdk/record/calibration/scratch.h"

namespace perfscope::record {

inline bool scopes_are_on() { return mode.load(std::memory_order_relaxed) == 0; }

// These two fill in the scratch state's costs, from zero. They fail for want of memory; the first
// also if a reading fails, or scopes are switched off meanwhile.
bool measure_scopes(const Scratch& scratch);
bool measure_count(const Scratch& scratch);

// One quick look at a call that is read, or at one that is not.
std::optional<CallPrice> measure_price(const Scratch& scratch, bool is_read);

bool measure_known_laps(const Scratch& scratch, KnownLaps& known);

// The slot that the routes' tolls are in proportion to: instructions, if they are counted.
unsigned reference_slot(const kernel::Plan& plan);

void set_count_costs(Thread& thread, unsigned slot, const CountCosts& costs);

}  // namespace perfscope::record
