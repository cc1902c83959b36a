#include "sdk/model/net.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sdk/model/derived.h"
#include "sdk/model/histogram.h"
#include "sdk/model/reconcile.h"
#include "sdk/model/saturating.h"

namespace perfscope::model {
namespace {

void take(std::uint64_t& from, std::uint64_t amount) { from -= std::min(from, amount); }

void shorten_calls(WallTime& wall, std::uint64_t calls, std::uint64_t own_ns) {
  if (calls == 0 || own_ns == 0) return;
  const double share = real(own_ns) / real(wall.total);
  const auto shortened = [&](std::uint64_t ns) {
    take(ns, static_cast<std::uint64_t>(
                 std::min({real(own_ns) / real(calls), real(ns) * share, 1e18})));
    return std::min(ns, wall.total - own_ns);
  };
  const std::uint64_t least = std::exchange(wall.min, shortened(wall.min));
  const std::uint64_t most = std::exchange(wall.max, shortened(wall.max));
  for (const Bucket& bucket : std::exchange(wall.histogram, {})) {
    const std::uint64_t middle =
        bucket.lower_ns + (bucket_ceiling(bucket.lower_ns) - bucket.lower_ns) / 2;
    add_to_histogram(wall.histogram, shortened(std::min(std::max(middle, least), most)),
                     bucket.count);
  }
}

}  // namespace

void take_own_time_off(Stats& stats) {
  if (!stats.own_ns) return;
  const OwnTime& own = *stats.own_ns;
  WallTime& wall = stats.wall_ns;
  // A span's time holds that of its tasks, as far as it was running.
  const std::uint64_t in_tasks = std::min(
      own.tasks_total, sub_saturating(wall.total, stats.suspended_ns.value_or(UINT64_MAX)));
  const std::uint64_t own_ns = std::min(own.total, wall.total - in_tasks) + in_tasks;
  shorten_calls(wall, stats.calls, own_ns);
  take(wall.total, own_ns);
  take(wall.self, own.self);
  take(wall.self, std::min(own.tasks_self, in_tasks));
  wall.self = std::min(wall.self, wall.total);
  for (auto& [event, counter] : stats.counters) {
    if (quantity_of(event).source != Source::kThreadClock || !counter.total) continue;
    // Where only some calls had the event open, only their part is in it.
    const double part = is_partial(stats, counter) ? real(counter.eligible) / real(stats.calls) : 1;
    const auto amount = [&](std::uint64_t calls_ns, std::uint64_t tasks_ns) {
      return static_cast<std::uint64_t>(std::min(real(calls_ns) * part + real(tasks_ns), 4e18));
    };
    take(*counter.total, amount(own.total, own.tasks_total));
    take(counter.propagated, own.tasks_total);
    counter.propagated = std::min(counter.propagated, *counter.total);
    if (counter.self > 0) {
      counter.self -=
          std::min(counter.self, static_cast<std::int64_t>(amount(own.self, own.tasks_self)));
    }
  }
}

Snapshot net_of(Snapshot snapshot) {
  for (ScopeRow& row : snapshot.scopes) {
    take_own_time_off(row);
    for (ThreadRow& thread : row.threads) take_own_time_off(thread);
  }
  reconcile(snapshot);
  return snapshot;
}

}  // namespace perfscope::model
