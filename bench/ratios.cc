#include "bench/ratios.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace perfscope::bench {
namespace {

struct Row {
  std::string title, benchmark, base;
  double target;
  Time time;
};

std::vector<Row>& rows() {
  static std::vector<Row> all;
  return all;
}

class RatioReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration || run.iterations == 0) continue;
      const std::string& args = run.run_name.args;
      const std::string name = run.run_name.function_name + (args.empty() ? "" : "/" + args);
      const auto iterations = static_cast<double>(run.iterations);
      ns_[{name, Time::kCpu}].push_back(run.cpu_accumulated_time * 1e9 / iterations);
      ns_[{name, Time::kWall}].push_back(run.real_accumulated_time * 1e9 / iterations);
    }
  }

  void Finalize() override {
    for (auto& [key, times] : ns_) std::sort(times.begin(), times.end());
    for (const Row& row : rows()) {
      const std::vector<double>& times = ns_[{row.benchmark, row.time}];
      const std::vector<double>& base = ns_[{row.base, row.time}];
      if (times.empty() || base.empty()) continue;
      const double best = times[0] / base[0];
      std::printf("%-52s %7.2fx  (median %6.2fx; %9.1f / %9.1f ns)", row.title.c_str(), best,
                  times[times.size() / 2] / base[base.size() / 2], times[0], base[0]);
      if (row.target != 0) {
        std::printf("  %s %gx", best <= row.target ? "within" : "OVER", row.target);
      }
      std::printf("\n");
    }
  }

 private:
  std::map<std::pair<std::string, Time>, std::vector<double>> ns_;
};

}  // namespace

Ratio::Ratio(const char* title, const char* benchmark, const char* base, double target, Time time) {
  rows().push_back({title, benchmark, base, target, time});
}

}  // namespace perfscope::bench

int main(int argc, char** argv) {
  // The caller's own flags come later, and so win.
  std::string defaults[] = {"--benchmark_repetitions=21", "--benchmark_min_time=0.05",
                            "--benchmark_enable_random_interleaving=true"};
  std::vector<char*> arguments(argv, argv + argc);
  for (std::string& flag : defaults) arguments.insert(arguments.begin() + 1, flag.data());
  argc = static_cast<int>(arguments.size());
  benchmark::Initialize(&argc, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(argc, arguments.data())) return 2;
  perfscope::bench::RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
  return 0;
}
