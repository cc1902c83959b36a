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

// One row of a tree. Its parent comes before it.
struct Member {
  static constexpr std::size_t kNoParent = static_cast<std::size_t>(-1);

  Stats* stats;
  std::size_t parent;
};

// What was added to a member's counter.
struct Shift {
  std::size_t member;
  std::size_t event;
  std::int64_t total;
  std::int64_t self;
};

std::vector<Shift> reconcile(const std::vector<Member>& tree,
                             const std::vector<std::string_view>& events);

// The same for every event of a snapshot whose rows are in order.
void reconcile(Snapshot& snapshot);

}  // namespace perfscope::model
