#include "sdk/record/repair.h"

#include <pthread.h>

#include <csignal>
#include <iterator>
#include <utility>

#include "sdk/base/system.h"
#include "sdk/record/budget/timing.h"
#include "sdk/record/names/sources.h"
#include "sdk/record/tracing/tracing.h"

namespace perfscope::record {
namespace {

// An orphan is a key, and in these bits who it is, if it may have been suspended: its name, or
// kBySource and its source.
constexpr std::uint64_t kOrphanName = (1 << 26) - 1;
constexpr std::uint32_t kBySource = 1 << 25;

std::uint64_t orphan_key(std::uintptr_t node, std::uint64_t start) {
  return ((node * 0x9e3779b97f4a7c15 + start) * 0x9e3779b97f4a7c15 | (kOrphanName + 1)) &
         ~kOrphanName;
}

std::atomic<std::uint64_t>& orphan_place(std::uint64_t key) {
  return process->orphans[(key >> 56) % std::size(process->orphans)];
}

// Whether this is the first of the call's two possible reports.
bool is_news(std::uintptr_t node, std::uint64_t start, std::uint32_t name) {
  const std::uint64_t key = orphan_key(node, start);
  const std::uint64_t earlier = orphan_place(key).exchange(key | name);
  if ((earlier & ~kOrphanName) != key) return true;
  orphan_place(key) = 0;
  name |= static_cast<std::uint32_t>(earlier & kOrphanName);
  if ((name & kBySource) != 0) {
    note_suspended_source(name - kBySource, 1);
  } else if (name != 0) {
    note_suspended(name, 1);
  }
  return false;
}

// The name of a block or of a span's task, or else 0: other calls may be ended in any order.
std::uint32_t name_if_block(const Node& node) {
  const bool is_block =
      node.kind == NodeKind::kTask ? node.tracing.holder.is_of_span() : node.hot.frame != &kNoFrame;
  if (!is_block || node.path == 0 || is_overflow(node.path)) return 0;
  const std::uint32_t source = node.source.get();
  return tables.sources.has(source) ? kBySource | source : path_step(node.path).name;
}

std::uintptr_t address(const volatile void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

// Looks at the stack frames of open calls, any of which may have been freed with its fibre.
class FrameInspector {
 public:
  FrameInspector(const Thread& thread, const Token& token, void* const* frame)
      : token_(token), here_(address(frame != &kNoFrame ? frame : __builtin_frame_address(0))) {
    // A thread's control block tops its stack. The main thread's stack is above everything.
    const bool is_main = base::system_call(SYS_getpid) == thread.tid;
    stack_top_ = is_main ? UINTPTR_MAX : static_cast<std::uintptr_t>(pthread_self());
    known_page_ = here_ / kPage;
    // On a signal stack, a frame that lies below this one may be alive on another stack.
    stack_t signal_stack{};
    base::system_call(SYS_sigaltstack, nullptr, &signal_stack);
    if ((signal_stack.ss_flags & SS_ONSTACK) != 0) stack_bottom_ = address(signal_stack.ss_sp);
  }

  __attribute__((no_sanitize("address", "thread"))) bool is_dead(const Node& node) {
    if (is_orphan(node, node.start())) return true;
    if (node.hot.frame == &kNoFrame) return false;
    if (node.hot.token == &token_) return true;  // Two live tokens never share an address.
    const std::uintptr_t frame = address(node.hot.frame);
    if (stack_bottom_ <= frame && frame < here_ && here_ < stack_top_ && here_ - frame < kNearby) {
      return true;
    }
    return !is_readable(frame) || *node.hot.frame != node.hot.return_address ||
           !is_readable(address(&node.hot.token->start)) || node.hot.token->start != node.start();
  }

 private:
  static constexpr std::uintptr_t kPage = 4096;
  static constexpr std::uintptr_t kNearby = 8 << 20;

  // The kernel copies a signal set in before it sees that the request is invalid.
  bool is_readable(std::uintptr_t word) {
    if (word / kPage == known_page_) return true;
    if (base::system_call(SYS_rt_sigprocmask, -1, word, nullptr, 8) == -EFAULT) return false;
    known_page_ = word / kPage;
    return true;
  }

  const Token& token_;
  std::uintptr_t here_;
  std::uintptr_t stack_bottom_ = 0;
  std::uintptr_t stack_top_;
  std::uintptr_t known_page_;
};

// The part of a tally's `children` that came during the open call goes to `rollup_parent`.
void hand_on_children(Tally& tally, Tally& rollup_parent) {
  const std::int64_t settled = tally.closed_children.get();
  rollup_parent.children += tally.children - settled;
  tally.children = settled;
}

}  // namespace

void* const kNoFrame = nullptr;

Node* abandon(Thread& thread, Node& node, Drop cause, bool may_be_suspended) {
  const std::uint64_t start = node.start();
  if (cause != Drop::kUnbalanced ||
      is_news(address(&node), start, may_be_suspended ? name_if_block(node) : 0)) {
    thread.drop(cause);
  }
  if (is_silenced_since(node.key)) node.source.set(kStaleSource);
  abandon_trace(thread, node);
  for (Work& work : node.published.work) {
    if (work.call.get() == start) work.total.publish(work.settled.get());
  }

  // The parent takes over the call's children and corrections, so that all is still counted once.
  Node& rollup_parent = node.kind == NodeKind::kTask ? *thread.tree->root : *node.parent;
  rollup_parent.hot.children_ns += node.open_children_ns();
  node.hot.children_ns -= node.open_children_ns();
  const kernel::Plan& plan = thread.plan();
  for (unsigned slot = 0; slot < plan.slot_count; ++slot) {
    hand_on_children(node.tallies()[slot], rollup_parent.tallies()[slot]);
  }
  for (unsigned i = 0; i < plan.corrections.size; ++i) {
    hand_on_children(node.corrections(plan)[i], rollup_parent.corrections(plan)[i]);
    node.parent->corrections(plan)[i].open += std::exchange(node.corrections(plan)[i].open, 0);
  }
  hand_on_children(node.lent, rollup_parent.lent);
  node.parent->lent.open += std::exchange(node.lent.open, 0);
  node.parent->set_slow_flag(kCorrected | kChildRead);

  if (node.hot.countdown == 0) node.hot.countdown = node.cold.sampling.read_next();
  // The next untimed call would have the same start.
  if (is_untimed(start)) node.hot.timing->countdown = 1;
  node.hot.slow_flags = 0;
  node.published.start.publish(0);
  return thread.after(node);
}

Node* abandon_dead_calls(Thread& thread, Node& innermost, const Token& token, void* const* frame) {
  if (innermost.is_root()) return &innermost;
  FrameInspector inspector(thread, token, frame);
  const Node* outermost_dead = nullptr;
  for (const Node* node = &innermost; !node->is_root(); node = node->parent) {
    if (inspector.is_dead(*node)) outermost_dead = node;
  }
  Node* node = &innermost;
  while (outermost_dead != nullptr) {
    if (node == outermost_dead) outermost_dead = nullptr;
    node = abandon(thread, *node, Drop::kUnbalanced);
  }
  return node;
}

void report_stray(std::uintptr_t node, std::uint64_t start) {
  // A call that began before a fork is the parent's business.
  const std::uint64_t started = process->start_ticks;
  if (started != 0 && start >= started && is_news(node, start, 0)) {
    count_drop(Drop::kUnbalanced);
  }
}

void note_suspended(std::uint32_t name, std::uint64_t calls) {
  for (std::size_t i = 0; tables.names.has(name) && i < kMostSuspendedNames; ++i) {
    std::uint32_t known = 0;
    if (!tables.suspended_names[i].compare_exchange_strong(known, name) && known != name) continue;
    process->suspended_calls[i] += calls;
    return tables.names.set_tag(name, kSilenced);
  }
}

void note_suspended_source(std::uint32_t source, std::uint64_t calls) {
  if (!tables.sources.has(source)) return;
  tables.sources.set_tag(source, 1);
  note_suspended(numbers_of(source).name, calls);
}

bool is_orphan(const Node& node, std::uint64_t start) {
  const std::uint64_t key = orphan_key(address(&node), start);
  return (orphan_place(key).load(std::memory_order_relaxed) & ~kOrphanName) == key;
}

}  // namespace perfscope::record
