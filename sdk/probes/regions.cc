#include "sdk/probes/regions.h"

#include <algorithm>

#include "sdk/base/clock.h"
#include "sdk/kernel/plan.h"
#include "sdk/model/derived.h"
#include "sdk/model/dropped.h"
#include "sdk/model/histogram.h"
#include "sdk/model/saturating.h"

namespace perfscope::probes {
namespace {

constexpr std::size_t kDeepestNesting = 4096;

bool starts_too(const Trigger& trigger, unsigned probe) {
  return std::find(trigger.starts.begin(), trigger.starts.end(), probe) != trigger.starts.end();
}

}  // namespace

void Regions::drop_innermost(std::deque<OpenRegion>& open) {
  ++unpaired_;
  const kernel::Values nested = std::move(open.back().nested);
  open.pop_back();
  for (std::size_t i = 0; !open.empty() && i < nested.size(); ++i) {
    open.back().nested[i] += nested[i];
  }
}

void Regions::start(unsigned probe, std::deque<OpenRegion>& open, const kernel::Values& now,
                    std::uint64_t stack_pointer) {
  // A call whose frame lay at or below this one's has been left, by an exception or a longjmp.
  while (probes_[probe].is_call && !open.empty() && open.back().stack_pointer <= stack_pointer) {
    drop_innermost(open);
  }
  if (open.size() == kDeepestNesting) {
    ++unpaired_;
    open.pop_front();
  }
  open.push_back({now, kernel::Values(now.size()), stack_pointer});
}

// Under recursion each region is a call, but what they share is added to the totals once.
void Regions::book(unsigned probe, std::deque<OpenRegion>& open, const kernel::Values& now,
                   int tid) {
  OpenRegion region = std::move(open.back());
  open.pop_back();
  const std::uint64_t start_ns = region.start[kernel::kWallNs];
  kernel::Values& deltas = region.start;
  auto& [stats, values] = sums_[probe];
  values.resize(now.size());
  for (std::size_t i = 0; i < now.size(); ++i) {
    deltas[i] = model::sub_saturating(now[i], deltas[i]);
    values[i] += model::sub_saturating(deltas[i], region.nested[i]);
    if (!open.empty()) open.back().nested[i] += deltas[i];
  }
  const std::uint64_t ns = deltas[kernel::kWallNs];
  WallTime& wall = stats.wall_ns;
  wall.min = stats.calls++ == 0 ? ns : std::min(wall.min, ns);
  model::add_to_histogram(wall.histogram, ns, 1);
  if (stats.slowest && ns <= wall.max) return;
  wall.max = ns;
  const std::uint64_t age = base::kernel_ns(CLOCK_MONOTONIC) - start_ns;
  stats.slowest = {base::kernel_ns(CLOCK_REALTIME) - age, ns, tid, {}, {}};
  for (const kernel::SampledEvent& event : events_) {
    if (event.proven && deltas[kernel::kRunningNs] >= deltas[kernel::kEnabledNs]) {
      stats.slowest->counters[event.name] = deltas[event.value];
    }
  }
}

void Regions::hit(const Trigger& trigger, OpenRegions& open, const kernel::Values& now,
                  std::uint64_t stack_pointer, int tid) {
  open.resize(probes_.size());
  for (const auto& [probe, is_shared] : trigger.stops) {
    std::deque<OpenRegion>& own = open[probe];
    const bool is_call = probes_[probe].is_call;
    const bool is_also_start = starts_too(trigger, probe);
    if (is_call && is_also_start) start(probe, own, now, stack_pointer);  // A lone return.
    while (is_call && !own.empty() && own.back().stack_pointer < stack_pointer) drop_innermost(own);
    if (!own.empty() && (!is_call || own.back().stack_pointer == stack_pointer)) {
      book(probe, own, now, tid);
    } else if (!is_shared && !is_also_start) {
      ++unpaired_;
    }
  }
  for (const unsigned probe : trigger.starts) {
    const auto stops_it = [&](const Trigger::Role& role) { return role.probe == probe; };
    if (!probes_[probe].is_call ||
        std::none_of(trigger.stops.begin(), trigger.stops.end(), stops_it)) {
      start(probe, open[probe], now, stack_pointer);
    }
  }
}

void Regions::abandon(OpenRegions& open) {
  for (const std::deque<OpenRegion>& own : open) unpaired_ += own.size();
  open.clear();
}

std::uint32_t Regions::innermost(const OpenRegions& open) {
  std::uint32_t found = kernel::kNone;
  std::uint64_t latest = 0;
  for (std::uint32_t probe = 0; probe < open.size(); ++probe) {
    if (open[probe].empty() || open[probe].back().start[kernel::kWallNs] < latest) continue;
    latest = open[probe].back().start[kernel::kWallNs];
    found = probe;
  }
  return found;
}

ScopeRow Regions::row_of(unsigned probe) const {
  const auto& [stats, values] = sums_[probe];
  ScopeRow row{stats, {probes_[probe].name}, ScopeKind::kProbe, {}};
  if (stats.calls == 0) return row;
  row.wall_ns.total = row.wall_ns.self = values[kernel::kWallNs];
  OwnTime& own = row.own_ns.emplace();
  own.total = own.self = std::min(values[kernel::kOwnNs], row.wall_ns.total);
  const bool took_turns =
      std::any_of(events_.begin(), events_.end(),
                  [](const kernel::SampledEvent& event) { return event.hardware; }) &&
      values[kernel::kRunningNs] < values[kernel::kEnabledNs];
  for (const kernel::SampledEvent& event : events_) {
    if (values[event.value] == 0 && !event.proven) continue;
    Counter& counter = row.counters[event.name];
    counter.eligible = counter.measured = stats.calls;
    if (event.hardware || took_turns) {
      counter.enabled_ns = values[kernel::kEnabledNs];
      counter.running_ns = std::min(values[kernel::kRunningNs], values[kernel::kEnabledNs]);
    }
    counter.total =
        model::scale({values[event.value], counter.enabled_ns, counter.running_ns}).total;
    counter.self = static_cast<std::int64_t>(*counter.total);
  }
  return row;
}

void Regions::write(Snapshot& snapshot, const std::vector<const OpenRegions*>& open) {
  const std::uint64_t now = base::kernel_ns(CLOCK_MONOTONIC);
  for (unsigned probe = 0; probe < sums_.size(); ++probe) {
    ScopeRow row = row_of(probe);
    for (const OpenRegions* thread : open) {
      if (thread->empty() || (*thread)[probe].empty()) continue;
      ++row.open;
      row.oldest_open_ns =
          std::max(row.oldest_open_ns, now - (*thread)[probe][0].start[kernel::kWallNs]);
    }
    if (row.calls + row.open > 0) snapshot.scopes.push_back(std::move(row));
    sums_[probe] = {};
  }
  if (sums_.empty()) return;
  snapshot.dropped[std::string(model::cause_of(model::Drop::kUnpairedProbes).key)] += unpaired_;
  unpaired_ = 0;
}

}  // namespace perfscope::probes
