// What sampling at 1 kHz adds to a fixed piece of work: the process's CPU time with it, as a
// multiple of that without. It includes the library's own thread.
//
// A process is sampled for good, so each measurement is a child's. The two kinds alternate, and the
// figure is the median of the pairs' ratios, since a machine's speed drifts.
#include <perfscope/perfscope.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <vector>

namespace {

constexpr std::size_t kPairs = 21;
constexpr int kDepth = 10;

[[gnu::noinline]] void work(int depth, long steps) {
  if (depth > 0) work(depth - 1, steps);
  for (unsigned long value = 3; depth == 0 && steps > 0; --steps) {
    asm volatile("" : "=r"(value) : "0"(value * value));
  }
  asm volatile("");  // No tail call: the stack is to be this deep.
}

// Clock ticks of CPU time; 0 if the child could not be sampled.
double measure(unsigned hz, double* shared) {
  *shared = 0;
  if (fork() == 0) {
    perfscope::Options options;
    options.sample_hz = hz;
    if (!perfscope::configure(options).ok()) _exit(1);
    PERF_SCOPE("work");
    work(kDepth, 40'000'000);  // Meanwhile the symbols are read.
    const std::clock_t start = std::clock();
    work(kDepth, 200'000'000);
    *shared = static_cast<double>(std::clock() - start);
    _exit(0);
  }
  wait(nullptr);
  return *shared;
}

}  // namespace

int main() {
  void* shared =
      mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return 1;
  std::vector<double> ratios;
  while (ratios.size() < kPairs) {
    const double plain = measure(0, static_cast<double*>(shared));
    const double sampled = measure(1000, static_cast<double*>(shared));
    if (plain == 0 || sampled == 0) return 1;
    ratios.push_back(sampled / plain);
  }
  std::sort(ratios.begin(), ratios.end());
  std::printf("sampled at 1 kHz / not sampled: %.3f (quartiles %.3f and %.3f; target 1.020)\n",
              ratios[kPairs / 2], ratios[kPairs / 4], ratios[kPairs * 3 / 4]);
}
