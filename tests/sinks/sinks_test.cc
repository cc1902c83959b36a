// What cannot be seen from outside a process: sinks made in code.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perfscope/sinks.h>

#include <stdexcept>

#include "sdk/model/merge.h"

namespace perfscope::sinks {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Snapshot interval_of(std::initializer_list<std::string> names) {
  Snapshot interval;
  interval.run = "run";
  for (const std::string& name : names) {
    ScopeRow& row = interval.scopes.emplace_back();
    row.path = {name};
    row.calls = 1;
  }
  return interval;
}

TEST(LogCallback, GetsEachLineOnceEvenIfItThrows) {
  for (int failing = 1; failing <= 3; ++failing) {
    std::map<char, int> calls;
    int offered = 0;
    const auto sink = log_sink([&](std::string_view line) {
      if (++offered == failing) throw std::runtime_error("the queue is full");
      const std::size_t at = line.find(" scope=");
      if (at != line.npos) calls[line[at + 7]] += line[line.find(" calls=") + 7] - '0';
    });
    // As the library does, this merges an interval that failed into the next.
    Snapshot next = interval_of({"b", "c"});
    try {
      EXPECT_TRUE(sink->write(interval_of({"a", "b"})).ok());
    } catch (const std::runtime_error&) {
      model::append_interval(next, interval_of({"a", "b"}));
    }
    EXPECT_TRUE(sink->write(next).ok());
    EXPECT_EQ(calls, (std::map<char, int>{{'a', 1}, {'b', 2}, {'c', 1}})) << failing;
  }
}

TEST(Prometheus, PathsBeyondTheLimitShareOneSeries) {
  const std::string text = to_prometheus(interval_of({"a", "b", "c", "d"}), 1);
  const std::string calls = R"(perfscope_scope_calls_total{program="",pid="0",run="run",scope=)";
  EXPECT_THAT(text, HasSubstr(calls + "\"a\"} 1\n"));
  EXPECT_THAT(text, HasSubstr(calls + "\"(overflow)\",kind=\"overflow\"} 3\n"));
}

TEST(EverySink, TellsWhyThreadsWaited) {
  Snapshot interval = interval_of({"a"});
  interval.scopes[0].wall_ns.total = 9'000'000;
  interval.scopes[0].counters = {{"task-clock", {1'000'000, 1'000'000, 1, 1}},
                                 {"run-queue-wait", {3'000'000, 3'000'000, 1, 1}}};
  interval.throttling = Throttling{10, 4, 250'000'000};
  EXPECT_THAT(to_text(interval),
              ContainsRegex("blocked +run-queue\n[^\n]*\na .* 5.00 ms +3.00 ms\n"));
  EXPECT_THAT(to_text(interval), HasSubstr("stopped it in 4 of 10 periods, for 250 ms"));
  EXPECT_THAT(to_log(interval), HasSubstr(" off_cpu_ns=8000000 blocked_ns=5000000 "));
  EXPECT_THAT(to_log(interval), HasSubstr(" throttled_periods=4 throttled_ns=250000000 "));
  const std::string metrics = to_prometheus(interval);
  EXPECT_THAT(metrics, ContainsRegex("scope_run_queue_wait_seconds_total[^\n]* 0.003\n"));
  EXPECT_THAT(metrics, Not(ContainsRegex("cpu_seconds_total[^\n]*run-queue")));
  EXPECT_THAT(metrics, ContainsRegex("cgroup_throttled_seconds_total[^\n]* 0.25\n"));

  interval.scopes[0].suspended_ns = 2'000'000;
  EXPECT_THAT(to_prometheus(interval), ContainsRegex("suspended_seconds_total[^\n]* 0.002\n"));
  EXPECT_THAT(to_log(interval), HasSubstr(" running_ns=7000000 suspended_ns=2000000 "));
  EXPECT_THAT(to_log(interval), Not(HasSubstr("blocked_ns"))) << "its tasks may have overlapped";

  interval.throttling = Throttling{10, 0, 0};
  EXPECT_THAT(to_text(interval), Not(HasSubstr("throttled")));
}

TEST(EverySink, ShowsTagsAsTextAndMakesNoSeriesOfThem) {
  Snapshot interval = interval_of({"a"});
  const ByName<std::string> tags{{"id", "4 \"2\"\n"}};
  interval.scopes[0].slowest = SlowestCall{0, 5000, 7, "", {}, tags};
  Trace& trace = interval.traces.emplace_back();
  trace.path = {"a"};
  trace.wall_ns = 5000;
  trace.tags = tags;
  EXPECT_THAT(to_text(interval), HasSubstr(R"([1] id=4 "2"\x0A)"));
  EXPECT_THAT(to_log(interval), HasSubstr(R"( slowest.id="4 \"2\"\\x0A" )"));
  EXPECT_THAT(
      to_log(interval),
      HasSubstr(R"(perfscope=trace scope=a tag.id="4 \"2\"\\x0A" wall_ns=5000 cause="5.00 )"));
  EXPECT_THAT(to_prometheus(interval), Not(HasSubstr("x0A")));
}

TEST(Log, MarksTheEstimatesOfATrace) {
  Snapshot interval = interval_of({"a"});
  Trace& trace = interval.traces.emplace_back();
  trace.path = {"a"};
  trace.counters = {{"context-switches", 1}, {"page-faults", 33}};
  trace.estimated = {"page-faults"};
  EXPECT_THAT(to_log(interval),
              HasSubstr(" context-switches=1 page-faults=33 page-faults.estimated=true "));
}

TEST(Log, GivesTheHiddenOverheadIfThereIsAny) {
  Snapshot interval = interval_of({"a"});
  EXPECT_THAT(to_log(interval), Not(HasSubstr("hidden_overhead_ns")));
  interval.hidden_overhead_ns = 70;
  EXPECT_THAT(to_log(interval), HasSubstr(" hidden_overhead_ns=70"));
}

TEST(Text, TellsScopesThatWereLeftOutFromNone) {
  Snapshot interval;
  EXPECT_THAT(to_text(interval), HasSubstr("No scope was entered."));
  interval.suspended_scopes["request"] = 1;
  EXPECT_THAT(to_text(interval), HasSubstr("Every scope was left out."));
}

TEST(EverySink, WritesNoNanForAnEmptyRow) {
  Snapshot interval = interval_of({"a"});
  for (const char* event : {"cycles", "instructions", "task-clock"}) {
    interval.scopes[0].counters[event].total = 0;
  }
  interval.process.emplace().counters["task-clock"];
  for (const std::string& text :
       {to_text(interval), to_jsonl(interval), to_log(interval), to_prometheus(interval)}) {
    EXPECT_THAT(text, HasSubstr("instructions"));
    EXPECT_THAT(text, Not(ContainsRegex("nan|null|inf[^o]")));
  }
}

}  // namespace
}  // namespace perfscope::sinks
