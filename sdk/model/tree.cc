#include "sdk/model/tree.h"

#include <algorithm>
#include <utility>

#include "sdk/model/derived.h"
#include "sdk/model/merge.h"

namespace perfscope::model {
namespace {

const ScopeRow* empty_row() {
  static const ScopeRow* const row = new ScopeRow;  // Outlives the static destructors.
  return row;
}

// The nodes in the order of the rows, with a stand-in for each ancestor that has no row.
Tree link_rows(const std::vector<ScopeRow>& rows) {
  Tree nodes;
  std::vector<std::size_t> ancestors;
  const auto add = [&](const ScopeRow* row, const Path& path) {
    const std::size_t parent = ancestors.empty() ? TreeNode::kNoParent : ancestors.back();
    nodes.push_back({row, &path, ancestors.size(), parent});
  };
  for (const ScopeRow& row : rows) {
    if (row.path.empty()) continue;
    // A probe or an overflow row has no children, so the scope of the same path stays in place.
    const bool is_scope = row.kind == ScopeKind::kScope;
    std::size_t shared = 0;
    while (shared < std::min(ancestors.size(), row.path.size()) &&
           nodes[ancestors[shared]].name() == row.path[shared]) {
      ++shared;
    }
    ancestors.resize(shared);
    if (shared == row.path.size()) {
      const TreeNode sibling = nodes[ancestors.back()];
      nodes.push_back({&row, &row.path, sibling.depth, sibling.parent});
      continue;
    }
    while (ancestors.size() + 1 < row.path.size()) {
      add(empty_row(), row.path);
      ancestors.push_back(nodes.size() - 1);
    }
    add(&row, row.path);
    if (is_scope) ancestors.push_back(nodes.size() - 1);
  }
  return nodes;
}

// A scope that hands out tasks mostly waits for them. That would count their time twice, so its own
// part is its CPU time, which also holds what the tasks did outside any scope of theirs.
void weigh(Tree& nodes) {
  std::vector<std::uint64_t> tasks_below(nodes.size());
  std::vector<std::uint64_t> in_spans(nodes.size());  // A scope's `self` still has its spans' time.
  for (std::size_t i = nodes.size(); i-- > 0;) {
    TreeNode& node = nodes[i];
    const auto cpu = node.row->counters.find(kTaskClock);
    const std::uint64_t tasks = cpu != node.row->counters.end() ? cpu->second.tasks : 0;
    const bool is_span = node.row->suspended_ns.has_value();
    std::uint64_t own = node.row->wall_ns.self;
    if (!is_span && tasks > tasks_below[i]) {
      own = static_cast<std::uint64_t>(std::max<std::int64_t>(cpu->second.self, 0));
    } else if (!is_span) {
      own -= std::min(own, in_spans[i]);
    }
    node.weight_ns = std::max(node.row->wall_ns.total, node.weight_ns + own);
    if (node.parent == TreeNode::kNoParent) continue;
    nodes[node.parent].weight_ns += node.weight_ns;
    tasks_below[node.parent] += tasks;
    if (is_span) in_spans[node.parent] += node.weight_ns;
  }
}

// Leaves out what an enclosing call of the same name has counted already.
void forget_totals(Stats& stats) {
  stats.wall_ns.total = stats.lent_ns = stats.open = 0;
  if (stats.suspended_ns) stats.suspended_ns = 0;
  if (stats.own_ns) stats.own_ns->total = stats.own_ns->tasks_total = 0;
  for (auto& [event, counter] : stats.counters) {
    if (counter.total) counter.total = 0;
    counter.propagated = counter.own = 0;
  }
}

}  // namespace

Tree make_tree(const Snapshot& snapshot, const SortKey& key) {
  Tree nodes = link_rows(snapshot.scopes);
  weigh(nodes);

  // The last list is of the roots. Each is sorted backwards, as it goes on a stack.
  std::vector<std::vector<std::pair<double, std::size_t>>> children(nodes.size() + 1);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const double rank = key ? key(nodes[i]) : static_cast<double>(nodes[i].weight_ns);
    children[std::min(nodes[i].parent, nodes.size())].emplace_back(-rank, i);
  }
  Tree tree;
  tree.reserve(nodes.size());
  std::vector<std::size_t> pending;
  const auto push_children = [&](std::size_t of, std::size_t place) {
    std::sort(children[of].begin(), children[of].end());
    for (auto child = children[of].rbegin(); child != children[of].rend(); ++child) {
      nodes[child->second].parent = place;
      pending.push_back(child->second);
    }
  };
  push_children(nodes.size(), TreeNode::kNoParent);
  while (!pending.empty()) {
    const std::size_t next = pending.back();
    pending.pop_back();
    tree.push_back(nodes[next]);
    push_children(next, tree.size() - 1);
  }
  for (std::size_t i = tree.size(); i-- > 0;) {
    tree[i].end = std::max(tree[i].end, i + 1);
    if (tree[i].parent == TreeNode::kNoParent) continue;
    tree[tree[i].parent].end = std::max(tree[tree[i].parent].end, tree[i].end);
  }
  return tree;
}

std::vector<ScopeRow> flatten(const std::vector<ScopeRow>& rows) {
  // Whether the row is inside a call of its own name that has been booked.
  Snapshot lookup;
  for (const ScopeRow& row : rows) {
    if (row.calls == 0 || row.kind != ScopeKind::kScope) continue;
    lookup.scopes.emplace_back().path = row.path;
  }
  const auto is_recursive = [&](const ScopeRow& row) {
    for (auto name = row.path.begin(); name + 1 != row.path.end(); ++name) {
      if (*name == row.path.back() && lookup.find(Path(row.path.begin(), name + 1))) return true;
    }
    return false;
  };

  Snapshot flat;
  for (const ScopeRow& row : rows) {
    if (row.path.empty()) continue;
    ScopeRow& copy = flat.scopes.emplace_back(row);
    copy.path = {row.path.back()};
    if (row.kind == ScopeKind::kScope && is_recursive(row)) {
      forget_totals(copy);
      for (ThreadRow& thread : copy.threads) forget_totals(thread);
    }
  }
  normalize(flat);
  return std::move(flat.scopes);
}

}  // namespace perfscope::model
