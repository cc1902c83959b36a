// Finding and making the nodes of a thread's tree. All of this runs with the thread claimed, and
// gives null for want of memory.
#pragma once

#include <cstdint>

#include "sdk/record/call.h"
#include "sdk/record/thread.h"

namespace perfscope::record {

// Whether a call gets a path of its own. If not, it is counted, and goes to an overflow entry.
bool fits_limits(PathStep step);
void count_overflow(Thread& thread, PathStep step);
std::uint32_t add_overflow_path(std::uint32_t parent);

Node* make_root(Thread& thread, const TreeKey& tree);

// The child with this key, or null.
Node* find_child(const Node& parent, std::uint32_t key);

PERFSCOPE_ALWAYS_INLINE Node* find_likely_child(const Node& parent, std::uint32_t key) {
  Node* child = &parent.likely_child(key);
  return PERFSCOPE_UNLIKELY(child->key != key) ? find_child(parent, key) : child;
}

// Makes a child for path number `path`.
Node* make_child(Thread& thread, Node& parent, std::uint32_t key, std::uint32_t path);

// Makes one more task node for the same path.
Node* make_next_instance(Thread& thread, Node& task);

// Makes the second ring that calls of `ns` go to, if they need one. A histogram's row does that.
bool make_ring(Thread& thread, std::uint64_t ns);

// Where a call of `ns` belongs in the node's histogram, whose row is made if need be. Inside an
// edge.
Duration place_in_histogram(Thread& thread, Node& node, std::uint64_t ns);

}  // namespace perfscope::record
