// Traces in words, for the sinks and the command alike. All text is printable.
#pragma once

#include <perfscope/snapshot.h>

#include <cstddef>
#include <string>

#include "sdk/text/table.h"

namespace perfscope::sinks {

// Compares a trace with the usual call of its path, and names the cause:
//
//   48.0 ms against a usual 1.20 ms: 45.0 ms in request › db › lock, blocked
//
// The rows of `recorded` tell the usual call. A trace's times include the library's own, so give
// the snapshot as it was recorded, and not model::net_of() it.
std::string closing_sentence(const Trace& trace, const Snapshot& recorded);

// "id=42 tenant=acme"
std::string display_tags(const ByName<std::string>& tags);

// Its path, tags, start and thread.
std::string heading_of(const Trace& trace);

// A row for each of the longest calls, as a tree in the order of time. The rest are summed.
text::Table waterfall(const Trace& trace, std::size_t most_calls);

}  // namespace perfscope::sinks
