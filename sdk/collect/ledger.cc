#include "sdk/collect/ledger.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sdk/collect/details.h"
#include "sdk/collect/spare_rows.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/model/histogram.h"
#include "sdk/model/merge.h"
#include "sdk/model/program_counts.h"
#include "sdk/model/reconcile.h"
#include "sdk/model/traces.h"
#include "sdk/record/process.h"

namespace perfscope::collect {
namespace {

// Takes what lies between 0 and `most` out of `sum`.
std::uint64_t take(std::int64_t& sum, std::int64_t most = INT64_MAX) {
  const std::int64_t taken = std::clamp<std::int64_t>(sum, 0, most);
  sum -= taken;
  return static_cast<std::uint64_t>(taken);
}

// Times are known only to microseconds, so a sliver of a turn on the PMU is nothing to scale by.
constexpr std::int64_t kLargestScale = 50;

// A count that was on the PMU for only part of its time, scaled to the whole.
std::int64_t scaled(std::int64_t count, std::int64_t enabled_ns, std::int64_t lost_ns) {
  if (lost_ns <= 0 || lost_ns >= enabled_ns) return count;
  const double whole =
      static_cast<double>(count) * static_cast<double>(enabled_ns) /
      static_cast<double>(std::max(enabled_ns - lost_ns, enabled_ns / kLargestScale));
  return static_cast<std::int64_t>(std::clamp(whole, -9e18, 9e18));
}

Counter take_counter(EventSums& sums) {
  Counter counter;
  counter.eligible = std::exchange(sums.eligible, 0);
  counter.tasks = std::exchange(sums.tasks, 0);
  const std::uint64_t measured = std::exchange(sums.measured, 0);
  const std::uint64_t tasks_measured = std::exchange(sums.tasks_measured, 0);
  // Time that it spent all but wholly off the PMU is carried over, to be scaled by a later count.
  if (sums.enabled_ns > 0 && sums.enabled_ns - sums.lost_ns <= sums.enabled_ns / kLargestScale) {
    return counter;
  }

  const std::int64_t total = scaled(sums.total, sums.enabled_ns, sums.lost_ns);
  const std::int64_t children =
      scaled(sums.total - sums.self, sums.enabled_ns - sums.self_enabled_ns,
             sums.lost_ns - sums.self_lost_ns);
  if (measured + tasks_measured == 0 && sums.total <= 0) {
    // No total can be shown, but children that were read have lowered `self`.
    counter.self = sums.total == 0 ? -children : sums.self;
    sums.self = sums.self_enabled_ns = sums.self_lost_ns = 0;
    return counter;
  }
  counter.measured = std::min(measured, counter.eligible);
  counter.tasks_measured = std::min(tasks_measured, counter.tasks);
  counter.enabled_ns = static_cast<std::uint64_t>(std::max<std::int64_t>(sums.enabled_ns, 0));
  counter.running_ns =
      counter.enabled_ns - take(sums.lost_ns, static_cast<std::int64_t>(counter.enabled_ns));
  std::int64_t propagated =
      scaled(sums.propagated, sums.enabled_ns,
             static_cast<std::int64_t>(counter.enabled_ns - counter.running_ns));
  counter.own = take(sums.own);
  counter.variance = std::max(sums.variance, 0.0);
  sums = {};
  sums.total = total;
  counter.total = take(sums.total);
  sums.self = sums.total;
  counter.self = total - children - sums.self;
  counter.propagated = take(propagated, static_cast<std::int64_t>(*counter.total));
  return counter;
}

OwnTime take_own_time(Account& account, const WallTime& wall) {
  const auto whole = [](double& ns) {
    return static_cast<std::uint64_t>(std::llround(std::exchange(ns, 0)));
  };
  OwnTime own;
  own.total = std::min(whole(account.own.total), wall.total);
  own.self = std::min({whole(account.own.self), wall.self, own.total});
  own.tasks_total = whole(account.tasks_own.total);
  own.tasks_self = std::min(whole(account.tasks_own.self), own.tasks_total);
  return own;
}

// The extremes are exact where a call was recorded for them, and else true to their bucket.
void set_extremes(Stats& stats, std::uint64_t shortest_long_ns) {
  WallTime& wall = stats.wall_ns;
  const std::uint64_t lowest = wall.histogram.front().lower_ns;
  const std::uint64_t highest = wall.histogram.back().lower_ns;
  // A call that ended during a harvest may have left its record in the wrong interval.
  if (stats.slowest && model::bucket_floor(stats.slowest->wall_ns) == highest) {
    wall.max = stats.slowest->wall_ns;
  } else {
    stats.slowest.reset();
    wall.max = std::clamp(wall.total, highest, model::bucket_ceiling(highest));
  }
  if (stats.calls == 1) {
    wall.min = wall.max;
  } else {
    wall.min = model::bucket_floor(shortest_long_ns) == lowest
                   ? std::min(shortest_long_ns, wall.max)
                   : lowest;
  }
}

bool is_settled(const Account& account) {
  const auto is_zero = [](const EventSums& sums) {
    return sums.total == 0 && sums.self == 0 && sums.enabled_ns == 0;
  };
  return account.total_ns == 0 && account.self_ns == 0 && account.lent_ns == 0 &&
         std::all_of(account.events.begin(), account.events.end(), is_zero);
}

}  // namespace

void Account::set_slowest_counts(const trace::Counts& slowest_counts) {
  for (unsigned e = 0; e < events.size(); ++e) events[e].in_slowest = count_of(slowest_counts, e);
}

Ledger::Ledger(const kernel::Plan& plan) : plan_(plan) {
  for (unsigned e = 0; e < plan.event_count; ++e) {
    if (plan.events[e].moved || !plan.events[e].event->hardware) note_moved(e);
    events_by_name_.push_back(e);
  }
  std::stable_sort(events_by_name_.begin(), events_by_name_.end(), [&](unsigned a, unsigned b) {
    return plan.events[a].event->name < plan.events[b].event->name;
  });
}

Account& Ledger::account_at(std::uint64_t key) {
  Account& account = accounts_[key];
  account.events.resize(plan_.event_count);
  return account;
}

Account& Ledger::account(std::uint32_t path, std::uint32_t thread_name) {
  Account& account = account_at(std::uint64_t{thread_name} << 32 | path);
  account.active = true;
  return account;
}

std::uint64_t Ledger::parent_key(std::uint64_t key) {
  const auto path = static_cast<std::uint32_t>(key);
  return key - path + record::path_step(path).parent;
}

void Ledger::forget_open_calls() {
  for (auto& [key, account] : accounts_) account.open = account.oldest_open_ns = 0;
  span_times_.start_anew();
}

void Ledger::take_counts(Account& account, Stats& stats) const {
  for (std::size_t i = 0; i < account.counts.size(); ++i) {
    if (account.counts[i].total == 0) continue;
    Counter& counter = stats.counters[count_names_[i]];
    counter.total = account.counts[i].total;
    counter.self =
        static_cast<std::int64_t>(std::min<std::uint64_t>(account.counts[i].self, INT64_MAX));
  }
  account.counts.clear();
}

void Ledger::take_times(Account& account, std::uint32_t path, Stats& stats) {
  if (const std::optional<std::uint64_t> span_ns = std::exchange(account.span_ns, std::nullopt)) {
    account.self_ns += static_cast<std::int64_t>(span_times_.self_ns(path, *span_ns));
    stats.suspended_ns = span_times_.suspended_ns(path, *span_ns);
  }
  stats.calls = std::exchange(account.calls, 0);
  stats.untimed = std::exchange(account.untimed, 0);
  stats.untimed_children = std::exchange(account.untimed_children, 0);
  account.untimed_ns = 0;
  stats.open = account.open;
  stats.oldest_open_ns = account.oldest_open_ns;
  stats.bytes = std::exchange(account.work[0], 0);
  stats.items = std::exchange(account.work[1], 0);
  stats.wall_ns.total = take(account.total_ns);
  stats.wall_ns.self = take(account.self_ns, static_cast<std::int64_t>(stats.wall_ns.total));
  stats.lent_ns = take(account.lent_ns, static_cast<std::int64_t>(stats.wall_ns.total));
  stats.own_ns = take_own_time(account, stats.wall_ns);
  stats.wall_ns.histogram = account.histogram;
  account.histogram.clear();
  stats.slowest = std::exchange(account.slowest, std::nullopt);
  if (stats.calls > 0) {
    set_extremes(stats, std::exchange(account.shortest_long_ns, 0));
  } else {
    stats.slowest.reset();
  }
}

// The maps are built out of those of `spare`.
void Ledger::take_events(Account& account, Stats& stats, Stats& spare) {
  Refill<Counter> counters(std::move(spare.counters));
  Refill<std::uint64_t> in_slowest(spare.slowest ? std::move(spare.slowest->counters)
                                                 : ByName<std::uint64_t>());
  for (const unsigned e : events_by_name_) {
    EventSums& sums = account.events[e];
    const std::string& name = plan_.events[e].event->name;
    const kernel::EventMask bit = kernel::EventMask{1} << e;
    const bool was_open = sums.eligible + sums.tasks != 0;
    if (was_open && sums.enabled_ns > 0) {
      (sums.lost_ns < sums.enabled_ns ? scheduled_ : starved_) |= bit;
    }
    if (was_open && (moved_ & bit) == 0) {
      if (stats.slowest) model::leave_out_count(*stats.slowest, name);
      sums = {};
      continue;
    }
    if (stats.slowest && sums.in_slowest) in_slowest.add(name, *sums.in_slowest);
    if (was_open) counters.add(name, take_counter(sums));
  }
  stats.counters = std::move(counters).finish();
  if (stats.slowest) stats.slowest->counters = std::move(in_slowest).finish();
}

// Nothing that `row` held stays, but for its memory.
void Ledger::take_row(Account& account, std::uint32_t path, const Path& names, ScopeRow& row) {
  ScopeRow spare = std::exchange(row, {});
  row.path.swap(spare.path);
  row.wall_ns.histogram.swap(spare.wall_ns.histogram);
  row.path = names;
  take_times(account, path, row);
  take_events(account, row, spare);
  take_counts(account, row);
  std::sort(account.sources.begin(), account.sources.end());
  for (const std::uint32_t source : std::exchange(account.sources, {})) {
    model::add_source(row, location_of(source));
  }
  row.kind = record::is_overflow(path) ? ScopeKind::kOverflow : ScopeKind::kScope;
  account.active = false;
}

EventStatus Ledger::status_of(unsigned event) {
  if (const auto known = refusals_.find(event); known != refusals_.end()) return known->second;
  EventStatus status = kernel::describe_event(plan_, event);
  if (!status.available) return refusals_[event] = status;
  const kernel::EventMask bit = kernel::EventMask{1} << event;
  if ((moved_ & bit) != 0) return status;
  if ((starved_ & ~scheduled_ & bit) != 0) {
    return {false, "", "it has not yet had a turn on the PMU, whose counters are taken",
            "ask for fewer events, stop other profilers, or run `sysctl kernel.nmi_watchdog=0`"};
  }
  if ((scheduled_ & bit) == 0) return status;
  if (plan_.events[event].event->is_precise_only) {
    return {false, "", "it stays at 0, as it counts only while it is sampled precisely (PEBS)",
            "record it with `perf mem`, or count another event such as L1-dcache-loads"};
  }
  return {false, "", "it opens but has stayed at 0, as an event does that a hypervisor leaves out",
          "check it with `perf stat`; it will be shown once it counts anything"};
}

// In the order of a Snapshot's rows, which are too large to be sorted afterwards.
std::vector<Ledger::ActiveAccount> Ledger::list_active() {
  std::vector<ActiveAccount> active;
  active.reserve(accounts_.size());
  for (auto entry = accounts_.begin(); entry != accounts_.end();) {
    if (entry->second.active) {
      const std::uint64_t key = entry->first;
      active.push_back({key, names_of(static_cast<std::uint32_t>(key)), entry++});
    } else {
      entry = is_settled(entry->second) ? accounts_.erase(entry) : std::next(entry);
    }
  }
  std::stable_sort(active.begin(), active.end(),
                   [](const ActiveAccount& a, const ActiveAccount& b) { return a.path < b.path; });
  for (std::size_t i = 0; i < active.size(); ++i) active[i].entry->second.row = i;
  return active;
}

std::size_t Ledger::parent_row(std::uint64_t key) const {
  const auto parent = accounts_.find(parent_key(key));
  return parent != accounts_.end() && parent->second.active ? parent->second.row
                                                            : model::Reconciler::kNoParent;
}

void Ledger::write_rows(std::vector<ScopeRow>& rows) {
  const std::vector<ActiveAccount> active = list_active();
  std::vector<std::size_t> parents;
  parents.reserve(active.size());
  for (const ActiveAccount& account : active) parents.push_back(parent_row(account.key));
  std::vector<unsigned> events;
  std::vector<std::string_view> names;
  for (const unsigned e : events_by_name_) {
    if (plan_.events[e].slot == kernel::kNone) continue;  // No row has it.
    events.push_back(e);
    names.emplace_back(plan_.events[e].event->name);
  }

  // Many rows do not fit the cache, so all that can be done with one is done at once.
  model::Reconciler reconciler(std::move(names), active.size());
  rows.resize(active.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [key, path, entry] = active[i];
    take_row(entry->second, static_cast<std::uint32_t>(key), path, rows[i]);
    reconciler.add(rows[i], parents[i]);
    for (std::size_t e = 0; e < events.size(); ++e) {
      const std::int64_t carried = entry->second.events[events[e]].total;
      if (carried < 0) reconciler.note_deficit(e, -static_cast<double>(carried));
    }
    if (is_settled(entry->second)) accounts_.erase(entry);
  }
  // What is moved off a row or onto it is owed to the next interval.
  for (const model::Shift& shift : std::move(reconciler).run()) {
    EventSums& sums = account_at(active[shift.member].key).events[events[shift.event]];
    sums.total -= shift.total;
    sums.self -= shift.self;
  }
  for (std::size_t i = 0; i < rows.size() && record::tables.rules->per_thread; ++i) {
    const auto thread_name = static_cast<std::uint32_t>(active[i].key >> 32);
    rows[i].threads.push_back({rows[i], thread_name_of(thread_name)});
  }
}

void Ledger::write(Snapshot& snapshot) {
  span_times_.settle();
  fit_untimed();
  for (auto i = static_cast<std::uint32_t>(count_names_.size()); i < record::tables.counts.size();
       ++i) {
    count_names_.push_back(count_name_of(plan_, i));
  }
  for (const std::string& name : count_names_) {
    snapshot.events[name] = {true, std::string(model::kViaProgram), "", ""};
  }
  write_rows(snapshot.scopes);
  for (unsigned e = 0; e < plan_.event_count; ++e) {
    snapshot.events[plan_.events[e].event->name] = status_of(e);
  }
}

}  // namespace perfscope::collect
