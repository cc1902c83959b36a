#include "sdk/record/tree.h"

#include <algorithm>
#include <cstring>

#include "sdk/record/edge.h"

namespace perfscope::record {
namespace {

// Fills the empty places of every table, so that the fast path needs no test for null.
constexpr Node make_vacant() {
  Node node{};
  node.key = kTaskKey - 1;  // No name has it.
  return node;
}
Node vacant = make_vacant();  // Never written.
Node* no_children[1] = {&vacant};

// Keys are handed out in order, so siblings seldom share a first place. Those that do move on by
// an odd stride, which reaches every place.
Node** place_of(Node** table, std::uint32_t mask, std::uint32_t key) {
  const std::uint32_t stride = key * 0x9e3779b1 >> 8 | 1;
  std::uint32_t index = key;
  while (table[index & mask] != &vacant && table[index & mask]->key != key) index += stride;
  return table + (index & mask);
}

// Keeps a table at most half full. A small one also grows to give a child its first place, the
// only one that the fast path tries.
bool make_room(Thread& thread, Node& parent, std::uint32_t key) {
  const std::uint32_t count = parent.cold.child_count + 1;
  const std::uint32_t old_size = parent.hot.child_mask + 1;
  std::uint32_t size = old_size;
  while (size < 2 * count) size *= 2;
  const std::uint32_t rival = parent.likely_child(key).key;
  if (rival != vacant.key) {
    const std::uint32_t apart = 2U << __builtin_ctz((key ^ rival) | 1U << 30);
    if (apart <= std::max(64U, 4 * count)) size = std::max(size, apart);
  }
  if (size == old_size) return true;

  Node** table = thread.arena.make_array<Node*>(size);
  if (table == nullptr) return false;
  thread.count_memory(size * sizeof(void*));
  std::fill_n(table, size, &vacant);
  for (std::uint32_t i = 0; i < old_size; ++i) {
    Node* child = parent.hot.children[i];
    if (child != &vacant) *place_of(table, size - 1, child->key) = child;
  }
  parent.hot.children = table;
  parent.hot.child_mask = size - 1;
  return true;
}

Node* make_node(Thread& thread, const TreeKey& tree, NodeKind kind, std::uint32_t path) {
  const std::size_t size = Node::size(thread.plan());
  void* memory = thread.arena.allocate(size, alignof(Node));
  if (memory == nullptr) return nullptr;
  // Rows by thread are made for each thread's name, and the row of the path holds them again.
  const bool has_own_row = tables.rules->per_thread && kind != NodeKind::kTask;
  thread.count_memory(size + cursor_bytes(thread.plan()) + (has_own_row ? row_bytes(path) : 0));
  std::memset(memory, 0, size);  // Takes the page faults now.
  Node* node = new (memory) Node{};
  node->kind = kind;
  node->hot.children = no_children;
  node->hot.countdown = 1;
  node->hot.pending_cell = &node->cold.no_cell;
  node->cold.slowest_search = ~0U;
  node->tracing.slow_ns = UINT64_MAX;
  node->tree = &tree;
  node->path = path;
  node->depth = path_depth(path);
  node->next = thread.published.nodes.get();
  node->number = node->next != nullptr ? node->next->number + 1 : 0;
  return node;
}

Node* publish(Thread& thread, Node* node) {
  if (node != nullptr) thread.published.nodes.publish(node);
  return node;
}

Row* make_row(Thread& thread, Node& node, unsigned index) {
  if (!make_ring(thread, model::bucket_lower(index * model::kBucketsPerRow))) return nullptr;
  Shared<Shared<Row*>*>& far_rows = node.published.far_rows;
  if (index >= kNearRows && far_rows.get() == nullptr) {
    far_rows.publish(thread.arena.make_array<Shared<Row*>>(model::kHistogramRows - kNearRows));
    if (far_rows.get() == nullptr) return nullptr;
  }
  thread.count_memory(2 * sizeof(Row));  // With its buckets in the collector.
  Row* row = thread.arena.make_array<Row>(1);
  (index < kNearRows ? node.published.near_rows[index] : far_rows.get()[index - kNearRows])
      .publish(row);
  return row;
}

}  // namespace

bool fits_limits(PathStep step) {
  return step.name < kOverflowKey && !is_overflow(step.parent) &&
         path_depth(step.parent) < tables.rules->max_depth && has_room_for_path(step);
}

std::uint32_t add_overflow_path(std::uint32_t parent) {
  // The scopes of a task that an overflow call wrapped go to that same entry.
  if (is_overflow(parent)) return parent;
  return add_path({parent, kOverflowKey}, path_depth(parent) + 1);
}

void count_overflow(Thread& thread, PathStep step) {
  thread.drop(Drop::kPaths);
  if (step.name == kNameTooLong) {
    thread.drop(Drop::kNameTooLong);
  } else if (path_depth(step.parent) - (is_overflow(step.parent) ? 1 : 0) >=
             tables.rules->max_depth) {
    thread.drop(Drop::kTooDeep);
  } else if (!has_memory_for_paths()) {
    thread.drop(Drop::kOverMemory);
  }
}

Node* make_root(Thread& thread, const TreeKey& tree) {
  return publish(thread, make_node(thread, tree, NodeKind::kRoot, 0));
}

Node* find_child(const Node& parent, std::uint32_t key) {
  Node* child = *place_of(parent.hot.children, parent.hot.child_mask, key);
  return child != &vacant ? child : nullptr;
}

Node* make_child(Thread& thread, Node& parent, std::uint32_t key, std::uint32_t path) {
  if (!make_room(thread, parent, key)) return nullptr;
  const NodeKind kind = key >= kSpanKey       ? NodeKind::kSpan
                        : key >= kTaskKey     ? NodeKind::kTask
                        : key == kOverflowKey ? NodeKind::kOverflow
                                              : NodeKind::kScope;
  Node* child = make_node(thread, *parent.tree, kind, path);
  if (child == nullptr) return nullptr;
  child->key = key;
  child->parent = &parent;
  *place_of(parent.hot.children, parent.hot.child_mask, key) = child;
  ++parent.cold.child_count;
  return publish(thread, child);
}

Node* make_next_instance(Thread& thread, Node& task) {
  return task.cold.next_instance =
             publish(thread, make_node(thread, *task.tree, NodeKind::kTask, task.path));
}

bool make_ring(Thread& thread, std::uint64_t ns) {
  RecentCalls::MediumCall*& ring = thread.recent.medium_ring(RecentCalls::tier_of(ns));
  if (ns < RecentCalls::kMediumNs || ring != nullptr) return true;
  ring = thread.make_array<RecentCalls::MediumCall>(RecentCalls::kMediumSize);
  return ring != nullptr;
}

Duration place_in_histogram(Thread& thread, Node& node, std::uint64_t ns) {
  Duration call = find_in_histogram(node, ns);
  if (call.row == nullptr) {
    const OwnFaults own_faults(thread);
    call.row = make_row(thread, node, static_cast<unsigned>(call.bucket / model::kBucketsPerRow));
  }
  return call;
}

}  // namespace perfscope::record
