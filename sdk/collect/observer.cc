#include "sdk/collect/observer.h"

#include <sys/resource.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/own_threads.h"
#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/config/sample_signal.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/model/merge.h"
#include "sdk/sample/costs.h"
#include "sdk/sample/ring_size.h"
#include "sdk/sample/sampler_registry.h"
#include "sdk/symbols/libdw.h"

namespace perfscope::collect {
namespace {

using std::chrono::milliseconds;

constexpr const char* kThreadName = "perfscope-watch";
constexpr milliseconds kTick{40};
constexpr milliseconds kTickWithNoSamplers{100};
constexpr milliseconds kHurriedTick{2};
constexpr unsigned kTicksPerThoroughOne = 10;

// Listing threads takes microseconds for each, so it waits a tick longer for each so many. The
// rings tell of nearly all new threads sooner.
constexpr std::size_t kThreadsPerTickOfDelay = 16;

// A forked child's costs are its parent's, and it may be about to exec.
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

Status both(const Status& first, const Status& second) {
  if (first.ok() || second.ok()) return first.ok() ? second : first;
  return Status::error(first.cause() + "; " + second.cause(),
                       first.remedy() + "; " + second.remedy());
}

// Page faults and the like make the start of any program look so, hence the least time.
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

Status explain_blindness() {
  return Status::error(
      "/proc is missing or is another PID namespace's, so threads with no scope may not be found",
      "mount /proc, also inside a chroot, or link perfscope::threads");
}

Status explain_late_threads(std::uint64_t count) {
  return Status::error("calls may be missing, as " + std::to_string(count) +
                           (count == 1 ? " thread was" : " threads were") +
                           " probed late or ended too soon",
                       "link perfscope::threads, or use `perfscope run`");
}

std::uint64_t switches_in(const kernel::Accounts& accounts) {
  return static_cast<std::uint64_t>(accounts[kernel::Source::kSwitches]);
}

std::uint64_t process_switches() { return switches_in(kernel::read_process_accounts()); }

std::uint64_t thread_switches() {
  kernel::Accounts accounts;
  kernel::read_thread_accounts(accounts);
  return switches_in(accounts);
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
      booked_cpu_ns_(base::kernel_ns(CLOCK_PROCESS_CPUTIME_ID)),
      booked_switches_(process_switches()) {
  if (settings.system) {
    totals::Choice events =
        totals::choose_events(plan, layout_.is_usable() && layout_.leader.pinned);
    system_.emplace(std::move(events.system));
    process_.emplace(std::move(events.process));
  }
  if (!sample::registry::open(layout_, settings.locked_pages)) throw std::bad_alloc();
  const std::lock_guard lock(mutex_);
  if (settings.hz != 0) set_ticks(&layout_, settings.hz);
  follow_need();
  own_cpu_ns_ += base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start_ns_;
}

// With the mutex held, and no thread.
void Observer::follow_need() {
  is_needed_ = sample::registry::is_open() || system_;
  if (!is_needed_) return;
  start_thread();
  find_threads(base::list_threads(), Search::kFirst);
  if (!base::is_library_thread(base::this_tid())) {
    sample::registry::add_this_thread();
  }
  // From here on the rings tell of new code.
  if (sample::registry::is_open()) modules_.place(modules_.list());
}

// With the mutex held.
void Observer::set_ticks(const sample::Layout* layout, unsigned hz) {
  ticks_layout_ = layout;
  signal_loss_ = {};
  if (layout == nullptr) return;
  has_sampled_ = has_sampled_ || layout->is_usable();
  if (!sampling_) sampling_.emplace();
  if (layout->signal != 0) {
    hz = std::min(hz, static_cast<unsigned>((2'000'000'000 / base::kernel_tick_ns() + 1) / 2));
  }
  sampling_->hz = hz;
  sampling_->kernel = layout->sees_kernel;
  sampling_->via = layout->signal != 0 ? "signal" : "";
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
    for (sample::ThreadSampler* sampler = sample::registry::first(); sampler != nullptr;
         sampler = sampler->next) {
      reader_.finish(*sampler);
    }
    reader_.read_all_for_writing();
    book_unsampled_time();
    book_switches();
    set_ticks(layout, settings.hz);
  }
  close_ended_samplers();  // The new rings may need their locked memory.
  const std::lock_guard lock(mutex_);
  if (layout != nullptr && layout->is_usable()) sample::registry::change_ticks(layout);
  follow_need();
  own_cpu_ns_ += base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

void Observer::follow_kernel_share(const config::ObserveConfig& settings,
                                   const kernel::Plan& plan) {
  if (settings.signal == 0 || ticks_layout_ == nullptr || !ticks_layout_->is_usable() ||
      ticks_layout_->sees_kernel || !layout_.triggers.empty() || !is_mostly_in_kernel() ||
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
  if (ticks_layout_ != nullptr) note("PERFSCOPE_SAMPLE_HZ", ticks_layout_->problem);
  for (const probes::Probe& probe : layout_.probes) {
    note("PERFSCOPE_PROBES: " + base::quote(probe.name), probe.problem);
  }
  if (!failure_.ok()) problems.push_back(failure_);
  if (is_blind_) problems.push_back(explain_blindness());
  return problems;
}

void Observer::find_threads(const std::vector<int>& threads, Search search) {
  const bool thorough = search != Search::kQuick;
  if (!sample::registry::is_open()) return;
  is_blind_ = is_blind_ || (threads.empty() && !base::can_list_threads());
  if (thorough) passed_over_.clear();  // What one of them lacked may be there by now.
  std::vector<int> sampled;
  for (sample::ThreadSampler* sampler = sample::registry::first(); sampler != nullptr;
       sampler = sampler->next) {
    if (sample::registry::is_current(*sampler)) sampled.push_back(sampler->tid);
    if (sampler->has_ended.get()) continue;
    if (!std::binary_search(threads.begin(), threads.end(), sampler->tid)) {
      // It may only be newer than the list.
      if (!base::is_thread_alive(sampler->tid)) sample::registry::end(*sampler);
    } else if (!sampler->layout->triggers.empty() && !sampler->is_replaced &&
               (thorough || sampler->tid == getpid()) &&
               sampler->handles[sampler->size - 1].is_stale()) {
      reader_.finish(*sampler);
      sample::registry::replace(*sampler);
      has_lost_triggers_ = true;
    }
  }
  std::sort(sampled.begin(), sampled.end());
  for (const int tid : threads) {
    if (std::binary_search(sampled.begin(), sampled.end(), tid)) continue;
    if (!passed_over_.insert(tid).second || base::is_library_thread(tid)) continue;
    if (search != Search::kFirst && !base::is_library_thread(tid, true)) {
      reader_.note_unobserved_thread();
    }
    // After a failure the rest would fail too. They get their turn.
    if (!sample::registry::add_other_thread(tid)) break;
  }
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

// With the mutex held. A handler that the host has installed since must not get our ticks.
void Observer::check_signal() {
  const int signal = ticks_layout_ != nullptr ? ticks_layout_->signal : 0;
  if (signal == 0 || !signal_loss_.ok() || sample::has_signal(signal)) return;
  sample::registry::change_ticks(nullptr);
  signal_loss_ =
      Status::error("sampling has stopped, as the program took over " + config::signal_name(signal),
                    "name another in PERFSCOPE_SAMPLE_SIGNAL, such as SIGRTMIN+5");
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
  const bool is_listing = sample::registry::is_open() && number >= next_listing_;
  const std::vector<int> threads = is_listing ? base::list_threads() : std::vector<int>();
  const std::lock_guard lock(mutex_);
  if (is_listing) {
    const bool thorough = number >= next_thorough_listing_;
    next_listing_ = number + 1 + threads.size() / kThreadsPerTickOfDelay;
    if (thorough) next_thorough_listing_ = number + kTicksPerThoroughOne;
    find_threads(threads, thorough ? Search::kThorough : Search::kQuick);
  }
  for (const int tid : reader_.take_new_threads()) {
    // The id of one that has ended may be another process's by now.
    if (base::is_thread_alive(tid) && !sample::registry::add_other_thread(tid)) break;
  }
  check_signal();
  if (reader_.take_loss()) next_listing_ = 0;
  if (system_) system_->follow_cpus(number % (4 * kTicksPerThoroughOne) == 0);
}

void Observer::run() {
  using std::chrono::steady_clock;
  const milliseconds period = sample::registry::is_open() ? kTick : kTickWithNoSamplers;
  std::chrono::nanoseconds longest_rest(sample::kShortestRestNs);
  steady_clock::time_point next_tick = steady_clock::now() + period;
  steady_clock::time_point hurry_until = layout_.triggers.empty() ? steady_clock::now() : next_tick;
  std::uint64_t cpu_ns = 0;
  std::uint64_t switches = 0;
  while (!leaving_) {
    const steady_clock::time_point now = steady_clock::now();
    sample::registry::rest(
        now < hurry_until ? kHurriedTick : std::min(std::max(next_tick, now) - now, longest_rest));
    try {
      if (steady_clock::now() >= next_tick) {
        next_tick = steady_clock::now() + period;
        tick(++ticks_);
        if (ticks_ % kTicksPerThoroughOne == 0 &&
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
      const std::uint64_t before = std::exchange(cpu_ns, base::kernel_ns(CLOCK_THREAD_CPUTIME_ID));
      own_cpu_ns_ += cpu_ns - before;
      const std::uint64_t earlier = std::exchange(switches, thread_switches());
      booked_switches_ += switches - earlier;  // This thread has no sampler to pay for.
    } catch (const std::bad_alloc&) {          // The next tick may find memory again.
    }
  }
}

void Observer::stop() {
  if (std::exchange(has_stopped_, true)) return;
  is_needed_ = false;
  sample::registry::close();
  end_thread();
  const std::lock_guard lock(mutex_);
  for (sample::ThreadSampler* sampler = sample::registry::first(); sampler != nullptr;
       sampler = sampler->next) {
    reader_.finish(*sampler);
  }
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
  if (is_blind_) return explain_blindness();
  const auto [error, at_mmap, needs_lost_privilege] = sample::registry::last_failure();
  if (error == 0) return layout.shortcoming;
  if (layout.signal != 0) {
    return Status::error(
        "some threads went without, as a timer gave " + base::describe_errno(error),
        "raise `ulimit -i`, and allow timer_create in the seccomp profile");
  }
  if (needs_lost_privilege) {
    return Status::error(
        "some threads went without, as the process has given up the privilege that an event or a "
        "probe needs",
        "keep CAP_PERFMON (for a uprobe, CAP_SYS_ADMIN too), or start the threads first");
  }
  const Status problem =
      at_mmap ? kernel::explain_map_error(error) : kernel::explain_open_error(error, nullptr);
  return Status::error("some threads went without: " + problem.cause(), problem.remedy());
}

// A thread's time since its last sample counts as unsampled, and is made up for later. Time with
// sampling off does not count.
void Observer::book_unsampled_time() {
  const std::uint64_t sampled_ns = reader_.builder().sampled_ns();
  const std::uint64_t booked = booked_cpu_ns_ + sampled_ns;
  const std::uint64_t unsampled =
      std::max(base::kernel_ns(CLOCK_PROCESS_CPUTIME_ID), booked) - booked;
  booked_cpu_ns_ += unsampled;
  if (ticks_layout_ != nullptr && sampling_) sampling_->unsampled_ns += unsampled;
}

void Observer::book_switches() {
  const std::uint64_t switches = process_switches();
  if (switches <= booked_switches_) return;
  std::uint64_t switch_ns = layout_.triggers.empty() ? 0 : layout_.costs.switch_ns;
  if (ticks_layout_ != nullptr && (ticks_layout_ != &layout_ || layout_.triggers.empty())) {
    switch_ns += ticks_layout_->costs.switch_ns;
  }
  own_cpu_ns_ += (switches - booked_switches_) * switch_ns;
  booked_switches_ = switches;
}

void Observer::write_sampling(Snapshot& snapshot) {
  book_unsampled_time();
  snapshot.sampling = sampling_;
  if (ticks_layout_ == nullptr || !snapshot.sampling) return sampling_.reset();
  sampling_->unsampled_ns = 0;
  Status problem = both(ticks_layout_->problem, signal_loss_);
  if (problem.ok()) problem = shortfall(*ticks_layout_);
  snapshot.sampling->kernel = snapshot.sampling->kernel && !reader_.has_lost_kernel();
  snapshot.sampling->reason = problem.cause();
  snapshot.sampling->remedy = problem.remedy();
}

void Observer::write_probes(Snapshot& snapshot) {
  for (const probes::Probe& probe : layout_.probes) {
    Status problem = probe.problem;
    if (problem.ok()) problem = has_lost_triggers_ ? kernel::closed_by_host() : shortfall(layout_);
    if (problem.ok() && reader_.unannounced_threads() != 0) {
      problem = explain_late_threads(reader_.unannounced_threads());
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
  write_sampling(piece);
  write_probes(piece);
  book_switches();
  piece.overhead_ns += std::exchange(own_cpu_ns_, 0) + sample::registry::take_opening_ns();
  sample::Batch batch = reader_.builder().take();
  lock.unlock();

  name_samples(std::move(batch));
  if (!piece.sampling) return;
  SamplingTotals& sampling = *piece.sampling;
  const Status problem =
      both(sampling.reason.empty() ? Status() : Status::error(sampling.reason, sampling.remedy),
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
