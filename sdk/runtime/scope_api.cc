// The exported ends of the scope path. Each fast function ends in a jump to a slow one, and so
// needs no stack frame. Those that the drills call are opaque, so that a drill pays what a program
// does.
#include <perfscope/internal/entry.h>
#include <perfscope/internal/measurement.h>
#include <perfscope/propagate.h>
#include <perfscope/span.h>

#include <algorithm>

#include "sdk/base/static_tls.h"
#include "sdk/record/counts.h"
#include "sdk/record/scope.h"
#include "sdk/record/tracing/span.h"
#include "sdk/record/tracing/tags.h"
#include "sdk/record/tracing/tracing.h"
#include "sdk/runtime/thread_life.h"

PERFSCOPE_NAMESPACE_BEGIN
namespace internal {
namespace {

using record::Node;
using record::this_thread;

// Of `this_thread`. Written once, at load; a thread that still sees 0 only takes the longer way.
// In a section of its own, arm64 reaches it with one instruction less.
[[gnu::section(".bss.perfscope_tls_offset")]] base::Shared<std::ptrdiff_t> tls_offset;

[[gnu::constructor(101)]] void find_tls_offset() {
  tls_offset.set(base::static_tls_offset(&this_thread));
}

template <auto kFunction, typename... Arguments>
[[gnu::noinline]] void with_dynamic_tls(Arguments... arguments) noexcept {
  kFunction(arguments..., *this_thread);
}

// Calls `kFunction` with the arguments and this thread's state.
template <auto kFunction, typename... Arguments>
PERFSCOPE_ALWAYS_INLINE void with_this_thread(Arguments... arguments) {
  const std::ptrdiff_t offset = tls_offset.get();
  if (PERFSCOPE_UNLIKELY(offset == 0)) {
    return with_dynamic_tls<kFunction, Arguments...>(arguments...);
  }
  kFunction(arguments..., *base::read_static_tls<record::Thread>(offset));
}

PERFSCOPE_ALWAYS_INLINE bool is_off() { return record::mode.load(std::memory_order_relaxed) != 0; }

// Claims the thread and gives its innermost node; or null, after settling the token.
PERFSCOPE_ALWAYS_INLINE Node* claim_thread(Token& token) {
  if (PERFSCOPE_UNLIKELY(is_off() || (this_thread->current == nullptr && !runtime::attach(true)))) {
    record::enter_muted(token, this_thread->current);
    return nullptr;
  }
  Node* parent = this_thread->current;
  this_thread->claim();
  return parent;
}

[[gnu::noinline]] void enter_unattached(Token& token, Site& site, const char* name,
                                        void* const* frame) noexcept {
  if (Node* parent = claim_thread(token)) {
    record::enter_site_slow(token, site, name, frame, *parent);
  }
}

// Runs `work` with this thread's state, claimed, and its innermost node; unless it can have none.
template <typename Work>
PERFSCOPE_ALWAYS_INLINE bool with_claimed_thread(Work work) {
  const std::ptrdiff_t offset = tls_offset.get();
  record::Thread* thread =
      offset != 0 ? base::read_static_tls<record::Thread>(offset) : this_thread;
  if (PERFSCOPE_UNLIKELY(thread->current == nullptr)) {
    if (!runtime::attach(true)) return false;
    thread = this_thread;
  }
  Node* innermost = thread->current;
  thread->claim();
  work(*thread, *innermost);
  thread->release(thread->or_present_root(innermost));
  return true;
}

PERFSCOPE_ALWAYS_INLINE void find_current_call(perfscope_context& context, record::Thread& thread) {
  Node* node = thread.current;
  if (node == nullptr || node->path == 0) return;
  if (node->tracing.holder.cell() == nullptr && node->kind != record::NodeKind::kTask &&
      record::traces_are_on()) {
    thread.claim();
    record::make_holder(thread, *node);
    thread.release(node);
  }
  context = record::context_of(node->path, node->tracing.holder);
}

PERFSCOPE_ALWAYS_INLINE void enter_on(Token& token, Site& site, const char* name,
                                      void* const* frame, record::Thread& thread) {
  Node* parent = thread.current;
  if (const std::uint32_t mode = record::mode.load(std::memory_order_relaxed);
      PERFSCOPE_UNLIKELY(mode != 0)) {
    if ((mode & record::kStopped) != 0) {
      __atomic_store_n(&site.numbers, PERFSCOPE_INTERNAL_STOPPED, __ATOMIC_RELAXED);
    }
    return record::enter_muted(token, parent);
  }
  if (PERFSCOPE_UNLIKELY(parent == nullptr)) return enter_unattached(token, site, name, frame);
  thread.claim();
  if (PERFSCOPE_UNLIKELY(thread.trial.is_due())) {
    return record::enter_site_on_trial(token, site, name, frame, *parent);
  }
  record::enter_site(token, site, name, frame, thread, *parent);
}

[[gnu::noinline]] void enter_any_name(Token& token, std::string_view name,
                                      void* const* frame) noexcept {
  Node* parent = claim_thread(token);
  if (parent == nullptr) return;
  if (this_thread->trial.is_due()) return record::enter_name_on_trial(token, name, frame, *parent);
  record::enter_any_name(token, name, frame, *parent);
}

// Knowing that the name is short, the compiler leaves out the loops and most of its saved
// registers.
PERFSCOPE_ALWAYS_INLINE void enter_name_on(Token& token, std::string_view name, void* const* frame,
                                           record::Thread& thread) {
  Node* parent = thread.current;
  if (PERFSCOPE_UNLIKELY(name.size() > record::Digest::kEnds) ||
      PERFSCOPE_UNLIKELY(parent == nullptr) || PERFSCOPE_UNLIKELY(is_off())) {
    return enter_any_name(token, name, frame);
  }
  thread.claim();
  if (PERFSCOPE_UNLIKELY(thread.trial.is_due())) {
    return record::enter_name_on_trial(token, name, frame, *parent);
  }
  record::enter_name(token, name, frame, thread, *parent);
}

}  // namespace

[[gnu::aligned(64)]] PERFSCOPE_OPAQUE void enter(Token& token, Site& site, const char* name,
                                                 void* const* frame) noexcept {
  with_this_thread<enter_on, Token&, Site&>(token, site, name, frame);
}

[[gnu::aligned(64)]] PERFSCOPE_OPAQUE void leave(Token& token) noexcept {
  with_this_thread<record::leave, Token&>(token);
}

[[gnu::aligned(64)]] PERFSCOPE_OPAQUE void enter(Token& token, std::string_view name,
                                                 void* const* frame) noexcept {
  with_this_thread<enter_name_on, Token&>(token, name,
                                          frame != nullptr ? frame : &record::kNoFrame);
}

void enter_exact(Token& token, std::string_view name) noexcept {
  if (Node* parent = claim_thread(token)) record::enter_exact(token, name, *parent);
}

void enter_pause(Token& token) noexcept {
  if (Node* parent = claim_thread(token)) record::enter_pause(token, *parent);
}

PERFSCOPE_OPAQUE void enter_task(Token& token, perfscope_context context,
                                 void* const* frame) noexcept {
  if (Node* parent = claim_thread(token)) record::enter_task(token, context, frame, *parent);
}

std::uint32_t current_path() noexcept {
  const Node* innermost = this_thread->current;
  return innermost != nullptr ? innermost->path : 0;
}

perfscope_context current_call() noexcept {
  perfscope_context context{};
  with_this_thread<find_current_call, perfscope_context&>(context);
  return context;
}

PERFSCOPE_OPAQUE perfscope_context begin_span(std::string_view name,
                                              perfscope_context parent) noexcept {
  perfscope_context span = parent;
  if (is_off()) return span;
  with_claimed_thread([&](record::Thread& thread, Node& innermost) {
    span = record::begin_span(thread, innermost, name, parent);
  });
  return span;
}

PERFSCOPE_OPAQUE void end_span(perfscope_context span, perfscope_context parent) noexcept {
  const auto end = [&](record::Thread& thread, Node& innermost) {
    record::end_span(thread, innermost, span, parent);
  };
  if (!with_claimed_thread(end)) record::discard_span(span);
}

void tag_span(perfscope_context span, std::string_view key, const TagValue& value) noexcept {
  with_claimed_thread([&](record::Thread& thread, Node& innermost) {
    record::tag_span(thread, innermost, span, key, value);
  });
}

void record_span(std::string_view name, std::int64_t ns, perfscope_context parent) noexcept {
  constexpr std::int64_t kLongestNs = 1'000'000'000'000'000'000;
  if (is_off()) return;
  with_claimed_thread([&](record::Thread& thread, Node& innermost) {
    record::record_span(thread, innermost, name,
                        static_cast<std::uint64_t>(std::clamp<std::int64_t>(ns, 0, kLongestNs)),
                        parent);
  });
}

PERFSCOPE_OPAQUE void add_count(CountSite& site, const char* name, std::uint64_t amount) noexcept {
  with_this_thread<record::add_count, CountSite&>(site, name, amount);
}

PERFSCOPE_OPAQUE void add_tag(std::string_view key, const TagValue& value) noexcept {
  with_this_thread<record::add_tag, std::string_view, const TagValue&>(key, value);
}

PERFSCOPE_OPAQUE void add_bytes(std::uint64_t bytes) noexcept {
  with_this_thread<record::add_work>(record::kBytes, bytes);
}

void add_items(std::uint64_t items) noexcept {
  with_this_thread<record::add_work>(record::kItems, items);
}

}  // namespace internal
PERFSCOPE_NAMESPACE_END
