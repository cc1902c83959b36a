// Which traces are kept when there are too many.
#pragma once

#include <perfscope/snapshot.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace perfscope::model {

inline constexpr std::size_t kMostTraces = 1000;  // In one snapshot, however many were merged.

// Leaves at most `most`, slowest first. Each path's slowest comes before any path's second, so that
// a path that is always slow cannot push out the others.
void keep_slowest_traces(std::vector<Trace>& traces, std::size_t most);

// The same choice from a long series. Once there are enough, most are turned away as they come.
class SlowestTraces {
 public:
  explicit SlowestTraces(std::size_t most) : most_(most) {}

  void add(Trace trace);
  std::vector<Trace> take() &&;

 private:
  void trim();

  std::size_t most_;
  std::vector<Trace> traces_;
  // As of the last trim(): for each path, the time that a new trace must beat to have a place.
  std::map<Path, std::uint64_t> bars_;
};

// A copy of all else, since traces can be most of a snapshot.
Snapshot without_traces(const Snapshot& snapshot);

// Whether a trace's call is a part of other calls of the interval, whose own traces tell more. It
// is not if all around it is the likes of `main` or a worker's loop.
bool is_inside_other_calls(const Trace& trace, const Snapshot& interval);

// `Call` is a SlowestCall, a TraceCall or a Trace.
template <typename Call>
void leave_out_count(Call& call, const std::string& event) {
  call.counters.erase(event);
  std::vector<std::string>& marks = call.estimated;
  marks.erase(std::remove(marks.begin(), marks.end(), event), marks.end());
}

// Takes out the events that the interval calls unavailable, such as one that has stayed at 0.
void keep_available_counters(Trace& trace, const Snapshot& interval);

}  // namespace perfscope::model
