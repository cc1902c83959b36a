#include "sdk/record/edge.h"

#include <algorithm>
#include <cstring>

#include "sdk/record/budget/checkpoint.h"
#include "sdk/record/calibration/calibration.h"
#include "sdk/record/call.h"

namespace perfscope::record {
namespace {

using base::Clock;
using model::Source;

// Beyond this, the thread was not running or the clock has jumped.
constexpr std::uint64_t kLongestEdgeNs = 1'000'000;

// An edge is never this slow up to its catch-up, unless the thread lost its CPU.
constexpr std::uint64_t kSlowestCatchUpNs = 20'000;

// Looking for one adds about a thousandth to a gap this long.
constexpr std::uint64_t kShortestTheftNs = 300'000;

// Being preempted earns no reading time. Waiting does, but all threads together can earn only what
// the CPUs would.
std::uint64_t unearned_ticks(const kernel::Accounts& growth) {
  const std::uint64_t ticks =
      Clock::to_ticks(static_cast<std::uint64_t>(growth[Source::kThreadClock]));
  if (growth[Source::kSwitches] == growth[Source::kPreemptions]) return ticks;
  const std::uint32_t threads = process->attached.load(std::memory_order_relaxed);
  return threads > tables.cpus ? ticks / threads * (threads - tables.cpus) : 0;
}

// After a failed read: opens the counters anew, and gives up on the readings of all open calls.
void recover_counters(Thread& thread, Node& innermost) {
  if (thread.is_scratch) return;  // The real thread will find out for itself.
  for (Node* node = &innermost; !node->is_root(); node = node->parent) {
    std::uint8_t& flags = node->hot.slow_flags;
    if ((flags & kReading) != 0) flags ^= kReading | kUnreadable;
    node->cold.estimated_call = 0;
  }
  ++thread.reopenings;
  thread.last_checkpoint = kNoCheckpoint;
  note_shortfall(thread, thread.counters.reopen_groups());
  thread.choose_paths();
  choose_tree(thread, &innermost);
}

std::uint64_t scaled(std::uint64_t own, double share) {
  return static_cast<std::uint64_t>(
      static_cast<std::int64_t>(static_cast<double>(static_cast<std::int64_t>(own)) * share));
}

// The share of `cpu_ns` that a group was off the PMU.
double share_lost(const kernel::PlannedGroup& group, std::int64_t lost_ns, std::int64_t cpu_ns) {
  if (!group.spec.is_loss(lost_ns)) return 0;
  return lost_ns < cpu_ns ? static_cast<double>(lost_ns) / static_cast<double>(cpu_ns) : 1;
}

}  // namespace

// From the constructor's first line to its reading, and from the reading in finish() to its end,
// the instructions are the same each time. Calibration measures them once.
[[gnu::noinline]] Edge::Edge(Thread& thread, std::uint64_t now, Purpose purpose)
    : thread_(thread),
      began_(now),
      purpose_(std::max(purpose, now >= thread.next_checkpoint ? kCheckpoint : kChore)),
      is_measured_(thread.counters.has_groups() &&
                   (!thread.has_blind_edges || purpose_ != kChore)) {
  if (is_measured_) is_sound_ = thread.counters.read_after(thread.reading);
}

// The fixed costs since the last edge were charged as if every event had been counting.
void Edge::refund_time_off_the_pmu() {
  const kernel::Plan& plan = thread_.plan();
  for (unsigned g = 0; g < plan.hardware_group_count; ++g) {
    const kernel::PlannedGroup& group = plan.groups[g];
    const std::int64_t lost_ns =
        thread_.reading[group.lost_slot()] - thread_.slots[group.lost_slot()].resumed;
    if (lost_ns <= 0) continue;
    const double share = share_lost(
        group, lost_ns, static_cast<std::int64_t>(Clock::to_ns(began_ - thread_.resumed_at)));
    for (unsigned slot = group.first_slot; slot < group.lost_slot(); ++slot) {
      thread_.slots[slot].own -=
          scaled(thread_.own_count(slot) - thread_.slots[slot].own_at_resume, share);
    }
  }
}

bool Edge::read_accounts(const Node& innermost, bool& is_behind) {
  const kernel::Plan& plan = thread_.plan();
  const kernel::SwitchDetector& detector = thread_.counters.detector();
  if (plan.read_accounts.size == 0 && !detector.is_polling()) return true;
  kernel::Accounts accounts;
  const bool is_read = kernel::read_thread_accounts(accounts);
  is_behind = detector.is_polling() &&
              (!is_read || detector.is_behind(accounts, began_, !innermost.is_root()));
  for (unsigned i = 0; is_read && i < plan.read_accounts.size; ++i) {
    thread_.reading[plan.first_account_slot + i] = accounts[plan.read_accounts.sources[i]];
  }
  return is_read || plan.read_accounts.size == 0;
}

// A hypervisor's theft leaves a gap between checkpoints. If it were found only at the next switch,
// it would be booked to another scope. Polling leaves a gap outside all scopes to is_behind().
bool Edge::was_robbed(const Node& innermost) const {
  const kernel::SwitchDetector& detector = thread_.counters.detector();
  return purpose_ != kChore && began_ > thread_.last_checkpoint &&
         Clock::to_ns(began_ - thread_.last_checkpoint) > kShortestTheftNs &&
         !(detector.is_polling() && innermost.is_root()) && detector.has_lost_time();
}

// Charges the time off the CPU and the switches to `innermost`, from where they pass outwards as
// calls end.
void Edge::catch_up(Node& innermost) {
  const kernel::OffCpuDelta delta = thread_.counters.detector().catch_up(thread_.is_scratch);
  const kernel::Plan& plan = thread_.plan();
  if (delta.run_queue_error != 0) plan.run_queue_error = delta.run_queue_error;
  for (unsigned i = 0; i < plan.corrections.size; ++i) {
    const std::int64_t growth = delta.growth[plan.corrections.sources[i]];
    thread_.corrections[i] += growth;
    innermost.corrections(plan)[i].open += growth;
  }
  innermost.set_slow_flag(kCorrected);
  if (thread_.counters.detector().is_watching()) {
    const auto switches = static_cast<std::uint64_t>(delta.growth[Source::kSwitches]);
    thread_.published.overhead_ticks.add(Clock::to_ticks(switches * plan.switch_ns));
  }
  thread_.budget.forfeit(unearned_ticks(delta.growth));
  if (Clock::to_ns(delta.ticks - began_) > kSlowestCatchUpNs &&
      delta.growth[Source::kSwitches] > 0) {
    began_ = delta.ticks;
  }
}

// On arm64, libc's first use of the wide vector unit after a system call traps into the kernel.
// That takes time and counts nothing, so it must come first.
std::uint64_t start_timing_work(Thread& thread) {
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;
  constexpr bool kNo = false;
  copy(&thread.has_taken_memory, &kNo, sizeof kNo);
  return thread.now();
}

// Time in the kernel says nothing of the counts.
void charge_time_since(Thread& thread, std::uint64_t start) {
  const std::uint64_t ticks = thread.now() - start;
  const std::uint64_t price = thread.costs.price.total;
  if (thread.has_taken_memory || thread.counters.detector().moved() || price == 0 ||
      Clock::to_ns(ticks) > kLongestEdgeNs) {
    return;
  }
  thread.toll += (ticks << kTimeBits) * kScopeToll / price;
}

std::uint64_t Edge::update(Node& innermost) {
  const std::uint64_t arrival = began_;
  thread_.watch.check(innermost);
  leave_rdpmc_only_paths(thread_, innermost);
  if (is_measured_ && is_sound_) refund_time_off_the_pmu();
  if (!is_sound_) {
    recover_counters(thread_, innermost);
    is_sound_ = thread_.counters.read_after(thread_.reading);
    purpose_ = std::max(purpose_, kCheckpoint);
  }
  bool is_behind = false;
  if (purpose_ != kChore && !read_accounts(innermost, is_behind)) is_sound_ = false;
  if (is_behind || thread_.counters.detector().moved() || was_robbed(innermost)) {
    catch_up(innermost);
  }
  if (has_reading()) take_checkpoint(thread_, innermost, arrival);
  if (purpose_ != kChore) {
    schedule_checkpoint(thread_, began_);
    Clock::check_if_due(began_);
  }
  if (thread_.watch.version != process->watch_version && !thread_.is_scratch) {
    const OwnFaults own_faults(thread_);
    process->renew_watch.load()(thread_, innermost);
    thread_.choose_paths();
  }
  if (purpose_ != kChore && are_costs_due(thread_)) {
    const OwnFaults own_faults(thread_);
    update_costs(thread_);
  }
  thread_.set_alarms();
  if (!is_measured_ && thread_.counters.has_groups()) updated_at_ = start_timing_work(thread_);
  return began_;
}

[[gnu::noinline]] std::uint64_t Edge::finish(Step step, Node& innermost) {
  const kernel::Plan& plan = thread_.plan();
  if (!is_measured_) {
    if (updated_at_ != 0) charge_time_since(thread_, updated_at_);
    thread_.toll += thread_.costs.of(Route::kBlindEdge).toll;
  } else if (is_sound_ && thread_.counters.read_before(thread_.second_reading)) {
    for (unsigned g = 0; g < plan.group_count; ++g) {
      const kernel::PlannedGroup& group = plan.groups[g];
      for (unsigned slot = group.first_slot; slot < group.lost_slot(); ++slot) {
        SlotState& state = thread_.slots[slot];
        state.own +=
            static_cast<std::uint64_t>(thread_.second_reading[slot] - thread_.reading[slot])
            << kCountBits;
        state.own_at_resume = thread_.own_count(slot);
        state.own += state.costs.of(step);
      }
      if (group.spec.hardware) {
        thread_.slots[group.lost_slot()].resumed = thread_.second_reading[group.lost_slot()];
      }
    }
  }
  const std::uint64_t now = thread_.now();
  const bool kept_cpu =
      Clock::to_ns(now - began_) < kLongestEdgeNs && !thread_.counters.detector().moved();
  const std::uint64_t ticks = kept_cpu ? now - began_ : 0;
  innermost.published.own_time.add((ticks << kTimeBits) + thread_.costs.edge_time);
  if (purpose_ == kReadCall) {
    thread_.unpaid_readings += ticks;
  } else {
    thread_.budget.charge_chore(ticks);
  }
  if (is_measured_) thread_.resumed_at = now;
  if (purpose_ != kChore) thread_.last_checkpoint = is_sound_ ? now : kNoCheckpoint;
  return now;
}

OwnFaults::OwnFaults(Thread& thread)
    : thread_(thread),
      is_read_(thread.plan().read_accounts.size > 0 && kernel::read_thread_accounts(before_)) {}

OwnFaults::~OwnFaults() {
  thread_.has_taken_memory = true;
  kernel::Accounts after;
  if (!is_read_ || !kernel::read_thread_accounts(after)) return;
  const kernel::Plan& plan = thread_.plan();
  for (unsigned i = 0; i < plan.read_accounts.size; ++i) {
    const Source source = plan.read_accounts.sources[i];
    const std::int64_t growth = after[source] - before_[source];
    const unsigned slot = plan.first_account_slot + i;
    thread_.slots[slot].own += static_cast<std::uint64_t>(growth) << kCountBits;
    thread_.reading[slot] += growth;  // The edge may yet use it.
  }
}

void note_shortfall(Thread& thread, kernel::ThreadCounters::Shortfall shortfall) {
  if (shortfall.descriptors) thread.drop(Drop::kDescriptors);
  if (shortfall.pages) thread.drop(Drop::kLockedPages);
}

template <typename First>
void keep_first_reading(const Thread& thread, First* first) {
  for (unsigned slot = 0; slot < thread.plan().slot_count; ++slot) {
    first[slot].open = thread.unlent_reading(slot);
    first[slot].own_at_open = thread.own_count(slot);
  }
}

template <typename First>
void count_since(Thread& thread, const First* first, Step inside, std::int64_t cpu_ns) {
  const kernel::Plan& plan = thread.plan();
  std::int64_t* own = thread.second_reading;
  for (unsigned slot = 0; slot < plan.slot_count; ++slot) {
    thread.counts[slot] = thread.unlent_reading(slot) - first[slot].open;
    own[slot] = static_cast<std::int64_t>(thread.own_count(slot) - first[slot].own_at_open);
  }
  thread.counters.settle(thread.counts, cpu_ns);
  for (unsigned g = 0; g < plan.group_count; ++g) {
    const kernel::PlannedGroup& group = plan.groups[g];
    const double running =
        group.spec.hardware ? 1 - share_lost(group, thread.counts[group.lost_slot()], cpu_ns) : 1;
    for (unsigned slot = group.first_slot; slot < group.lost_slot(); ++slot) {
      own[slot] += static_cast<std::int64_t>(scaled(thread.slots[slot].costs.of(inside), running));
    }
  }
  for (unsigned slot = 0; slot < plan.slot_count; ++slot) {
    own[slot] = whole_count(static_cast<std::uint64_t>(own[slot]));
    thread.counts[slot] -= own[slot];
  }
}

template void keep_first_reading(const Thread&, ReadTally*);
template void keep_first_reading(const Thread&, FirstReading*);
template void count_since(Thread&, const ReadTally*, Step, std::int64_t);
template void count_since(Thread&, const FirstReading*, Step, std::int64_t);

}  // namespace perfscope::record
