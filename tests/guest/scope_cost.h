// Counts the instructions of scopes, with a counter that the library knows nothing of.
#pragma once

#include <linux/perf_event.h>
#include <perfscope/perfscope.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>

namespace perfscope::test {

// The user-mode instructions of `body`, the library's among them.
template <typename Body>
double instructions_of(Body body) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.config = PERF_COUNT_HW_INSTRUCTIONS;
  attr.exclude_kernel = attr.exclude_hv = 1;
  const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  if (read(fd, &before, sizeof before) < 0) _exit(1);
  body();
  if (read(fd, &after, sizeof after) < 0) _exit(1);
  close(fd);
  return static_cast<double>(after - before);
}

// Those of one call of `body`, less those of the loop around it.
template <typename Body>
double instructions_per_call(Body body) {
  constexpr int kCalls = 200'000;  // A thread takes the price of a scope once in so many.
  const auto measure = [](auto call) {
    const auto loop = [call] {
      for (int i = 0; i < kCalls; ++i) {
        call();
        asm volatile("");
      }
    };
    return instructions_of(loop) / kCalls;
  };
  measure(body);
  return measure(body) - measure([] {});
}

// In a child process, so that each case has its own settings. Negative if that fails.
inline double instructions_per_scope(const char* events, double budget) {
  auto* result = static_cast<double*>(
      mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  *result = -1;
  if (fork() == 0) {
    Options options;
    options.events = {events};
    options.budget = budget;
    if (configure(options).ok()) *result = instructions_per_call([] { PERF_SCOPE("empty"); });
    _exit(0);
  }
  wait(nullptr);
  return *result;
}

}  // namespace perfscope::test
