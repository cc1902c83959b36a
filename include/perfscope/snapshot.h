// Snapshot: what was measured over a stretch of time, as a plain value.
//
// snapshot() returns one for the whole run, a Sink gets one for each interval, and a `jsonl` line
// is one written out. It refers to nothing in the library: copy it, keep it, read it anywhere.
//
//   const perfscope::Snapshot totals = perfscope::snapshot();
//   if (const perfscope::ScopeRow* row = totals.find({"request", "parse"})) {
//     use(row->calls, row->wall_ns.percentile(0.99), row->total("page-faults").value_or(0));
//   }
#ifndef PERFSCOPE_SNAPSHOT_H_
#define PERFSCOPE_SNAPSHOT_H_

#include <perfscope/internal/export.h>
#include <perfscope/internal/layout.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

PERFSCOPE_NAMESPACE_BEGIN

inline namespace PERFSCOPE_CONTAINER_LAYOUT {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;

// Scope names, outermost first. A name is any bytes, and may be empty.
using Path = std::vector<std::string>;

// One bucket of the histogram grid: a bucket for each nanosecond below 32, then 16 to an octave.
struct Bucket {
  std::uint64_t lower_ns = 0;
  std::uint64_t count = 0;
};

struct WallTime {
  std::uint64_t total = 0;  // With children.
  std::uint64_t self = 0;   // Without the children that ran on the same thread.
  std::uint64_t min = 0;    // min and max are sure only to their bucket, and void with no calls.
  std::uint64_t max = 0;
  std::vector<Bucket> histogram;  // Ascending, with no empty bucket. The counts sum to `calls`.

  // The duration that `quantile` (0 to 1) of the calls did not exceed, within 4%. 0 with no calls.
  PERFSCOPE_API std::uint64_t percentile(double quantile) const;
};

// The library's own part of a row's time. Reports show wall and CPU time without it.
struct OwnTime {
  std::uint64_t total = 0;  // Of WallTime::total.
  std::uint64_t self = 0;   // Of WallTime::self.

  // The same in propagated tasks, which add to the row's CPU time but not to its wall time.
  std::uint64_t tasks_total = 0;
  std::uint64_t tasks_self = 0;
};

// One event in one scope. It is an estimate where coverage() is below 1, or there is variance.
struct Counter {
  std::optional<std::uint64_t> total;  // Absent where nothing was measured.
  std::int64_t self = 0;               // An estimate can be negative: sum first, then clamp.
  std::uint64_t eligible = 0;          // Calls that had the event open. Divide by this.
  std::uint64_t measured = 0;          // Those of them that were read.
  std::uint64_t enabled_ns = 0;        // Hardware events: CPU time of the calls that were read,
  std::uint64_t running_ns = 0;        // and the part of it that the event was on the PMU.
  std::uint64_t propagated = 0;        // The part of `total` that came from propagated tasks.
  std::uint64_t tasks = 0;             // Propagated tasks that had the event open,
  std::uint64_t tasks_measured = 0;    // and those of them that were read.
  // What was taken off the readings because the library caused it. It is not in `total`, and covers
  // only the calls and tasks that were read.
  std::uint64_t own = 0;
  double variance = 0;  // Of `total`, from reading only some calls.

  // The measured share, from 0 to 1, multiplexing included.
  PERFSCOPE_API double coverage() const;
};

struct SlowestCall {
  std::uint64_t start_unix_ns = 0;
  std::uint64_t wall_ns = 0;
  std::int64_t tid = 0;
  std::string thread;
  ByName<std::uint64_t> counters;  // Only what was read for this very call.
  ByName<std::string> tags = {};
  // The events whose counts are estimates, since their last reading came a little before the call.
  std::vector<std::string> estimated = {};
};

struct Stats {
  std::uint64_t calls = 0;           // Calls that closed.
  std::uint64_t open = 0;            // Threads inside the scope at the end.
  std::uint64_t oldest_open_ns = 0;  // The age of the oldest of those calls.
  std::uint64_t bytes = 0;
  std::uint64_t items = 0;
  std::uint64_t lent_ns = 0;  // The part of wall_ns.total spent running propagated tasks.
  WallTime wall_ns;
  ByName<Counter> counters;  // By event name. An event that no call had open is not here.
  std::optional<SlowestCall> slowest;
  std::optional<OwnTime> own_ns = {};  // Absent in the logs of versions that did not measure it.
  // Spans only: the part of wall_ns.total in which no thread worked for them.
  std::optional<std::uint64_t> suspended_ns = {};
  // The calls of a hot scope that did not read the clock. If there are any, its times are
  // estimates.
  std::uint64_t untimed = 0;
  std::uint64_t untimed_children = 0;  // The same of its children, which makes wall_ns.self one.

  // The total of one event, if it was measured.
  PERFSCOPE_API std::optional<std::uint64_t> total(std::string_view event) const;
};

enum class ScopeKind {
  kScope,
  kProbe,     // The region between two code points. Its path is its one name.
  kOverflow,  // Calls past a limit. Its path is their parent's, then "(overflow)".
};

struct ThreadRow : Stats {
  std::string name;
};

// Where a scope stands in the program's source.
struct SourceLocation {
  std::string file;
  std::uint64_t line = 0;
  std::string function;  // Qualified, and without its arguments.
};

struct ScopeRow : Stats {
  Path path;
  ScopeKind kind = ScopeKind::kScope;
  std::vector<ThreadRow> threads;  // Sorted by name. Filled only with PERFSCOPE_PER_THREAD.
  std::optional<SourceLocation> source = {};       // Absent if its name is made at run time.
  std::vector<SourceLocation> other_sources = {};  // Other functions with a scope of this path.
};

struct EventStatus {
  bool available = false;
  // If available: "rdpmc", "syscall" or "gate", or several joined by '+'. It is "program" for a
  // count that the program keeps itself, as with PERF_COUNT.
  std::string via;
  std::string reason;  // Why it is unavailable or, if available, why some threads lack it.
  std::string remedy;
  std::string meaning = {};  // What it counts on this CPU, if that differs between CPUs.
};

struct Frame {
  std::string name;  // The demangled function, or empty if it is unknown.
  std::string module;
  std::uint64_t offset = 0;  // In the module.
  std::string file = {};     // These three need debug information.
  std::uint64_t line = 0;
  bool inlined = false;  // Into the next frame.
};

// The timer samples that share a scope path and a call stack.
struct Sample {
  Path path;                 // Empty outside every scope.
  std::vector<Frame> stack;  // Leaf first.
  std::uint64_t count = 0;
  ByName<std::uint64_t> counters;  // The events' growth since each sample's predecessor.
  bool cut = false;                // The stack's outer frames could not be found.
  std::string program = {};        // Set where samples of several programs were merged.
};

// Calls that a trace does not list one by one.
struct Omitted {
  std::uint64_t calls = 0;
  std::uint64_t wall_ns = 0;  // Of the outermost among them.
};

// One call inside a traced call.
struct TraceCall {
  Path path;
  std::int64_t tid = 0;        // Of a span: the thread that ended it.
  std::uint64_t start_ns = 0;  // From the trace's start.
  std::uint64_t wall_ns = 0;
  ByName<std::string> tags;
  ByName<std::uint64_t> counters;  // Only what was measured for this very call, with its children.
  std::uint64_t omitted_ns = 0;    // The time of its own children that are not listed.
  bool span = false;               // It belongs to no thread, and may overlap its siblings.
  // As in SlowestCall.
  std::vector<std::string> estimated = {};
};

// One slow call, and what happened inside it.
struct Trace {
  Path path;
  std::uint64_t start_unix_ns = 0;
  std::uint64_t wall_ns = 0;
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  ByName<std::string> tags;
  ByName<std::uint64_t> counters;
  bool span = false;
  Omitted omitted;               // At any depth.
  std::vector<TraceCall> calls;  // Its descendants by their start, a parent before its children.
  // The stretches in which a thread ran as a task of it or of a descendant, whose path each has.
  std::vector<TraceCall> tasks;
  std::vector<Sample> samples;  // Those that were taken inside it.
  // As in SlowestCall.
  std::vector<std::string> estimated = {};
};

// An event's count outside any scope. It is scaled, and an estimate, if running_ns < enabled_ns.
struct Total {
  std::uint64_t total = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
};

struct SamplingTotals {
  std::uint64_t hz = 0;
  std::uint64_t unsampled_ns = 0;  // The process's CPU time that no sample accounts for.
  bool kernel = false;             // If false, kernel time weighs on the next user-mode sample.
  std::string reason;              // Why there is no sampling, if there is none.
  std::string remedy;
  std::string via = {};  // "signal" if a timer's signal took the samples; empty for perf_event.
};

struct ProcessTotals {
  ByName<Total> counters;
};

struct CpuTotals {
  int cpu = 0;
  ByName<Total> counters;
};

// The whole machine. Its task-clock is the time that CPUs were busy.
struct SystemTotals {
  bool available = false;
  std::string reason;
  std::string remedy;
  ByName<Total> counters;
  std::vector<CpuTotals> cpus;  // Ascending.
};

// How the CPU limit of the process's cgroup held it back.
struct Throttling {
  std::uint64_t periods = 0;            // Those of the limit in which the cgroup ran,
  std::uint64_t throttled_periods = 0;  // and those in which it was stopped.
  std::uint64_t throttled_ns = 0;       // Summed over CPUs.
};

struct Snapshot {
  std::string run;  // Random, and new after a fork.
  std::int64_t pid = 0;
  std::string program;
  std::string build_id;
  std::string host;
  ByName<std::string> labels;
  std::uint64_t seq = 0;  // The number of the interval, from 0; of the last one, if merged.
  bool final = false;
  std::uint64_t start_unix_ns = 0;
  std::uint64_t end_unix_ns = 0;
  std::uint64_t overhead_ns = 0;  // The library's estimate of its own CPU time.
  ByName<EventStatus> events;     // Every event asked for, by its perf name.
  std::vector<ScopeRow> scopes;   // Sorted by path, then kind. Idle paths are left out.
  ByName<std::uint64_t> dropped;  // What could not be recorded as usual, by cause.
  std::vector<Sample> samples;    // Sorted by path, then stack.
  std::optional<SamplingTotals> sampling;
  std::optional<ProcessTotals> process;
  std::optional<SystemTotals> system;
  std::uint64_t cpu_ns = 0;  // The whole process's CPU time, overhead included; 0 if unknown.
  // Slowest first. Sinks get them, and snapshot() does not. A merge keeps up to 1,000.
  std::vector<Trace> traces = {};
  std::optional<Throttling> throttling = {};  // Absent if the cgroup has no CPU limit.
  // The names that are left out, since they were held while a coroutine or a fibre was suspended,
  // each with the calls that were caught at it. Later scopes of their functions have 0.
  ByName<std::uint64_t> suspended_scopes = {};
  // More of the library's work, which the CPU did while the program waited for its own results. It
  // is free, unless the program would have used those waits itself.
  std::uint64_t hidden_overhead_ns = 0;

  // The row with this path and kind, or null.
  PERFSCOPE_API const ScopeRow* find(const Path& path, ScopeKind kind = ScopeKind::kScope) const;

  // Keeps find({"a", "b"}) from taking two literals for a pair of iterators.
  const ScopeRow* find(std::initializer_list<std::string> path,
                       ScopeKind kind = ScopeKind::kScope) const {
    return find(Path(path), kind);
  }
};

}  // namespace PERFSCOPE_CONTAINER_LAYOUT

PERFSCOPE_NAMESPACE_END

#endif  // PERFSCOPE_SNAPSHOT_H_
