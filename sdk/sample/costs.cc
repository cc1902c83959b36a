#include "sdk/sample/costs.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/own_threads.h"
#include "sdk/kernel/ring.h"
#include "sdk/kernel/trial.h"
#include "sdk/model/saturating.h"
#include "sdk/probes/stand_in.h"
#include "sdk/sample/thread_sampler.h"

namespace perfscope::sample {
namespace {

using Times = std::vector<std::uint64_t>;

constexpr std::size_t kTimedHits = 48;
constexpr std::size_t kTimedTicks = 12;
constexpr std::size_t kTimedSwitches = 24;
constexpr std::size_t kTrialRingBytes = 32 << 10;
constexpr std::uint64_t kTrialPeriodNs = 100'000;
constexpr std::uint64_t kPeriodOfWholeStacksNs = 100'000'000;  // Even in so small a ring.
constexpr std::uint64_t kLongestTickTrialNs = 50 * kTimedTicks * kTrialPeriodNs;

// The mean without the slowest quarter, which holds the cold first runs and any preemption.
std::uint64_t typical(Times times) {
  std::sort(times.begin(), times.end());
  times.resize(times.size() - times.size() / 4);
  return std::accumulate(times.begin(), times.end(), std::uint64_t{0}) /
         std::max<std::size_t>(times.size(), 1);
}

template <typename Call>
std::uint64_t time_calls(Call call, std::size_t count) {
  Times times(count);
  for (std::uint64_t& time : times) {
    const std::uint64_t start = base::kernel_ns(CLOCK_MONOTONIC);
    call();
    time = base::kernel_ns(CLOCK_MONOTONIC) - start;
  }
  return typical(std::move(times));
}

std::uint64_t time_hits() { return time_calls(probes::hit_stand_ins, kTimedHits); }

// A tick shows as a gap between readings of the clock, across which the ring has grown.
std::uint64_t time_ticks(ThreadSampler& sampler) {
  kernel::Ring ring = sampler.ring();
  Times gaps;
  gaps.reserve(kTimedTicks);
  std::uint64_t before = base::kernel_ns(CLOCK_MONOTONIC);
  std::uint64_t earlier = before;
  std::uint64_t seen = ring.head();
  const std::uint64_t deadline = before + kLongestTickTrialNs;
  while (gaps.size() < kTimedTicks && before < deadline) {
    const std::uint64_t head = ring.head();
    const std::uint64_t now = base::kernel_ns(CLOCK_MONOTONIC);
    // The tick came after the previous look at the ring, so at most two readings ago.
    if (std::exchange(seen, head) != head) {
      gaps.push_back(now - earlier);
      ring.skip_to(head);
    }
    earlier = std::exchange(before, now);
  }
  return typical(std::move(gaps));
}

ThreadSampler* open_trial(const Layout& layout, bool samples) {
  ThreadSampler::Failure ignored;
  return ThreadSampler::open(layout, {0, kTrialRingBytes, samples, false}, ignored);
}

// The kernel takes some 50 ms to remove a uprobe, a kprobe or a tracepoint.
void close_in_background(ThreadSampler& sampler) {
  sampler.leader().disable();
  if (const auto thread = base::start_thread("perfscope-close", [&] { sampler.close(); })) {
    pthread_detach(*thread);
  } else {
    sampler.close();
  }
}

// The group is the real one but for its triggers, since a hit's record holds every member's count.
std::uint64_t measure_hit(const Layout& layout, const probes::Trigger& trigger,
                          const symbols::Modules& modules) {
  Layout trial = layout;
  trial.triggers = {trigger};
  if (!probes::make_stand_in(trial.triggers[0], modules)) return 0;
  const std::uint64_t without = time_hits();
  ThreadSampler* sampler = open_trial(trial, false);
  if (sampler == nullptr) return 0;
  const std::uint64_t with = time_hits();
  if (trigger.mechanism == probes::Mechanism::kBreakpoint) {
    sampler->close();  // The thread needs the breakpoint back.
  } else {
    close_in_background(*sampler);
  }
  return model::sub_saturating(with, without);
}

std::uint64_t measure_tick(const Layout& layout) {
  Layout trial = layout;
  trial.triggers.clear();
  trial.leader.sample_period = std::min(layout.period_ns, kTrialPeriodNs);
  trial.period_ns = std::max(layout.period_ns, kPeriodOfWholeStacksNs);
  ThreadSampler* sampler = open_trial(trial, true);
  if (sampler == nullptr) return 0;
  const std::uint64_t ns = time_ticks(*sampler);
  sampler->close();
  return ns;
}

// The timer itself rides on the kernel's own tick, so the signal is all that there is to pay for.
std::uint64_t measure_signal(const Layout& layout) {
  ThreadSampler* sampler = open_trial(layout, true);
  if (sampler == nullptr) return 0;
  sampler->timer.stop();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, nullptr, &before);
  unblock_signal(layout.signal);
  const std::uint64_t ns = time_calls([&] { sampler->timer.fire(); }, kTimedTicks);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  sampler->close();
  return ns;
}

// Of the triggers, only breakpoints add to a context switch.
std::uint64_t measure_restart(const Layout& layout, std::uint64_t period_ns) {
  Layout trial = layout;
  trial.triggers.clear();
  for (const probes::Trigger& trigger : layout.triggers) {
    if (trigger.mechanism == probes::Mechanism::kBreakpoint) trial.triggers.push_back(trigger);
  }
  trial.leader.sample_period = period_ns;
  ThreadSampler* sampler = open_trial(trial, period_ns != 0);
  if (sampler == nullptr) return 0;
  const std::uint64_t ns = kernel::time_switch(
      sampler->leader(), [](auto call) { return time_calls(call, kTimedSwitches); });
  sampler->close();
  return ns;
}

// A switch costs much more if the sampling timer is the CPU's next one, as the hardware must then
// be set anew. Its rival is the kernel's own tick, and each is at a random point of its period.
std::uint64_t measure_switch(const Layout& layout) {
  if (layout.period_ns == 0) return measure_restart(layout, 0);
  const double ratio =
      static_cast<double>(layout.period_ns) / static_cast<double>(base::kernel_tick_ns());
  const double is_next = ratio < 1 ? 1 - ratio / 2 : 1 / (2 * ratio);
  const auto if_next = static_cast<double>(measure_restart(layout, kTrialPeriodNs));
  const auto if_not = static_cast<double>(measure_restart(layout, 1'000'000'000));
  return static_cast<std::uint64_t>(is_next * if_next + (1 - is_next) * if_not);
}

}  // namespace

Costs measure_costs(const Layout& layout, const symbols::Modules& modules) {
  Costs costs;
  if (!layout.is_usable()) return costs;
  if (layout.signal != 0) {
    costs.tick_ns = measure_signal(layout);
    return costs;
  }
  costs.switch_ns = measure_switch(layout);
  if (layout.period_ns != 0) costs.tick_ns = measure_tick(layout);
  std::map<std::pair<probes::Mechanism, probes::Replay>, std::uint64_t> by_kind;
  for (const probes::Trigger& trigger : layout.triggers) {
    const auto [known, is_new] = by_kind.try_emplace({trigger.mechanism, trigger.replay});
    if (is_new) known->second = measure_hit(layout, trigger, modules);
    costs.hit_ns.push_back(known->second);
  }
  if (std::count(costs.hit_ns.begin(), costs.hit_ns.end(), 0) != 0) {
    costs.problem = Status::error(
        "the cost of a hit could not be timed, so it is in the times and not in the overhead",
        "allow some microseconds for each call");
  }
  return costs;
}

}  // namespace perfscope::sample
