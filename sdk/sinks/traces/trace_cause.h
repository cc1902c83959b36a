// Why a traced call took longer than the usual call of its path.
//
// The trace is summed by path, and each sum is set against what the rows say that path takes in a
// usual call. The place is the deepest path that holds half of the extra time. What the time there
// was spent on is judged in the same way: by what grew, and not by what is largest.
#pragma once

#include <perfscope/snapshot.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sdk/sinks/traces/trace_sums.h"

namespace perfscope::sinks {

// Something that happened far more often than in other calls.
struct Surplus {
  std::string of;  // An event's name, or words such as "calls".
  double count = 0;
  double mean = 0;  // For each of the other calls of the trace's path.
  bool is_estimate = false;
};

struct Cause {
  enum class Part { kWhole, kBetweenChildren, kAcrossChildren };

  std::optional<double> usual_ns;  // The median, if the path had other calls.
  Path place;
  Part part = Part::kWhole;
  double place_ns = 0;
  // The one that grew most, with its time, and a second if that came close. None without CPU time.
  std::vector<std::pair<Activity, double>> activities;
  std::optional<Surplus> surplus;
  std::string function;  // The one that most of the place's samples hit, if it was running.
};

// Where a call is about as long as usual, or has no other to compare with, this tells where most of
// its time went.
Cause find_cause(const Trace& trace, const Snapshot& recorded);

}  // namespace perfscope::sinks
