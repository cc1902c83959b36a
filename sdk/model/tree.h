// A snapshot's rows as a call tree, in the order that a report shows them.
#pragma once

#include <perfscope/snapshot.h>

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

namespace perfscope::model {

// A node refers to its snapshot, which must outlive it.
struct TreeNode {
  static constexpr std::size_t kNoParent = static_cast<std::size_t>(-1);

  const ScopeRow* row = nullptr;  // An empty row if only its descendants are in the snapshot.
  const Path* below = nullptr;    // A path that begins with this node's.
  std::size_t depth = 0;
  std::size_t parent = kNoParent;
  std::size_t end = 0;  // One past its last descendant.
  // Threads' time in it and below it. That is its total, unless it is still open or its children
  // ran in parallel.
  std::uint64_t weight_ns = 0;

  const std::string& name() const { return (*below)[depth]; }
  Path path() const {
    return {below->begin(), below->begin() + static_cast<std::ptrdiff_t>(depth) + 1};
  }
};

using Tree = std::vector<TreeNode>;

// Siblings with a larger key come first, and those with equal keys go by name.
using SortKey = std::function<double(const TreeNode&)>;

// Every node comes just before its descendants. With no key, the heaviest sibling comes first.
Tree make_tree(const Snapshot& snapshot, const SortKey& key = {});

// One row for each name, wherever it ran. A recursive name's totals are counted once.
std::vector<ScopeRow> flatten(const std::vector<ScopeRow>& rows);

}  // namespace perfscope::model
