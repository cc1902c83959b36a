#include "sdk/runtime/forks.h"

#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/diagnostics.h"
#include "sdk/base/host.h"
#include "sdk/base/own_threads.h"
#include "sdk/kernel/handle.h"
#include "sdk/record/thread.h"
#include "sdk/runtime/process_state.h"
#include "sdk/sample/sampler_registry.h"

namespace perfscope::runtime {
namespace {

constexpr std::uint64_t kWaitForForksNs = 1'000'000'000;

PERFSCOPE_THREAD_LOCAL bool is_forking = false;
PERFSCOPE_THREAD_LOCAL Exporter* paused_for_fork = nullptr;

// The parent side of daemon() leaves by _exit, which runs no exit handler.
void flush_before_daemon() noexcept try {
  if (is_stopped() || !(is_started() || Observation::has_ever_begun()) ||
      !base::is_in_daemon_call()) {
    return;
  }
  if (base::has_own_allocator()) {  // Its fork handler may have locked it already.
    return base::warn_raw(
        "what has not been flushed is lost in daemon(), as the program has an allocator of its "
        "own; call flush() just before it");
  }
  if (Exporter* own = exporter_for_the_end(false)) own->flush();
} catch (const std::exception& error) {
  base::warn_raw(error.what());
}

void count_fork() {
  is_forking = true;
  ++state->forks;
}

void begin_fork() {
  // The holder may be waiting for an allocator that is locked for this fork.
  const timespec deadline =
      base::as_timespec(base::kernel_ns(CLOCK_REALTIME) + 2 * kWaitForForksNs);
  const bool has_lock = pthread_mutex_timedlock(&state->mutex, &deadline) == 0;
  count_fork();
  if (!has_lock) return;
  Exporter* own = state->has_exporter ? exporter : nullptr;
  pthread_mutex_unlock(&state->mutex);
  if (own != nullptr && own->delivery().pause()) paused_at_fork = paused_for_fork = own;
}

void before_fork() {
  if (is_reentry()) return count_fork();
  const base::LibraryWork work;
  flush_before_daemon();
  begin_fork();
}

void after_fork_in_parent() {
  is_forking = false;
  --state->forks;
  if (paused_for_fork == nullptr) return;
  const base::LibraryWork work;
  paused_at_fork = nullptr;
  std::exchange(paused_for_fork, nullptr)->delivery().resume();
}

void after_fork_in_child() {
  is_forking = false;
  paused_for_fork = nullptr;
  // A handler of the host's came first, and has started afresh as after a raw clone.
  if (state->forks == 0 && state->is_claimed) return;
  std::memset(static_cast<void*>(state), 0, sizeof *state);  // Kernels before 4.14 do not wipe.
  base::forget_threads();
  record::forget_thread();
  sample::registry::forget();
  kernel::drop_inherited_handles();
}

}  // namespace

void watch_forks() { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

// In a child, whose handlers may also run before ours, the count of forks has been wiped.
OutsideFork::OutsideFork() : is_in_handler_(is_forking && state->forks != 0) {
  if (is_in_handler_) after_fork_in_parent();
}

OutsideFork::~OutsideFork() {
  if (is_in_handler_) begin_fork();
}

void wait_for_forks() {
  const unsigned own = is_forking ? 1 : 0;  // The caller may be a scope in the host's fork handler.
  const std::uint64_t deadline = base::kernel_ns(CLOCK_MONOTONIC) + kWaitForForksNs;
  while (state->forks > own && base::kernel_ns(CLOCK_MONOTONIC) < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace perfscope::runtime
