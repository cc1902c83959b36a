#include "sdk/record/thread.h"

#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/system.h"
#include "sdk/record/calibration/calibration.h"
#include "sdk/record/call.h"
#include "sdk/record/edge.h"
#include "sdk/record/registry.h"
#include "sdk/record/repair.h"
#include "sdk/record/tree.h"

namespace perfscope::record {
namespace {

using base::Clock;

constexpr std::size_t kMaxThreadNameBytes = 256;

// With nothing to read, checkpoints only keep the price of a scope up to date.
constexpr std::uint64_t kIdleCheckpointNs = 2'000'000;

Thread no_thread;  // Never written.

std::uint32_t number_of_thread_name(std::string_view name) {
  char kernel_name[16] = {};
  if (name.empty()) {
    base::system_call(SYS_prctl, PR_GET_NAME, kernel_name);
    name = kernel_name;
  }
  name = name.substr(0, kMaxThreadNameBytes);
  const std::uint32_t id = tables.thread_names.find(name);
  return id != 0 ? id : tables.thread_names.add(process->writer, name);
}

TreeKey* find_tree(const Thread& thread, std::uint32_t name) {
  TreeKey* tree = thread.trees;
  while (tree != nullptr &&
         (tree->thread_name.get() != name || tree->events != thread.counters.events())) {
    tree = tree->next;
  }
  return tree;
}

void add_overhead_since(std::uint64_t start, Thread& thread) {
  constexpr std::uint64_t kLongestNs = 2'000'000;  // Beyond this, the thread was not running.
  thread.published.overhead_ticks.add(std::min(Clock::now() - start, Clock::to_ticks(kLongestNs)));
}

void start_budget(Thread& thread, std::uint64_t now) {
  const kernel::ThreadCounters& counters = thread.counters;
  thread.budget.start(
      tables.rules->budget,
      {thread.costs.read_ticks, counters.has_unmapped_group() || counters.reads_accounts()}, now,
      now * 0x2545f4914f6cdd1d + static_cast<unsigned>(thread.tid));
}

// Makes a state that an earlier thread has used fit for this one.
void reset(Thread& thread) {
  thread.tid = base::this_tid();
  thread.name = number_of_thread_name({});
  thread.name_checked_at = Clock::now();
  thread.has_given_name = thread.was_renamed = thread.has_blind_edges = false;
  thread.top_bit.calibrate();
  thread.clock_scale = Clock::scale();
  thread.slow_clock = !Clock::uses_cpu_ticks();
  thread.reopenings = 0;
  thread.last_checkpoint = kNoCheckpoint;
  thread.next_checkpoint = 0;
  thread.quiet_ticks = 0;
  for (unsigned slot = 0; slot < thread.plan().slot_count; ++slot) {
    thread.slots[slot].quiet_count = 0;
    thread.slots[slot].resumed = INT64_MAX;
  }
  if (!thread.budget.has_thinned()) return;
  for (Node* node = thread.published.nodes.get(); node != nullptr; node = node->next) {
    node->hot.countdown = node->cold.sampling.read_next();
  }
}

}  // namespace

PERFSCOPE_THREAD_LOCAL Thread* this_thread = &no_thread;

void Thread::choose_paths() {
  set_alarms();
  begin_slow = begin_any_call;
  end_slow = end_any_call;
  if (has_rdpmc_only_paths()) choose_rdpmc_only_paths(*this);
}

Node* choose_tree(Thread& thread, Node* innermost) {
  const std::uint32_t name = tables.rules->per_thread ? thread.name : 0;
  TreeKey* tree = find_tree(thread, name);
  if (tree == nullptr) {
    tree = thread.arena.make_array<TreeKey>(1);
    if (tree == nullptr) return innermost;
    tree->thread_name.set(name);
    tree->events = thread.counters.events();
    tree->only_tid = thread.tid;
    tree->root = make_root(thread, *tree);
    if (tree->root == nullptr) return innermost;
    tree->next = thread.trees;
    thread.trees = tree;
  }
  if (tree->only_tid != thread.tid) tree->only_tid = 0;
  thread.tree = tree;
  if (innermost == nullptr || innermost->is_root()) return tree->root;
  Node* outermost = innermost;
  while (!outermost->parent->is_root()) outermost = outermost->parent;
  outermost->set_slow_flag(kCorrected);  // The slow path returns to the new root.
  return innermost;
}

Node* follow_name(Thread& thread, Node& innermost) {
  if (thread.has_given_name) return &innermost;
  thread.name_checked_at = thread.now();
  const std::uint32_t name = number_of_thread_name({});
  if (std::exchange(thread.name, name) == name || !tables.rules->per_thread) return &innermost;
  // Open scopes cannot move to another tree. A thread that its creator names just after the start
  // may be in one for good, so at a first renaming the whole tree takes the new name.
  const bool is_first = !std::exchange(thread.was_renamed, true);
  if (is_first && !innermost.is_root() && thread.tree->only_tid == thread.tid &&
      find_tree(thread, name) == nullptr) {
    thread.tree->thread_name.publish(name);
    return &innermost;
  }
  return choose_tree(thread, &innermost);
}

bool attach_thread(const SamplerLink& link) {
  const std::uint64_t start = Clock::now();
  Thread* thread = take_thread_state();
  if (thread == nullptr) return false;
  reset(*thread);
  note_shortfall(*thread, thread->counters.open(link.lender));
  thread->watch = link.watch;
  start_budget(*thread, start);
  update_costs(*thread);
  start_budget(*thread, start);  // Again, now that the price of a reading is known.
  thread->checkpoint_period = thread->counters.needs_reading() ? thread->budget.long_ticks()
                                                               : Clock::to_ticks(kIdleCheckpointNs);
  const std::uint64_t long_ns = Clock::to_ns(thread->budget.long_ticks());
  if (long_ns > thread->plan().long_call_ns) thread->plan().long_call_ns = long_ns;
  thread->choose_paths();

  Node* root = choose_tree(*thread, nullptr);
  if (root == nullptr) {
    thread->counters.close();
    return_thread_state(*thread);
    return false;
  }
  add_overhead_since(start, *thread);
  process->attached.fetch_add(1, std::memory_order_relaxed);
  this_thread = thread;
  thread->release(root);
  return true;
}

void detach_thread() {
  Thread& thread = *this_thread;
  if (!thread.exists) return;
  this_thread = &no_thread;
  base::compiler_fence();
  process->attached.fetch_sub(1, std::memory_order_relaxed);
  if (thread.current == nullptr || thread.is_scratch) {
    // A jump out of a signal handler cut the library's work short, so no other thread may take
    // over.
    thread.counters.close();
    return;
  }
  const std::uint64_t start = Clock::now();
  Node* node = thread.current;
  thread.claim();
  while (!node->is_root()) node = abandon(thread, *node, Drop::kUnbalanced);
  thread.cells.keep_at_most(0, process->cells);
  process->open_spans += std::exchange(thread.open_spans, 0);
  thread.counters.close();
  add_overhead_since(start, thread);
  return_thread_state(thread);
}

void forget_thread() { this_thread = &no_thread; }

void name_thread(std::string_view name) {
  Thread& thread = *this_thread;
  Node* innermost = thread.current;
  if (innermost == nullptr || thread.is_scratch) return;
  thread.claim();
  thread.release(work_at_edge(thread, innermost, [&](Node& open) {
    thread.name = number_of_thread_name(name);
    thread.has_given_name = !name.empty();
    return choose_tree(thread, &open);
  }));
}

}  // namespace perfscope::record
