// A scope beside the other ways to get the same counts: task-clock, context switches and page
// faults. It needs libpapi-dev, so it is built only on request: ./dev bench papi
#include <benchmark/benchmark.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <perfscope/perfscope.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "bench/ratios.h"

namespace perfscope::bench {
namespace {

void check(int result) {
  if (result >= 0) return;
  std::fprintf(stderr, "PAPI or perf_event_open failed: %s\n", PAPI_strerror(result));
  std::exit(1);
}

void empty_scope(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) {
    PERF_SCOPE("empty");
  }
}

void read_pair(benchmark::State& state) {
  int fds[3] = {-1, -1, -1};
  int opened = 0;
  for (const auto event :
       {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_PAGE_FAULTS}) {
    perf_event_attr attr{};
    attr.size = sizeof attr;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = event;
    attr.exclude_kernel = 1;
    attr.read_format = PERF_FORMAT_GROUP;
    const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, fds[0], 0));
    check(fds[opened++] = fd);
  }
  std::uint64_t values[4];
  for ([[maybe_unused]] auto _ : state) {
    check(static_cast<int>(read(fds[0], values, sizeof values)));
    check(static_cast<int>(read(fds[0], values, sizeof values)));
  }
  for (const int fd : fds) close(fd);
}

void papi_read_pair(benchmark::State& state) {
  static const int set = [] {
    int created = PAPI_NULL;
    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&created));
    for (const char* event : {"perf::TASK-CLOCK", "perf::CONTEXT-SWITCHES", "perf::PAGE-FAULTS"}) {
      check(PAPI_add_named_event(created, event));
    }
    check(PAPI_start(created));
    return created;
  }();
  long long values[3];
  for ([[maybe_unused]] auto _ : state) {
    check(PAPI_read(set, values));
    check(PAPI_read(set, values));
  }
}

// PAPI allows one running event set to a thread, so this needs a process of its own. bench/run.sh
// names its events in PAPI_EVENTS.
void papi_region(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) {
    check(PAPI_hl_region_begin("empty"));
    check(PAPI_hl_region_end("empty"));
  }
}

BENCHMARK(empty_scope);
BENCHMARK(read_pair);
BENCHMARK(papi_read_pair);
BENCHMARK(papi_region)->Iterations(500);  // It keeps every call, and so slows down as it goes.

const Ratio kRatios[] = {
    {"a pair of group read()s / scope", "read_pair", "empty_scope"},
    {"a pair of PAPI_read / scope", "papi_read_pair", "empty_scope"},
    {"a PAPI high-level region / scope", "papi_region", "empty_scope"},
};

}  // namespace
}  // namespace perfscope::bench
