#include "sdk/kernel/accounts/switch_detector.h"

#include <algorithm>
#include <optional>

#include "sdk/base/clock.h"
#include "sdk/kernel/perf_api.h"

namespace perfscope::kernel {
namespace {

// A hypervisor takes time from a thread without a switch. Polling looks for that this often.
// Looking invites a preemption, which outside a scope would be in no row; so there it is ten times
// rarer.
constexpr std::uint64_t kStealCheckNs = 2'000'000;

// The clock and the CPU time are read one after the other, so their difference jitters.
constexpr std::int64_t kJitterNs = 20'000;

// A look at the run queue that took longer may have a preemption in it.
constexpr std::uint64_t kSlowestLookNs = 200'000;

// Asking for the CPU time has the scheduler see whether the thread's turn is over, so that comes
// first, and the clock includes the preemption.
std::int64_t read_off_cpu_ns() {
  const std::uint64_t cpu_ns = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID);
  return static_cast<std::int64_t>(base::kernel_ns(CLOCK_MONOTONIC_RAW) - cpu_ns);
}

}  // namespace

perf_event_attr dummy_attr() {
  return make_attr({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}, false, true, true});
}

int open_dummy_event(Handle& handle, bool enabled, bool& map_failed) {
  perf_event_attr attr = dummy_attr();
  attr.disabled = !enabled;
  map_failed = false;
  if (const int error = handle.open(attr)) return error;
  const int error = handle.map();
  map_failed = error != 0;
  handle.close_descriptor();
  return error;
}

int SwitchDetector::watch(bool& map_failed) {
  if (const int error = open_dummy_event(handle_, true, map_failed)) return error;
  word_ = &handle_.page()->lock;
  catch_up();
  return 0;
}

void SwitchDetector::poll() {
  is_polling_ = true;
  catch_up();
}

void SwitchDetector::close() {
  handle_.close();
  scheduler_file_.close();
  *this = {};
}

bool SwitchDetector::is_behind(const Accounts& accounts, std::uint64_t now,
                               bool is_in_scope) const {
  return accounts[Source::kSwitches] != totals_[Source::kSwitches] ||
         base::Clock::to_ns(now - caught_up_at_) > (is_in_scope ? 1 : 10) * kStealCheckNs;
}

bool SwitchDetector::has_lost_time() const {
  return (is_watching() || is_polling_) &&
         read_off_cpu_ns() - totals_[Source::kThreadClock] > kJitterNs;
}

// The first one is all of the thread's life, and more, so it gets the sum to start from.
RunQueueBook::Absence SwitchDetector::absence_until(const Accounts& now) const {
  const auto growth = [&](Source source) { return now[source] - totals_[source]; };
  return {std::max<std::int64_t>(growth(Source::kThreadClock), 0),
          growth(Source::kSwitches) != growth(Source::kPreemptions)};
}

OffCpuDelta SwitchDetector::catch_up(bool is_copy) {
  Accounts now = totals_;
  std::optional<std::int64_t> queued_ns;
  // A switch in mid-reading makes it stale. But under a tracer every system call is a switch, so
  // the tries are few; the totals are cumulative, and the next catch-up makes up for any skew.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::uint32_t before = *word_;
    const std::int64_t off_cpu_ns = read_off_cpu_ns();
    caught_up_at_ = base::Clock::now();
    read_thread_accounts(now);
    now[Source::kThreadClock] = off_cpu_ns;
    if (follows_run_queue_ && run_queue_.needs_sum(absence_until(now))) {
      queued_ns = scheduler_file_.read();
    }
    seen_ = *word_;
    const bool is_late = is_polling_ && queued_ns &&
                         base::Clock::to_ns(base::Clock::now() - caught_up_at_) > kSlowestLookNs;
    if (seen_ == before && !is_late) break;
  }
  OffCpuDelta delta{caught_up_at_, {}};
  for (std::size_t i = 0; i < model::kSourceCount; ++i) {
    const auto source = static_cast<Source>(i);
    delta.growth[source] = std::max<std::int64_t>(now[source] - totals_[source], 0);
  }
  if (follows_run_queue_) {
    delta.growth[Source::kRunQueueWait] =
        run_queue_.book(absence_until(now), queued_ns.value_or(-1));
    if (queued_ns.value_or(0) < 0) delta.run_queue_error = static_cast<int>(-*queued_ns);
    if (queued_ns && !is_copy) scheduler_file_.tend();
  }
  // Jitter that steps the difference back is remembered, or its return would count as a wait.
  std::int64_t& off_cpu_ns = now[Source::kThreadClock];
  off_cpu_ns = std::clamp(totals_[Source::kThreadClock], off_cpu_ns, off_cpu_ns + kJitterNs);
  totals_ = now;
  return delta;
}

}  // namespace perfscope::kernel
