#include "sdk/model/traces.h"

#include <gtest/gtest.h>

#include <random>

namespace perfscope::model {
namespace {

std::vector<std::int64_t> tids_of(const std::vector<Trace>& traces) {
  std::vector<std::int64_t> tids;
  tids.reserve(traces.size());
  for (const Trace& trace : traces) tids.push_back(trace.tid);
  return tids;
}

TEST(SlowestTraces, ChoosesAsIfItHadSeenAllAtOnce) {
  std::mt19937_64 random(1);
  for (const std::uint64_t paths : {1U, 5U, 19U, 20U, 21U, 200U}) {
    std::vector<Trace> all(2000);
    SlowestTraces slowest(20);
    std::int64_t tid = 0;
    for (Trace& trace : all) {
      const std::uint64_t path = random() % paths;
      trace.path = {std::to_string(path)};
      trace.wall_ns = random() % (50 * (path + 1));
      trace.tid = ++tid;
      slowest.add(trace);
    }
    keep_slowest_traces(all, 20);
    EXPECT_EQ(tids_of(std::move(slowest).take()), tids_of(all)) << paths;
  }
}

TEST(Traces, AnUnavailableEventLeavesNeitherCountNorMark) {
  TraceCall call;
  Trace trace;
  trace.counters = call.counters = {{"cycles", 0}, {"page-faults", 33}};
  trace.estimated = call.estimated = {"cycles", "page-faults"};
  trace.calls = trace.tasks = {call};
  Snapshot interval;
  interval.events["cycles"].available = false;
  interval.events["page-faults"].available = true;

  keep_available_counters(trace, interval);
  const auto expect_only_faults = [](const auto& kept) {
    EXPECT_EQ(kept.counters, (ByName<std::uint64_t>{{"page-faults", 33}}));
    EXPECT_EQ(kept.estimated, std::vector<std::string>{"page-faults"});
  };
  expect_only_faults(trace);
  expect_only_faults(trace.calls[0]);
  expect_only_faults(trace.tasks[0]);
}

}  // namespace
}  // namespace perfscope::model
