#include "sdk/model/derived.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sdk/model/saturating.h"
#include "sdk/model/topdown.h"

namespace perfscope::model {
namespace {

const Counter* measured(const Stats& stats, std::string_view event) {
  const auto found = stats.counters.find(event);
  return found != stats.counters.end() && found->second.total ? &found->second : nullptr;
}

// An event's count over all calls, per unit of something that all calls have, such as bytes.
std::optional<Figure> per_unit(const Stats& stats, std::string_view event, std::uint64_t units) {
  const std::optional<Figure> mean = per_call(stats, event);
  if (!mean || units == 0 || stats.calls == 0) return std::nullopt;
  return Figure{mean->value * real(stats.calls) / real(units),
                mean->estimate || is_partial(stats, *measured(stats, event))};
}

// The event that counts the attempts of which `subject`-misses counts the failures.
std::string attempts_of(const std::string& subject) {
  if (subject == "cache") return "cache-references";
  return subject + (subject.back() == 'h' ? "es" : "s");  // branches, LLC-loads, LLC-prefetches
}

// The time in which its calls had a thread.
std::uint64_t running_ns(const Stats& stats) {
  const std::uint64_t wall = stats.wall_ns.total;
  return sub_saturating(wall, stats.lent_ns + stats.suspended_ns.value_or(0));
}

// A scope's tasks run beside it. A span's take turns, unless their CPU time says otherwise.
bool ran_in_parallel(const Stats& stats, const Counter& cpu) {
  constexpr double kSlack = 1.05;
  return cpu.propagated > 0 &&
         (!stats.suspended_ns || real(*cpu.total) > kSlack * real(running_ns(stats)));
}

// The derived columns stand among those of the quantities.
constexpr Place kRunning{Place::kSoftware, -20};
constexpr Place kSuspended{Place::kSoftware, -10};
constexpr Place kCpuShare{Place::kSoftware, 10};
constexpr Place kOffCpu{Place::kSoftware, 20};
constexpr Place kBlocked{Place::kSoftware, 22};
constexpr Place kParallelism{Place::kSoftware, 30};
constexpr Place kThroughput{Place::kWork, 0};
constexpr Place kIpc{Place::kHardware, 20};
constexpr Place kFrequency{Place::kHardware, 30};
constexpr Place kMissRate{Place::kHardware, 50};
constexpr Place kCyclesPerWork{Place::kHardware, 60};

class MetricList {
 public:
  explicit MetricList(const Stats& stats) : stats_(stats) {}

  std::vector<Metric> take() && {
    add_time();
    for (const auto& entry : stats_.counters) add_event(entry.first);
    for (const Topdown& topdown : topdown_of(stats_)) add_topdown(topdown);
    return std::move(metrics_);
  }

 private:
  void add(Place place, std::string key, std::string title, Unit unit,
           std::optional<Figure> figure) {
    if (figure) metrics_.push_back({place, std::move(key), std::move(title), unit, *figure});
  }

  void add_time() {
    const std::uint64_t wall = stats_.wall_ns.total;
    const std::uint64_t own_wall = sub_saturating(wall, stats_.lent_ns);
    const Counter* cpu = measured(stats_, kTaskClock);
    if (stats_.suspended_ns && stats_.calls > 0) {
      const std::uint64_t suspended = std::min(*stats_.suspended_ns, wall);
      add(kRunning, "running_ns", "running", Unit::kNanoseconds, Figure{real(wall - suspended)});
      add(kSuspended, "suspended_ns", "suspended", Unit::kNanoseconds, Figure{real(suspended)});
    }
    if (cpu != nullptr && ran_in_parallel(stats_, *cpu)) {
      add(kParallelism, "parallelism", "parallelism", Unit::kTimes,
          per_unit(stats_, kTaskClock, wall));
    } else if (std::optional<Figure> share = per_unit(stats_, kTaskClock, own_wall)) {
      share->value = std::min(share->value, 1.0);  // Two clocks never agree to the nanosecond.
      add(kCpuShare, "cpu_share", "on-cpu", Unit::kShare, share);
    }
    if (const std::optional<std::uint64_t> off = off_cpu_ns(stats_)) {
      add(kOffCpu, "off_cpu_ns", "off-cpu", Unit::kNanoseconds,
          Figure{real(*off), is_estimate(*cpu)});
    }
    if (const std::optional<std::uint64_t> blocked = blocked_ns(stats_)) {
      add(kBlocked, "blocked_ns", "blocked", Unit::kNanoseconds,
          Figure{real(*blocked), is_estimate(*cpu)});
    }
    if (wall > 0 && stats_.bytes > 0) {
      add(kThroughput, "bytes_per_second", "bytes/s", Unit::kBytesPerSecond,
          Figure{real(stats_.bytes) * 1e9 / real(wall), stats_.untimed > 0});
    }
    if (wall > 0 && stats_.items > 0) {
      add(kThroughput, "items_per_second", "items/s", Unit::kPerSecond,
          Figure{real(stats_.items) * 1e9 / real(wall), stats_.untimed > 0});
    }
  }

  void add_event(const std::string& event) {
    constexpr std::string_view kMisses = "-misses";
    const auto [name, modifier] = split_modifier(event);
    const std::string mode(modifier);
    if (name == "cycles") {
      add(kIpc, "ipc" + mode, "IPC" + mode, Unit::kRatio,
          ratio(stats_, "instructions" + mode, event));
      if (mode.empty() || mode.find('u') != mode.npos) {
        add(kFrequency, "ghz" + mode, "GHz" + mode, Unit::kRatio, ratio(stats_, event, kTaskClock));
      }
      add(kCyclesPerWork, "cycles_per_byte" + mode, event + "/B", Unit::kRatio,
          per_unit(stats_, event, stats_.bytes));
      add(kCyclesPerWork, "cycles_per_item" + mode, event + "/item", Unit::kRatio,
          per_unit(stats_, event, stats_.items));
    } else if (name.size() > kMisses.size() &&
               name.substr(name.size() - kMisses.size()) == kMisses) {
      const std::string subject(name.substr(0, name.size() - kMisses.size()));
      std::string key = subject + "_miss_rate" + mode;
      std::replace(key.begin(), key.end(), '-', '_');
      add(kMissRate, std::move(key), subject + "-miss" + mode, Unit::kShare,
          ratio(stats_, event, attempts_of(subject) + mode));
    }
  }

  void add_topdown(const Topdown& topdown) {
    const int first = static_cast<int>(topdown.modifier.size() * kTopdownCategories.size());
    for (std::size_t i = 0; i < kTopdownCategories.size(); ++i) {
      const TopdownCategory& category = kTopdownCategories[i];
      add({Place::kTopdown, first + static_cast<int>(i)},
          std::string(category.key) + topdown.modifier,
          std::string(category.title) + topdown.modifier, Unit::kShare,
          Figure{topdown.shares[i], topdown.estimate});
    }
  }

  const Stats& stats_;
  std::vector<Metric> metrics_;
};

const Total* find_total(const ByName<Total>& totals, std::string_view event) {
  const auto found = totals.find(event);
  return found == totals.end() ? nullptr : &found->second;
}

}  // namespace

Total scale(Total raw) {
  raw.running_ns = std::min(raw.running_ns, raw.enabled_ns);
  if (raw.running_ns == 0 || raw.running_ns == raw.enabled_ns) return raw;
  const double whole = static_cast<double>(raw.total) * static_cast<double>(raw.enabled_ns) /
                       static_cast<double>(raw.running_ns);
  raw.total = static_cast<std::uint64_t>(std::min(whole, 9e18));
  return raw;
}

double variance_of(const Counter& counter) {
  const double read = real(counter.measured) + real(counter.tasks_measured);
  const double unread = std::max(real(counter.eligible) + real(counter.tasks) - read, 0.0);
  const double total = real(counter.total.value_or(0));
  const double missed = read > 0 ? unread / read : std::max(unread, total);
  // Scaling supposes an even rate. A tenth of the scaled part is a guess at how wrong that is.
  const double scaled = counter.running_ns < counter.enabled_ns
                            ? total * (1 - real(counter.running_ns) / real(counter.enabled_ns)) / 10
                            : 0;
  return counter.variance + missed * missed + scaled * scaled;
}

bool is_weak(const Counter& counter) {
  constexpr double kLargestError = 0.25;
  return counter.total && counter.coverage() < 1 &&
         std::sqrt(variance_of(counter)) > kLargestError * std::max(real(*counter.total), 4.0);
}

std::optional<Figure> per_call(const Stats& stats, std::string_view event) {
  const Counter* counter = measured(stats, event);
  if (counter == nullptr || counter->eligible == 0) return std::nullopt;
  return Figure{real(*counter->total) / real(counter->eligible), is_estimate(*counter)};
}

std::optional<Figure> ratio(const Stats& stats, std::string_view above, std::string_view below) {
  const Counter* top = measured(stats, above);
  const Counter* bottom = measured(stats, below);
  if (top == nullptr || bottom == nullptr || *bottom->total == 0) return std::nullopt;
  Figure figure{real(*top->total) / real(*bottom->total),
                is_estimate(*top) || is_estimate(*bottom)};
  if (top->eligible == bottom->eligible && top->tasks == bottom->tasks) return figure;
  // With tasks on only some of the threads, calls no longer measure the work that was counted.
  if (top->eligible == 0 || bottom->eligible == 0 ||
      (top->eligible == bottom->eligible && top->tasks != bottom->tasks)) {
    return std::nullopt;
  }
  return Figure{figure.value * real(bottom->eligible) / real(top->eligible), true};
}

std::optional<std::uint64_t> off_cpu_ns(const Stats& stats) {
  const Counter* cpu = measured(stats, kTaskClock);
  if (cpu == nullptr || stats.calls == 0 || cpu->propagated > 0 || stats.suspended_ns ||
      is_partial(stats, *cpu) || cpu->coverage() < 1) {
    return std::nullopt;
  }
  return sub_saturating(running_ns(stats), *cpu->total);
}

std::optional<std::uint64_t> blocked_ns(const Stats& stats) {
  const std::optional<std::uint64_t> off = off_cpu_ns(stats);
  const Counter* queued = measured(stats, kRunQueueWait);
  if (!off || queued == nullptr || is_partial(stats, *queued)) return std::nullopt;
  return sub_saturating(*off, *queued->total);
}

std::vector<Metric> derived_metrics(const Stats& stats) { return MetricList(stats).take(); }

std::optional<Figure> share_in_scopes(const Snapshot& snapshot, std::string_view event) {
  const Total* whole = snapshot.process ? find_total(snapshot.process->counters, event) : nullptr;
  if (whole == nullptr || whole->total == 0) return std::nullopt;
  // Selves add up to the outermost totals, and also hold the finished children of an open call.
  std::optional<double> inside;
  bool estimate = is_scaled(*whole);
  for (const ScopeRow& row : snapshot.scopes) {
    const auto found = row.counters.find(event);
    if (row.kind == ScopeKind::kProbe || found == row.counters.end()) continue;
    const Counter& counter = found->second;
    if (counter.total || counter.self != 0) {
      inside = inside.value_or(0) + static_cast<double>(counter.self);
    }
    estimate = estimate || is_estimate(counter) || is_partial(row, counter);
  }
  // Well over the whole means that the two cover different spans: a long call is booked when it
  // ends, and of merged runs only some may have counted their process.
  if (!inside || *inside > 1.1 * real(whole->total)) return std::nullopt;
  return Figure{std::clamp(*inside / real(whole->total), 0.0, 1.0), estimate};
}

std::optional<Figure> share_of_others(const Snapshot& snapshot, std::string_view event) {
  if (!snapshot.process || !snapshot.system || !snapshot.system->available) return std::nullopt;
  // Each of several processes has counted the same machine, so their sum tells nothing.
  if (snapshot.run.empty()) return std::nullopt;
  const Total* own = find_total(snapshot.process->counters, event);
  const Total* all = find_total(snapshot.system->counters, event);
  if (own == nullptr || all == nullptr || all->total == 0) return std::nullopt;
  return Figure{std::max(0.0, 1 - real(own->total) / real(all->total)),
                is_scaled(*own) || is_scaled(*all)};
}

}  // namespace perfscope::model
