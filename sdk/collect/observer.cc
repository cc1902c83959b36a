#include "sdk/collect/observer.h"

#include <sys/resource.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/own_threads.h"
#include "sdk/base/text.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/model/merge.h"
#include "sdk/sample/costs.h"
#include "sdk/sample/ring_size.h"
#include "sdk/sample/sampler_registry.h"
#include "sdk/sample/shortfall.h"
#include "sdk/symbols/libdw.h"

namespace perfscope::collect {
namespace {

using std::chrono::milliseconds;

constexpr const char* kThreadName = "perfscope-watch";
constexpr milliseconds kTick{40};
constexpr milliseconds kTickWithNoSamplers{100};
constexpr milliseconds kHurriedTick{2};
constexpr unsigned kTicksPerLookAtHost = 10;
constexpr unsigned kTicksPerThoroughLookAtCpus = 40;

// With its costs. A forked child takes its parent's rather than time them, as it may be about to
// exec.
sample::Layout make_layout(const config::ObserveConfig& settings, const kernel::Plan& plan,
                           sample::Counters counters, const symbols::Modules& modules,
                           const sample::Layout* earlier = nullptr) {
  sample::Layout layout(settings, plan, modules, counters);
  const bool is_alike = earlier != nullptr && earlier->is_usable() && earlier->triggers.empty() &&
                        layout.triggers.empty() && earlier->period_ns == layout.period_ns &&
                        earlier->signal == layout.signal &&
                        earlier->members.size() == layout.members.size();
  layout.costs = is_alike ? earlier->costs : sample::measure_costs(layout, modules);
  return layout;
}

const symbols::Modules& prepared(symbols::Modules& modules, const config::ObserveConfig& settings) {
  if (!settings.wants_samplers()) return modules;
  symbols::load_libdw();
  if (!settings.probes.empty()) modules.place(modules.list());
  return modules;
}

// Any program is so at its start, with its page faults; hence the minimum.
bool is_mostly_in_kernel() {
  constexpr long kLeastUs = 50'000;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto in_us = [](const timeval& time) { return time.tv_sec * 1'000'000 + time.tv_usec; };
  return in_us(usage.ru_stime) > std::max(in_us(usage.ru_utime), kLeastUs);
}

void sort_samples(std::vector<Sample>& samples) {
  Snapshot holder;
  holder.samples = std::move(samples);
  model::normalize(holder);
  samples = std::move(holder.samples);
}

}  // namespace

Observer::Observer(const config::ObserveConfig& settings, const kernel::Plan& plan,
                   sample::Counters counters, Observer* earlier)
    : earlier_(earlier),
      cpu_at_start_ns_(base::kernel_ns(CLOCK_THREAD_CPUTIME_ID)),
      layout_(make_layout(settings, plan, counters, prepared(modules_, settings),
                          earlier != nullptr ? &earlier->layout_ : nullptr)),
      profile_(layout_.probes),
      reader_(layout_, modules_),
      finder_(reader_) {
  if (settings.system) {
    totals::Choice events =
        totals::choose_events(plan, layout_.is_usable() && layout_.leader.pinned);
    system_.emplace(std::move(events.system));
    process_.emplace(std::move(events.process));
  }
  if (!sample::registry::open(layout_, settings.locked_pages)) throw std::bad_alloc();
  const std::lock_guard lock(mutex_);
  if (settings.hz != 0) set_rate(&layout_, settings.hz);
  start_watching();
  overhead_.add(base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start_ns_);
}

// With the mutex held, and no thread.
void Observer::start_watching() {
  is_needed_ = sample::registry::is_open() || system_;
  if (!is_needed_) return;
  start_thread();
  finder_.find_all();
  // From here on the rings tell of new code.
  if (sample::registry::is_open()) modules_.place(modules_.list());
}

// With the mutex held.
void Observer::set_rate(const sample::Layout* layout, unsigned hz) {
  rate_.set(layout, hz);
  if (layout != nullptr && layout->is_usable()) has_sampled_ = true;
}

// The old samplers stop before the new ones start, so no stretch of time is in the samples of both.
// What lies between them counts as unsampled.
void Observer::change_rate(const config::ObserveConfig& settings, const kernel::Plan& plan,
                           sample::Counters counters) {
  if (has_stopped_) return;
  const std::uint64_t start_ns = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID);
  const sample::Layout* layout = nullptr;
  if (settings.hz != 0) {
    symbols::load_libdw();
    if (!layout_.triggers.empty()) counters = sample::Counters::kTaken;
    config::ObserveConfig ticks_only = settings;
    ticks_only.probes.clear();
    sample::Layout made = make_layout(ticks_only, plan, counters, {});
    // One that could not be used has no samplers, and what it lacked may be there by now.
    auto [entry, is_new] = later_layouts_.try_emplace(
        {settings.hz, settings.signal, settings.prefers_signal, counters}, made);
    const std::lock_guard lock(mutex_);
    if (!entry->second.is_usable()) entry->second = std::move(made);
    layout = &entry->second;
  }
  end_thread();
  {
    const std::lock_guard lock(mutex_);
    sample::registry::change_ticks(nullptr);
    reader_.finish_all();
    reader_.read_all_for_writing();
    rate_.add_unsampled(reader_.builder().sampled_ns());
    overhead_.add_switches(layout_, rate_.layout());
    set_rate(layout, settings.hz);
  }
  close_ended_samplers();  // The new rings may need their locked memory.
  const std::lock_guard lock(mutex_);
  if (layout != nullptr && layout->is_usable()) sample::registry::change_ticks(layout);
  start_watching();
  overhead_.add(base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

void Observer::follow_kernel_share(const config::ObserveConfig& settings,
                                   const kernel::Plan& plan) {
  const sample::Layout* ticking = rate_.layout();
  if (settings.signal == 0 || ticking == nullptr || !ticking->is_usable() || ticking->sees_kernel ||
      !layout_.triggers.empty() || !is_mostly_in_kernel() ||
      !sample::claim_signal(settings.signal).ok()) {
    return;
  }
  config::ObserveConfig by_signal = settings;
  by_signal.prefers_signal = true;
  change_rate(by_signal, plan, sample::Counters::kTaken);
}

// With the mutex held.
void Observer::start_thread() {
  if (base::are_threads_paused()) return;
  leaving_ = false;
  thread_ = base::start_thread(kThreadName, [this] { run(); });
  failure_ = thread_ ? Status() : base::explain_missing_thread("rings fill up");
}

void Observer::end_thread() {
  leaving_ = true;
  sample::registry::wake();
  if (thread_) base::join_thread(*std::exchange(thread_, std::nullopt));
}

Status Observer::follow_pause() {
  if (base::are_threads_paused()) {
    end_thread();
    return {};
  }
  const std::lock_guard lock(mutex_);
  if (is_needed_ && !thread_) start_thread();
  return failure_;
}

std::vector<Status> Observer::problems() {
  const std::lock_guard lock(mutex_);
  std::vector<Status> problems;
  const auto note = [&](const std::string& subject, const Status& problem) {
    if (problem.ok()) return;
    problems.push_back(Status::error(subject + ": " + problem.cause(), problem.remedy()));
  };
  if (rate_.layout() != nullptr) note("PERFSCOPE_SAMPLE_HZ", rate_.layout()->problem);
  for (const probes::Probe& probe : layout_.probes) {
    note("PERFSCOPE_PROBES: " + base::quote(probe.name), probe.problem);
  }
  if (!failure_.ok()) problems.push_back(failure_);
  if (finder_.is_blind()) problems.push_back(sample::explain_blindness());
  return problems;
}

// Closing a tracepoint or a uprobe can take a tenth of a second, so no lock is held meanwhile.
void Observer::close_ended_samplers() {
  while (true) {
    std::unique_lock lock(mutex_);
    sample::ThreadSampler* sampler = sample::registry::take_ended();
    if (sampler == nullptr) return;
    reader_.forget(*sampler);
    lock.unlock();
    sampler->close();
  }
}

// With the profile's mutex held, and not the other.
void Observer::name_samples(sample::Batch batch) {
  const auto release = [&](sample::Batch* named) {
    const std::lock_guard lock(mutex_);
    named->release_modules();
  };
  const std::unique_ptr<sample::Batch, decltype(release)> holder(&batch, release);
  profile_.add(batch);
}

void Observer::tick(std::uint64_t number) {
  const auto listing = finder_.list_if_due(number);
  const std::lock_guard lock(mutex_);
  finder_.find_new(number, listing);
  rate_.check_signal();
  if (system_) system_->follow_cpus(number % kTicksPerThoroughLookAtCpus == 0);
}

void Observer::run() {
  using std::chrono::steady_clock;
  const milliseconds period = sample::registry::is_open() ? kTick : kTickWithNoSamplers;
  std::chrono::nanoseconds longest_rest(sample::kShortestRestNs);
  steady_clock::time_point next_tick = steady_clock::now() + period;
  steady_clock::time_point hurry_until = layout_.triggers.empty() ? steady_clock::now() : next_tick;
  sample::Overhead::ThreadUsage usage;
  while (!leaving_) {
    const steady_clock::time_point now = steady_clock::now();
    sample::registry::rest(
        now < hurry_until ? kHurriedTick : std::min(std::max(next_tick, now) - now, longest_rest));
    try {
      if (steady_clock::now() >= next_tick) {
        next_tick = steady_clock::now() + period;
        tick(++ticks_);
        if (ticks_ % kTicksPerLookAtHost == 0 &&
            base::host_threads() != base::HostThreads::kRunning) {
          return;
        }
      }
      close_ended_samplers();
      std::unique_lock lock(mutex_);
      if (reader_.read_all()) hurry_until = steady_clock::now() + 4 * period;
      longest_rest = sample::registry::is_open()
                         ? std::chrono::nanoseconds(reader_.longest_rest_ns())
                         : period;
      if (reader_.builder().batch().is_large()) {
        if (const std::unique_lock naming(profile_mutex_, std::try_to_lock); naming) {
          sample::Batch batch = reader_.builder().take();
          lock.unlock();
          name_samples(std::move(batch));
          lock.lock();
        }
      }
      overhead_.add_this_thread(usage);
    } catch (const std::bad_alloc&) {  // The next tick may find memory again.
    }
  }
}

void Observer::stop() {
  if (std::exchange(has_stopped_, true)) return;
  is_needed_ = false;
  sample::registry::close();
  end_thread();
  const std::lock_guard lock(mutex_);
  reader_.finish_all();
  if (process_) process_->close();
  if (system_) system_->close();
}

void Observer::discard() {
  stop();
  for (sample::ThreadSampler* sampler = sample::registry::first(); sampler != nullptr;
       sampler = sampler->next) {
    sample::registry::end(*sampler);
  }
  close_ended_samplers();
}

Status Observer::shortfall(const sample::Layout& layout) const {
  if (!failure_.ok()) return failure_;
  if (finder_.is_blind()) return sample::explain_blindness();
  return sample::explain_missing_samplers(layout);
}

void Observer::write_probes(Snapshot& snapshot) {
  for (const probes::Probe& probe : layout_.probes) {
    Status problem = probe.problem;
    if (problem.ok()) {
      problem = finder_.has_lost_triggers() ? kernel::closed_by_host() : shortfall(layout_);
    }
    if (problem.ok() && reader_.unannounced_threads() != 0) {
      problem = sample::explain_late_threads(reader_.unannounced_threads());
    }
    if (problem.ok()) problem = layout_.costs.problem;
    if (problem.ok()) continue;
    snapshot.events["probe:" + probe.name] = {probe.problem.ok(), probe.problem.ok() ? "ring" : "",
                                              problem.cause(), problem.remedy()};
  }
}

void Observer::write(Snapshot& piece) {
  // Once sampling has stopped, there is no thread to do this, unless there are probes.
  if (layout_.triggers.empty()) close_ended_samplers();
  const std::lock_guard naming(profile_mutex_);
  std::unique_lock lock(mutex_);
  if (system_) {
    process_->write(piece);
    system_->write(piece);
  }
  reader_.read_all_for_writing();
  reader_.write(piece);  // With what the ticks and the hits have cost.
  rate_.add_unsampled(reader_.builder().sampled_ns());
  rate_.write(piece, rate_.layout() != nullptr ? shortfall(*rate_.layout()) : Status(),
              reader_.has_lost_kernel());
  write_probes(piece);
  overhead_.add_switches(layout_, rate_.layout());
  piece.overhead_ns += overhead_.take_ns() + sample::registry::take_opening_ns();
  sample::Batch batch = reader_.builder().take();
  lock.unlock();

  name_samples(std::move(batch));
  if (!piece.sampling) return;
  SamplingTotals& sampling = *piece.sampling;
  const Status problem = sample::both(
      sampling.reason.empty() ? Status() : Status::error(sampling.reason, sampling.remedy),
      profile_.shortcoming());
  sampling.reason = problem.cause();
  sampling.remedy = problem.remedy();
}

// With the profile's mutex held.
void Observer::spell_samples(Snapshot& sum, sample::Period period, sample::NamePath name_path) {
  sum.samples = profile_.samples(period, name_path);
  sort_samples(sum.samples);
  const std::uint64_t offset_ns =
      base::kernel_ns(CLOCK_REALTIME) - base::kernel_ns(CLOCK_MONOTONIC);
  profile_.add_to(sum.traces, offset_ns, name_path);
  for (Trace& trace : sum.traces) sort_samples(trace.samples);
}

void Observer::add_samples(Snapshot& sum, sample::Period period, sample::NamePath name_path) {
  const std::lock_guard naming(profile_mutex_);
  spell_samples(sum, period, name_path);
}

void Observer::close_interval(Snapshot& interval, sample::NamePath name_path) {
  const std::lock_guard naming(profile_mutex_);
  spell_samples(interval, sample::Period::kOpenInterval, name_path);
  profile_.close_interval();
}

}  // namespace perfscope::collect
