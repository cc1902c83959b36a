// Hardware counts are the program's own instructions, whichever way the library takes.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <string>
#include <thread>

#include "tests/guest/fixture.h"
#include "tests/guest/scope_cost.h"

// Exactly `count` instructions, with no register to set up.
#define INSTRUCTIONS(count) asm volatile(".rept " #count "\n nop\n .endr")

namespace perfscope::test {
namespace {

struct Mode {
  const char* name;
  std::vector<std::string> events;
  double budget;
  ReadMethod read;
  unsigned sample_hz;
};

const Mode kModes[] = {
    {"EveryCall", {"cycles", "instructions"}, kBudgetOff, ReadMethod::kAuto, 0},
    {"Thinned", {"cycles", "instructions"}, 0.01, ReadMethod::kAuto, 0},
    {"EveryCallWithFaults",
     {"task-clock", "page-faults", "instructions"},
     kBudgetOff,
     ReadMethod::kAuto,
     0},
    {"ThinnedWithFaults",
     {"task-clock", "page-faults", "instructions"},
     0.01,
     ReadMethod::kAuto,
     0},
    {"EveryCallByRead", {"cycles", "instructions"}, kBudgetOff, ReadMethod::kSyscall, 0},
    {"ThinnedByRead", {"cycles", "instructions"}, 0.01, ReadMethod::kSyscall, 0},
    {"ThinnedWhileSampling", {"instructions"}, 0.01, ReadMethod::kAuto, 1000},
};

class Accuracy : public testing::TestWithParam<Mode> {
 protected:
  static void run(void (*body)()) {
    isolate([body] {
      Options options;
      options.events = GetParam().events;
      options.budget = GetParam().budget;
      options.read = GetParam().read;
      options.sample_hz = GetParam().sample_hz;
      ASSERT_EQ(configure(options).message(), "");
      body();
    });
  }
};

INSTANTIATE_TEST_SUITE_P(In, Accuracy, testing::ValuesIn(kModes),
                         [](const auto& mode) { return mode.param.name; });

// Checks a path's instructions for each call, and prints them.
void expect_per_call(const Snapshot& totals, const Path& path, double total, double self,
                     double margin) {
  const Counter counter = counter_of(totals, path, "instructions");
  const auto calls = static_cast<double>(counter.eligible);
  const double total_each = static_cast<double>(counter.total.value()) / calls;
  const double self_each = static_cast<double>(counter.self) / calls;
  std::printf("  %s: %.1f of %.0f, self %.1f of %.0f, from %.0f readings\n", path.back().c_str(),
              total_each, total, self_each, self, static_cast<double>(counter.measured));
  EXPECT_NEAR(total_each, total, margin) << path.back();
  EXPECT_NEAR(self_each, self, margin) << path.back();
}

template <typename Body>
[[gnu::always_inline]] inline void ten_times(Body body) {
#pragma GCC unroll 10
  for (int i = 0; i < 10; ++i) body();
}

#define TEN_TIMES(...) ten_times([&]() __attribute__((always_inline)){__VA_ARGS__})

void parents_of_ten(int calls) {
  for (int i = 0; i < calls; ++i) {
    PERF_SCOPE("parent");
    INSTRUCTIONS(100);
    TEN_TIMES(PERF_SCOPE("child"); INSTRUCTIONS(50););
  }
}

TEST_P(Accuracy, SmallScopesAndTheirParent) {
  run([] {
    parents_of_ten(10'000);
    const Snapshot totals = snapshot();
    expect_per_call(totals, {"parent", "child"}, 50, 50, 5);
    expect_per_call(totals, {"parent"}, 600, 100, 40);
  });
}

// A switch sends the next edge of a scope to a slow path. In a call that stands for a thousand
// others, whatever of that is left in counts a thousand times.
TEST_P(Accuracy, SmallScopesThatAreOftenPreempted) {
  run([] {
    std::atomic<bool> is_done = false;
    std::thread rival([&] {
      const sched_param priority{1};
      EXPECT_EQ(pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority), 0);
      while (!is_done) std::this_thread::sleep_for(std::chrono::microseconds(40));
    });
    parents_of_ten(10'000);
    is_done = true;
    rival.join();
    rusage usage{};
    ASSERT_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    EXPECT_GT(usage.ru_nivcsw, 200);
    const Snapshot totals = snapshot();
    expect_per_call(totals, {"parent", "child"}, 50, 50, 10);
    expect_per_call(totals, {"parent"}, 600, 100, 100);
  });
}

TEST_P(Accuracy, WhatWasTakenOffWasReallyRun) {
  run([] {
    { PERF_SCOPE("sets up the thread"); }
    const double library = instructions_of([] { parents_of_ten(10'000); }) - 10'000 * 600;
    const Snapshot totals = snapshot();
    const Counter parent = counter_of(totals, {"parent"}, "instructions");
    const Counter child = counter_of(totals, {"parent", "child"}, "instructions");
    EXPECT_LT(static_cast<double>(parent.own), library);
    EXPECT_LT(static_cast<double>(child.own), library);
    // A scope is over 100 instructions, and a parent has ten of its eleven.
    EXPECT_GT(parent.own, parent.measured * 10 * 100);
    EXPECT_GT(child.own, child.measured * 10);
    if (GetParam().budget == kBudgetOff) {
      EXPECT_GT(static_cast<double>(parent.own), library * 0.9);
    }
  });
}

// `call` has 200 instructions of its own. Here each takes a nanosecond and none overlap, so a trial
// must find nothing hidden.
template <typename Call>
void expect_true_overhead(int calls, Call call) {
  const Snapshot before = snapshot();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  const Snapshot after = snapshot();
  const double added = took.count() - 200.0 * calls;
  const double paid = static_cast<double>(after.overhead_ns - before.overhead_ns) / added;
  const double hidden =
      static_cast<double>(after.hidden_overhead_ns - before.hidden_overhead_ns) / added;
  std::printf("  %.0f ns a call: %.2f of that reported, %.2f hidden\n", added / calls, paid,
              hidden);
  EXPECT_NEAR(paid, 1, 1.0 / 3);
  EXPECT_LT(hidden, 0.1);
}

TEST_P(Accuracy, TheOverheadIsTheTimeThatScopesAdd) {
  run([] {
    { PERF_SCOPE("sets up the thread"); }
    const int calls = GetParam().budget == kBudgetOff ? 30'000 : 300'000;
    expect_true_overhead(calls, [] {
      INSTRUCTIONS(100);
      PERF_SCOPE("plain");
      INSTRUCTIONS(100);
    });
    expect_true_overhead(calls, [] {
      INSTRUCTIONS(100);
      PERF_SCOPE_HOT("hot");
      INSTRUCTIONS(100);
    });
  });
}

TEST_P(Accuracy, HotScopesAndTheirParent) {
  run([] {
    for (int i = 0; i < 10'000; ++i) {
      PERF_SCOPE("parent");
      INSTRUCTIONS(100);
      TEN_TIMES(PERF_SCOPE_HOT("child"); INSTRUCTIONS(50););
    }
    const Snapshot totals = snapshot();
    EXPECT_EQ(totals.find({"parent", "child"})->untimed > 0,
              GetParam().budget != kBudgetOff && GetParam().sample_hz == 0);
    expect_per_call(totals, {"parent", "child"}, 50, 50, 5);
    expect_per_call(totals, {"parent"}, 600, 100, 40);
  });
}

TEST_P(Accuracy, TheVeryFirstCalls) {
  run([] {
    parents_of_ten(1);
    const Snapshot totals = snapshot();
    expect_per_call(totals, {"parent", "child"}, 50, 50, 10);
    expect_per_call(totals, {"parent"}, 600, 100, 100);
  });
}

TEST_P(Accuracy, AParentOfOneLongChild) {
  run([] {
    for (int i = 0; i < 20; ++i) {
      PERF_SCOPE("parent");
      run_instructions(700'000);
      PERF_SCOPE("child");
      run_instructions(2'000'000);
    }
    expect_per_call(snapshot(), {"parent"}, 2'700'000, 700'000, 50);
  });
}

TEST_P(Accuracy, EachCallANewSlowest) {
  run([] {
    constexpr int kCalls = 60;
    for (int i = 1; i <= kCalls; ++i) {
      PERF_SCOPE("parent");
      PERF_SCOPE("child");
      run_instructions(std::uint64_t{100} * static_cast<unsigned>(i));
    }
    expect_per_call(snapshot(), {"parent"}, 100 * (kCalls + 1) / 2.0, 0, 30);
  });
}

TEST_P(Accuracy, NamesWorkAndSilencedScopes) {
  run([] {
    Options options;
    options.filter = {"-silenced"};
    ASSERT_EQ(configure(options).message(), "");
    const std::string_view name = "a name made at run time";
    for (int i = 0; i < 5000; ++i) {
      {
        PERF_SCOPE("named");
        TEN_TIMES(PERF_SCOPE_DYNAMIC(name); INSTRUCTIONS(50););
      }
      {
        PERF_SCOPE("work");
        TEN_TIMES(PERF_BYTES(8); INSTRUCTIONS(50););
      }
      PERF_SCOPE("filtered");
      TEN_TIMES(PERF_SCOPE("silenced"); INSTRUCTIONS(50););
    }
    const Snapshot totals = snapshot();
    expect_per_call(totals, {"named"}, 500, 0, 40);
    expect_per_call(totals, {"work"}, 500, 500, 30);
    expect_per_call(totals, {"filtered"}, 500, 500, 40);
  });
}

TEST_P(Accuracy, TasksAndTheScopeThatTheyInterrupt) {
  run([] {
    constexpr int kCalls = 2000;
    Context context;
    {
      PERF_SCOPE("owner");
      context = Context::current();
    }
    for (int i = 0; i < kCalls; ++i) {
      PERF_SCOPE("waiter");
      INSTRUCTIONS(1000);
      const Task task(context);
      INSTRUCTIONS(200);
    }
    const Snapshot totals = snapshot();
    EXPECT_NEAR(total_of(totals, {"owner"}, "instructions") / kCalls, 200, 10);
    expect_per_call(totals, {"waiter"}, 1000, 1000, 50);
  });
}

TEST_P(Accuracy, SpansCountsAndTags) {
  run([] {
    constexpr int kCalls = 2000;
    for (int i = 0; i < kCalls; ++i) {
      {
        PERF_SCOPE("counted");
        TEN_TIMES(PERF_COUNT("rows", 1); INSTRUCTIONS(50););
      }
      {
        PERF_SCOPE("tagged");
        PERF_TAG("id", "4bf92f3577b34da6");
        INSTRUCTIONS(500);
      }
      PERF_SCOPE("loop");
      INSTRUCTIONS(1000);
      const Span request("request", Context());
      for (int stretch = 0; stretch < 2; ++stretch) {
        const Task task(request.context());
        INSTRUCTIONS(100);
        PERF_SCOPE("parse");
        INSTRUCTIONS(150);
      }
    }
    const Snapshot totals = snapshot();
    expect_per_call(totals, {"counted"}, 500, 500, 30);
    expect_per_call(totals, {"tagged"}, 500, 500, 25);
    expect_per_call(totals, {"request"}, 500, 200, 40);
    expect_per_call(totals, {"loop"}, 1000, 1000, 100);
  });
}

TEST_P(Accuracy, Count) {
  run([] {
    // A first touch of this program's code or data would add the kernel's handling of the fault.
    ASSERT_EQ(mlockall(MCL_CURRENT), 0);
    for (int i = 0; i < 3; ++i) {
      EXPECT_NEAR(static_cast<double>(count([] { INSTRUCTIONS(100); }).instructions.value()), 100,
                  5);
    }
    const Counts counts = count([] { parents_of_ten(100); });
    EXPECT_NEAR(static_cast<double>(counts.instructions.value()), 100 * 600, 100 * 60);
  });
}

TEST_P(Accuracy, ARareLongCallAmongHotOnes) {
  run([] {
    constexpr int kCalls = 60'000;
    for (int i = 1; i <= kCalls; ++i) {
      PERF_SCOPE("lookup");
      run_instructions(i % 20'000 == 0 ? 20'000'000 : 20);
    }
    const Snapshot totals = snapshot();
    expect_per_call(totals, {"lookup"}, 1020, 1020, 20);
    EXPECT_NEAR(static_cast<double>(totals.find({"lookup"})->slowest->counters.at("instructions")),
                2e7, 2e5);
  });
}

}  // namespace
}  // namespace perfscope::test
