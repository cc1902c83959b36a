// Turns what the threads have recorded into snapshots. One caller at a time, once recording
// started.
//
// Each look takes the news as a finished piece, whose counts are scaled once and are never
// negative. An interval is the sum of its pieces. So no total ever falls from one look to the next.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "sdk/collect/harvest.h"
#include "sdk/collect/ledger.h"
#include "sdk/collect/spare_rows.h"
#include "sdk/collect/trace_collector.h"
#include "sdk/kernel/accounts/cgroup.h"
#include "sdk/model/running_sum.h"

namespace perfscope::collect {

class Observer;

class Collector {
 public:
  // `observer` gives null until there is one, and then always the same.
  explicit Collector(Observer* (*observer)());

  // Ends the open interval and starts the next. The collector must outlive the result.
  std::shared_ptr<Snapshot> close_interval();

  // The open interval so far, which stays open.
  Snapshot open_interval();

  // Every interval so far, the open one included, but without their traces.
  Snapshot totals();

  // Counts CPU time that the library has spent elsewhere.
  void add_overhead(std::uint64_t ns) { extras_.overhead_ns += static_cast<double>(ns); }

 private:
  void harvest_all(const Moment& now, bool with_traces);
  void take_news(bool with_traces);
  void add_traces(Snapshot& interval) const;

  Observer* (*observer_)();
  Snapshot header_;         // The identity, the open interval's number, and the next piece's start.
  model::RunningSum open_;  // Of the open interval's pieces.
  model::RunningSum closed_;  // Of the closed intervals.
  Ledger ledger_;
  SpareRows spare_rows_;
  TraceCollector traces_;
  std::unordered_map<const record::Thread*, ThreadCursor> cursors_;
  Extras extras_;
  kernel::CgroupReading cgroup_;
  std::uint64_t taken_cpu_ns_ = 0;
  std::uint64_t clock_checked_ns_ = 0;
};

}  // namespace perfscope::collect
