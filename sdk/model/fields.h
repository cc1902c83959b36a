// The one table of a perfscope/1 record's fields. The jsonl sink writes by it, the command reads by
// it, and snapshots merge by it. A new field is a member in <perfscope/snapshot.h>, a line here,
// and the code that fills it in.
#pragma once

#include <perfscope/snapshot.h>

#include <optional>
#include <tuple>

#include "sdk/model/field.h"

namespace perfscope::model {

inline constexpr std::string_view kFormat = "perfscope/1";

// Whether any call went into these times. Otherwise `min` and `max` mean nothing.
inline bool has_calls(const WallTime& wall) { return !wall.histogram.empty() || wall.max != 0; }

template <int kPercent>
std::optional<std::uint64_t> percentile_of(const WallTime& wall) {
  return wall.histogram.empty() ? std::nullopt : std::optional(wall.percentile(kPercent / 100.0));
}

// clang-format off

// The pair marks a multiplexed count. Time that was counted in full is written once, as
// "counted_ns": it is this record's weight when it is merged with one that was multiplexed.
template <typename T>
constexpr auto pmu_time_fields() {
  constexpr auto differ = [](const T& count) { return count.enabled_ns != count.running_ns; };
  return std::tuple{
      field<Merge::kSum>("enabled_ns", &T::enabled_ns, Presence::kAlways).only_if(differ),
      field<Merge::kSum>("running_ns", &T::running_ns, Presence::kAlways).only_if(differ),
      derived("counted_ns", [](const T& count) {
        const bool whole = count.enabled_ns == count.running_ns && count.enabled_ns != 0;
        return whole ? std::optional(count.enabled_ns) : std::nullopt;
      })};
}

template <typename T, Merge kHow>
constexpr auto reason_fields() {
  return std::tuple{field<kHow>("reason", &T::reason), field<kHow>("remedy", &T::remedy)};
}

template <>
inline constexpr auto kFields<WallTime> = std::tuple{
    field<Merge::kSum>("total", &WallTime::total, Presence::kRequired),
    field<Merge::kSum>("self", &WallTime::self, Presence::kRequired),
    field<Merge::kSpecial>("min", &WallTime::min, Presence::kAlways).only_if(has_calls),
    field<Merge::kMax>("max", &WallTime::max, Presence::kAlways).only_if(has_calls),
    derived("p50", percentile_of<50>),
    derived("p90", percentile_of<90>),
    derived("p99", percentile_of<99>),
    field<Merge::kSum>("histogram", &WallTime::histogram, Presence::kAlways)};

template <>
inline constexpr auto kFields<OwnTime> = std::tuple{
    field<Merge::kSum>("total", &OwnTime::total, Presence::kRequired),
    field<Merge::kSum>("self", &OwnTime::self, Presence::kRequired),
    field<Merge::kSum>("tasks_total", &OwnTime::tasks_total),
    field<Merge::kSum>("tasks_self", &OwnTime::tasks_self)};

template <>
inline constexpr auto kFields<Counter> = std::tuple_cat(
    std::tuple{
        field<Merge::kSum>("total", &Counter::total),
        field<Merge::kSum>("self", &Counter::self, Presence::kAlways)
            .only_if([](const Counter& counter) { return counter.total || counter.self != 0; }),
        field<Merge::kSum>("eligible", &Counter::eligible, Presence::kRequired),
        field<Merge::kSum>("measured", &Counter::measured, Presence::kRequired),
        derived("coverage", [](const Counter& counter) { return counter.coverage(); })},
    pmu_time_fields<Counter>(),
    std::tuple{
        field<Merge::kSum>("propagated", &Counter::propagated),
        field<Merge::kSum>("tasks", &Counter::tasks),
        field<Merge::kSum>("tasks_measured", &Counter::tasks_measured),
        field<Merge::kSum>("own", &Counter::own),
        field<Merge::kSum>("variance", &Counter::variance)});

template <>
inline constexpr auto kFields<SlowestCall> = std::tuple{
    field<Merge::kSpecial>("start_unix_ns", &SlowestCall::start_unix_ns, Presence::kAlways),
    field<Merge::kSpecial>("wall_ns", &SlowestCall::wall_ns, Presence::kRequired),
    field<Merge::kSpecial>("tid", &SlowestCall::tid, Presence::kAlways),
    field<Merge::kSpecial>("thread", &SlowestCall::thread, Presence::kAlways),
    field<Merge::kSpecial>("counters", &SlowestCall::counters, Presence::kAlways),
    field<Merge::kSpecial>("estimated", &SlowestCall::estimated),
    field<Merge::kSpecial>("tags", &SlowestCall::tags)};

template <>
inline constexpr auto kFields<Stats> = std::tuple{
    field<Merge::kSum>("calls", &Stats::calls, Presence::kRequired),
    field<Merge::kSum>("open", &Stats::open, Presence::kAlways),
    field<Merge::kMax>("oldest_open_ns", &Stats::oldest_open_ns),
    field<Merge::kSum>("bytes", &Stats::bytes, Presence::kAlways),
    field<Merge::kSum>("items", &Stats::items, Presence::kAlways),
    field<Merge::kSum>("lent_ns", &Stats::lent_ns),
    field<Merge::kSum>("suspended_ns", &Stats::suspended_ns),
    field<Merge::kSum>("untimed", &Stats::untimed),
    field<Merge::kSum>("untimed_children", &Stats::untimed_children),
    field<Merge::kSum>("wall_ns", &Stats::wall_ns, Presence::kRequired),
    field<Merge::kSum>("own_ns", &Stats::own_ns),
    field<Merge::kSum>("counters", &Stats::counters, Presence::kAlways),
    field<Merge::kSum>("slowest", &Stats::slowest)};

template <>
inline constexpr auto kFields<ThreadRow> = std::tuple_cat(
    std::tuple{field<Merge::kKey>("name", &ThreadRow::name, Presence::kRequired)},
    kFields<Stats>);

template <>
inline constexpr auto kFields<SourceLocation> = std::tuple{
    field<Merge::kSpecial>("file", &SourceLocation::file, Presence::kAlways),
    field<Merge::kSpecial>("line", &SourceLocation::line, Presence::kAlways),
    field<Merge::kSpecial>("function", &SourceLocation::function, Presence::kAlways)};

template <>
inline constexpr auto kFields<ScopeRow> = std::tuple_cat(
    std::tuple{
        field<Merge::kKey>("path", &ScopeRow::path, Presence::kRequired),
        field<Merge::kKey>("kind", &ScopeRow::kind, Presence::kAlways)},
    kFields<Stats>,
    std::tuple{
        field<Merge::kSum>("threads", &ScopeRow::threads),
        field<Merge::kSpecial>("source", &ScopeRow::source),
        field<Merge::kSpecial>("other_sources", &ScopeRow::other_sources)});

template <>
inline constexpr auto kFields<EventStatus> = std::tuple_cat(
    std::tuple{
        field<Merge::kSpecial, Spelling::kStatus>("status", &EventStatus::available, Presence::kRequired),
        field<Merge::kSpecial>("via", &EventStatus::via),
        field<Merge::kSpecial>("meaning", &EventStatus::meaning)},
    reason_fields<EventStatus, Merge::kSpecial>());

template <>
inline constexpr auto kFields<Frame> = std::tuple{
    field<Merge::kKey>("name", &Frame::name, Presence::kAlways),
    field<Merge::kKey>("module", &Frame::module, Presence::kAlways),
    field<Merge::kKey>("offset", &Frame::offset, Presence::kAlways),
    field<Merge::kKey>("file", &Frame::file),
    field<Merge::kKey>("line", &Frame::line),
    field<Merge::kKey>("inlined", &Frame::inlined)};

template <>
inline constexpr auto kFields<Sample> = std::tuple{
    field<Merge::kKey>("path", &Sample::path, Presence::kAlways),
    field<Merge::kKey>("stack", &Sample::stack, Presence::kAlways),
    field<Merge::kSum>("count", &Sample::count, Presence::kRequired),
    field<Merge::kSum, Spelling::kTotals>("counters", &Sample::counters, Presence::kAlways),
    field<Merge::kKey>("cut", &Sample::cut),
    field<Merge::kKey>("program", &Sample::program)};

// A trace is kept or dropped whole, so none of its parts merges.
template <>
inline constexpr auto kFields<Omitted> = std::tuple{
    field<Merge::kSpecial>("calls", &Omitted::calls, Presence::kAlways),
    field<Merge::kSpecial>("wall_ns", &Omitted::wall_ns, Presence::kAlways)};

template <>
inline constexpr auto kFields<TraceCall> = std::tuple{
    field<Merge::kSpecial>("path", &TraceCall::path, Presence::kRequired),
    field<Merge::kSpecial>("tid", &TraceCall::tid, Presence::kAlways),
    field<Merge::kSpecial>("start_ns", &TraceCall::start_ns, Presence::kRequired),
    field<Merge::kSpecial>("wall_ns", &TraceCall::wall_ns, Presence::kRequired),
    field<Merge::kSpecial>("tags", &TraceCall::tags, Presence::kAlways),
    field<Merge::kSpecial>("counters", &TraceCall::counters, Presence::kAlways),
    field<Merge::kSpecial>("estimated", &TraceCall::estimated),
    field<Merge::kSpecial>("omitted_ns", &TraceCall::omitted_ns),
    field<Merge::kSpecial>("span", &TraceCall::span)};

template <>
inline constexpr auto kFields<Trace> = std::tuple{
    field<Merge::kSpecial>("path", &Trace::path, Presence::kRequired),
    field<Merge::kSpecial>("start_unix_ns", &Trace::start_unix_ns, Presence::kAlways),
    field<Merge::kSpecial>("wall_ns", &Trace::wall_ns, Presence::kRequired),
    field<Merge::kSpecial>("pid", &Trace::pid, Presence::kAlways),
    field<Merge::kSpecial>("tid", &Trace::tid, Presence::kAlways),
    field<Merge::kSpecial>("tags", &Trace::tags, Presence::kAlways),
    field<Merge::kSpecial>("counters", &Trace::counters, Presence::kAlways),
    field<Merge::kSpecial>("estimated", &Trace::estimated),
    field<Merge::kSpecial>("span", &Trace::span),
    field<Merge::kSpecial>("omitted", &Trace::omitted, Presence::kAlways),
    field<Merge::kSpecial>("calls", &Trace::calls, Presence::kAlways),
    field<Merge::kSpecial>("tasks", &Trace::tasks),
    field<Merge::kSpecial>("samples", &Trace::samples)};

template <>
inline constexpr auto kFields<Total> = std::tuple_cat(
    std::tuple{field<Merge::kSum>("total", &Total::total, Presence::kRequired)},
    pmu_time_fields<Total>());

template <>
inline constexpr auto kFields<SamplingTotals> = std::tuple_cat(
    std::tuple{
        field<Merge::kMax>("hz", &SamplingTotals::hz, Presence::kAlways),
        field<Merge::kSum>("unsampled_ns", &SamplingTotals::unsampled_ns, Presence::kAlways),
        field<Merge::kAll>("kernel", &SamplingTotals::kernel, Presence::kAlways),
        field<Merge::kLatest>("via", &SamplingTotals::via)},
    reason_fields<SamplingTotals, Merge::kLatest>());

template <>
inline constexpr auto kFields<ProcessTotals> = std::tuple{
    field<Merge::kSum>("counters", &ProcessTotals::counters, Presence::kAlways)};

template <>
inline constexpr auto kFields<CpuTotals> = std::tuple{
    field<Merge::kKey>("cpu", &CpuTotals::cpu, Presence::kRequired),
    field<Merge::kSum>("counters", &CpuTotals::counters, Presence::kAlways)};

inline bool is_available(const SystemTotals& system) { return system.available; }

template <>
inline constexpr auto kFields<SystemTotals> = std::tuple_cat(
    std::tuple{
        field<Merge::kSpecial, Spelling::kStatus>("status", &SystemTotals::available, Presence::kRequired)},
    reason_fields<SystemTotals, Merge::kSpecial>(),
    std::tuple{
        field<Merge::kSum>("counters", &SystemTotals::counters, Presence::kAlways).only_if(is_available),
        field<Merge::kSum>("cpus", &SystemTotals::cpus, Presence::kAlways).only_if(is_available)});

template <>
inline constexpr auto kFields<Throttling> = std::tuple{
    field<Merge::kSum>("periods", &Throttling::periods, Presence::kAlways),
    field<Merge::kSum>("throttled_periods", &Throttling::throttled_periods, Presence::kAlways),
    field<Merge::kSum>("throttled_ns", &Throttling::throttled_ns, Presence::kAlways)};

template <>
inline constexpr auto kFields<Snapshot> = std::tuple{
    derived("format", [](const Snapshot&) { return kFormat; }),
    field<Merge::kCommon>("run", &Snapshot::run, Presence::kAlways),
    field<Merge::kCommon>("pid", &Snapshot::pid, Presence::kAlways),
    field<Merge::kCommon>("program", &Snapshot::program, Presence::kAlways),
    field<Merge::kCommon>("build_id", &Snapshot::build_id, Presence::kAlways),
    field<Merge::kCommon>("host", &Snapshot::host, Presence::kAlways),
    field<Merge::kCommon>("labels", &Snapshot::labels, Presence::kAlways),
    field<Merge::kMax>("seq", &Snapshot::seq, Presence::kAlways),
    field<Merge::kAll>("final", &Snapshot::final, Presence::kAlways),
    field<Merge::kMin>("start_unix_ns", &Snapshot::start_unix_ns, Presence::kAlways),
    field<Merge::kMax>("end_unix_ns", &Snapshot::end_unix_ns, Presence::kAlways),
    field<Merge::kSum>("overhead_ns", &Snapshot::overhead_ns, Presence::kAlways),
    field<Merge::kSum>("hidden_overhead_ns", &Snapshot::hidden_overhead_ns),
    field<Merge::kSum>("cpu_ns", &Snapshot::cpu_ns),
    field<Merge::kSum>("events", &Snapshot::events, Presence::kAlways),
    field<Merge::kSum>("scopes", &Snapshot::scopes, Presence::kRequired),
    field<Merge::kSum>("dropped", &Snapshot::dropped, Presence::kAlways),
    field<Merge::kSum>("samples", &Snapshot::samples, Presence::kAlways)
        .only_if([](const Snapshot& record) { return record.sampling || !record.samples.empty(); }),
    field<Merge::kSum>("sampling", &Snapshot::sampling),
    field<Merge::kSum>("process", &Snapshot::process),
    field<Merge::kSum>("system", &Snapshot::system),
    field<Merge::kSum>("throttling", &Snapshot::throttling),
    field<Merge::kSum>("suspended_scopes", &Snapshot::suspended_scopes),
    field<Merge::kSpecial>("traces", &Snapshot::traces)};

// clang-format on

}  // namespace perfscope::model
