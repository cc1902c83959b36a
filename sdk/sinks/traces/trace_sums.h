// A trace's calls summed by path, with what their time was spent on.
#pragma once

#include <perfscope/snapshot.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace perfscope::sinks {

enum class Activity {
  kRunning,
  kQueued,  // Ready, but given no CPU.
  kBlocked,
  kOffCpu,     // One of those two: run-queue-wait was not measured.
  kSuspended,  // No thread worked for the span.
};

// Time by Activity.
class Split {
 public:
  double& operator[](Activity activity) { return ns_[static_cast<std::size_t>(activity)]; }
  double operator[](Activity activity) const { return ns_[static_cast<std::size_t>(activity)]; }

  double sum() const { return std::accumulate(ns_.begin(), ns_.end(), 0.0); }

  // No part goes below zero.
  void add(const Split& other, double times = 1) {
    for (std::size_t i = 0; i < ns_.size(); ++i) {
      ns_[i] = std::max(ns_[i] + other.ns_[i] * times, 0.0);
    }
  }

  Split scaled_to(double ns) const {
    Split scaled;
    if (sum() > 0) scaled.add(*this, ns / sum());
    return scaled;
  }

 private:
  std::array<double, 5> ns_{};
};

// 0 if the event is not there.
double count_in(const ByName<double>& counts, std::string_view event);

// Divides `wall`, of which threads worked for `attended`. What has no CPU time was too short to be
// measured, and so to have waited.
Split split_time(double wall, double attended, const ByName<double>& counts);

using Stretches = std::vector<std::pair<double, double>>;

// The time that at least one of them covers.
double covered_by(Stretches stretches);

// The calls of one path in a trace.
struct PathSum {
  const Path* path = nullptr;
  std::vector<const TraceCall*> calls;
  std::vector<const PathSum*> children;
  Stretches stretches;
  double sum_ns = 0;
  double ns = 0;  // Less than the sum where calls overlap.
  double omitted_ns = 0;
  bool span = false;
  ByName<double> counts;
  std::set<std::string_view> estimated;  // Of those.
  Split split;                           // Of sum_ns.
};

// `whole` is the trace's whole_call(). The sums point into both, and to each other.
std::map<Path, PathSum> sum_by_path(const Trace& trace, const TraceCall& whole);

}  // namespace perfscope::sinks
