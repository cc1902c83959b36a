// Cells: their pool, their way between threads, and what is kept of too many.
#include <gtest/gtest.h>

#include <atomic>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "sdk/trace/holder.h"
#include "sdk/trace/lists.h"
#include "sdk/trace/pool.h"
#include "sdk/trace/shelf.h"

namespace perfscope::trace {
namespace {

constexpr unsigned kEvents = 2;

class Cells : public testing::Test {
 protected:
  Cell& make(CellKind kind, std::uint64_t ns, Stock& stock) {
    if (stock.is_empty()) stock.give(pool_.take_batch(), pool_);
    if (stock.is_empty()) stock.give(pool_.grow(Cell::size(kEvents)), pool_);
    Cell& cell = stock.take();
    cell.describe(kind, 1, 100, ns);
    return cell;
  }
  Cell& make(CellKind kind, std::uint64_t ns) { return make(kind, ns, stock_); }

  // Three calls inside it, 7 of the first event, and half of its time in children.
  Cell& make_task(std::uint64_t ns, Stock& stock) {
    Cell& task = make(CellKind::kTask, ns, stock);
    task.flags = kDirect | kUnsettled | kHasCounts;
    task.calls = 3;
    task.children_ns = ns / 2;
    task.counts().events = 3;
    task.counts().values[0] = task.counts().values[1] = 7;
    return task;
  }

  Cell& make_tag(const std::string& key, int value) {
    Cell& cell = make(CellKind::kTag, 0);
    cell.flags = kDirect;
    cell.tag().set(key, std::to_string(value));
    return cell;
  }

  Pool pool_{};
  Stock stock_;
};

std::vector<std::uint64_t> lengths_of(const CellList& list) {
  std::vector<std::uint64_t> lengths;
  for (const Cell* cell = list.first; cell != nullptr; cell = cell->next) {
    lengths.push_back(cell->ns);
  }
  EXPECT_EQ(lengths.size(), list.size);
  return lengths;
}

TEST_F(Cells, ThinningKeepsTheLongestInTheirOrder) {
  CellList list;
  for (const std::uint64_t ns : {50U, 9000U, 51U, 52U, 300U, 53U, 30'000'000U, 54U}) {
    list.append(CellList::of(make(CellKind::kScope, ns)));
  }
  const Thinned thinned = thin(list.first, 4, kEvents);
  EXPECT_EQ(lengths_of(thinned.kept), (std::vector<std::uint64_t>{50, 9000, 300, 30'000'000}));
  EXPECT_EQ(thinned.surplus.size, 4);
}

TEST_F(Cells, ASpansCountsAreEstimatesIfThoseOfOneTaskAre) {
  for (const bool is_estimate : {false, true}) {
    CellList list;
    for (int i = 0; i < 3; ++i) list.prepend(CellList::of(make_task(10, stock_)));
    if (is_estimate) list.first->next->flags |= kEstimated;
    Cell& span = make(CellKind::kSpan, 100);
    TagSet tags;
    settle(span, list.first, tags, kEvents);
    EXPECT_EQ(span.has(kEstimated), is_estimate);
  }
}

TEST_F(Cells, ASpanHasTheSumsOfAllItsTasksHoweverOftenTheyWereThinned) {
  CellList list;
  for (std::uint64_t i = 1; i <= 1000; ++i) {
    list.prepend(CellList::of(make_task(2 * i, stock_)));
    if (i == 500) list.first->counts().events = 1;
    if (list.size > 16) list = thin(list.first, 8, kEvents).kept;
  }
  Cell& span = make(CellKind::kSpan, 1);
  TagSet tags;
  EXPECT_LE(settle(span, list.first, tags, kEvents).size, 16);
  EXPECT_EQ(span.calls, 3000);
  EXPECT_EQ(span.children_ns, 1000 * 1001 / 2);
  EXPECT_EQ(span.counts().values[0], 7000);
  EXPECT_EQ(span.counts().events, 1) << "one task did not measure the other event";
}

TEST_F(Cells, AScopeLeavesItsTasksToTheSpanAroundItButNotAsThatSpansChildren) {
  Cell& scope = make(CellKind::kScope, 1000);
  Cell& span = make(CellKind::kSpan, 2000);
  TagSet tags;
  const CellList list = settle(scope, CellList::of(make_task(80, stock_)).first, tags, kEvents);
  settle(span, list.first, tags, kEvents);
  EXPECT_EQ(std::pair(scope.calls, scope.children_ns), std::pair(0UL, 40UL));
  EXPECT_EQ(std::pair(span.calls, span.children_ns), std::pair(3UL, 0UL));
}

TEST_F(Cells, AHoldersTagsOutliveThinningWithTheNewestValueOfEightKeys) {
  CellList list;
  for (int i = 0; i < 100; ++i) {
    list.prepend(CellList::of(make_tag("key" + std::to_string(i % 9), i)));
    list.prepend(CellList::of(make(CellKind::kScope, 1'000'000)));
  }
  const Thinned thinned = thin(list.first, 8, kEvents);
  EXPECT_GT(thinned.refused_tags, 0);
  TagSet tags;
  settle(make(CellKind::kSpan, 1), thinned.kept.first, tags, kEvents);
  std::set<std::string> values;
  for (const Tag* tag : tags) values.emplace(tag->value_bytes, tag->value_size);
  EXPECT_EQ(values, (std::set<std::string>{"92", "93", "94", "95", "96", "97", "98", "99"}));
}

TEST(Tag, HoldsTextOfEveryLengthUpToItsLimitAndKnowsWhenItWasCut) {
  std::string text;
  for (std::size_t size = 0; size < 120; ++size, text += static_cast<char>('!' + size % 90)) {
    Tag tag{};
    tag.set(text, text);
    EXPECT_EQ(tag.key(), text.substr(0, 32));
    EXPECT_TRUE(tag.has_key(text));
    EXPECT_EQ(std::string(tag.value_bytes, std::min<std::size_t>(size, 92)), text.substr(0, 92));
    EXPECT_EQ(tag.value_size, std::min<std::size_t>(size, 93));
  }
}

TEST_F(Cells, AStaleTicketReachesNeitherItsCallNorTheNextInThatCell) {
  Cell& cell = make(CellKind::kSpan, 0);
  const Ticket stale = Ticket::open(cell);
  stale.close();
  for (int call = 0; call < 2000; ++call) {
    EXPECT_EQ(stale.push(CellList::of(make(CellKind::kScope, 1))), 0);
    const Ticket fresh = Ticket::open(cell);
    stale.mark_incomplete();
    EXPECT_EQ(stale.push(CellList::of(make(CellKind::kScope, 1))), 0);
    EXPECT_EQ(fresh.close(), nullptr);
    EXPECT_FALSE(cell.has(kIncomplete));
  }
}

TEST_F(Cells, ACallThatEndsWhileItsCellsAreBorrowedIsIncomplete) {
  Cell& span = make(CellKind::kSpan, 0);
  const Ticket ticket = Ticket::open(span);
  ticket.push(CellList::of(make(CellKind::kScope, 1)));
  Cell* borrowed = ticket.borrow();
  ticket.push(CellList::of(make(CellKind::kScope, 2)));
  EXPECT_EQ(ticket.borrow(), nullptr);
  ticket.close();
  EXPECT_TRUE(span.has(kIncomplete));
  EXPECT_FALSE(ticket.put_back(CellList::from(borrowed)));
}

TEST_F(Cells, ThreadsThatPushAndThinAtOnceLoseNoCountAndNoCell) {
  constexpr int kThreads = 4;
  constexpr int kTasks = 5000;
  Cell& span = make(CellKind::kSpan, 0);
  const Ticket ticket = Ticket::open(span);
  std::vector<std::thread> threads(kThreads);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      Stock stock;
      for (std::uint64_t i = 0; i < kTasks; ++i) {
        if (ticket.push(CellList::of(make_task(i, stock))) <= 32) continue;
        if (Cell* first = ticket.borrow()) {
          const Thinned thinned = thin(first, 16, kEvents);
          stock.give(thinned.surplus, pool_);
          EXPECT_TRUE(ticket.put_back(thinned.kept));
        }
      }
      stock.keep_at_most(0, pool_);
    });
  }
  for (std::thread& thread : threads) thread.join();
  TagSet tags;
  stock_.give(settle(span, ticket.close(), tags, kEvents), pool_);
  EXPECT_EQ(span.calls, 3 * kThreads * kTasks);
  EXPECT_FALSE(span.has(kIncomplete));
  stock_.keep_at_most(0, pool_);
  EXPECT_EQ(pool_.lent(), 1) << "only the span is still out";
}

TEST_F(Cells, AShelfKeepsTheSlowestAndStartsAnewOnceTheyAreTaken) {
  Shelf::Place places[3];
  Shelf shelf(places, 3);
  const auto offer = [&](std::uint64_t ns, std::uint32_t path) {
    Cell& trace = make(CellKind::kScope, ns);
    trace.path.set(path);
    if (Shelf::Place* place = shelf.place_for(ns, path)) shelf.put(*place, trace);
  };
  const auto take = [&] {
    std::set<std::uint64_t> lengths;
    shelf.take_all([&](const Cell& trace) { lengths.insert(trace.ns); });
    return lengths;
  };
  for (const auto& [ns, path] :
       {std::pair(50U, 1U), {90, 1}, {70, 1}, {10, 2}, {20, 3}, {30, 4}, {5, 5}}) {
    offer(ns, path);
  }
  EXPECT_EQ(take(), (std::set<std::uint64_t>{20, 30, 90}));
  offer(1, 1);
  EXPECT_EQ(take(), std::set<std::uint64_t>{1});
}

}  // namespace
}  // namespace perfscope::trace
