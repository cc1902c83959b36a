#include "sdk/runtime/thread_life.h"

#include <perfscope/internal/thread_hook.h>

#include "sdk/base/host.h"
#include "sdk/base/note.h"
#include "sdk/base/own_threads.h"
#include "sdk/record/thread.h"
#include "sdk/runtime/process_life.h"
#include "sdk/runtime/process_state.h"
#include "sdk/sample/sampler_registry.h"

namespace perfscope::runtime {
namespace {

pthread_key_t exit_key;
PERFSCOPE_THREAD_LOCAL bool thread_has_exited = false;
PERFSCOPE_THREAD_LOCAL bool is_main_thread = false;

// Runs after the thread_local destructors. It asks for one more round, so that it also runs after
// the other keys' destructors, whose scopes are then counted.
void on_thread_exit(void* round) {
  if (round == &exit_key && pthread_setspecific(exit_key, &state) == 0) return;
  const base::LibraryWork work;
  thread_has_exited = true;
  if (is_main_thread) base::note_main_thread_exit();
  sample::registry::unwatch_scopes();
  record::detach_thread();
  sample::registry::end_this_thread();
}

bool observes_new_threads() noexcept try {
  if (state == nullptr || base::inside_library || is_stopped()) return false;
  if (!sample::registry::is_open() && Observation::has_ever_begun()) {  // Perhaps a forked child.
    const base::LibraryWork work;
    const StateLock lock;
    if (state->observation.observer() == nullptr && configuration->fixed().observe.any()) start();
  }
  if (!sample::registry::is_open()) return false;
  sample::registry::announce_thread();
  return true;
} catch (const std::exception&) {
  return false;
}

void observe_this_thread() noexcept {
  const base::LibraryWork work;
  if (pthread_setspecific(exit_key, &exit_key) == 0) sample::registry::add_this_thread();
}

[[gnu::used]] bool thread_hook(bool in_new_thread) noexcept asm("perfscope_own_thread_hook");
bool thread_hook(bool in_new_thread) noexcept {
  if (in_new_thread) observe_this_thread();
  return in_new_thread || observes_new_threads();
}
PERFSCOPE_NOTE(1, "perfscope_own_thread_hook");

}  // namespace

bool watch_thread_exits() {
  // The loading thread is usually the main one, whose exit matters even if it has no scope.
  is_main_thread = base::this_tid() == getpid();
  return pthread_key_create(&exit_key, on_thread_exit) == 0 &&
         pthread_setspecific(exit_key, &exit_key) == 0;
}

bool attach(bool for_scope) noexcept try {
  using model::Drop;
  const auto refuse = [&](Drop cause) {
    if (for_scope) record::count_drop(cause);
    return false;
  };
  if (record::this_thread->current != nullptr) return true;
  if (base::inside_library || record::is_attached()) return refuse(Drop::kReentrant);
  if (state == nullptr) load_early_for_scope();
  if (state == nullptr || thread_has_exited) return refuse(Drop::kOutsideLifetime);
  const base::LibraryWork work;
  if (is_stopped()) return false;
  if (!is_started()) {
    const StateLock lock(StateLock::ForScope{});
    if (!lock.is_held() || (would_start_allocate() && base::is_in_signal_handler())) {
      state->has_refused_scope = true;
      return refuse(Drop::kReentrant);
    }
    if (!start()) return false;
  }
  if (record::this_thread->current != nullptr) return true;  // A signal handler came first.
  if (pthread_setspecific(exit_key, &exit_key) != 0) return refuse(Drop::kNoMemory);
  if (!record::attach_thread(sample::registry::link_scopes(*record::tables.plan))) {
    return refuse(Drop::kNoMemory);
  }
  sample::registry::watch_scopes(*record::this_thread);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace perfscope::runtime

bool perfscope_thread_hook(bool in_new_thread) noexcept {
  return perfscope::runtime::thread_hook(in_new_thread);
}
