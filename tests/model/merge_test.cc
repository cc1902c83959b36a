// Seeded properties of the histogram and of merging.
#include "sdk/model/merge.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "sdk/model/histogram.h"
#include "sdk/model/running_sum.h"

namespace perfscope::model {
namespace {

// Evenly spread over the octaves from 20 ns to an hour.
std::uint64_t any_duration(std::mt19937_64& random) {
  return static_cast<std::uint64_t>(20 *
                                    std::pow(1.8e11, std::uniform_real_distribution<>()(random)));
}

Stats stats_of(const std::vector<std::uint64_t>& durations) {
  Stats stats;
  stats.calls = durations.size();
  stats.wall_ns.min = *std::min_element(durations.begin(), durations.end());
  stats.wall_ns.max = *std::max_element(durations.begin(), durations.end());
  for (const std::uint64_t ns : durations) {
    stats.wall_ns.total += ns;
    add_to_histogram(stats.wall_ns.histogram, ns, 1);
  }
  return stats;
}

TEST(Histogram, TheGridIsTheFileFormatsOwn) {
  const std::pair<std::uint64_t, std::uint64_t> floors[] = {
      {0, 0}, {31, 31}, {33, 32}, {51, 50}, {91, 88}, {207, 200}, {UINT64_MAX, 0xf8ULL << 56}};
  for (const auto& [ns, lower] : floors) EXPECT_EQ(bucket_floor(ns), lower) << ns;
}

TEST(Histogram, BucketsTileEveryDurationWithNoGap) {
  for (unsigned index = 0; index < kHistogramRows * kBucketsPerRow; ++index) {
    const std::uint64_t lower = bucket_lower(index);
    ASSERT_EQ(bucket_index(lower), index);
    ASSERT_EQ(bucket_index(bucket_ceiling(lower)), index);
    ASSERT_TRUE(index == 0 || bucket_index(lower - 1) == index - 1);
  }
}

TEST(Histogram, PercentilesAreWithinFourPercentFrom20nsToAnHour) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<std::uint64_t> durations(1 + random() % 400);
    for (std::uint64_t& ns : durations) ns = any_duration(random);
    const WallTime wall = stats_of(durations).wall_ns;
    std::sort(durations.begin(), durations.end());
    for (const std::size_t percent : {1U, 7U, 50U, 90U, 99U, 100U}) {
      const auto truth =
          static_cast<double>(durations[(durations.size() * percent + 99) / 100 - 1]);
      ASSERT_NEAR(static_cast<double>(wall.percentile(static_cast<double>(percent) / 100)), truth,
                  0.04 * truth)
          << "seed " << seed << ", p" << percent;
    }
  }
}

TEST(Merge, AnySplitOfTheCallsMergesBackToTheWhole) {
  const Path paths[] = {{"a"}, {"a", ""}, {"a", "b"}, {"a/b"}, {"b"}, {""}};
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937_64 random(seed);
    std::map<Path, std::vector<std::uint64_t>> all;
    std::map<Path, std::int64_t> selves;
    Snapshot intervals;
    Snapshot runs;
    for (int part = 0; part < 8; ++part) {
      Snapshot next;
      next.run = "run";
      for (auto rows = random() % 9; rows > 0; --rows) {  // In any order, and with repeats.
        const Path& path = paths[random() % std::size(paths)];
        const std::vector<std::uint64_t> durations{any_duration(random), random() % 100};
        all[path].insert(all[path].end(), durations.begin(), durations.end());
        next.scopes.push_back({stats_of(durations), path, ScopeKind::kScope, {}});
        selves[path] += next.scopes.back().counters["e"].self =
            static_cast<std::int64_t>(random() % 9) - 4;
      }
      normalize(next);
      append_interval(intervals, next);
      merge_run(runs, next);
    }
    for (const Snapshot* merged : {&intervals, &runs}) {
      ASSERT_EQ(merged->scopes.size(), all.size()) << "seed " << seed;
      for (const auto& [path, durations] : all) {
        const ScopeRow* row = merged->find(path);
        ASSERT_NE(row, nullptr);
        const WallTime whole = stats_of(durations).wall_ns;
        const WallTime& wall = row->wall_ns;
        EXPECT_EQ(std::tie(wall.total, wall.min, wall.max),
                  std::tie(whole.total, whole.min, whole.max));
        EXPECT_TRUE(std::equal(
            wall.histogram.begin(), wall.histogram.end(), whole.histogram.begin(),
            whole.histogram.end(),
            [](Bucket a, Bucket b) { return a.lower_ns == b.lower_ns && a.count == b.count; }));
        EXPECT_EQ(row->calls, durations.size());
        EXPECT_EQ(row->counters.at("e").self, selves[path]);
        EXPECT_EQ(row->total("e"), std::nullopt) << "nothing was measured";
      }
    }
  }
}

TEST(Merge, OpenCallsAddUpAcrossRunsButNotAcrossIntervals) {
  Snapshot one;
  one.scopes.emplace_back().open = 2;
  Snapshot intervals = one;
  Snapshot runs = one;
  append_interval(intervals, one);
  merge_run(runs, one);
  EXPECT_EQ(intervals.scopes[0].open, 2);
  EXPECT_EQ(runs.scopes[0].open, 4);
}

TEST(Merge, ASumThatDoesNotFitStopsAtItsLimitAndIsCounted) {
  Snapshot one;
  ScopeRow& row = one.scopes.emplace_back();
  row.bytes = UINT64_MAX - 1;
  row.items = UINT64_MAX / 2;
  row.counters["e"].self = INT64_MIN + 1;
  row.wall_ns.histogram = {{8, UINT64_MAX - 1}};
  Snapshot sum = one;
  merge_run(sum, one);
  EXPECT_EQ(sum.scopes[0].bytes, UINT64_MAX);
  EXPECT_EQ(sum.scopes[0].items, UINT64_MAX - 1);
  EXPECT_EQ(sum.scopes[0].wall_ns.histogram[0].count, UINT64_MAX);
  EXPECT_EQ(sum.dropped["saturated"], 1);

  row.counters["e"].self = 1000;
  merge_run(sum, one);
  EXPECT_EQ(sum.scopes[0].counters["e"].self, INT64_MIN) << "it must not look exact again";
}

TEST(RunningSum, AddsUpASeriesThatKeepsBringingNewPathsAndStacks) {
  std::mt19937_64 random(1);
  std::map<std::string, std::uint64_t> calls;
  RunningSum sum;
  for (std::uint64_t seq = 0; seq < 300; ++seq) {
    Snapshot next;
    next.run = "run";
    next.seq = seq;
    for (auto rows = seq % 50 == 7 ? 200 : random() % 4; rows > 0; --rows) {
      const std::string name = std::to_string(random() % 1000);
      ++calls[name];
      next.scopes.push_back({stats_of({5}), {name}, ScopeKind::kScope, {}});
      next.samples.push_back({{name}, {}, 2, {}});
    }
    normalize(next);
    seq % 3 == 0 ? sum.add(std::move(next)) : sum.add(next);
    if (seq % 30 != 29) continue;
    const Snapshot so_far = sum.get();
    ASSERT_EQ(so_far.seq, seq);
    ASSERT_EQ(so_far.scopes.size(), calls.size());
    ASSERT_EQ(so_far.samples.size(), calls.size());
    std::size_t place = 0;
    for (const auto& [name, count] : calls) {
      ASSERT_EQ(so_far.scopes[place].path, Path{name});
      ASSERT_EQ(so_far.scopes[place].calls, count);
      ASSERT_EQ(so_far.samples[place++].count, 2 * count);
    }
  }
  EXPECT_EQ(sum.take().scopes.size(), calls.size());
  EXPECT_TRUE(sum.empty());
}

TEST(RunningSum, OnlyTheLastIntervalSaysWhichCallsAreOpen) {
  Snapshot large;
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) large.scopes.emplace_back().path = {name};
  large.scopes[0].open = 3;
  Snapshot small;
  small.scopes.push_back(large.scopes[1]);
  small.scopes[0].open = 1;
  RunningSum sum;
  sum.add(large);
  sum.add(small);
  const Snapshot total = sum.take();
  EXPECT_EQ(total.find({"a"})->open, 0);
  EXPECT_EQ(total.find({"b"})->open, 1);
}

}  // namespace
}  // namespace perfscope::model
