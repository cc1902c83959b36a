#include "sdk/cli/commands/top_moment.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "sdk/model/merge.h"
#include "sdk/model/net.h"
#include "sdk/model/saturating.h"
#include "sdk/sinks/report_tables.h"
#include "sdk/sinks/traces/trace_text.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"

namespace perfscope::cli {
namespace {

using model::real;
using model::Unit;

// A process that has missed this many intervals of its own, and a second, is taken for dead.
constexpr std::uint64_t kMissedIntervals = 3;
constexpr std::uint64_t kSecondNs = 1'000'000'000;

std::uint64_t length_of(const Snapshot& record) {
  return model::sub_saturating(record.end_unix_ns, record.start_unix_ns);
}

// One path in all processes. Their intervals differ in length, so it is their rates that add up.
struct Activity {
  Stats sum;
  double calls_per_second = 0;
  std::optional<model::Figure> cpus;

  void add(const Stats& stats, std::uint64_t length_ns) {
    model::merge_stats(sum, stats);
    if (length_ns == 0) return;
    calls_per_second += real(stats.calls) * 1e9 / real(length_ns);
    const auto cpu = stats.counters.find(model::kTaskClock);
    if (cpu == stats.counters.end() || !cpu->second.total) return;
    if (!cpus) cpus.emplace();
    // A call's CPU time is booked when it ends, though it may have begun many intervals ago.
    cpus->value += real(*cpu->second.total) / real(std::max(length_ns, stats.wall_ns.max));
    cpus->estimate =
        cpus->estimate || model::is_estimate(cpu->second) || stats.wall_ns.max > length_ns;
  }
};

text::Cell duration_cell(bool known, std::uint64_t ns) {
  return known ? sinks::figure_cell({real(ns)}, Unit::kNanoseconds) : sinks::absent_cell();
}

text::Cell part_of_wall_time(const Stats& stats, std::optional<std::uint64_t> ns) {
  if (!ns || stats.wall_ns.total == 0) return sinks::absent_cell();
  return sinks::figure_cell({real(*ns) / real(stats.wall_ns.total)}, Unit::kShare);
}

// Unknown for a scope whose tasks ran on other threads: their waits are no part of its wall time.
std::optional<std::uint64_t> waiting_ns(const Stats& stats) {
  if (!stats.suspended_ns) return model::off_cpu_ns(stats);
  const std::uint64_t wall = stats.wall_ns.total;
  const std::uint64_t cpu = stats.total(model::kTaskClock).value_or(UINT64_MAX);
  return cpu <= wall ? std::optional(std::max(wall - cpu, *stats.suspended_ns)) : std::nullopt;
}

template <int kPercent>
text::Cell percentile_cell(const Activity& of) {
  const WallTime& wall = of.sum.wall_ns;
  return duration_cell(!wall.histogram.empty(), wall.percentile(kPercent / 100.0));
}

struct TopColumn {
  const char* title;
  text::Cell (*cell)(const Activity&);
};

constexpr TopColumn kTopColumns[] = {
    {"calls/s",
     [](const Activity& of) { return sinks::figure_cell({of.calls_per_second}, Unit::kCount); }},
    {"p50", percentile_cell<50>},
    {"p99", percentile_cell<99>},
    {"cpu",
     [](const Activity& of) {
       return of.cpus ? sinks::figure_cell(*of.cpus, Unit::kShare) : sinks::absent_cell();
     }},
    {"wait", [](const Activity& of) { return part_of_wall_time(of.sum, waiting_ns(of.sum)); }},
    {"runq",
     [](const Activity& of) {
       return part_of_wall_time(
           of.sum, waiting_ns(of.sum) ? of.sum.total(model::kRunQueueWait) : std::nullopt);
     }},
    {"open",
     [](const Activity& of) { return sinks::figure_cell({real(of.sum.open)}, Unit::kCount); }},
    {"oldest",
     [](const Activity& of) {
       return duration_cell(of.sum.oldest_open_ns > 0, of.sum.oldest_open_ns);
     }},
    {"max", [](const Activity& of) { return duration_cell(of.sum.calls > 0, of.sum.wall_ns.max); }},
};

std::string slashed(const Path& path, ScopeKind kind = ScopeKind::kScope) {
  std::string text;
  for (const std::string& name : path) {
    text += text.empty() ? "" : "/";
    text += text::display_name(name, &name == &path.back() ? kind : ScopeKind::kScope);
  }
  return text;
}

TraceLine describe_trace(const Trace& trace, const Snapshot& record) {
  std::string line = text::format_time(trace.start_unix_ns).substr(11, 9);
  line.back() = ' ';
  line += slashed(trace.path);
  if (!trace.tags.empty()) line += " " + sinks::display_tags(trace.tags);
  return {trace.start_unix_ns + trace.wall_ns,
          line + ": " + sinks::closing_sentence(trace, record)};
}

text::Table activity_table(const std::map<std::pair<Path, ScopeKind>, Activity>& paths) {
  text::Table table{"scope", {}, {{}}};
  for (const TopColumn& column : kTopColumns) table.groups[0].push_back({column.title});
  for (const auto& [key, activity] : paths) {
    table.labels.push_back({slashed(key.first, key.second)});
    for (std::size_t i = 0; i < std::size(kTopColumns); ++i) {
      table.groups[0][i].cells.push_back(kTopColumns[i].cell(activity));
    }
  }
  return table;
}

}  // namespace

std::vector<std::string> top_columns() {
  std::vector<std::string> titles;
  for (const TopColumn& column : kTopColumns) titles.emplace_back(column.title);
  return titles;
}

bool LatestIntervals::is_news(const Snapshot& record) const {
  const auto run = runs_.find(record.run);
  return run == runs_.end() || record.run.empty() || record.seq > run->second.record.seq;
}

bool LatestIntervals::would_replace_news(const Snapshot& record) const {
  const auto run = runs_.find(record.run);
  return run != runs_.end() && !run->second.taken;
}

void LatestIntervals::add(Snapshot record) {
  std::vector<TraceLine> lines;
  for (const Trace& trace : std::exchange(record.traces, {})) {
    lines.push_back(describe_trace(trace, record));
  }
  traces_.insert(traces_.end(), lines.begin(), lines.end());
  std::stable_sort(traces_.begin(), traces_.end(), [](const TraceLine& a, const TraceLine& b) {
    return a.end_unix_ns > b.end_unix_ns;
  });
  traces_.resize(std::min(traces_.size(), kMostTraces));
  record.samples.clear();
  Run& added = runs_[record.run];
  added = {std::move(record), std::move(lines)};

  std::uint64_t last_start = 0;
  for (const auto& run : runs_) last_start = std::max(last_start, run.second.record.start_unix_ns);
  for (auto run = runs_.begin(); run != runs_.end();) {
    const Snapshot& last = run->second.record;
    const std::uint64_t grace = last.final ? 0 : kMissedIntervals * length_of(last) + kSecondNs;
    const bool is_gone = last.start_unix_ns < last_start && last.end_unix_ns + grace <= last_start;
    run = is_gone ? runs_.erase(run) : std::next(run);
  }
}

bool LatestIntervals::has_news() const {
  return std::any_of(runs_.begin(), runs_.end(), [](const auto& run) { return !run.second.taken; });
}

bool LatestIntervals::has_news_of_all() const {
  return has_news() && std::all_of(runs_.begin(), runs_.end(), [](const auto& run) {
           return !run.second.taken || run.second.record.final;
         });
}

Moment LatestIntervals::take() {
  Moment moment;
  moment.traces = traces_;
  bool exited = true;
  std::map<std::pair<Path, ScopeKind>, Activity> paths;
  std::set<std::string> programs;
  std::optional<double> cpus = 0.0;
  std::uint64_t throttled_ns = 0;
  for (auto& [key, run] : runs_) {
    run.taken = true;
    for (TraceLine& trace : std::exchange(run.new_traces, {})) {
      moment.new_traces.push_back(std::move(trace));
    }
    const Snapshot record = model::net_of(run.record);
    const std::uint64_t length = length_of(record);
    for (const ScopeRow& row : record.scopes) paths[{row.path, row.kind}].add(row, length);
    programs.insert(record.program);
    const bool knows_cpu = cpus && record.cpu_ns > 0 && length > 0;
    cpus = knows_cpu ? std::optional(*cpus + real(record.cpu_ns) / real(length)) : std::nullopt;
    if (record.throttling) throttled_ns = std::max(throttled_ns, record.throttling->throttled_ns);
    moment.end_unix_ns = std::max(moment.end_unix_ns, record.end_unix_ns);
    moment.length_ns = std::max(moment.length_ns, length);
    exited = exited && record.final;
  }
  moment.scopes = activity_table(paths);
  if (runs_.empty()) return moment;

  moment.heading =
      fmt::format("{} · {} · {} until {} UTC",
                  programs.size() == 1 ? text::display_name(*programs.begin())
                                       : text::plural(programs.size(), "program"),
                  runs_.size() == 1 ? fmt::format("pid {}", runs_.begin()->second.record.pid)
                                    : fmt::format("{} processes", runs_.size()),
                  text::format_duration(real(moment.length_ns)),
                  text::format_time(moment.end_unix_ns).substr(11, 8));
  if (cpus) moment.heading += " · cpu " + text::format_share(*cpus);
  if (throttled_ns > 0) {
    moment.heading += " · throttled " + text::format_duration(real(throttled_ns));
  }
  if (exited) moment.heading += " · exited";
  return moment;
}

}  // namespace perfscope::cli
