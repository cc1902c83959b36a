// Makes estimates agree with what is certain: a scope counts at least as much as its children.
//
// Each path is estimated from its own readings, so by chance the children can come out above their
// parent. Then the difference is shared out, most to the least certain. Nothing else is touched.
#pragma once

#include <perfscope/snapshot.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace perfscope::model {

// What was added to a member's counter.
struct Shift {
  std::size_t member;
  std::size_t event;
  std::int64_t total;
  std::int64_t self;
};

// The members of a tree are numbered as they are added. It takes what it needs of each at once,
// while the caller has that in the cache.
class Reconciler {
 public:
  static constexpr std::size_t kNoParent = static_cast<std::size_t>(-1);

  Reconciler(std::vector<std::string_view> events, std::size_t members);

  // The parent has been added before. The counters must stay where they are.
  void add(Stats& stats, std::size_t parent);

  // Says that the last member shows 0 in place of a count that is this far below it.
  void note_deficit(std::size_t event, double deficit);

  // Changes the counters, and says how.
  std::vector<Shift> run() &&;

  // One member's count of the event, and the sums of its children's.
  struct Count {
    Counter* counter = nullptr;
    std::size_t parent = kNoParent;
    bool holds_children = false;  // All of its children's calls lie in calls that it has counted.
    double total = 0;
    double doubt = 0;  // Its variance.
    double children = 0;
    double children_doubt = 0;
    double children_deficit = 0;
    double moved = 0;
    double children_moved = 0;
  };

 private:
  std::vector<std::string_view> events_;
  std::vector<std::vector<Count>> counts_;  // By event, then member.
};

// Reconciles every event of a snapshot whose rows are in order.
void reconcile(Snapshot& snapshot);

}  // namespace perfscope::model
