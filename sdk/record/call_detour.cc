// The way of a trial's calls: see trial.h.
#include "sdk/record/scope.h"

namespace perfscope::record {
namespace {

// A call that is read waits for the program's instructions, so nothing of it is hidden.
bool is_trial_useless(const Thread& thread) {
  return thread.reads_every_call() || thread.slow_clock;
}

template <typename Enter>
PERFSCOPE_ALWAYS_INLINE void enter_on_trial(Token& token, Node& parent, Enter enter) {
  const std::uint64_t now = fenced_ticks();
  Thread& thread = *this_thread;
  Trial& trial = thread.trial;
  thread.charge(Route::kDetour, parent);
  if (trial.is_resting() && is_trial_useless(thread)) trial.give_up();
  const bool is_fenced = trial.visit(now, thread.last_checkpoint);
  enter(thread);
  if (!is_fenced) return trial.resume(fenced_ticks());
  Node* node = thread.current;
  // A call that is not recorded has another price, and may have no end.
  if (token.node != reinterpret_cast<std::uintptr_t>(node)) return trial.give_up();
  thread.charge(Route::kDetour, *node);
  trial.note_call(is_untimed(token.start));
  token.node |= kDetourTag;
  trial.resume(fenced_ticks());
}

}  // namespace

void enter_site_on_trial(Token& token, Site& site, const char* name, void* const* frame,
                         Node& parent) noexcept {
  enter_on_trial(token, parent,
                 [&](Thread& thread) { enter_site(token, site, name, frame, thread, parent); });
}

void enter_name_on_trial(Token& token, std::string_view name, void* const* frame,
                         Node& parent) noexcept {
  enter_on_trial(token, parent, [&](Thread&) { enter_any_name(token, name, frame, parent); });
}

void leave_by_detour(Token& token, Thread& thread) noexcept {
  const std::uint64_t now = fenced_ticks();
  token.node &= ~kDetourTag;
  if (thread.current == nullptr) return leave_slow(token);
  thread.trial.note_end(now);
  leave(token, thread);
  thread.trial.resume(fenced_ticks());
}

}  // namespace perfscope::record
