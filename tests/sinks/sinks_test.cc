// What cannot be seen from outside a process: properties of the helpers, and sinks made in code.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perfscope/sinks.h>

#include <ctime>
#include <map>
#include <random>
#include <stdexcept>

#include "sdk/model/merge.h"
#include "sdk/sinks/escape.h"
#include "sdk/sinks/units.h"
#include "sdk/sinks/width.h"

namespace perfscope::sinks {
namespace {

using testing::HasSubstr;

std::string awkward_name(std::mt19937& random) {
  constexpr std::string_view kPieces[] = {"\\", "x", "5C", "FF", "/",  "\xFF",    "\xC3",
                                          "é",  " ", "\"", "\n", "解", " (probe)"};
  std::string name;
  for (auto n = random() % 5; n > 0; --n) name += kPieces[random() % std::size(kPieces)];
  return name;
}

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

TEST(Escape, IsReversibleAndKeepsNamesAndPathsApart) {
  std::mt19937 random(1);
  std::map<std::string, std::pair<std::string, ScopeKind>> by_display;
  std::map<std::string, Path> by_join;
  for (int i = 0; i < 30'000; ++i) {
    const std::string name = awkward_name(random);
    ASSERT_EQ(unescape(to_utf8(name)), name);
    ASSERT_EQ(unescape(printable(name, "/ ")), name);
    const std::pair scope{name, i % 2 == 0 ? ScopeKind::kScope : ScopeKind::kProbe};
    ASSERT_EQ(by_display.emplace(display_name(name, scope.second), scope).first->second, scope);
    const Path path = i % 2 == 0 ? Path{name} : Path{name, awkward_name(random)};
    ASSERT_EQ(by_join.emplace(join_path(path), path).first->second, path);
  }
}

TEST(Escape, ShorteningNeverSplitsACharacterOrOverflows) {
  const std::string text = "解a析bcす解るdé";
  for (std::size_t width = 0; width < 20; ++width) {
    const std::string cut = shorten(text, width);
    EXPECT_EQ(to_utf8(cut), cut);
    EXPECT_LE(display_width(cut), width);
  }
  EXPECT_EQ(shorten("abcdefghij", 5), "ab…ij");
}

TEST(Units, TimesAgreeWithTheCLibrary) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const std::uint64_t ns = random();
    const auto seconds = static_cast<std::time_t>(ns / 1'000'000'000);
    std::tm date{};
    char expected[32];
    std::strftime(expected, sizeof expected, "%FT%T", gmtime_r(&seconds, &date));
    ASSERT_EQ(format_time(ns).substr(0, 19), expected);
  }
}

TEST(Units, RoundingCarriesIntoTheNextUnit) {
  EXPECT_EQ(format_duration(999), "999 ns");
  EXPECT_EQ(format_duration(9'996), "10.0 µs");
  EXPECT_EQ(format_duration(999'600), "1.00 ms");
  EXPECT_EQ(format_duration(3600e9), "60.0 min");
  EXPECT_EQ(format_count(99'999), "99999");
  EXPECT_EQ(format_count(999'700), "1.00M");
  EXPECT_EQ(format_share(0.99996), "100%");
  EXPECT_EQ(format_share(0.0001), "<0.1%");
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

TEST(EverySink, WritesNoNanForAnEmptyRow) {
  Snapshot interval = interval_of({"a"});
  for (const char* event : {"cycles", "instructions", "task-clock"}) {
    interval.scopes[0].counters[event].total = 0;
  }
  interval.process.emplace().counters["task-clock"];
  for (const std::string& text :
       {to_text(interval), to_jsonl(interval), to_log(interval), to_prometheus(interval)}) {
    EXPECT_THAT(text, HasSubstr("instructions"));
    EXPECT_THAT(text, testing::Not(testing::ContainsRegex("nan|null|inf[^o]")));
  }
}

}  // namespace
}  // namespace perfscope::sinks
