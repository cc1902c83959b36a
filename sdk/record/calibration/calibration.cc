#include "sdk/record/calibration/calibration.h"

#include <algorithm>
#include <iterator>

#include "sdk/base/mutex.h"
#include "sdk/record/calibration/calibrator.h"

namespace perfscope::record {
namespace {

// Events that take turns on the PMU need an attempt each, and some never get a turn.
constexpr unsigned kMostAttempts = 12;

// Threads of one setup run the same instructions.
std::uint64_t setup_of(const Thread& thread) {
  const kernel::ThreadCounters& counters = thread.counters;
  std::uint64_t setup = counters.events();
  for (const bool trait :
       {thread.slow_clock, thread.watch.head != nullptr, counters.reads_accounts(),
        counters.has_unmapped_group(), thread.has_rdpmc_only_paths(), true}) {
    setup = setup << 1 | (trait ? 1 : 0);
  }
  return setup;
}

bool needs_attempt(const Thread& thread) {
  const Costs& costs = thread.costs;
  return costs.setup != setup_of(thread) ||
         (costs.missing_groups != 0 && costs.attempts < kMostAttempts);
}

// Takes what another thread of the same setup has measured, if that is more.
void take_shared_costs(Thread& thread) {
  const base::Lock lock(process->registry);
  const Costs& shared = process->costs;
  if (shared.setup != setup_of(thread)) return;
  if (shared.setup == thread.costs.setup && shared.attempts <= thread.costs.attempts) return;
  thread.costs = shared;
  for (unsigned slot = 0; slot < thread.plan().perf_slot_count; ++slot) {
    set_count_costs(thread, slot, process->count_costs[slot]);
  }
  thread.published.whole_prices.add(shared.price);
}

void share_costs(const Thread& thread) {
  const base::Lock lock(process->registry);
  process->costs = thread.costs;
  for (unsigned slot = 0; slot < thread.plan().perf_slot_count; ++slot) {
    process->count_costs[slot] = thread.slots[slot].costs;
  }
}

bool calibrate(Thread& thread) {
  const Scratch scratch(thread);
  if (!scratch.exists()) return false;
  const kernel::Plan& plan = thread.plan();
  Thread& measured = scratch.thread();
  measured.costs = {};
  for (unsigned slot = 0; slot < plan.perf_slot_count; ++slot) set_count_costs(measured, slot, {});

  std::int64_t before[kernel::kMaxSlots] = {};
  std::int64_t* after = measured.reading;
  const bool has_scopes = scopes_are_on();  // count() works without them too.
  if (!thread.counters.read_before(before) || (has_scopes && !measure_scopes(scratch)) ||
      (thread.counters.has_groups() && !measure_count(scratch)) ||
      !thread.counters.read_after(after)) {
    return false;
  }

  Costs costs = measured.costs;
  const bool is_retry = thread.costs.setup == setup_of(thread);
  costs.setup = has_scopes ? setup_of(thread) : 0;
  costs.attempts = is_retry ? thread.costs.attempts + 1 : 1;
  for (unsigned g = 0; g < plan.group_count; ++g) {
    const kernel::PlannedGroup& group = plan.groups[g];
    const unsigned lost = group.lost_slot();
    if (!group.spec.hardware || !group.spec.is_loss(after[lost] - before[lost])) {
      for (unsigned slot = group.first_slot; slot < lost; ++slot) {
        set_count_costs(thread, slot, measured.slots[slot].costs);
      }
      continue;
    }
    costs.missing_groups |= (is_retry ? thread.costs.missing_groups : UINT64_MAX) & std::uint64_t{1}
                                                                                        << g;
    if (reference_slot(plan) - group.first_slot >= group.spec.size) continue;
    for (std::size_t r = 0; r < std::size(costs.routes); ++r) {
      costs.routes[r].toll = thread.costs.routes[r].toll;
    }
  }
  thread.costs = costs;
  if (!has_scopes) return true;
  thread.published.whole_prices.add(costs.price);
  share_costs(thread);
  return true;
}

// Attempts come after ever longer spells, from a turn on the PMU or so.
bool has_waited(const Thread& thread, unsigned attempts) {
  constexpr std::uint64_t kFirstSpellNs = 1'500'000;
  return base::Clock::to_ns(thread.now() - thread.attempted_at) >
         kFirstSpellNs << std::min(attempts, kMostAttempts);
}

// For the events that were off the PMU.
bool is_retry_due(const Thread& thread) {
  return needs_attempt(thread) && has_waited(thread, thread.costs.attempts);
}

// After a trial.
void take_price(Thread& thread) {
  const Scratch scratch(thread);
  if (!scratch.exists()) return;
  const CallPrice whole = measure_price(scratch, thread.reads_every_call()).value_or(CallPrice());
  // Far from the first price, which is a median, this one was interrupted.
  const std::uint64_t usual = thread.costs.price.total;
  if (whole.total <= usual / 3 || whole.total >= usual * 3) return;
  thread.published.whole_prices.add(whole);
  const TrialResult& trial = thread.trial.result();
  KnownLaps known;
  const bool can_tell = thread.trial.has_result() && measure_known_laps(scratch, known);
  thread.published.paid_prices.add(
      thread.trial_prices.middle_with(can_tell ? price_among(trial, known, whole) : whole));
}

}  // namespace

bool are_costs_due(const Thread& thread) {
  // One failure may be chance. But a set_enabled() that keeps flipping can spoil them all.
  if (thread.failed_attempts > 1 && !has_waited(thread, thread.failed_attempts)) return false;
  return !thread.is_scratch && scopes_are_on() &&
         (thread.trial.is_over() || is_retry_due(thread) || thread.costs.setup != setup_of(thread));
}

void update_costs(Thread& thread) {
  const bool is_price_due = thread.trial.is_over();
  if (is_price_due) thread.trial.rest();
  if (needs_attempt(thread)) take_shared_costs(thread);
  if (needs_attempt(thread)) {
    thread.failed_attempts = calibrate(thread) ? 0 : thread.failed_attempts + 1;
    thread.attempted_at = thread.now();
  } else if (is_price_due) {
    take_price(thread);
  }
}

}  // namespace perfscope::record
