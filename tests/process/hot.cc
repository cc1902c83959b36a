// Hot scopes, beside the same work in plain scopes and in none.
#include <perfscope/perfscope.h>
#include <perfscope/span.h>

#include <atomic>
#include <csetjmp>
#include <cstdio>
#include <thread>

#include "tests/support/multiply.h"
#include "tests/support/scenario.h"

using namespace perfscope::test;

namespace {

// Enough to be past the budget's grant, and past the calls that are always timed.
constexpr int kWarmUp = 200'000;

template <void (&kWork)(int) = multiply>
void hot_call(int steps) {
  PERF_SCOPE_HOT("hot");
  PERF_BYTES(3);
  kWork(steps);
}

void warm_up() {
  for (int i = 0; i < kWarmUp; ++i) hot_call(1);
}

// One copy for all that are compared: inlined ones differ in speed, by where each lies.
[[gnu::noinline]] void multiply_in_one_place(int steps) { multiply(steps); }

// Unlike a chain of multiplications, this has little left to execute when the clock is read.
[[gnu::noinline]] void format_rows(int steps) {
  char text[32];
  for (int i = 0; i < steps; i += 50) {
    require(std::snprintf(text, sizeof text, "row %d", i) > 0, "snprintf");
  }
}

// Of each `period` calls, the first `long_calls` are ten times as long.
template <void (&kWork)(int)>
void keep_rhythm(long period, long long_calls) {
  double bare_ns = 0;
  for (long round = 0, call = 0; round < 100; ++round) {
    const auto run = [&](auto work) {
      for (long i = 0, phase = call % period; i < 100'000; ++i) {
        work(phase < long_calls ? 1000 : 100);
        if (++phase == period) phase = 0;
      }
    };
    const double before = thread_cpu_ns();
    run(kWork);
    bare_ns += thread_cpu_ns() - before;
    run([](int steps) {
      PERF_SCOPE("plain");
      PERF_BYTES(3);
      kWork(steps);
    });
    PERF_SCOPE("round");
    run(hot_call<kWork>);
    call += 100'000;
  }
  fact("bare_ns", bare_ns);
}

}  // namespace

SCENARIO(hot_rhythm) { keep_rhythm<multiply_in_one_place>(number(0), number(1)); }

SCENARIO(hot_rhythm_of_texts) { keep_rhythm<format_rows>(number(0), number(1)); }

SCENARIO(hot_and_plain) {
  for (int i = 0; i < number(0); ++i) {
    PERF_SCOPE("plain");
    PERF_ITEMS(1);
    PERF_COUNT("rows", 2);
    PERF_TAG("id", i);
    hot_call(1);
    if (i % 7 == 0) {
      PERF_SCOPE_DYNAMIC("dynamic");
      hot_call(1);
    }
  }
  for (int i = 0; i < 50; ++i) {
    PERF_SCOPE_HOT("slow");
    burn_cpu_us(200);
  }
}

SCENARIO(hot_turns_slow) {
  PERF_SCOPE("outer");
  warm_up();
  perfscope::flush();
  const double before = thread_cpu_ns();
  for (int i = 0; i < 400; ++i) hot_call(1'500'000);
  fact("slow_ns", thread_cpu_ns() - before);
}

SCENARIO(hot_with_outliers) {
  const double before = monotonic_ns();
  {
    PERF_SCOPE("outer");
    for (int i = 1; i <= 10 * kWarmUp; ++i) {
      PERF_SCOPE_HOT("hot");
      if (i % kWarmUp != 0) continue;
      if (argument(0) == "sleep") sleep_us(10'000);
      if (argument(0) == "spin") burn_cpu_us(10'000);
      if (argument(0) == "child") {
        PERF_SCOPE("child");
        burn_cpu_us(10'000);
      }
    }
  }
  fact("wall_ns", monotonic_ns() - before);
}

SCENARIO(hot_while_flushed) {
  on_threads(2, [](int /*index*/) {
    for (int i = 0; i < number(0); ++i) {
      PERF_SCOPE_HOT("outer");
      hot_call(i % 16);
      if (i % 1000 != 0) continue;
      const perfscope::Span span("span", perfscope::CallContext::current());
      perfscope::propagate([] { hot_call(1); })();
    }
  });
}

SCENARIO(hot_left_by_longjmp) {
  static std::jmp_buf back;
  PERF_SCOPE("outer");
  for (volatile int i = 1; i <= kWarmUp; i = i + 1) {
    if (setjmp(back) != 0) continue;  // NOLINT(cert-err52-cpp)
    PERF_SCOPE_HOT("hot");
    if (i % 10'000 == 5000) std::longjmp(back, 1);  // NOLINT(cert-err52-cpp)
  }
}

SCENARIO(hot_and_stuck) {
  std::atomic<int> stage{0};
  std::thread worker([&] {
    for (int i = 0; i <= kWarmUp; ++i) {
      PERF_SCOPE_HOT("hot");
      if (i < kWarmUp) continue;
      stage = 1;
      while (stage == 1) sleep_us(1000);
    }
  });
  while (stage == 0) sleep_us(1000);
  perfscope::flush();
  sleep_us(50'000);
  perfscope::flush();
  stage = 2;
  worker.join();
}
