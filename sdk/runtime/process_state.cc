#include "sdk/runtime/process_state.h"

#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/diagnostics.h"
#include "sdk/base/host.h"
#include "sdk/kernel/handle.h"
#include "sdk/record/counts.h"
#include "sdk/record/names/filter.h"
#include "sdk/runtime/drills.h"
#include "sdk/runtime/forks.h"

namespace perfscope::runtime {

ProcessState* state = nullptr;
Configuration* configuration = nullptr;
Exporter* exporter = nullptr;
std::atomic<Exporter*> paused_at_fork{nullptr};
bool default_sink = true;

namespace {

// Work that is done once and that children inherit. A fork may come in the middle of it, so it
// counts as done only at its end: the child then does it again.
class InheritedOnce {
 public:
  template <typename Work>
  void run(Work work) {
    if (is_done_.get()) return;
    work();
    is_done_.publish(true);
  }

 private:
  base::Shared<bool> is_done_;
};

InheritedOnce clock_start;
InheritedOnce table_making;

bool has_file() { return configuration->file() != nullptr; }

bool has_periodic_work() { return configuration->exporting().interval.count() != 0 || has_file(); }

// Until recording starts there is nothing to flush, and a thread would only be in the host's way.
bool needs_flusher() {
  return !is_stopped() && (is_started() || state->observation.observer() != nullptr ||
                           base::has_own_allocator() || has_file());
}

bool lacks_flusher() {
  return has_periodic_work() && !(state->has_exporter && exporter->has_flusher());
}

void claim_state() {
  if (std::exchange(state->is_claimed, true)) return;
  kernel::drop_inherited_handles();
  kernel::forget_warmth();
}

bool lock_unless_deadlocked() {
  constexpr std::uint64_t kPatienceNs = 250'000'000;
  while (pthread_mutex_trylock(&state->mutex) != 0) {
    const timespec deadline = base::as_timespec(base::kernel_ns(CLOCK_REALTIME) +
                                                (state->is_holder_stuck ? 0 : kPatienceNs));
    if (pthread_mutex_timedlock(&state->mutex, &deadline) == 0) break;
    if (!state->is_held_by_scope && (base::has_own_allocator() || base::is_in_signal_handler())) {
      state->is_holder_stuck = true;
      return false;
    }
    state->is_holder_stuck = false;  // For this thread it is only slow.
  }
  return true;
}

void start_recording() {
  const kernel::Plan& plan = prepare();
  configuration->freeze();
  table_making.run([&] { record::make_tables(configuration->fixed().rules, plan, drills()); });
  state->process.drops[static_cast<std::size_t>(model::Drop::kOutsideLifetime)] +=
      record::take_early_drops();
  record::allocation_counts();  // Takes their places.
  state->process.cgroup_at_start = kernel::CgroupReading::now();
  state->process.start_ticks = state->observation.start_ticks().value_or(base::Clock::now());
  if (!lacks_flusher()) return;
  if (const Status status = apply_settings(); !status.ok()) base::warn(status);
}

// The flusher never waits for the lock, as its holder may be waiting for the flusher to end.
template <typename Work>
void if_lock_is_free(Work work) {
  if (pthread_mutex_trylock(&state->mutex) != 0) return;
  const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> unlock(&state->mutex,
                                                                           pthread_mutex_unlock);
  work();
}

// For the flusher. The file is read with no lock, as a disk can be slow.
void follow_file() {
  constexpr std::chrono::milliseconds kTimeToSave{5};
  std::string path;
  if_lock_is_free([&] { path = has_file() ? configuration->file()->path() : ""; });
  if (path.empty()) return;
  const config::ConfigFile::Contents contents = config::ConfigFile::read(path);
  const auto is_news = [&] {
    const config::ConfigFile* file = configuration->file();
    return !is_stopped() && file != nullptr && file->path() == path && file->is_news(contents);
  };
  bool has_changed = false;
  if_lock_is_free([&] { has_changed = is_news(); });
  if (!has_changed) return;
  // An editor or a shell empties or removes a file for a moment while it saves it.
  std::this_thread::sleep_for(kTimeToSave);
  if (!(config::ConfigFile::read(path) == contents)) return;
  if_lock_is_free([&] {
    if (state->forks != 0 || !is_news()) return;
    for (const Status& problem : configuration->take_file(contents)) base::warn(problem);
    reconfigure({});
  });
}

// For the flusher. A program that is observed may never enter a scope, so this may start recording.
bool has_something_to_flush() {
  if (state->observation.observer() == nullptr) return is_started();
  if_lock_is_free([] {
    if (collect::Observer* observer = state->observation.observer()) {
      if (!is_started()) start_recording();
      observer->follow_kernel_share(configuration->fixed().observe, configuration->plan());
    }
  });
  return is_started();
}

collect::Observer* current_observer() { return state->observation.observer(); }

}  // namespace

bool is_reentry() { return base::inside_library && !collect::is_in_sink(); }

StateLock::StateLock() {
  pthread_mutex_lock(&state->mutex);
  claim_state();
}

StateLock::StateLock(ForScope /*tag*/) : is_held_(lock_unless_deadlocked()) {
  if (!is_held_) return;
  state->is_held_by_scope = true;
  claim_state();
}

StateLock::~StateLock() {
  if (!is_held_) return;
  state->is_held_by_scope = state->is_holder_stuck = false;
  pthread_mutex_unlock(&state->mutex);
}

Exporter* exporter_for_the_end(bool stop_threads) {
  const StateLock lock;
  collect::Observer* observer = state->observation.observer();
  if (!is_started() && (observer != nullptr || state->has_refused_scope)) start_recording();
  if (observer != nullptr && stop_threads) observer->stop();
  if (!is_started() && !state->has_exporter) return nullptr;
  if (stop_threads) the_exporter().stop_flusher();
  return is_started() ? &the_exporter() : nullptr;
}

Exporter& the_exporter() {
  if (!state->has_exporter) {
    exporter = new Exporter(
        {needs_flusher, has_something_to_flush, has_file, follow_file, current_observer}, exporter);
    state->has_exporter = true;
    if (Exporter* parent = paused_at_fork.exchange(nullptr)) {
      exporter->delivery().adopt(parent->delivery());
    }
    if (const Status status = exporter->apply(configuration->exporting(), default_sink);
        !status.ok()) {
      base::warn(status);
    }
  }
  return *exporter;
}

Status apply_settings() {
  record::set_filter(configuration->exporting().filter);
  record::set_slow_rules(configuration->exporting().slow);
  if (!configuration->fixed().enabled) {
    record::mode |= record::kStopped;
    if (state->has_exporter) exporter->stop_flusher();
  } else if (state->has_exporter) {
    return exporter->apply(configuration->exporting(), default_sink);
  } else if (has_periodic_work()) {
    the_exporter();
  }
  return {};
}

void follow_environment() {
  if (!configuration->has_environment_changed()) return;
  wait_for_forks();
  for (const Status& problem : configuration->read_environment()) base::warn(problem);
  apply_settings();
}

std::vector<Status> follow_observe_config() {
  const ResolvedSettings& fixed = configuration->fixed();
  if (!state->observation.is_behind(fixed)) return {};
  wait_for_forks();
  const kernel::Plan* plan = fixed.enabled && !is_stopped() ? &prepare() : nullptr;
  std::vector<Status> problems = state->observation.follow(fixed, plan, is_started());
  for (const Status& problem : problems) base::warn(problem);
  return problems;
}

std::vector<Status> reconfigure(const Options& options) {
  wait_for_forks();
  std::vector<Status> problems = configuration->add(options);
  for (Status& problem : follow_observe_config()) problems.push_back(std::move(problem));
  if (!is_stopped()) {
    if (Status status = apply_settings(); !status.ok()) problems.push_back(std::move(status));
  }
  if (!is_stopped()) prepare();
  return problems;
}

const kernel::Plan& prepare() {
  clock_start.run(base::Clock::start);
  const kernel::Plan& plan = configuration->plan();
  if ((plan.wants_detector || plan.group_count > 0) && !kernel::is_lasting(plan.detector_error)) {
    kernel::keep_perf_warm();
  }
  return plan;
}

bool would_start_allocate() {
  return !is_started() && (lacks_flusher() || configuration->has_environment_changed() ||
                           state->observation.is_behind(configuration->fixed()));
}

bool start() {
  if (is_started()) return true;
  follow_environment();
  follow_observe_config();
  if (is_stopped()) return false;
  start_recording();
  return true;
}

}  // namespace perfscope::runtime
