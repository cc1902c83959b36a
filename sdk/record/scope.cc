#include "sdk/record/scope.h"

#include "sdk/base/function_name.h"
#include "sdk/record/edge.h"
#include "sdk/record/names/filter.h"
#include "sdk/record/names/sources.h"
#include "sdk/record/tracing/tracing.h"
#include "sdk/record/tree.h"

namespace perfscope::record {
namespace {

using base::Clock;

// A call has no node. While the drills run, it is a signal handler's.
void skip_without_node(Token& token, Thread& thread, Node& parent) {
  count_drop(thread.is_scratch ? Drop::kReentrant : Drop::kNoMemory);
  skip_call(token, thread, parent);
}

std::uint32_t without_filter(std::uint32_t key) {
  return key == kSilenced ? kTooManyNames : key & ~kSilenced;
}

// The node that a call of `key` has under `parent`, if it exists: its own or the overflow entry.
Node* existing_node(Node& parent, std::uint32_t key) {
  if (Node* node = find_child(parent, key)) return node;
  if (parent.kind == NodeKind::kOverflow) return key != 0 ? &parent : nullptr;
  Node* overflow = find_child(parent, kOverflowKey);
  return overflow != nullptr && key != 0 && !fits_limits({parent.path, key}) ? overflow : nullptr;
}

Node* new_node(Thread& thread, Node& parent, std::uint32_t key) {
  if (fits_limits({parent.path, key})) {
    if (const std::uint32_t path = add_path({parent.path, key}, parent.depth + 1)) {
      return make_child(thread, parent, key, path);
    }
  }
  if (Node* overflow = find_child(parent, kOverflowKey)) return overflow;
  if (!parent.is_root() && !has_any_memory()) return nullptr;
  const std::uint32_t path = add_overflow_path(parent.path);
  return path != 0 ? make_child(thread, parent, kOverflowKey, path) : nullptr;
}

// Calls inside an overflow call add to its entry's calls and histogram. Their time is in it
// already.
void enter_nested(Token& token, Thread& thread, Node& overflow, std::uint32_t key) {
  count_overflow(thread, {overflow.path, key});
  token = {reinterpret_cast<std::uintptr_t>(&overflow) | kNestedTag, Clock::now()};
  thread.release(&overflow);
}

void leave_nested(Thread& thread, Node& overflow, std::uint64_t start) {
  const std::uint64_t now = Clock::now();
  const std::uint64_t ns = now > start ? Clock::to_ns(now - start) : 0;
  const Duration call = place_in_histogram(thread, overflow, ns);
  if (call.row != nullptr) {
    commit_call(thread, overflow, CallKind::kNested, call);
  } else {
    thread.drop(Drop::kNoMemory);
  }
  thread.release(&overflow);
}

// A call that is about to begin.
struct Entry {
  Token& token;
  void* const* frame;
  std::uint32_t key;  // 0 until its name has been looked up, or added.
  const char* name;
  std::size_t name_size;  // Unknown if there is a site.
  Site* site;
  bool is_exact;
  std::uint32_t source = 0;
};

void look_up_name(Entry& entry, std::string_view name) {
  entry.key = find_name(name);
  if (entry.key == 0) entry.key = add_name(name);
  if (entry.is_exact) entry.key = without_filter(entry.key);
}

// The site of such a key never matches a node. Its word has the filter's version for a source.
bool is_silenced_or_unlisted(std::uint32_t key) { return key >= kTooManyNames; }

[[gnu::noinline]] void look_up_site(Entry& entry) {
  const std::uint32_t version = filter_version.acquire();
  const perfscope_source& source = entry.site->source;
  const base::FunctionName function(source.function != nullptr ? source.function : "");
  look_up_name(entry, source.kind == PERFSCOPE_INTERNAL_METHOD ? function.method()
                      : entry.name != nullptr                  ? entry.name
                                                               : "");
  const bool has_version = is_silenced_or_unlisted(entry.key);
  entry.source = has_version ? 0 : add_source(source, function, entry.key);
  // Acquire and release pass both entries on to the collector, by way of this thread's node.
  __atomic_store_n(&entry.site->numbers,
                   std::uint64_t{has_version ? version : entry.source} << 32 | entry.key,
                   __ATOMIC_RELEASE);
}

// The filter has changed, so a site is looked up again. The drill's has no name: it keeps its key.
[[gnu::noinline]] std::uint32_t renew_key(Site& site, std::uint32_t key) {
  if (!this_thread->is_scratch) return 0;
  if (site.source.file == nullptr) {
    __atomic_store_n(&site.numbers, std::uint64_t{filter_version.get()} << 32 | key,
                     __ATOMIC_RELAXED);
  }
  return key;
}

// The first call of a path on this thread, or of a site. `parent` may turn out to be another.
[[gnu::noinline]] Node* make_way(Thread& thread, Node*& parent, Entry& entry) {
  Node* node = nullptr;
  parent = work_at_edge(thread, parent, [&](Node& innermost) {
    if (entry.key == 0 || is_silenced_since(entry.key)) {
      entry.site != nullptr ? look_up_site(entry)
                            : look_up_name(entry, {entry.name, entry.name_size});
    }
    if ((entry.key & kSilenced) != 0) return &innermost;
    node = existing_node(innermost, entry.key);
    if (node != nullptr || thread.is_scratch) return &innermost;
    Node* live = abandon_dead_calls(thread, innermost, entry.token, entry.frame);
    live = follow_name(thread, *live);
    node = existing_node(*live, entry.key);
    if (node != nullptr) return live;
    node = new_node(thread, *live, entry.key);
    if (node != nullptr) check_new_node(*node);
    return live;
  });
  return node;
}

// A path that both kinds of site enter goes by the last one.
void choose_timing(Thread& thread, Node& node, const Site* site) {
  const bool is_hot =
      tables.rules->all_are_hot || (site != nullptr && site->source.kind == PERFSCOPE_INTERNAL_HOT);
  if (set_hot(node, is_hot) || thread.is_scratch) return;
  work_at_edge(thread, node.parent, [&](Node& innermost) {
    make_timing(thread, node);
    return &innermost;
  });
}

void enter_slow(Thread& thread, Node* parent, Entry entry) {
  if ((entry.key & kSilenced) != 0) return skip_call(entry.token, thread, *parent);
  thread.charge(Route::kCollision, *parent);
  Node* node = existing_node(*parent, entry.key);
  if (node == nullptr || (entry.site != nullptr && is_silenced_since(entry.key))) {
    node = make_way(thread, parent, entry);
  }
  if ((entry.key & kSilenced) != 0) return skip_call(entry.token, thread, *parent);
  if (node == nullptr) return skip_without_node(entry.token, thread, *parent);
  if (node == parent) return enter_nested(entry.token, thread, *parent, entry.key);
  if (node->kind == NodeKind::kOverflow) count_overflow(thread, {parent->path, entry.key});
  if (entry.site != nullptr && node->source.get() != entry.source) note_source(*node, entry.source);
  choose_timing(thread, *node, entry.site);
  if (entry.is_exact) node->hot.countdown = node->cold.sampling.read_next();
  begin_call(entry.token, thread, *node, entry.frame);
}

[[gnu::noinline]] Node* new_task_node(Thread& thread, Node& parent, Node* last,
                                      std::uint32_t path) {
  if (thread.is_scratch || !has_any_memory()) return nullptr;
  Node* task = nullptr;
  work_at_edge(thread, &parent, [&](Node& innermost) {
    task = last != nullptr ? make_next_instance(thread, *last)
                           : make_child(thread, *thread.tree->root, kTaskKey | path, path);
    return &innermost;
  });
  return task;
}

// Task nodes hang in the root's table, so there is one for each path and level of nesting, whatever
// mixture of waiting and stealing a pool makes.
template <bool kExact>
PERFSCOPE_ALWAYS_INLINE void begin_task(Token& token, perfscope_context context, void* const* frame,
                                        Node& parent) {
  Thread& thread = *this_thread;
  const std::uint32_t path = context.path;
  Node* task = find_likely_child(*thread.tree->root, kTaskKey | path);
  Node* last = nullptr;
  for (; task != nullptr && task->start() != 0; task = task->cold.next_instance) last = task;
  if (PERFSCOPE_UNLIKELY(task == nullptr)) task = new_task_node(thread, parent, last, path);
  if (PERFSCOPE_UNLIKELY(task == nullptr)) return skip_without_node(token, thread, parent);
  task->parent = &parent;
  task->tracing.marks = thread.recent.marks();
  task->tracing.holder = ticket_of(context);
  if (context.call != nullptr) task->set_slow_flag(kTraced);
  thread.charge(Route::kTask, parent);
  if (kExact) task->hot.countdown = task->cold.sampling.read_next();
  begin_call(token, thread, *task, frame);
  token.node |= kTaskTag;
}

// The token's node, if its call is open on this thread.
Node* find_open(Node& innermost, const Token& token) {
  for (Node* node = &innermost; !node->is_root(); node = node->parent) {
    if (reinterpret_cast<std::uintptr_t>(node) != (token.node & ~kTagMask)) continue;
    const bool nested = (token.node & kTagMask) == kNestedTag;
    return (nested ? node->start() <= token.start : node->start() == token.start) ? node : nullptr;
  }
  return nullptr;
}

[[gnu::noinline]] void leave_out_of_order(Token& token, Thread& thread, Node* innermost) {
  if (innermost == nullptr) return report_stray(token.node & ~kTagMask, token.start);
  thread.claim();
  Node* node = find_open(*innermost, token);
  if (node == nullptr) {
    report_stray(token.node & ~kTagMask, token.start);
    return thread.release(innermost);
  }
  // Only a suspension leaves blocks open inside one that ends, or inside a span's task.
  const bool is_suspension = node->hot.frame != &kNoFrame || node->tracing.holder.is_of_span();
  while (innermost != node) {
    innermost = abandon(thread, *innermost, Drop::kUnbalanced, is_suspension);
  }
  if ((token.node & kTagMask) == kNestedTag) return leave_nested(thread, *node, token.start);
  if (is_untimed(token.start)) return end_untimed_at_edge(thread, *node);
  thread.end_slow(thread, *node, base::cpu_ticks());
}

}  // namespace

void enter_site_slow(Token& token, Site& site, const char* name, void* const* frame,
                     Node& parent) noexcept {
  const std::uint64_t word = __atomic_load_n(&site.numbers, __ATOMIC_ACQUIRE);
  auto key = static_cast<std::uint32_t>(word);
  auto source = static_cast<std::uint32_t>(word >> 32);
  if (is_silenced_or_unlisted(key)) {
    if (PERFSCOPE_UNLIKELY(source != filter_version.get())) key = renew_key(site, key);
    source = 0;
  }
  enter_slow(*this_thread, &parent, {token, frame, key, name, 0, &site, false, source});
}

void enter_any_name(Token& token, std::string_view name, void* const* frame,
                    Node& parent) noexcept {
  enter_name(token, name, frame, *this_thread, parent);
}

void enter_key_slow(Token& token, std::string_view name, void* const* frame, Node& parent,
                    std::uint32_t key) noexcept {
  if (key == 0) key = key_of_new_name(name);
  enter_slow(*this_thread, &parent, {token, frame, key, name.data(), name.size(), nullptr, false});
}

void enter_exact(Token& token, std::string_view name, Node& parent) noexcept {
  Thread& thread = *this_thread;
  charge_look_up(thread, parent, name);
  const std::uint32_t key = without_filter(find_name(name));
  enter_slow(thread, &parent, {token, &kNoFrame, key, name.data(), name.size(), nullptr, true});
}

void enter_task(Token& token, perfscope_context context, void* const* frame,
                Node& parent) noexcept {
  begin_task<false>(token, context, frame != nullptr ? frame : &kNoFrame, parent);
}

void enter_pause(Token& token, Node& parent) noexcept {
  begin_task<true>(token, {}, &kNoFrame, parent);
}

void leave_slow(Token& token) noexcept {
  Thread& thread = *this_thread;
  Node* innermost = thread.current;
  const auto address = reinterpret_cast<std::uintptr_t>(innermost);
  if ((token.node & kTagMask) == kMutedTag) return;  // Out of order, and nothing is lost.
  if (token.node == (address | kTaskTag) && innermost->start() == token.start) {
    thread.claim();
    end_call<CallKind::kTask>(thread, *innermost, token.start);
  } else {
    leave_out_of_order(token, thread, innermost);
  }
}

}  // namespace perfscope::record
