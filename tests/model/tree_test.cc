// How the call tree weighs its rows, which is what reports sort and share by.
#include "sdk/model/tree.h"

#include <gtest/gtest.h>

namespace perfscope::model {
namespace {

struct Times {
  std::uint64_t total;
  std::uint64_t self;
  std::int64_t self_cpu;
};

ScopeRow row_of(Path path, Times times, std::uint64_t tasks) {
  ScopeRow row;
  row.path = std::move(path);
  row.calls = 1;
  row.wall_ns.total = times.total;
  row.wall_ns.self = times.self;
  row.counters["task-clock"].self = times.self_cpu;
  row.counters["task-clock"].tasks = tasks;
  return row;
}

TEST(Tree, WaitingForTasksWeighsNothingButSleepingElsewhereDoes) {
  Snapshot snapshot;
  snapshot.scopes = {row_of({"main"}, {1100, 1000, 0}, 4),
                     row_of({"main", "pool"}, {100, 100, 7}, 4),
                     row_of({"main", "pool", "job"}, {400, 400, 400}, 0)};
  const Tree tree = make_tree(snapshot);
  ASSERT_EQ(tree.size(), 3);
  EXPECT_EQ(tree[2].weight_ns, 400);
  EXPECT_EQ(tree[1].weight_ns, 407);
  EXPECT_EQ(tree[0].weight_ns, 1407);
}

}  // namespace
}  // namespace perfscope::model
