// What the guest's tests share.
#pragma once

#include <gtest/gtest.h>
#include <perfscope/perfscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "tests/support/seccomp.h"

// A test in a process of its own, since the first scope fixes the settings, and under a filter that
// kills it if it resets a counter.
#define GUEST_TEST(suite, name)                                     \
  void suite##_##name();                                            \
  TEST(suite, name) { ::perfscope::test::isolate(suite##_##name); } \
  void suite##_##name()

namespace perfscope::test {

inline void isolate(void (*body)()) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    forbid_counter_reset();
    EXPECT_NO_THROW(body());
    std::fflush(stdout);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

// Retires exactly `count` instructions, which is even and at least 2.
[[gnu::always_inline]] inline void run_instructions(std::uint64_t count) {
#if defined(__aarch64__)
  asm volatile("1: subs %0, %0, #2\n b.ne 1b" : "+r"(count) : : "cc");
#else  // So that the linter can read the tests on any machine.
  asm volatile("1: sub $2, %0\n jne 1b" : "+r"(count) : : "cc");
#endif
}

// Counts these events, on every call.
inline void count_exactly(std::vector<std::string> events) {
  Options options;
  options.events = std::move(events);
  options.budget = kBudgetOff;
  ASSERT_EQ(configure(options).message(), "");
}

// Throws if there is none, which fails the test.
inline Counter counter_of(const Snapshot& totals, const Path& path, const std::string& event) {
  const ScopeRow* row = totals.find(path);
  return (row != nullptr ? *row : ScopeRow()).counters.at(event);
}

inline double total_of(const Snapshot& totals, const Path& path, const std::string& event) {
  return static_cast<double>(counter_of(totals, path, event).total.value());
}

}  // namespace perfscope::test
