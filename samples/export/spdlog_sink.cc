// Hands each interval's logfmt lines to the application's own logger.
#include <perfscope/perfscope.h>
#include <perfscope/sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>
#include <vector>

namespace {

void sort_batch(std::mt19937& random) {
  PERF_SCOPE("batch");
  std::vector<std::mt19937::result_type> numbers(20'000);
  std::generate(numbers.begin(), numbers.end(), std::ref(random));
  PERF_SCOPE("sort");
  PERF_ITEMS(numbers.size());
  std::sort(numbers.begin(), numbers.end());
}

}  // namespace

int main() {
  // The sink holds on to the logger, as its last interval comes after main has returned.
  perfscope::add_sink(perfscope::log_sink(
      [logger = spdlog::default_logger()](std::string_view line) { logger->info("{}", line); }));

  std::mt19937 random;
  for (int round = 1; round <= 3; ++round) {
    spdlog::info("round {}", round);
    for (int batch = 0; batch < 5; ++batch) sort_batch(random);
    if (round < 3) perfscope::flush();  // A service would set PERFSCOPE_INTERVAL instead.
  }
}
