#include "sdk/sample/thread_sampler.h"

#include <sys/mman.h>

#include <algorithm>

#include "sdk/base/arena.h"
#include "sdk/base/clock.h"
#include "sdk/base/system.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/kernel/perf_api.h"
#include "sdk/sample/ring_size.h"

namespace perfscope::sample {
namespace {

// An event that writes to the leader's ring. The kernel allows that only within one thread.
int open_writer(ThreadSampler& sampler, kernel::Handle& handle, const perf_event_attr& attr) {
  const int error = handle.open(attr, &sampler.leader(), sampler.tid);
  return error != 0 ? error : handle.redirect(sampler.leader());
}

perf_event_attr leader_of(const ThreadSampler& sampler) {
  perf_event_attr attr = sampler.layout->leader;
  if (sampler.has_lost_kernel) {
    attr.exclude_kernel = attr.exclude_hv = true;
    attr.context_switch = sampler.layout->switches.has_value();
  }
  if (!sampler.samples) attr.sample_period = 0;
  attr.sample_stack_user = sampler.stack_bytes;
  return attr;
}

std::uint64_t random_part_of(std::uint64_t period_ns) {
  return 1 + (base::cpu_ticks() * 0x9e3779b97f4a7c15 >> 32) % period_ns;
}

void open_first_tick(ThreadSampler& sampler) {
  perf_event_attr attr = leader_of(sampler);
  attr.task = attr.mmap = attr.mmap2 = attr.context_switch = attr.pinned = false;
  attr.sample_period = random_part_of(attr.sample_period);
  if (open_writer(sampler, sampler.first_tick, attr) != 0 ||
      sampler.first_tick.enable_once() != 0) {
    return sampler.first_tick.close();
  }
  sampler.first_tick_id = sampler.first_tick.id();
  sampler.first_tick_ns = attr.sample_period;
}

// Asked for more often than the kernel ticks, it fires at every tick.
ThreadSampler::Failure open_timer(ThreadSampler& sampler) {
  const Layout& layout = *sampler.layout;
  sampler.size = sampler.first_trigger = 1;
  const std::uint64_t period_ns =
      layout.period_ns > base::kernel_tick_ns() ? layout.period_ns : layout.period_ns / 4;
  return {sampler.timer.open(sampler.tid, layout.signal, random_part_of(period_ns), period_ns)};
}

ThreadSampler::Failure open_events(ThreadSampler& sampler, const ThreadSampler::Request& request) {
  const Layout& layout = *sampler.layout;
  kernel::Handle& leader = sampler.leader();
  if (sampler.samples && layout.copies_stacks) {
    sampler.stack_bytes = stack_bytes(request.ring_bytes, layout.period_ns);
  }
  int leader_error = leader.open(leader_of(sampler), nullptr, sampler.tid);
  if (kernel::is_refusal(leader_error) && layout.sees_kernel) {
    sampler.has_lost_kernel = true;
    leader_error = leader.open(leader_of(sampler), nullptr, sampler.tid);
  }
  if (leader_error != 0) return {leader_error, false};
  sampler.size = 1;
  const std::size_t pages = std::max<std::size_t>(request.ring_bytes / kernel::page_size(), 1);
  if (const int error = leader.map(pages)) return {error, true};
  for (perf_event_attr member : layout.members) {
    if (sampler.has_lost_kernel && (layout.may_exclude_kernel >> (sampler.size - 1) & 1) != 0) {
      member.exclude_kernel = true;
    }
    kernel::Handle& handle = sampler.handles[sampler.size++];
    if (const int error = handle.open(member, &leader, sampler.tid)) {
      return {error, false, kernel::is_refusal(error)};
    }
    if (const int error = handle.map()) return {error, true};
    handle.close_descriptor();
  }
  sampler.first_trigger = sampler.size;
  for (const probes::Trigger& trigger : layout.triggers) {
    if (const int error = open_writer(sampler, sampler.handles[sampler.size++], trigger.attr)) {
      return {error, false, kernel::is_refusal(error)};
    }
  }
  const bool frugal = kernel::are_descriptors_scarce();
  if (sampler.samples && request.is_young && !frugal) open_first_tick(sampler);
  if (const int error = leader.enable()) return {error, false};
  if (frugal && layout.hardware == 0) leader.close_descriptor();
  return {};
}

}  // namespace

ThreadSampler* ThreadSampler::open(const Layout& layout, const Request& request, Failure& failure) {
  ThreadSampler* sampler = base::map_array<ThreadSampler>(1, base::AtFork::kWiped);
  if (sampler == nullptr) {
    failure = {ENOMEM, true};
    return nullptr;
  }
  sampler->layout = &layout;
  sampler->tid = request.tid;
  sampler->samples = request.samples;
  failure = layout.signal != 0 ? open_timer(*sampler) : open_events(*sampler, request);
  if (failure.error == 0) return sampler;
  sampler->close();
  if (!failure.at_mmap || request.ring_bytes <= kernel::page_size()) return nullptr;
  // The size of the stacks goes with that of the ring, and is fixed at the opening.
  Request smaller = request;
  smaller.ring_bytes /= 2;
  return open(layout, smaller, failure);
}

perf_event_mmap_page* ThreadSampler::page() const {
  return layout->signal != 0 ? timer.page() : const_cast<perf_event_mmap_page*>(handles[0].page());
}

void ThreadSampler::stop_ticks() {
  if (!has_other_work()) return stop();
  leader().stop_sampling();
}

void ThreadSampler::stop() {
  timer.stop();
  leader().disable();
}

void ThreadSampler::close() {
  const base::KeepErrno keep_errno;
  timer.close();
  first_tick.close();
  while (size > 0) handles[--size].close();
  munmap(this, sizeof *this);
}

}  // namespace perfscope::sample
