#include "sdk/runtime/process_life.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <cstdlib>
#include <new>

#include "sdk/base/clock.h"
#include "sdk/base/diagnostics.h"
#include "sdk/base/host.h"
#include "sdk/base/note.h"
#include "sdk/base/own_threads.h"
#include "sdk/collect/identity.h"
#include "sdk/runtime/forks.h"
#include "sdk/runtime/process_state.h"
#include "sdk/runtime/thread_life.h"
#include "sdk/symbols/modules.h"

namespace perfscope::runtime {
namespace {

base::Shared<bool> has_load_begun;  // Only the thread that runs the constructors writes it.
bool is_pinned = false;

// Threads, keys and handlers point into the library's code, so the module that holds it must stay.
bool pin_own_module() {
  Dl_info own{};
  Dl_info program{};
  if (dladdr(&state, &own) == 0 ||
      dladdr(reinterpret_cast<void*>(getauxval(AT_PHDR)), &program) == 0) {
    return false;
  }
  return own.dli_fbase == program.dli_fbase ||
         dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
}

void load() noexcept try {
  if (has_load_begun.get()) return;
  has_load_begun.set(true);
  const base::LibraryWork work;
  if (is_spare_copy()) {
    record::mode |= record::kStopped;
    return;
  }
  base::Clock::take_origin();
  configuration = new Configuration();
  const std::vector<Status> problems = configuration->read_environment();
  if (!configuration->fixed().enabled) {
    record::mode |= record::kStopped;
    return;
  }
  for (const Status& problem : problems) base::warn(problem);
  auto* memory = base::map_array<ProcessState>(1, base::AtFork::kWiped);
  if (memory == nullptr || !watch_thread_exits()) throw std::bad_alloc();
  state = memory;
  record::process = &state->process;
  base::examine_host();
  base::remember_cpus();
  collect::remember_identity();
  watch_forks();
  const StateLock lock;
  follow_observe_config();
  apply_settings();
} catch (const std::exception&) {
  record::mode |= record::kStopped;
  base::warn_raw("there is no memory or thread key to start with, so nothing is recorded");
}

// 101 is the first priority open to programs: this runs before their static constructors.
[[gnu::constructor(101)]] void construct() noexcept {
  load();
  const base::LibraryWork work;
  // No earlier, as dlopen would run the module's constructors out of their order.
  is_pinned = state != nullptr && pin_own_module();
}

void finish_code_sinks() noexcept try {
  if (is_reentry()) return;
  const base::LibraryWork work;
  if (Exporter* own = exporter_for_the_end(false)) own->finish_code_sinks();
} catch (const std::exception& error) {
  base::warn_raw(error.what());
}

void finish(int /*status*/, void* /*argument*/) noexcept try {
  const base::LibraryWork work;
  record::mode |= record::kStopped;
  if (Exporter* own = exporter_for_the_end(true)) own->finish();
} catch (const std::exception& error) {
  base::warn_raw(error.what());
}

// Runs after the program's atexit handlers and static destructors, but before those of its shared
// libraries. One exit handler finalises all modules, so a handler that is added now runs after
// them.
[[gnu::destructor(101)]] void unload() noexcept {
  if (state == nullptr || is_reentry()) return;
  finish_code_sinks();  // Those that a shared library has added may point into its statics.
  const base::LibraryWork work;
  if (!is_pinned || on_exit(finish, nullptr) != 0) finish(0, nullptr);
}

// For the preloaded library, whose program may never enter a scope or run the exit handlers.
// Starting and finishing allocate, so neither is done in a signal handler.
[[gnu::used]] void process_hook(base::ProcessEvent event) noexcept
    asm("perfscope_own_process_hook");
void process_hook(base::ProcessEvent event) noexcept try {
  if (event == base::ProcessEvent::kUnloading) ++symbols::unloading_marks;
  const bool is_ending = event == base::ProcessEvent::kExiting;
  if (!is_ending && event != base::ProcessEvent::kForked) return;
  if (state == nullptr || base::inside_library || is_stopped()) return;
  if (is_ending ? !state->observation.is_of_this_process() : !Observation::has_ever_begun()) return;
  const base::LibraryWork work;
  if (base::is_in_signal_handler()) return;
  if (is_ending) return finish(0, nullptr);
  const StateLock lock;
  if (configuration->fixed().observe.any()) start();
} catch (const std::exception& error) {
  base::warn_raw(error.what());
}
PERFSCOPE_NOTE(4, "perfscope_own_process_hook");

// Before libc is initialised there is no environment to read.
bool may_load_early() {
  return !has_load_begun.get() && environ != nullptr && base::this_tid() == getpid();
}

}  // namespace

void load_early() {
  if (may_load_early()) load();
}

void load_early_for_scope() {
  if (!may_load_early()) return;
  const base::LibraryWork work;
  base::examine_host();
  if (!base::has_own_allocator() && !base::is_in_signal_handler()) load();
}

// Handlers and static destructors run in reverse order, so each sink needs its own. They cannot be
// taken back, hence the bound.
void finish_code_sinks_at_exit() {
  constexpr unsigned kMostHandlers = 1024;
  static unsigned handlers = 0;
  if (handlers < kMostHandlers && std::atexit(finish_code_sinks) == 0) ++handlers;
}

}  // namespace perfscope::runtime
