// What a report shows of a row: its time without the library's, and estimates that agree.
#include "sdk/model/net.h"

#include <gtest/gtest.h>

#include "sdk/model/derived.h"
#include "sdk/model/histogram.h"

namespace perfscope::model {
namespace {

TEST(Net, TheLibrarysTimeComesOffWallTimeCpuTimeAndEachCall) {
  Stats stats;
  stats.calls = 100;
  stats.wall_ns = {99 * 1000 + 101'000, 50'000, 1000, 101'000, {}};
  add_to_histogram(stats.wall_ns.histogram, 1000, 99);
  add_to_histogram(stats.wall_ns.histogram, 101'000, 1);
  stats.counters["task-clock"] = {150'000, 40'000, 100, 100};
  stats.counters["page-faults"] = {70'000, 70'000, 100, 100};
  stats.own_ns = {60'000, 10'000};
  take_own_time_off(stats);
  EXPECT_EQ(stats.wall_ns.total, 140'000);
  EXPECT_EQ(stats.wall_ns.self, 40'000);
  EXPECT_EQ(stats.wall_ns.max, 101'000 - 600);
  EXPECT_NEAR(static_cast<double>(stats.wall_ns.percentile(0.5)), 700, 30);
  EXPECT_EQ(stats.total("task-clock"), 90'000);
  EXPECT_EQ(stats.counters["task-clock"].self, 30'000);
  EXPECT_EQ(off_cpu_ns(stats), 50'000);
  EXPECT_EQ(stats.total("page-faults"), 70'000);
  EXPECT_FALSE(is_too_small_to_time(stats));
}

Snapshot tree_of(std::initializer_list<std::pair<Path, Counter>> rows) {
  Snapshot snapshot;
  snapshot.events["e"].available = true;
  for (const auto& [path, counter] : rows) {
    ScopeRow& row = snapshot.scopes.emplace_back();
    row.path = path;
    row.calls = counter.eligible;
    row.counters["e"] = counter;
  }
  return snapshot;
}

Counter count(std::uint64_t total, std::int64_t self, double variance) {
  Counter counter{total, self, 10, 10};
  counter.variance = variance;
  return counter;
}

std::vector<std::int64_t> totals_and_selves(const Snapshot& snapshot) {
  std::vector<std::int64_t> values;
  for (const ScopeRow& row : snapshot.scopes) {
    values.push_back(static_cast<std::int64_t>(row.total("e").value()));
    values.push_back(row.counters.at("e").self);
  }
  return values;
}

TEST(Reconcile, OnlyTheUnsureChildOfAnExactParentGivesWay) {
  const Snapshot net = net_of(tree_of({{{"p"}, count(1000, -200, 0)},
                                       {{"p", "a"}, count(300, 300, 0)},
                                       {{"p", "b"}, count(900, 50, 9000)},
                                       {{"p", "b", "c"}, count(850, 850, 9000)},
                                       {{"p", "d"}, count(0, 0, 90'000)}}));
  EXPECT_EQ(totals_and_selves(net),
            (std::vector<std::int64_t>{1000, 0, 300, 300, 700, 0, 700, 700, 0, 0}));
}

TEST(Reconcile, TwoEstimatesMeetAtTheirMeanWeightedByPrecision) {
  const Snapshot net =
      net_of(tree_of({{{"p"}, count(1000, -400, 300)}, {{"p", "c"}, count(1400, 1400, 100)}}));
  EXPECT_NEAR(static_cast<double>(net.scopes[0].total("e").value()), 1300, 1);
  EXPECT_EQ(net.scopes[1].total("e"), net.scopes[0].total("e"));
}

TEST(Reconcile, AnEstimateMovesBelowAParentThatHasNoCount) {
  const Snapshot net = net_of(tree_of(
      {{{"open", "p"}, count(1000, -400, 300)}, {{"open", "p", "c"}, count(1400, 1400, 100)}}));
  EXPECT_EQ(net.scopes[1].total("e"), net.scopes[0].total("e"));
}

TEST(Reconcile, ExactChildrenGiveWayToAParentWhoseOwnCallsCountedLess) {
  const Snapshot net = net_of(tree_of({{{"p"}, count(600, -900, 0)},
                                       {{"p", "a"}, count(1000, 1000, 0)},
                                       {{"p", "b"}, count(500, 500, 0)}}));
  EXPECT_EQ(totals_and_selves(net), (std::vector<std::int64_t>{600, 0, 400, 400, 200, 200}));
}

TEST(Reconcile, AParentThatIsStillOpenOrWasGivenUpLeavesItsChildrenAlone) {
  Snapshot given_up = tree_of({{{"p"}, count(100, 0, 0)}, {{"p", "c"}, count(500, 500, 0)}});
  EXPECT_EQ(totals_and_selves(net_of(given_up)), totals_and_selves(given_up));
  Snapshot open = tree_of({{{"p"}, count(100, 0, 0)}, {{"p", "c"}, count(500, 500, 900)}});
  open.scopes[0].open = 1;
  EXPECT_EQ(totals_and_selves(net_of(open)), totals_and_selves(open));
}

TEST(Weak, FewReadingsThatCountedNothingSayNothing) {
  EXPECT_TRUE(is_weak({0, 0, 2'000'000, 5000}));
  EXPECT_FALSE(is_weak({0, 0, 100, 100}));
  EXPECT_FALSE(is_weak({2'000'000, 0, 2'000'000, 5000}));
}

}  // namespace
}  // namespace perfscope::model
