// Sums records of any runs, in any order, into one profile.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sdk/model/running_sum.h"
#include "sdk/model/traces.h"

namespace perfscope::cli {

class Merger {
 public:
  void add(Snapshot record);

  // "12 intervals of 3 runs on 2 hosts", or nothing for a single record.
  std::string describe() const;

  // The sum. A call is open in it if it was so in the latest record of its run. Throws a
  // Failure if it is too large.
  Snapshot finish() &&;

 private:
  struct Run {
    std::uint64_t latest = 0;  // The highest `seq`, whose record the rest is from.
    bool final = false;
    std::vector<ScopeRow> open;  // With nothing else in them.
  };

  model::RunningSum sum_{model::RunningSum::Of::kRuns};  // Without the traces.
  model::SlowestTraces traces_{model::kMostTraces};
  std::map<std::string, Run> runs_;
  std::set<std::string> hosts_;
  std::uint64_t records_ = 0;
};

// What tells a record's run from others. A record that is itself a sum of runs stands alone.
std::string run_key(const Snapshot& record, std::uint64_t serial);

}  // namespace perfscope::cli
