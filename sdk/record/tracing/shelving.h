// Which calls keep their trace, and the copying of one. All of this runs inside an edge.
#pragma once

#include <cstdint>

#include "sdk/record/thread.h"
#include "sdk/record/tracing/cells.h"

namespace perfscope::record {

// Shelves a copy of the call and its descendants, if it is slow enough. `cells` are those of them
// that are not in the thread's rings.
void offer_trace(Thread& thread, const Node& node, const Cell& call, const CellList& cells,
                 bool is_slowest);

// Adds the calls and tags in the thread's rings that lie inside the node's open call.
void copy_recent(Thread& thread, const Node& node, CellList& cells);

// A cell for the tag at that place of the thread's ring, or null. `ns` is the length of its call.
Cell* copy_tag(Thread& thread, unsigned place, std::uint64_t ns);

}  // namespace perfscope::record
