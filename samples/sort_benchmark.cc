// Counters in Google Benchmark, with a breakdown by scope and with untimed set-up.
#include <benchmark/benchmark.h>
#include <perfscope/benchmark.h>

#include <algorithm>
#include <random>
#include <vector>

namespace {

constexpr std::size_t kCount = 1 << 18;

void fill_and_sort(benchmark::State& state) {
  std::minstd_rand random;
  for (auto _ : perfscope::measure(state, perfscope::Breakdown::kByScope)) {
    std::vector<std::minstd_rand::result_type> values;
    {
      PERF_SCOPE("fill");
      while (values.size() < kCount) values.push_back(random());
    }
    PERF_SCOPE("sort");
    std::sort(values.begin(), values.end());
  }
}
BENCHMARK(fill_and_sort);

void sort_alone(benchmark::State& state) {
  std::minstd_rand random;
  std::vector<std::minstd_rand::result_type> values(kCount);
  auto loop = perfscope::measure(state);
  for (auto _ : loop) {
    loop.pause();
    std::generate(values.begin(), values.end(), std::ref(random));
    loop.resume();
    std::sort(values.begin(), values.end());
  }
}
BENCHMARK(sort_alone);

}  // namespace

BENCHMARK_MAIN();
