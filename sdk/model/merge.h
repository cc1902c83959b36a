// Exact merging of snapshots: every sum of the result is the sum of the inputs'. One that does
// not fit stops at the limit of its type, and the snapshot's `dropped` says so. For a long series,
// use a RunningSum.
#pragma once

#include <perfscope/snapshot.h>

namespace perfscope::model {

// The last name in the path of an overflow row.
inline constexpr const char* kOverflowName = "(overflow)";

// Adds `from`, which was measured beside `into`: open calls add up.
void merge_stats(Stats& into, const Stats& from);

// Adds a later interval of the same run. `next` says which calls are open and how events fare.
// A default-constructed `into` is the empty sum.
void append_interval(Snapshot& into, const Snapshot& next);
void append_interval(Snapshot& into, Snapshot&& next);

// Adds another run. Open calls add up; an event is available if it was in either; of the identity
// and the labels, only what both have in common stays. A default-constructed `into` is the empty
// sum.
void merge_run(Snapshot& into, Snapshot other);

// Puts rows, threads, samples, CPUs and traces in the order that merging and find() rely on, and
// merges those that repeat.
void normalize(Snapshot& snapshot);

// Notes that a scope of the row stands there, unless the row knows of that function already.
void add_source(ScopeRow& row, const SourceLocation& source);

void merge_total(Total& into, const Total& from);

}  // namespace perfscope::model
