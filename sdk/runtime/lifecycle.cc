#include "sdk/runtime/lifecycle.h"

#include <dlfcn.h>
#include <perfscope/internal/thread_hook.h>
#include <sys/auxv.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "sdk/base/clock.h"
#include "sdk/base/diagnostics.h"
#include "sdk/base/host.h"
#include "sdk/base/mutex.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/kernel/handle.h"
#include "sdk/observe/roster.h"
#include "sdk/record/thread.h"
#include "sdk/runtime/configuration.h"
#include "sdk/runtime/observation.h"

namespace perfscope::runtime {
namespace {

using base::Clock;
using model::Drop;

// What a fork wipes, so that a child starts afresh however it was made.
struct Life {
  record::Process process;
  pthread_mutex_t mutex;  // Guards the flags, and the variables below.
  bool is_claimed;        // What the parent left behind has been dealt with.
  bool has_exporter;
  Observation observation;
};

// None of these has a destructor: scopes may come at any point of the exit.
Life* life = nullptr;  // Null if the library is off, or not loaded yet.
Configuration* configuration = nullptr;
Exporter* exporter = nullptr;
Exporter* paused_at_fork = nullptr;  // Guarded by its own pause.
bool clock_started = false;
bool default_sink = true;
pthread_key_t exit_key;

PERFSCOPE_THREAD_LOCAL bool thread_has_exited = false;
PERFSCOPE_THREAD_LOCAL bool paused_for_fork = false;

bool is_started() { return life->process.start_ticks != 0; }
bool is_stopped() { return (record::mode & record::kStopped) != 0; }

class LifeLock : base::Lock {
 public:
  LifeLock() : Lock(life->mutex) {
    if (life->is_claimed) return;
    life->is_claimed = true;
    kernel::drop_inherited_handles();
    kernel::forget_warmth();
  }
};

Exporter& the_exporter() {
  if (!life->has_exporter) {
    exporter = new Exporter(exporter);
    life->has_exporter = true;
    if (Exporter* parent = std::exchange(paused_at_fork, nullptr)) {
      exporter->delivery().adopt(parent->delivery());
    }
    if (const Status status = exporter->apply(configuration->exporting(), default_sink);
        !status.ok()) {
      base::warn(status);
    }
  }
  return *exporter;
}

// Brings the exporter into line with the settings. With no interval, nothing needs it yet.
Status apply_settings() {
  if (!configuration->fixed().enabled) {
    record::mode |= record::kStopped;
    if (life->has_exporter) exporter->stop_flusher();
  } else if (life->has_exporter) {
    return exporter->apply(configuration->exporting(), default_sink);
  } else if (configuration->exporting().interval.count() != 0) {
    the_exporter();
  }
  return {};
}

void follow_environment() {
  if (!configuration->has_environment_changed()) return;
  for (const Status& problem : configuration->read_environment()) base::warn(problem);
  apply_settings();
}

// The process's one-time work, but for what fixes the settings.
const kernel::Plan& prepare() {
  if (!std::exchange(clock_started, true)) Clock::start();
  const kernel::Plan& plan = configuration->plan();
  if ((plan.wants_gate() || plan.group_count > 0) && !kernel::is_lasting(plan.gate_error)) {
    kernel::keep_perf_warm();
  }
  return plan;
}

// Observing begins at once, but fixes no setting: until recording starts, a change begins it anew.
std::vector<Status> follow_wishes() {
  const FixedSettings& fixed = configuration->fixed();
  if (is_started() || !life->observation.is_behind(fixed)) return {};
  const kernel::Plan* plan = fixed.enabled && !is_stopped() ? &prepare() : nullptr;
  std::vector<Status> problems = life->observation.begin(fixed, plan);
  for (const Status& problem : problems) base::warn(problem);
  return problems;
}

void start_recording() {
  const kernel::Plan& plan = prepare();
  if (configuration->freeze()) record::make_tables(configuration->fixed().rules, plan);
  life->process.drops[static_cast<std::size_t>(Drop::kOutsideLifetime)] +=
      record::take_early_drops();
  life->process.start_ticks = life->observation.start_ticks().value_or(Clock::now());
  if (!life->has_exporter) apply_settings();
}

bool start() {
  if (is_started()) return true;
  follow_environment();
  follow_wishes();
  if (is_stopped()) return false;
  start_recording();
  return true;
}

// Runs after the thread_local destructors. It asks for one more round, so that it also runs after
// the other keys' destructors, whose scopes are then counted.
void on_thread_exit(void* round) {
  if (round == &exit_key && pthread_setspecific(exit_key, &life) == 0) return;
  const base::LibraryWork work;
  thread_has_exited = true;
  observe::roster::unwatch_scopes();
  record::detach_thread();
  observe::roster::end_this_thread();
}

void before_fork() {
  if (is_reentry()) return;
  const base::LibraryWork work;
  // Never waits long: the holder may be waiting for an allocator that is locked for this fork.
  timespec deadline{static_cast<time_t>(base::kernel_ns(CLOCK_REALTIME) / 1'000'000'000 + 2), 0};
  if (pthread_mutex_timedlock(&life->mutex, &deadline) != 0) return;
  Exporter* own = life->has_exporter ? exporter : nullptr;
  pthread_mutex_unlock(&life->mutex);
  paused_for_fork = own != nullptr && own->delivery().pause();
  if (paused_for_fork) paused_at_fork = own;
}

void after_fork_in_parent() {
  if (!std::exchange(paused_for_fork, false)) return;
  const base::LibraryWork work;
  std::exchange(paused_at_fork, nullptr)->delivery().resume();
}

void after_fork_in_child() {
  paused_for_fork = false;
  std::memset(static_cast<void*>(life), 0, sizeof *life);  // Kernels before 4.14 do not wipe.
  record::forget_thread();
  observe::roster::forget();
  kernel::drop_inherited_handles();
}

// Threads, keys and handlers point into the library's code, so the module that holds it must stay.
void pin_own_module() {
  Dl_info own{};
  Dl_info program{};
  if (dladdr(&life, &own) == 0 ||
      dladdr(reinterpret_cast<void*>(getauxval(AT_PHDR)), &program) == 0)
    return;
  if (own.dli_fbase != program.dli_fbase)
    dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

// 101 is the first priority open to programs: this runs before their static constructors.
[[gnu::constructor(101)]] void load() noexcept try {
  const base::LibraryWork work;
  if (is_spare_copy()) {
    record::mode |= record::kStopped;
    return;
  }
  Clock::take_origin();
  configuration = new Configuration();
  const std::vector<Status> problems = configuration->read_environment();
  if (!configuration->fixed().enabled) {
    record::mode |= record::kStopped;
    return;
  }
  for (const Status& problem : problems) base::warn(problem);
  auto* memory = base::map_array<Life>(1, base::AtFork::kWiped);
  if (memory == nullptr || pthread_key_create(&exit_key, on_thread_exit) != 0)
    throw std::bad_alloc();
  life = memory;
  record::process = &life->process;
  pin_own_module();
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  const LifeLock lock;
  follow_wishes();
  apply_settings();
} catch (const std::exception&) {
  record::mode |= record::kStopped;
  base::warn_raw("there is no memory or thread key to start with, so nothing is recorded");
}

// The exporter, with its flusher stopped; null if nothing was recorded.
Exporter* exporter_for_the_end(bool stop_flusher) {
  const LifeLock lock;
  if (observe::Observer* observer = life->observation.observer()) {
    if (!is_started()) start_recording();
    if (stop_flusher) observer->stop();
  }
  if (!is_started() && !life->has_exporter) return nullptr;
  if (stop_flusher) the_exporter().stop_flusher();
  return is_started() ? &the_exporter() : nullptr;
}

void finish_code_sinks() noexcept try {
  if (is_reentry()) return;
  const base::LibraryWork work;
  if (Exporter* own = exporter_for_the_end(false)) own->finish_code_sinks();
} catch (const std::exception& error) {
  base::warn_raw(error.what());
}

// Runs after the atexit handlers and the static destructors.
[[gnu::destructor(101)]] void unload() noexcept try {
  if (life == nullptr || is_reentry()) return;
  const base::LibraryWork work;
  record::mode |= record::kStopped;
  if (Exporter* own = exporter_for_the_end(true)) own->finish();
} catch (const std::exception& error) {
  base::warn_raw(error.what());
}

bool observes_new_threads() noexcept try {
  if (life == nullptr || base::inside_library || is_stopped()) return false;
  if (!observe::roster::is_open() && Observation::has_ever_begun()) {  // Perhaps a forked child.
    const base::LibraryWork work;
    const LifeLock lock;
    if (life->observation.observer() == nullptr && configuration->fixed().wishes.any()) start();
  }
  return observe::roster::is_open();
} catch (const std::exception&) {
  return false;
}

void observe_this_thread() noexcept {
  const base::LibraryWork work;
  if (pthread_setspecific(exit_key, &exit_key) == 0) observe::roster::tap_this_thread();
}

// The note of base/note.h. It is in this file because every program that uses the library has it.
[[gnu::used]] bool thread_hook(bool in_new_thread) noexcept asm("perfscope_own_thread_hook");
bool thread_hook(bool in_new_thread) noexcept {
  if (in_new_thread) observe_this_thread();
  return in_new_thread || observes_new_threads();
}
asm(R"(.pushsection .note.perfscope, "a", %note
       .balign 4
       .long 10, 4, 1
       .asciz "perfscope"
       .balign 4
       .long perfscope_own_thread_hook - .
       .popsection)");

}  // namespace

bool is_reentry() { return base::inside_library && !collect::is_in_sink(); }

bool attach(bool for_scope) noexcept try {
  const auto refuse = [&](Drop cause) {
    if (for_scope) record::count_drop(cause);
    return false;
  };
  if (record::this_thread->current != nullptr) return true;
  if (base::inside_library || record::is_attached()) return refuse(Drop::kReentrant);
  if (life == nullptr || thread_has_exited) return refuse(Drop::kOutsideLifetime);
  const base::LibraryWork work;
  if (is_stopped()) return false;
  if (!is_started()) {
    const LifeLock lock;
    if (!start()) return false;
  }
  if (record::this_thread->current != nullptr) return true;  // A signal handler came first.
  if (pthread_setspecific(exit_key, &exit_key) != 0) return refuse(Drop::kNoMemory);
  observe::roster::tap_this_thread();
  observe::roster::offer_counters(*record::tables.plan);
  const bool attached = record::attach_thread();
  observe::roster::watch_scopes();
  return attached || refuse(Drop::kNoMemory);
} catch (const std::exception&) {
  return false;
}

observe::Observer* current_observer() { return life->observation.observer(); }

bool has_something_to_flush() {
  // The lock's holder may be waiting for the flusher to end.
  if (!is_started() && pthread_mutex_trylock(&life->mutex) == 0) {
    const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> unlock(&life->mutex,
                                                                             pthread_mutex_unlock);
    if (!is_started() && life->observation.observer() != nullptr) start_recording();
  }
  return is_started();
}

Exporter* started_exporter() {
  if (life == nullptr) return nullptr;
  const LifeLock lock;
  return start() ? &the_exporter() : nullptr;
}

Status configure(const Options& options) {
  if (life == nullptr) return {};
  const LifeLock lock;
  follow_environment();
  std::vector<Status> problems = configuration->add(options);
  for (Status& problem : follow_wishes()) problems.push_back(std::move(problem));
  if (!is_stopped()) {
    if (Status status = apply_settings(); !status.ok()) problems.push_back(std::move(status));
  }
  if (!is_stopped()) prepare();
  return combine(problems);
}

SinkId add_sink(std::unique_ptr<Sink> sink) {
  if (life == nullptr || sink == nullptr) return SinkId::kNone;
  std::string name = sink->name();
  const LifeLock lock;
  if (is_stopped()) return SinkId::kNone;
  const SinkId id = next_sink_id();
  default_sink = false;
  the_exporter().delivery().add(id, std::move(sink), std::move(name),
                                collect::Delivery::Origin::kCode);
  apply_settings();
  // Handlers and static destructors run in reverse order, so each sink needs its own. They cannot
  // be taken back, hence the bound.
  constexpr unsigned kMostHandlers = 1024;
  static unsigned handlers = 0;
  if (handlers < kMostHandlers && std::atexit(finish_code_sinks) == 0) ++handlers;
  return id;
}

bool remove_sink(SinkId id) {
  if (life == nullptr) return false;
  Exporter* own = nullptr;
  {
    const LifeLock lock;
    own = &the_exporter();
  }
  return own->delivery().remove(id, true);
}

ByName<EventStatus> describe_events() {
  ByName<EventStatus> events;
  if (life == nullptr) return events;
  const LifeLock lock;
  if (is_stopped()) return events;
  const kernel::Plan& plan = prepare();
  for (unsigned e = 0; e < plan.event_count; ++e) {
    events[plan.events[e].event->name] = kernel::describe_event(plan, e);
  }
  return events;
}

void drop_default_sink() {
  if (life == nullptr) return;
  const LifeLock lock;
  if (std::exchange(default_sink, false) && !is_stopped()) apply_settings();
}

Status shut_down() {
  if (life == nullptr) return {};
  {
    const LifeLock lock;
    if (life->has_exporter) start();  // Sinks are waiting for their last interval.
    record::mode |= record::kStopped;
  }
  Exporter* own = exporter_for_the_end(true);
  return own != nullptr ? own->finish() : Status();
}

}  // namespace perfscope::runtime

bool perfscope_thread_hook(bool in_new_thread) noexcept {
  return perfscope::runtime::thread_hook(in_new_thread);
}
