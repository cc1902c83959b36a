// How a traced call stands among the other calls of its path.
#pragma once

#include <perfscope/snapshot.h>

#include <optional>

namespace perfscope::sinks {

// The median of the trace's path, if that had other calls too.
std::optional<double> usual_ns(const Trace& trace, const Snapshot& recorded);

// Of the traces that are far beyond the ordinary spread of their paths, the one that lost the most
// time, or null.
const Trace* outstanding_trace(const Snapshot& recorded);

}  // namespace perfscope::sinks
