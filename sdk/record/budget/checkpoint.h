// Checkpoints: every long call gets its own counts, whether or not the budget chose it.
//
// About every 100 µs, the first edge of a scope that comes by reads all counters. So no call begins
// much more than that after a checkpoint, and a long one ends with the next. Its counts are the
// growth between the two, less the part that came before it began. That part is estimated from the
// rate in the quiet time before, and is small beside a long call.
//
// Where the switch detector polls, checkpoints also serve it. A long wait shows at the very next
// edge, and so is booked to the scope that it lay in.
#pragma once

#include <cstdint>

#include "sdk/record/thread.h"

namespace perfscope::record {

// Takes the thread's `reading` as the checkpoint at `now`. The open calls that began since the last
// one get an estimated first reading.
void take_checkpoint(Thread& thread, Node& innermost, std::uint64_t now);

void schedule_checkpoint(Thread& thread, std::uint64_t now);

// The variance of the `count` of a call whose first reading was estimated, and that had the CPU for
// `cpu_ns`. It is never 0, so that the count is marked as an estimate.
double first_reading_variance(const Thread& thread, const Node& node, unsigned slot,
                              std::int64_t count, std::int64_t cpu_ns);

}  // namespace perfscope::record
