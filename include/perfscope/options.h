// Options: in code, all that the PERFSCOPE_* variables can say. The environment wins over code.
//
//   perfscope::Options options;
//   options.events = {"default", "LLC-load-misses"};
//   options.sinks = {"jsonl:/var/log/app/perf.jsonl"};
//   options.interval = std::chrono::seconds(10);
//   if (perfscope::Status status = perfscope::configure(options); !status.ok()) ...
#ifndef PERFSCOPE_OPTIONS_H_
#define PERFSCOPE_OPTIONS_H_

#include <perfscope/internal/export.h>
#include <perfscope/internal/layout.h>
#include <perfscope/status.h>

#include <chrono>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

PERFSCOPE_NAMESPACE_BEGIN

// How hardware counters are read. kAuto times both ways once.
enum class ReadMethod { kAuto, kRdpmc, kSyscall };

// Which scopes are timed on every call: all but PERF_SCOPE_HOT, or only as many as the budget
// allows.
enum class TimingMode { kAll, kBudget };

// For Options::budget: read the counters on every call.
inline constexpr double kBudgetOff = std::numeric_limits<double>::infinity();

// PERFSCOPE_LIMITS. Past a limit, calls go to an overflow entry or threads use a cheaper source.
struct Limits {
  std::optional<std::size_t> paths;         // Distinct paths, and distinct names: 131,072.
  std::optional<std::size_t> depth;         // Nested scopes: 256.
  std::optional<std::size_t> name_bytes;    // The length of a name: 1,024.
  std::optional<std::size_t> descriptors;   // A quarter of RLIMIT_NOFILE.
  std::optional<std::size_t> locked_pages;  // 16,384.
  std::optional<std::size_t> memory = {};  // Bytes for all threads' paths and their flushes: 1 GiB.
  std::optional<std::size_t> spans = {};   // Open at once: 1,048,576.
  std::optional<std::size_t> traces = {};  // In one interval: 32.
  std::optional<std::size_t> trace_memory = {};  // Bytes for each thread's traces: 4 MiB.
};

inline namespace PERFSCOPE_CONTAINER_LAYOUT {

// An unset or empty field leaves that setting as it is.
struct Options {
  // These are fixed by the first scope, but for `filter` and `sample_hz`.
  std::optional<bool> enabled;        // PERFSCOPE. False is final; set_enabled() is the switch.
  std::vector<std::string> events;    // PERFSCOPE_EVENTS
  std::optional<double> budget;       // PERFSCOPE_BUDGET, as a share: 0.01 is 1%.
  std::optional<ReadMethod> read;     // PERFSCOPE_READ
  std::vector<std::string> filter;    // PERFSCOPE_FILTER. {"*"} keeps all.
  std::optional<bool> per_thread;     // PERFSCOPE_PER_THREAD
  Limits limits;                      // PERFSCOPE_LIMITS
  std::optional<unsigned> sample_hz;  // PERFSCOPE_SAMPLE_HZ. Zero is none.
  std::vector<std::string> probes;    // PERFSCOPE_PROBES, each "NAME=START..STOP".
  std::optional<bool> system;         // PERFSCOPE_SYSTEM

  // These can change at any time.
  std::vector<std::string> sinks;                    // PERFSCOPE_SINKS
  std::optional<std::chrono::nanoseconds> interval;  // PERFSCOPE_INTERVAL. Zero is none.
  std::optional<std::chrono::nanoseconds> timeout;   // PERFSCOPE_TIMEOUT: how long sinks may take.
  std::map<std::string, std::string> labels;         // PERFSCOPE_LABELS
  std::vector<std::string> slow = {};                // PERFSCOPE_SLOW, each "GLOB>10ms"; or "off".

  // PERFSCOPE_SAMPLE_SIGNAL: the signal to sample by where perf_event is refused. Zero is none.
  std::optional<int> sample_signal = {};

  std::optional<TimingMode> timing = {};  // PERFSCOPE_TIMING. It is fixed by the first scope.
};

}  // namespace PERFSCOPE_CONTAINER_LAYOUT

// Applies all that is valid and in time; the Status names the rest. It also does the process's
// one-time work, up to 17 ms, that the first scope would otherwise do, and starts any sampling,
// probes and system counters. Thread-safe.
PERFSCOPE_API Status configure(const Options& options);

PERFSCOPE_NAMESPACE_END

#endif  // PERFSCOPE_OPTIONS_H_
