// The public functions that are off the scope path.
#include <perfscope/control.h>
#include <perfscope/count.h>
#include <perfscope/internal/measurement.h>
#include <perfscope/options.h>
#include <perfscope/sink.h>

#include <utility>

#include "sdk/base/host.h"
#include "sdk/base/note.h"
#include "sdk/record/meter.h"
#include "sdk/runtime/control.h"
#include "sdk/runtime/forks.h"
#include "sdk/runtime/process_life.h"
#include "sdk/runtime/process_state.h"
#include "sdk/runtime/thread_life.h"

PERFSCOPE_NAMESPACE_BEGIN
namespace {

// Runs `work` as the library's own, unless that could deadlock; then the result is `refusal`.
template <typename Work, typename Result>
Result guarded(Work work, Result refusal) {
  if (runtime::is_reentry()) return refusal;
  const base::LibraryWork library_work;
  runtime::load_early();
  const runtime::OutsideFork outside_fork;
  return work();
}

template <typename Work>
Status guarded(Work work) {
  if (!runtime::is_reentry()) return guarded(work, Status());
  return Status::error("perfscope was called from inside itself",
                       "call it from ordinary code, not from an allocator or a signal handler");
}

// For the preloaded library, which pauses every copy's threads around unshare() and setns().
[[gnu::used]] void pause_hook(bool pause) noexcept asm("perfscope_own_pause_hook");
void pause_hook(bool pause) noexcept try {
  guarded(pause ? runtime::pause_threads : runtime::resume_threads);
} catch (const std::bad_alloc&) {  // The host's call then fails as it did before.
}
PERFSCOPE_NOTE(3, "perfscope_own_pause_hook");

}  // namespace

void register_thread(std::string_view name) noexcept {
  if (runtime::attach(false)) record::name_thread(name);
}

void set_enabled(bool enabled) noexcept {
  if (enabled) {
    record::mode &= ~record::kSwitchedOff;
  } else {
    record::mode |= record::kSwitchedOff;
  }
}

Snapshot snapshot() {
  const auto totals = [] {
    runtime::Exporter* exporter = runtime::started_exporter();
    return exporter != nullptr ? exporter->totals() : Snapshot();
  };
  return guarded(totals, Snapshot());
}

Status flush() {
  return guarded([] {
    runtime::Exporter* exporter = runtime::started_exporter();
    return exporter != nullptr ? exporter->flush() : Status();
  });
}

Status shutdown() { return guarded(runtime::shut_down); }

Status pause_threads() { return guarded(runtime::pause_threads); }

Status resume_threads() { return guarded(runtime::resume_threads); }

Status configure(const Options& options) {
  return guarded([&] { return runtime::configure(options); });
}

SinkId add_sink(std::unique_ptr<Sink> sink) {
  return guarded([&] { return runtime::add_sink(std::move(sink)); }, SinkId::kNone);
}

Status remove_sink(SinkId id) {
  return guarded([&] {
    if (id == SinkId::kNone || runtime::remove_sink(id)) return Status();
    return Status::error("there is no such sink", "pass what add_sink() returned, once");
  });
}

namespace internal {

Counts count_call(void (*call)(void*), void* argument) {
  runtime::attach(false);
  const record::Meter meter(call, argument);

  const base::KeepErrno keep_errno;
  Counts counts;
  counts.wall_ns = meter.wall_ns();
  for (unsigned e = 0; e < kernel::kMaxEvents; ++e) {
    if (const auto value = meter.value(e)) {
      counts.events.emplace(record::tables.plan->events[e].event->name, *value);
    }
  }
  counts.task_clock_ns = counts["task-clock"];
  counts.context_switches = counts["context-switches"];
  counts.page_faults = counts["page-faults"];
  counts.cycles = counts["cycles"];
  counts.instructions = counts["instructions"];
  counts.branch_misses = counts["branch-misses"];
  counts.cache_misses = counts["cache-misses"];
  return counts;
}

ByName<EventStatus> describe_events() {
  return guarded(runtime::describe_events, ByName<EventStatus>());
}

void drop_default_sink() {
  guarded([] {
    runtime::drop_default_sink();
    return Status();
  });
}

}  // namespace internal
PERFSCOPE_NAMESPACE_END
