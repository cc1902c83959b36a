// The sentence that closes a trace, for causes that are planted in made-up calls.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "sdk/model/histogram.h"
#include "sdk/sinks/traces/trace_text.h"

namespace perfscope {
namespace {

// A call, in microseconds. It spends its own time first, and then calls its children in turn.
struct Call {
  std::string name;
  std::uint64_t running = 0;
  std::vector<Call> children = {};
  std::uint64_t blocked = 0;
  std::uint64_t queued = 0;
  ByName<std::uint64_t> counts = {};
};

Call usual_request() {
  return {"request", 100, {{"parse", 200}, {"db", 300, {{"lock", 100}}}, {"reply", 324}}};
}

// Books calls in rows as the library would, and lists them in a trace.
class Recording {
 public:
  explicit Recording(const Call& usual = usual_request()) {
    for (int i = 0; i < 100; ++i) add(usual);
  }

  Trace add(const Call& call) {
    Trace trace;
    std::uint64_t now = 0;
    book(call, {}, now, trace.calls);
    trace.path = trace.calls[0].path;
    trace.wall_ns = trace.calls[0].wall_ns;
    trace.counters = trace.calls[0].counters;
    trace.calls.erase(trace.calls.begin());
    return trace;
  }

  std::string sentence(const Trace& trace) const {
    Snapshot snapshot;
    for (const auto& [path, row] : rows_) snapshot.scopes.push_back(row);
    return sinks::closing_sentence(trace, snapshot);
  }

  std::string sentence(const Call& call) { return sentence(add(call)); }

 private:
  void book(const Call& call, Path path, std::uint64_t& now, std::vector<TraceCall>& calls) {
    path.push_back(call.name);
    TraceCall traced{path, 0, now, 0, {}, call.counts};
    traced.counters["task-clock"] = call.running * 1000;
    traced.counters["run-queue-wait"] = call.queued * 1000;
    now += (call.running + call.blocked + call.queued) * 1000;
    const std::size_t index = calls.size();
    calls.emplace_back();
    for (const Call& child : call.children) {
      const std::size_t first = calls.size();
      book(child, path, now, calls);
      for (const auto& [event, count] : calls[first].counters) traced.counters[event] += count;
    }
    traced.wall_ns = now - traced.start_ns;
    calls[index] = traced;

    ScopeRow& row = rows_[path];
    row.path = path;
    row.wall_ns.min = row.calls++ == 0 ? traced.wall_ns : std::min(row.wall_ns.min, traced.wall_ns);
    row.wall_ns.max = std::max(row.wall_ns.max, traced.wall_ns);
    row.wall_ns.total += traced.wall_ns;
    model::add_to_histogram(row.wall_ns.histogram, traced.wall_ns, 1);
    for (const auto& [event, count] : traced.counters) {
      Counter& counter = row.counters[event];
      counter.total = counter.total.value_or(0) + count;
      counter.eligible = counter.measured = row.calls;
    }
  }

  std::map<Path, ScopeRow> rows_;
};

// What follows the comparison with the usual call.
std::string cause(const std::string& sentence) { return sentence.substr(sentence.find(": ") + 2); }

TEST(TraceCause, AContendedLockIsNamedAtItsDepth) {
  Call slow = usual_request();
  slow.children[1].children[0].blocked = 44900;
  EXPECT_EQ(Recording().sentence(slow),
            "45.9 ms against a usual 1.03 ms: 45.0 ms in request › db › lock, blocked");
}

TEST(TraceCause, ASleepInAScopeThatUsualCallsLack) {
  Call slow = usual_request();
  slow.children.push_back({"retry", 0, {}, 20000});
  EXPECT_EQ(cause(Recording().sentence(slow)), "20.0 ms in request › retry, blocked");
}

TEST(TraceCause, AStarvedCpuHitsEveryChild) {
  Call slow = usual_request();
  for (Call& child : slow.children) child.queued = 10000;
  EXPECT_EQ(cause(Recording().sentence(slow)),
            "31.0 ms in request, spread over its children, waiting for a CPU");
}

TEST(TraceCause, AStormOfPageFaults) {
  Call usual = usual_request();
  usual.children[0].counts["page-faults"] = 2;
  Call slow = usual;
  slow.children[0] = {"parse", 20000, {}, 0, 0, {{"page-faults", 25000}}};
  EXPECT_EQ(cause(Recording(usual).sentence(slow)),
            "20.0 ms in request › parse, running, with 25000 page faults against 2 on average");
  slow.children[0].counts["page-faults"] = 50;  // Far too few to take that long.
  EXPECT_EQ(cause(Recording(usual).sentence(slow)), "20.0 ms in request › parse, running");
}

TEST(TraceCause, AnEstimatedCountIsMarked) {
  Call slow = usual_request();
  slow.children[0] = {"parse", 20000, {}, 0, 0, {{"page-faults", 25000}}};
  Call usual = usual_request();
  usual.children[0].counts["page-faults"] = 2;
  Recording recording(usual);
  Trace trace = recording.add(slow);
  trace.calls[0].estimated = {"page-faults"};
  EXPECT_EQ(cause(recording.sentence(trace)),
            "20.0 ms in request › parse, running, with ~25000 page faults against 2 on average");
}

TEST(TraceCause, ALongerLoopWithItsCountAndItsFunction) {
  Call usual = usual_request();
  usual.children[0].counts["instructions"] = 500'000;
  Call slow = usual;
  slow.children[0] = {"parse", 20000, {}, 0, 0, {{"instructions", 50'000'000}}};
  Recording recording(usual);
  Trace trace = recording.add(slow);
  trace.samples = {{{"request", "parse"}, {{"lex", "", 0}}, 15, {}},
                   {{"request", "parse"}, {{"memcpy", "", 0}}, 5, {}}};
  EXPECT_EQ(cause(recording.sentence(trace)),
            "20.0 ms in request › parse, running, mostly in lex, with 50.0M instructions against "
            "500k on average");
}

TEST(TraceCause, ABusyMachineDoesNotHideALongerLoop) {
  Call slow = usual_request();
  slow.children[0] = {"parse", 20000, {}, 0, 60000};
  EXPECT_EQ(cause(Recording().sentence(slow)),
            "80.0 ms in request › parse, waiting for a CPU for 60.0 ms and running for 20.0 ms");
}

TEST(TraceCause, AHundredTimesMoreChildCalls) {
  const Call row{"row", 10, {{"decode", 90}}};
  Recording recording({"request", 100, {{"db", 0, std::vector<Call>(3, row)}}});
  EXPECT_EQ(cause(recording.sentence({"request", 100, {{"db", 0, std::vector<Call>(300, row)}}})),
            "30.0 ms in request › db › row, running, with 300 calls against 3 on average");
}

TEST(TraceCause, MoreChildCallsThanTheTraceLists) {
  const Call row{"row", 1};
  Recording recording({"request", 10, {{"db", 0, std::vector<Call>(100, row)}}});
  Trace trace = recording.add({"request", 10, {{"db", 0, std::vector<Call>(10000, row)}}});
  trace.calls.resize(11);
  trace.omitted = {9990, 9'990'000};
  trace.calls[0].omitted_ns = trace.omitted.wall_ns;
  EXPECT_EQ(cause(recording.sentence(trace)),
            "10.0 ms in request › db, running, with 10000 calls of row against 100 on average");
}

TEST(TraceCause, TheFewOfThoseThatLostTheirCpuDoNotHideTheirNumber) {
  const Call row{"row", 1};
  Recording recording({"db", 0, std::vector<Call>(100, row)});
  Call slow{"db", 0, std::vector<Call>(10000, row)};
  for (std::size_t i = 0; i < 10; ++i) slow.children[i].queued = 3000;
  Trace trace = recording.add(slow);
  trace.calls.resize(10);
  trace.omitted = {9990, 9'990'000};
  EXPECT_EQ(
      cause(recording.sentence(trace)),
      "40.0 ms in db, waiting for a CPU for 30.0 ms and running for 10.0 ms, with 10000 calls "
      "of row against 100 on average");
}

TEST(TraceCause, TimeBetweenChildren) {
  Call slow = usual_request();
  slow.blocked = 29900;
  EXPECT_EQ(cause(Recording().sentence(slow)), "30.0 ms in request, between its children, blocked");
}

TEST(TraceCause, WhatGrewIsNamedAndNotWhatIsLargest) {
  const Call usual{"request", 0, {{"fetch", 0, {}, 50000}, {"store", 1000, {}, 30000}}};
  Call slow = usual;
  slow.children[1].running = 26000;
  EXPECT_EQ(cause(Recording(usual).sentence(slow)), "56.0 ms in request › store, running");
}

TEST(TraceCause, OtherSlowCallsDoNotBecomeTheUsual) {
  Call slow = usual_request();
  slow.children[2].blocked = 1'000'000;
  Recording recording;
  for (int i = 0; i < 10; ++i) recording.add(slow);
  slow.children[2].blocked = 9676;
  EXPECT_EQ(recording.sentence(slow),
            "10.7 ms against a usual 1.03 ms: 10.0 ms in request › reply, blocked");
}

TEST(TraceCause, AWaitIsNotCalledBlockedUnlessTheRunQueueWasMeasured) {
  Trace trace;
  trace.path = {"a\x1b"};
  trace.wall_ns = 5'000'000;
  EXPECT_EQ(sinks::closing_sentence(trace, {}),
            "5.00 ms, with no other call to compare: 5.00 ms in a\\x1B");
  trace.counters["task-clock"] = 1000;
  EXPECT_EQ(cause(sinks::closing_sentence(trace, {})), "5.00 ms in a\\x1B, off the CPU");
}

TEST(TraceCause, ASpanIsSuspendedOutsideItsTasks) {
  Trace trace;
  trace.path = {"request"};
  trace.span = true;
  trace.wall_ns = 40'000'000;
  trace.counters = {{"task-clock", 2'000'000}, {"run-queue-wait", 0}};
  trace.tasks = {{trace.path, 1, 0, 1'000'000, {}, {}},
                 {trace.path, 2, 39'000'000, 1'000'000, {}, {}}};
  EXPECT_EQ(cause(sinks::closing_sentence(trace, {})), "40.0 ms in request, suspended");

  trace.tasks[0].wall_ns = 38'000'000;
  EXPECT_EQ(cause(sinks::closing_sentence(trace, {})), "40.0 ms in request, blocked");

  trace.tasks[0].wall_ns = 1'000'000;
  trace.calls.assign(3, {{"request", "fetch"}, 1, 1'000'000, 30'000'000, {}, {}, 0, true});
  EXPECT_EQ(cause(sinks::closing_sentence(trace, {})), "30.0 ms in request › fetch, suspended");
}

}  // namespace
}  // namespace perfscope
