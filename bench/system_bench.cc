// What the library adds to a thread and to a context switch, and how a flush scales.
#include <benchmark/benchmark.h>
#include <perfscope/perfscope.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "bench/ratios.h"

namespace perfscope::bench {
namespace {

void thread_life(benchmark::State& state) {
  const bool with_scope = state.range(0) != 0;
  for ([[maybe_unused]] auto _ : state) {
    std::thread([with_scope] {
      if (!with_scope) return;
      PERF_SCOPE("thread");
    }).join();
  }
}

enum Load { kBare, kCountersOpen, kScopeAtEachSwitch };

// Two new threads on one CPU pass a byte back and forth: two switches an iteration.
void ping_pong(benchmark::State& state) {
  int there[2];
  int back[2];
  if (pipe(there) != 0 || pipe(back) != 0) std::abort();
  cpu_set_t one_cpu{};
  CPU_SET(static_cast<unsigned>(sched_getcpu()), &one_cpu);
  const auto play = [&](int in, int out, bool serves) {
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    if (state.range(0) != kBare) register_thread();
    char ball = 0;
    for (auto left = state.max_iterations; left > 0; --left) {
      if ((serves && write(out, &ball, 1) != 1) || read(in, &ball, 1) != 1) std::abort();
      if (state.range(0) == kScopeAtEachSwitch) {
        PERF_SCOPE("return");
      }
      if (!serves && write(out, &ball, 1) != 1) std::abort();
    }
  };
  while (state.KeepRunningBatch(state.max_iterations)) {
    std::thread first(play, back[0], there[1], true);
    std::thread second(play, there[0], back[1], false);
    first.join();
    second.join();
  }
  for (const int fd : {there[0], there[1], back[0], back[1]}) close(fd);
}

// The best time of a flush to the jsonl sink, when each of `threads` live threads has called each
// of `paths` paths since the last.
double flush_seconds(int threads, int paths) {
  Options options;
  options.sinks = {"jsonl:/dev/null"};
  options.timeout = std::chrono::minutes(1);
  configure(options);
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, static_cast<unsigned>(threads + 1));
  for (int t = 0; t < threads; ++t) {
    std::thread([&] {
      while (true) {
        for (int path = 0; path < paths; ++path) {
          PERF_SCOPE_DYNAMIC(std::to_string(path));
        }
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
      }
    }).detach();
  }
  double best = 1e9;
  for (int round = 0; round < 3; ++round) {
    if (round > 0) pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    const auto start = std::chrono::steady_clock::now();
    if (!flush().ok()) std::abort();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

// In a child, which starts with no threads and no paths.
void flush_time(benchmark::State& state) {
  void* shared =
      mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for ([[maybe_unused]] auto _ : state) {
    if (fork() == 0) {
      *static_cast<double*>(shared) =
          flush_seconds(static_cast<int>(state.range(0)), static_cast<int>(state.range(1)));
      _exit(0);
    }
    if (int status = -1; wait(&status) < 0 || status != 0) std::abort();
    state.SetIterationTime(*static_cast<double*>(shared));
  }
  munmap(shared, sizeof(double));
}

BENCHMARK(thread_life)->Arg(0)->Arg(1)->UseRealTime();
BENCHMARK(ping_pong)->DenseRange(kBare, kScopeAtEachSwitch)->Iterations(10'000)->UseRealTime();
BENCHMARK(flush_time)
    ->Args({1, 10'000})
    ->Args({1, 100'000})
    ->Args({100, 100})
    ->Args({1000, 100})
    ->Iterations(1)
    ->Repetitions(3)
    ->UseManualTime();

const Ratio kRatios[] = {
    {"thread with a scope / bare create and join", "thread_life/1", "thread_life/0", 5,
     Time::kWall},
    {"two switches, counters open / bare", "ping_pong/1", "ping_pong/0", 0, Time::kWall},
    {"two switches, each caught up by a scope / bare", "ping_pong/2", "ping_pong/0", 0,
     Time::kWall},
    {"flush of 100,000 paths / 10,000", "flush_time/1/100000", "flush_time/1/10000", 0,
     Time::kWall},
    {"flush of 1,000 threads / 100, with 100 paths each", "flush_time/1000/100",
     "flush_time/100/100", 0, Time::kWall},
};

}  // namespace
}  // namespace perfscope::bench
