// From a thread's running sums to rows: the harvest and the ledger, on a thread that is scripted.
#include "sdk/collect/harvest.h"

#include <gtest/gtest.h>

#include "sdk/collect/calls.h"
#include "sdk/model/histogram.h"
#include "sdk/model/merge.h"
#include "sdk/record/calibration/drills.h"
#include "sdk/record/registry.h"
#include "sdk/record/tree.h"

namespace perfscope::collect {
namespace {

using record::Node;

// The clock is never started here, so a tick is a nanosecond.
class Harvest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    static const config::RecordConfig rules{0.01, 100, 10, 100, 1 << 30, false, {}, {}};
    static const std::vector<kernel::Event> events = kernel::parse_events({"page-faults"});
    static const kernel::Plan plan(events, ReadMethod::kAuto);
    static const record::Drills no_drills{};
    static record::Process process;
    record::process = &process;
    record::make_tables(rules, plan, no_drills);
  }

  Harvest() : thread_(*record::take_thread_state()), ledger_(*record::tables.plan) {
    thread_.counters.open();
    Node& root = *record::choose_tree(thread_, nullptr);
    outer_ = &child_of(root, "outer");
    inner_ = &child_of(*outer_, "inner");
  }

  Node& child_of(Node& parent, std::string_view name) {
    const std::uint32_t key = record::add_name(name);
    return *record::make_child(thread_, parent, key,
                               record::add_path({parent.path, key}, parent.depth + 1));
  }

  void write_slowest(Node& node, std::uint64_t ns, std::uint32_t search) const {
    node.slowest(thread_.plan(), search).write({node.calls() + 1, 1, ns, 0, 7}, nullptr, {}, 1);
  }

  void end_call(Node& node, std::uint64_t ns) {
    node.published.start.set(1);
    record::commit_call(thread_, node, record::CallKind::kScope,
                        record::place_in_histogram(thread_, node, ns));
  }

  // A call whose reading is booked as `faults`, and leaves `expected` for the unread ones after it.
  void end_read_call(Node& node, std::int64_t faults, std::int64_t expected = 0) {
    record::accumulate(node.tallies()[0], node.parent->tallies()[0], faults);
    record::close_children(node.tallies()[0]);
    node.tallies()[0].expected.set(expected << record::kExpectedBits);
    node.published.estimated.set(node.calls() + 1);
    node.published.measured.add(1);
    end_call(node, 1000 + node.open_children_ns());
  }

  Snapshot flush(std::vector<ScopeRow> spare = {}) {
    ledger_.forget_open_calls();
    harvest(thread_, cursor_, Moment::now(), ledger_, extras_);
    Snapshot snapshot;
    snapshot.scopes = std::move(spare);
    ledger_.write(snapshot);
    model::normalize(snapshot);
    return snapshot;
  }

  static ScopeRow outer(const Snapshot& snapshot) { return *snapshot.find({"outer"}); }
  static ScopeRow inner(const Snapshot& snapshot) { return *snapshot.find({"outer", "inner"}); }

  record::Thread& thread_;
  Node* outer_;
  Node* inner_;
  Ledger ledger_;
  ThreadCursor cursor_;
  Extras extras_;
};

std::vector<std::uint64_t> buckets_of(const std::vector<Bucket>& histogram) {
  std::vector<std::uint64_t> values;
  for (const Bucket& bucket : histogram) values.insert(values.end(), bucket.count, bucket.lower_ns);
  return values;
}

TEST_F(Harvest, AnEventThatStaysAtZeroLeavesNoMarkOnTheSlowestCall) {
  const std::vector<kernel::Event> events = kernel::parse_events({"cycles", "page-faults"});
  const kernel::Plan plan(events, ReadMethod::kAuto);
  Ledger ledger(plan);
  Account& account = ledger.account(outer_->path, 0);
  account.calls = 1;
  account.histogram = {{992, 1}};
  account.slowest.emplace().wall_ns = 1000;
  account.slowest->estimated = {"cycles", "page-faults"};
  for (EventSums& sums : account.events) {
    sums.eligible = 1;
    sums.in_slowest = 0;
  }

  Snapshot snapshot;
  ledger.write(snapshot);
  const SlowestCall slowest = outer(snapshot).slowest.value();
  EXPECT_EQ(slowest.counters, (ByName<std::uint64_t>{{"page-faults", 0}}));
  EXPECT_EQ(slowest.estimated, std::vector<std::string>{"page-faults"});
}

TEST_F(Harvest, NothingOfASpareRowShowsInTheRowThatIsMadeOfIt) {
  ScopeRow old;
  old.path = {"a", "b", "c"};
  old.bytes = 9;
  old.suspended_ns = 9;
  old.wall_ns.histogram = {{1, 9}, {2, 9}};
  old.slowest.emplace();
  for (const char* name : {"a", "page-faults", "z"}) {
    old.counters[name].tasks = old.slowest->counters[name] = 9;
  }
  old.threads.emplace_back();
  old.source.emplace();
  write_slowest(*outer_, 1000, outer_->requests.search.get());
  end_read_call(*outer_, 4);

  const Snapshot snapshot = flush({old, old});
  ASSERT_EQ(snapshot.scopes.size(), 1);
  const ScopeRow row = outer(snapshot);
  EXPECT_EQ(buckets_of(row.wall_ns.histogram), std::vector<std::uint64_t>{992});
  EXPECT_EQ(row.counters.size(), 1);
  EXPECT_EQ(row.total("page-faults"), 4);
  EXPECT_EQ(row.counters.at("page-faults").tasks, 0);
  EXPECT_TRUE(row.slowest.value().counters.empty());
  EXPECT_TRUE(row.bytes == 0 && !row.suspended_ns && row.threads.empty() && !row.source);
}

TEST_F(Harvest, EachCallIsInExactlyOneIntervalAndIdlePathsInNone) {
  for (const std::uint64_t ns : {10U, 20U, 10U}) end_call(*inner_, ns);
  end_call(*inner_, 30);
  EXPECT_EQ(buckets_of(inner(flush()).wall_ns.histogram),
            (std::vector<std::uint64_t>{10, 10, 20, 30}));
  EXPECT_TRUE(flush().scopes.empty());
  end_call(*inner_, 10);
  const ScopeRow row = inner(flush());
  EXPECT_EQ(buckets_of(row.wall_ns.histogram), std::vector<std::uint64_t>{10});
  EXPECT_EQ(row.wall_ns.total, 10);
}

TEST_F(Harvest, TheLibrarysTimeAmongChildrenWaitsForTheirParentsEnd) {
  thread_.published.whole_prices.add({30 << record::kTimeBits, 10 << record::kTimeBits});
  outer_->published.start.set(1);
  for (int i = 0; i < 100; ++i) end_call(*inner_, 25);
  Snapshot interval = flush();
  EXPECT_EQ(inner(interval).own_ns->total, 100 * 10);
  EXPECT_EQ(outer(interval).own_ns->total, 0);

  outer_->published.own_time.add(500 << record::kTimeBits);  // A slow path.
  end_call(*outer_, 10'000);
  interval = flush();
  EXPECT_EQ(outer(interval).own_ns->self, 100 * 20 + 500 + 10);
  EXPECT_EQ(outer(interval).own_ns->total, 100 * 30 + 500 + 10);
  EXPECT_EQ(extras_.overhead_ns, 101 * 30 + 500);
}

TEST_F(Harvest, APriceAboveACallsLengthIsNotCharged) {
  thread_.published.whole_prices.add({30 << record::kTimeBits, 10 << record::kTimeBits});
  end_call(*inner_, 4);
  EXPECT_EQ(inner(flush()).own_ns->total, 4);
  EXPECT_EQ(extras_.overhead_ns, 24);
  EXPECT_EQ(extras_.hidden_overhead_ns, 6);
}

TEST_F(Harvest, WhatTheCpuHidIsKeptApartFromWhatWasPaid) {
  thread_.published.whole_prices.add({30 << record::kTimeBits, 10 << record::kTimeBits});
  thread_.published.paid_prices.add({6 << record::kTimeBits, 1 << record::kTimeBits});
  thread_.published.paid_prices.add({10 << record::kTimeBits, 3 << record::kTimeBits});
  for (int i = 0; i < 100; ++i) end_call(*inner_, 50);
  EXPECT_EQ(inner(flush()).own_ns->total, 100 * 2);
  EXPECT_EQ(extras_.overhead_ns, 100 * 8);
  EXPECT_EQ(extras_.hidden_overhead_ns, 100 * 22);
}

TEST_F(Harvest, AnEstimateThatFillsItsParentDoesNotMakeUntimedCallsFree) {
  thread_.published.whole_prices.add({0, 0, 10 << record::kTimeBits});
  record::Shared<std::uint64_t>& cell =
      record::place_in_histogram(thread_, *inner_, 50).row->counts[0];
  record::make_timing(thread_, *inner_);
  thread_.counters.detector().hold_still();
  thread_.set_alarms();
  end_call(*inner_, 50);
  inner_->hot.timing->held_ns = 50;
  inner_->hot.timing->held_cell = &cell;
  for (int i = 0; i < 100; ++i) {
    inner_->published.start.set(inner_->untimed_start());
    record::end_untimed_call(thread_, *inner_);
    thread_.claim();
  }
  end_call(*outer_, 4000);
  EXPECT_EQ(inner(flush()).untimed, 100);
  EXPECT_EQ(extras_.overhead_ns, 100 * 10);
}

TEST_F(Harvest, UnreadCallsAtTheEndCountAsExpectedAndComeOffTheParentsSelf) {
  end_read_call(*inner_, 3, 3);
  for (int i = 0; i < 9; ++i) end_call(*inner_, 10);
  end_read_call(*outer_, 35);
  const Snapshot interval = flush();
  EXPECT_EQ(inner(interval).total("page-faults"), 30);
  EXPECT_DOUBLE_EQ(inner(interval).counters["page-faults"].coverage(), 0.1);
  EXPECT_EQ(outer(interval).counters["page-faults"].self, 5);
}

TEST_F(Harvest, AnEstimateBelowZeroIsOwedToTheNextInterval) {
  end_read_call(*outer_, -40);
  EXPECT_EQ(outer(flush()).total("page-faults"), 0);
  end_read_call(*outer_, 100);
  EXPECT_EQ(outer(flush()).total("page-faults"), 60);
}

TEST_F(Harvest, WhatAChildGaveUpToStayBelowItsParentComesBackLater) {
  inner_->tallies()[0].variance.add(2500);
  end_read_call(*inner_, 150);
  end_read_call(*outer_, 100);
  EXPECT_EQ(inner(flush()).total("page-faults"), 100);
  end_read_call(*inner_, 30);
  end_read_call(*outer_, 100);
  const Snapshot interval = flush();
  EXPECT_EQ(inner(interval).total("page-faults"), 80);
  EXPECT_EQ(outer(interval).counters["page-faults"].self, 20);
}

TEST_F(Harvest, ASlowestCallThatEndsDuringAFlushGoesWithItsOwnInterval) {
  end_call(*outer_, 10);
  const std::uint32_t search_that_it_saw = outer_->requests.search.get();
  EXPECT_EQ(outer(flush()).calls, 1);
  write_slowest(*outer_, 5000, search_that_it_saw);
  end_call(*outer_, 5000);
  EXPECT_EQ(outer(flush()).slowest.value().wall_ns, 5000);
}

TEST_F(Harvest, CallsThatEndAfterTheCountWasTakenWaitForTheNextHistogram) {
  write_slowest(*outer_, 20, 0);
  end_call(*outer_, 20);
  NewCalls calls;
  NodeCursor seen;
  take_calls(*outer_, thread_.plan(), 0, calls);
  for (const std::uint64_t ns : {4096U, 10U}) end_call(*outer_, ns);
  EXPECT_EQ(buckets_of(take_histogram(*outer_, calls, seen)), std::vector<std::uint64_t>{20});
  NewCalls later;
  take_calls(*outer_, thread_.plan(), seen.calls, later);
  EXPECT_EQ(buckets_of(take_histogram(*outer_, later, seen)),
            (std::vector<std::uint64_t>{10, 4096}));
}

}  // namespace
}  // namespace perfscope::collect
