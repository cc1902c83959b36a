// A trace's calls as a tree. The trace lists them by time, and spans can overlap.
#pragma once

#include <perfscope/snapshot.h>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace perfscope::sinks {

inline bool lies_within(const Path& path, const Path& outer) {
  return path.size() >= outer.size() && std::equal(outer.begin(), outer.end(), path.begin());
}

// The traced call itself, as a call among the others.
TraceCall whole_call(const Trace& trace);

inline constexpr std::size_t kWholeCall = static_cast<std::size_t>(-1);

// For each of the trace's calls, the index of its parent, which is lower, or kWholeCall.
std::vector<std::size_t> parents_of(const Trace& trace);

}  // namespace perfscope::sinks
