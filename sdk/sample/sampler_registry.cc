#include "sdk/sample/sampler_registry.h"

#include <linux/futex.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "sdk/base/arena.h"
#include "sdk/base/clock.h"
#include "sdk/base/host.h"
#include "sdk/base/mutex.h"
#include "sdk/base/system.h"
#include "sdk/model/saturating.h"
#include "sdk/record/registry.h"
#include "sdk/sample/ring_size.h"

namespace perfscope::sample::registry {
namespace {

constexpr unsigned kEndedSamplersToWakeFor = 8;
constexpr unsigned kBuckets = 2048;

struct SamplerRegistry {
  pthread_mutex_t mutex;
  // Written under the lock. They are one and the same until the rate changes.
  std::atomic<const Layout*> probing;
  std::atomic<const Layout*> ticking;
  ThreadSampler* samplers;          // Newest first.
  ThreadSampler* by_tid[kBuckets];  // The same, in shorter lists.
  ThreadSampler* ended_samplers;    // Those that the reader has yet to take.
  unsigned count;
  unsigned ended;
  unsigned lately_ended;  // It halves every second.
  std::uint64_t last_halved_ns;
  std::size_t bytes_for_rings;
  std::size_t bytes_in_rings;
  std::uint64_t opening_ns;
  ThreadSampler::Failure failure;
  std::atomic<std::uint64_t> announced;  // Raised before each such thread is created.
  std::atomic<std::uint32_t> bell;       // A futex, which orders nothing.
};

std::atomic<SamplerRegistry*> the_registry{nullptr};  // Set once. A fork wipes what it points to.

SamplerRegistry& state() { return *the_registry; }

bool ticks(const ThreadSampler& sampler) {
  return sampler.samples && sampler.muted_at_ns.get() == 0;
}

// The rest of these need the lock.

std::size_t choose_ring_bytes(const Layout& layout, bool samples) {
  SamplerRegistry& all = state();
  const std::uint64_t now_ns = base::kernel_ns(CLOCK_MONOTONIC);
  if (const std::uint64_t seconds = (now_ns - all.last_halved_ns) / 1'000'000'000) {
    all.lately_ended >>= std::min<std::uint64_t>(seconds, 31);
    all.last_halved_ns = now_ns;
  }
  return ring_bytes({samples ? layout.period_ns : 0, layout.copies_stacks, !layout.triggers.empty(),
                     model::sub_saturating(all.bytes_for_rings, all.bytes_in_rings), all.count,
                     all.lately_ended});
}

ThreadSampler*& bucket_of(int tid) { return state().by_tid[static_cast<unsigned>(tid) % kBuckets]; }

void mark_ended(ThreadSampler& sampler) {
  if (sampler.has_ended.get()) return;
  sampler.has_ended.publish(true);
  sampler.next_ended = std::exchange(state().ended_samplers, &sampler);
}

bool add(const Layout& layout, int tid, bool is_young, bool samples) {
  SamplerRegistry& all = state();
  ThreadSampler::Failure failure;
  ThreadSampler* sampler = ThreadSampler::open(
      layout, {tid, choose_ring_bytes(layout, samples), samples, is_young}, failure);
  if (sampler == nullptr) {
    // The layout's events are known to work, so ENODEV is a thread's exit with its group half open.
    const bool has_exited =
        failure.error == ESRCH || (failure.error == ENODEV && tid != base::this_tid());
    if (!has_exited) all.failure = failure;
    return has_exited;
  }
  sampler->next = std::exchange(all.samplers, sampler);
  if (sampler->next != nullptr) sampler->next->previous = sampler;
  sampler->next_in_bucket = std::exchange(bucket_of(tid), sampler);
  ++all.count;
  all.bytes_in_rings += sampler->ring().size();
  return true;
}

// A sampler that has ended stands for a thread that has, unless the caller is that thread.
bool add_missing(int tid, bool is_own) {
  const Layout* probing = state().probing;
  const Layout* ticking = state().ticking;
  bool lacks_probes = probing != nullptr;
  bool lacks_ticks = ticking != nullptr && ticking != probing;
  for (const ThreadSampler* sampler = bucket_of(tid); sampler != nullptr;
       sampler = sampler->next_in_bucket) {
    if (sampler->tid != tid || (is_own && sampler->has_ended.get())) continue;
    if (sampler->layout == probing) lacks_probes = false;
    if (sampler->layout == ticking && ticks(*sampler)) lacks_ticks = false;
  }
  return (!lacks_probes || add(*probing, tid, is_own, probing == ticking)) &&
         (!lacks_ticks || add(*ticking, tid, is_own, true));
}

void end_if_unused(ThreadSampler& sampler) {
  if (!ticks(sampler) && !sampler.is_watched && !sampler.has_other_work()) mark_ended(sampler);
}

template <typename Visit>
void for_own_samplers(Visit visit) {
  const int tid = base::this_tid();
  for (ThreadSampler* sampler = bucket_of(tid); sampler != nullptr;
       sampler = sampler->next_in_bucket) {
    if (sampler->tid == tid && !sampler->has_ended.get()) visit(*sampler);
  }
}

void add_own_samplers() {
  const std::uint64_t start = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID);
  add_missing(base::this_tid(), true);
  if (const Layout* ticking = state().ticking; ticking != nullptr && ticking->signal != 0) {
    unblock_signal(ticking->signal);
  }
  state().opening_ns += base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - start;
}

// What the ring holds so far fell in `path`.
record::RingWatch watch_own_ring(std::uint32_t path) {
  record::RingWatch watch;
  watch.version = record::process->watch_version;
  for_own_samplers([&](ThreadSampler& sampler) {
    if (!ticks(sampler)) return;
    if (!sampler.is_watched) sampler.scope_log.touch();
    const std::uint64_t head = sampler.ring().head();
    ScopeLog::note(&sampler.scope_log, head, path);
    sampler.is_watched = true;
    watch = {&sampler.page()->data_head, head, ScopeLog::note, &sampler.scope_log, watch.version};
  });
  return watch;
}

void note_watcher(record::Thread& thread) {
  for_own_samplers([&](ThreadSampler& sampler) {
    sampler.is_watched = &sampler.scope_log == thread.watch.context;
    sampler.scopes = sampler.is_watched ? &thread : nullptr;
    end_if_unused(sampler);
  });
}

// On the scope path, after a change of the rate. A scope in a signal handler may have interrupted
// the lock's holder, and then leaves this to the next.
void renew_watch(record::Thread& thread, const record::Node& innermost) {
  if (base::inside_library) return;
  const base::LibraryWork work;
  const base::Lock lock(state().mutex);
  thread.watch.check(innermost);
  add_own_samplers();
  thread.watch = watch_own_ring(innermost.path);
  note_watcher(thread);
}

void tell_recording_threads() {
  if (record::process == nullptr) return;
  record::process->renew_watch = renew_watch;
  ++record::process->watch_version;
}

}  // namespace

bool open(const Layout& layout, std::size_t locked_pages) {
  if (the_registry == nullptr) {
    the_registry = base::map_array<SamplerRegistry>(1, base::AtFork::kWiped);
  }
  if (the_registry == nullptr) return false;
  const base::Lock lock(state().mutex);
  state().probing = layout.is_usable() && !layout.triggers.empty() ? &layout : nullptr;
  state().ticking = layout.is_usable() && layout.period_ns != 0 ? &layout : nullptr;
  state().bytes_for_rings = bytes_for_rings(locked_pages);
  state().failure = {};
  tell_recording_threads();
  return true;
}

void change_ticks(const Layout* layout) {
  const base::Lock lock(state().mutex);
  for (ThreadSampler* sampler = state().samplers; sampler != nullptr; sampler = sampler->next) {
    if (!ticks(*sampler)) continue;
    sampler->stop_ticks();
    sampler->muted_at_ns.set(base::kernel_ns(CLOCK_MONOTONIC));
    end_if_unused(*sampler);
  }
  state().ticking = layout;
  state().failure = {};
  tell_recording_threads();
}

void close() {
  const base::Lock lock(state().mutex);
  state().probing = state().ticking = nullptr;
  for (ThreadSampler* sampler = state().samplers; sampler != nullptr; sampler = sampler->next) {
    sampler->stop();
  }
}

void forget() {
  if (SamplerRegistry* all = the_registry) std::memset(static_cast<void*>(all), 0, sizeof *all);
}

bool is_open() {
  return the_registry != nullptr && (state().ticking != nullptr || state().probing != nullptr);
}

void announce_thread() { ++state().announced; }

std::uint64_t announced_threads() { return state().announced; }

void add_this_thread() {
  if (!is_open()) return;
  const base::Lock lock(state().mutex);
  add_own_samplers();
}

record::SamplerLink link_scopes(const kernel::Plan& plan) {
  record::SamplerLink link;
  if (the_registry == nullptr) return link;
  const base::Lock lock(state().mutex);
  add_own_samplers();
  for_own_samplers([&](ThreadSampler& sampler) {
    const Layout& layout = *sampler.layout;
    if (link.lender == nullptr && (ticks(sampler) || sampler.has_other_work()) &&
        plan.hardware_group_count == 1 && layout.hardware == plan.groups[0].events &&
        (layout.user_access || !plan.groups[0].use_pages)) {
      sampler.is_lent = true;
      link.lender = sampler.handles;
    }
  });
  link.watch = watch_own_ring(0);
  return link;
}

void watch_scopes(record::Thread& thread) {
  if (thread.watch.head == nullptr) return;
  const base::Lock lock(state().mutex);
  note_watcher(thread);
}

void unwatch_scopes() {
  if (the_registry == nullptr) return;
  const base::Lock lock(state().mutex);
  for_own_samplers([](ThreadSampler& sampler) { sampler.scopes = nullptr; });
}

void end_this_thread() {
  if (the_registry == nullptr) return;
  bool is_piling_up = false;
  {
    const base::Lock lock(state().mutex);
    for_own_samplers([&](ThreadSampler& sampler) {
      sampler.timer.stop();
      mark_ended(sampler);
      ++state().lately_ended;
      is_piling_up = ++state().ended % kEndedSamplersToWakeFor == 0;
    });
  }
  if (is_piling_up) wake();
}

bool add_other_thread(int tid) {
  const base::Lock lock(state().mutex);
  return add_missing(tid, false);
}

bool is_current(const ThreadSampler& sampler) {
  const Layout* ticking = state().ticking;
  if (ticking == nullptr || ticking == state().probing) return sampler.layout == state().probing;
  return sampler.layout == ticking && ticks(sampler);
}

ThreadSampler* first() {
  const base::Lock lock(state().mutex);
  return state().samplers;
}

std::optional<std::uint32_t> innermost_path(const ThreadSampler& sampler) {
  const base::Lock lock(state().mutex);  // The thread's state stays its own meanwhile.
  // A thread that has entered or left no scope since the rate changed has not seen this ring yet.
  if (sampler.scopes == nullptr) {
    return sampler.is_watched ? 0 : record::innermost_path_of(sampler.tid);
  }
  const record::Node* node = __atomic_load_n(&sampler.scopes->current, __ATOMIC_ACQUIRE);
  if (node == nullptr) return std::nullopt;
  return node->path;
}

void replace(ThreadSampler& sampler) {
  const base::Lock lock(state().mutex);
  if (sampler.has_ended.get()) return;
  sampler.is_replaced = true;
  const bool stays = sampler.is_watched || sampler.is_lent;
  if (!stays) mark_ended(sampler);
  add(*sampler.layout, sampler.tid, false, ticks(sampler) && !stays);
}

void end(ThreadSampler& sampler) {
  const base::Lock lock(state().mutex);
  mark_ended(sampler);
}

ThreadSampler* take_ended() {
  const base::Lock lock(state().mutex);
  SamplerRegistry& all = state();
  ThreadSampler* sampler = all.ended_samplers;
  if (sampler == nullptr) return nullptr;
  all.ended_samplers = sampler->next_ended;
  (sampler->previous != nullptr ? sampler->previous->next : all.samplers) = sampler->next;
  if (sampler->next != nullptr) sampler->next->previous = sampler->previous;
  ThreadSampler** link = &bucket_of(sampler->tid);
  while (*link != sampler) link = &(*link)->next_in_bucket;
  *link = sampler->next_in_bucket;
  --all.count;
  all.bytes_in_rings -= sampler->ring().size();
  return sampler;
}

ThreadSampler::Failure last_failure() {
  const base::Lock lock(state().mutex);
  return state().failure;
}

std::uint64_t take_opening_ns() {
  const base::Lock lock(state().mutex);
  return std::exchange(state().opening_ns, 0);
}

void rest(std::chrono::nanoseconds time) {
  const timespec timeout = base::as_timespec(static_cast<std::uint64_t>(time.count()));
  base::system_call(SYS_futex, &state().bell, FUTEX_WAIT_PRIVATE, 0, &timeout);
  state().bell = 0;
}

void wake() {
  state().bell = 1;
  base::system_call(SYS_futex, &state().bell, FUTEX_WAKE_PRIVATE, 1);
}

}  // namespace perfscope::sample::registry
