#include "sdk/record/calibration/scratch.h"

#include <cmath>

#include "sdk/record/calibration/drills.h"
#include "sdk/record/registry.h"
#include "sdk/record/repair.h"
#include "sdk/record/tree.h"

namespace perfscope::record {
namespace {

constexpr std::uint32_t kOuterKey = 1U << 28 | 1;
constexpr std::uint64_t kNever = std::uint64_t{1} << 62;

// The scratch state's memory is the real one's, and goes with it.
Thread* make_scratch(Thread& real) {
  Thread* thread = make_thread_state(real.arena);
  auto* tree = real.arena.make_array<TreeKey>(1);
  if (thread == nullptr || tree == nullptr) return nullptr;
  thread->is_scratch = thread->has_given_name = true;
  thread->counters = real.counters;
  thread->tree = tree;
  thread->arena = real.arena;
  Node* root = tree->root = make_root(*thread, *tree);
  Node* outer = root != nullptr ? make_child(*thread, *root, kOuterKey, 0) : nullptr;
  bool is_whole = outer != nullptr && make_child(*thread, *root, kTaskKey, 0) != nullptr;
  const auto add_child = [&](std::uint32_t key) {
    is_whole = is_whole && (find_child(*outer, key) != nullptr ||
                            make_child(*thread, *outer, key, 0) != nullptr);
  };
  add_child(kPlainDrillKey);
  for (const NameSize size : kNameSizes) add_child(find_name(drill_name(size)));
  add_child(kCollidingDrillKey);
  real.arena = thread->arena;
  return is_whole ? thread : nullptr;
}

Node& outer_of(const Thread& thread) { return *find_child(*thread.tree->root, kOuterKey); }

}  // namespace

Scratch::Scratch(Thread& real) : real_(real), interrupted_(this_thread) {
  if (real.scratch == nullptr) real.scratch = make_scratch(real);
  if (!exists()) return;
  Thread& scratch = thread();
  scratch.arena = real.arena;
  scratch.cells = real.cells;
  scratch.counters = real.counters;
  scratch.counters.detector().hold_still();  // Or a switch would add an edge to a drill.
  scratch.tree->events = real.counters.events();
  scratch.tid = real.tid;
  scratch.top_bit = real.top_bit;
  scratch.clock_scale = real.clock_scale;
  scratch.slow_clock = real.slow_clock;
  static constexpr __u64 kStillRing = 0;
  scratch.watch.head = real.watch.head != nullptr ? &kStillRing : nullptr;
  scratch.costs = real.costs;
  scratch.trial.give_up();
  for (unsigned slot = 0; slot < real.plan().slot_count; ++slot) {
    scratch.slots[slot].costs = real.slots[slot].costs;
    scratch.slots[slot].resumed = INT64_MAX;
  }
  if (!scratch.budget.is_off()) scratch.budget.start(INFINITY, {}, 0, 0);
  scratch.checkpoint_period = scratch.next_checkpoint = kNever;
  scratch.reopenings = real.has_rdpmc_only_paths() ? 0 : 1;
  scratch.choose_paths();

  Node& outer = outer_of(scratch);
  outer.hot.frame = &kNoFrame;
  outer.published.start.set(scratch.now());
  scratch.current = &outer;
  base::compiler_fence();
  this_thread = &scratch;
}

Scratch::~Scratch() {
  if (!exists()) return;
  this_thread = interrupted_;
  base::compiler_fence();
  real_.arena = thread().arena;
  real_.cells = thread().cells;
}

Node& Scratch::plain() const { return *find_child(outer_of(thread()), kPlainDrillKey); }

Node& Scratch::task() const { return *find_child(*thread().tree->root, kTaskKey); }

void Scratch::set_reading(bool is_read) const {
  for (Node* node = thread().published.nodes.get(); node != nullptr; node = node->next) {
    node->hot.countdown = is_read ? 1 : UINT32_MAX;
    node->cold.slowest_search = 0;
    node->cold.slowest_ns = UINT64_MAX;
    node->cold.usual_limit = thread().budget.long_ticks();
    node->requests.limit.set(node->cold.usual_limit);
  }
}

std::uint64_t Scratch::own_time() const {
  std::uint64_t sum = 0;
  for (const Node* node = thread().published.nodes.get(); node != nullptr; node = node->next) {
    sum += node->published.own_time.get();
  }
  return sum;
}

}  // namespace perfscope::record
