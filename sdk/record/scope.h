// From a name to a node and back: entering and leaving scopes and tasks on an attached thread.
#pragma once

#include <cstdint>
#include <string_view>

#include "sdk/base/compiler.h"
#include "sdk/record/call.h"
#include "sdk/record/names/filter.h"
#include "sdk/record/repair.h"
#include "sdk/record/thread.h"

namespace perfscope::record {

using internal::Site;

// These take a claimed thread, whose `current` was `parent`, and release it.
void enter_site_slow(Token& token, Site& site, const char* name, void* const* frame,
                     Node& parent) noexcept;
void enter_any_name(Token& token, std::string_view name, void* const* frame, Node& parent) noexcept;
void enter_key_slow(Token& token, std::string_view name, void* const* frame, Node& parent,
                    std::uint32_t key) noexcept;
void enter_task(Token& token, perfscope_context context, void* const* frame, Node& parent) noexcept;

// Like enter_any_name, but the call is read whatever the budget says, and no filter applies.
void enter_exact(Token& token, std::string_view name, Node& parent) noexcept;

// A task with the empty path, which is read whatever the budget says.
void enter_pause(Token& token, Node& parent) noexcept;

void leave_slow(Token& token) noexcept;

// See trial.h. Like `leave`, the last takes a thread that is not claimed.
void enter_site_on_trial(Token& token, Site& site, const char* name, void* const* frame,
                         Node& parent) noexcept;
void enter_name_on_trial(Token& token, std::string_view name, void* const* frame,
                         Node& parent) noexcept;
void leave_by_detour(Token& token, Thread& thread) noexcept;

// A scope that is not recorded still shields the one around it from its PERF_BYTES and PERF_TAG.
PERFSCOPE_ALWAYS_INLINE void enter_muted(Token& token, Node* parent) {
  if (parent == nullptr || parent->is_root()) {
    token.node = 0;
    return;
  }
  token = {reinterpret_cast<std::uintptr_t>(parent) | kMutedTag, parent->cold.muted_call};
  parent->cold.muted_call = parent->start();
}

PERFSCOPE_ALWAYS_INLINE void leave_muted(const Token& token, Node& parent) {
  parent.cold.muted_call = token.start;
}

PERFSCOPE_ALWAYS_INLINE void skip_call(Token& token, Thread& thread, Node& parent) {
  thread.charge(Route::kMuted, parent);
  enter_muted(token, &parent);
  thread.release(&parent);
}

// What a site's word is if the present filter has silenced it.
PERFSCOPE_ALWAYS_INLINE std::uint64_t silenced_site_word(std::uint64_t word) {
  return std::uint64_t{filter_version.get()} << 32 | static_cast<std::uint32_t>(word) | kSilenced;
}

PERFSCOPE_ALWAYS_INLINE void enter_site(Token& token, Site& site, const char* name,
                                        void* const* frame, Thread& thread, Node& parent) {
  // Relaxed: a word that matches a child is right by itself, and the slow path loads it again.
  const std::uint64_t word = __atomic_load_n(&site.numbers, __ATOMIC_RELAXED);
  Node& node = parent.likely_child(static_cast<std::uint32_t>(word));
  if (PERFSCOPE_UNLIKELY(node.site_word() != word)) {
    if (word == silenced_site_word(word)) return skip_call(token, thread, parent);
    return enter_site_slow(token, site, name, frame, parent);
  }
  begin_call(token, thread, node, frame);
}

PERFSCOPE_ALWAYS_INLINE void charge_look_up(Thread& thread, Node& innermost,
                                            std::string_view name) {
  thread.charge(Route::kNamed, innermost);
  if (const std::size_t words = Digest::middle_words(name); words != 0) {
    thread.charge(Route::kLongName, innermost);
    thread.charge(Route::kNameWord, innermost, words - 1);
  }
}

PERFSCOPE_ALWAYS_INLINE void enter_name(Token& token, std::string_view name, void* const* frame,
                                        Thread& thread, Node& parent) {
  charge_look_up(thread, parent, name);
  const std::uint32_t key = find_known_name(name);
  Node& node = parent.likely_child(key);
  if (PERFSCOPE_UNLIKELY(node.key != key)) return enter_key_slow(token, name, frame, parent, key);
  begin_call(token, thread, node, frame);
}

PERFSCOPE_ALWAYS_INLINE void leave(Token& token, Thread& thread) {
  Node* node = thread.current;
  const std::uint64_t start = token.start;
  // The node is looked at only once it is known to be this thread's.
  const auto address = reinterpret_cast<std::uintptr_t>(node);
  if (PERFSCOPE_UNLIKELY(address != token.node || node->start() != start)) {
    if (token.node == (address | kMutedTag)) return leave_muted(token, *node);
    if ((token.node & kDetourTag) != 0) return leave_by_detour(token, thread);
    return leave_slow(token);
  }
  thread.claim();
  if (is_untimed(start)) return end_untimed_call(thread, *node);
  end_call<CallKind::kScope>(thread, *node, start);
}

// Adds to the innermost call's bytes or items.
PERFSCOPE_ALWAYS_INLINE void add_work(WorkKind kind, std::uint64_t amount, Thread& thread) {
  Node* node = thread.current;
  if (node == nullptr) return;
  thread.charge(Route::kWork, *node);
  const std::uint64_t call = node->start();
  // At a root both are 0.
  if (node->cold.muted_call != call) node->published.work[kind].add(amount, call);
}

}  // namespace perfscope::record
