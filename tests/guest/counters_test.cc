// The hardware path, through the public macros, on a real kernel's PMU driver.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <mutex>
#include <thread>

#include "tests/guest/fixture.h"
#include "tests/guest/scope_cost.h"

namespace perfscope::test {
namespace {

constexpr double kMillion = 1e6;
constexpr double kSlack = 20;

void set_user_access(const char* value) {
  std::ofstream("/proc/sys/kernel/perf_user_access") << value;
}

void million_in_scope() {
  PERF_SCOPE("loop");
  run_instructions(1'000'000);
}

template <typename Body>
void on_threads(int count, Body body) {
  std::vector<std::thread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back(body, i);
  for (std::thread& thread : threads) thread.join();
}

GUEST_TEST(Rdpmc, AMillionInstructionsOnEachOfFourThreadsThatShareOneCpu) {
  constexpr int kCalls = 20;
  Options options;
  options.per_thread = true;
  ASSERT_TRUE(configure(options).ok());  // Otherwise the defaults, budget included.
  on_threads(4, [](int index) {
    register_thread("worker-" + std::to_string(index));
    for (int call = 0; call < kCalls; ++call) million_in_scope();
  });
  const Snapshot totals = snapshot();
  EXPECT_EQ(totals.events.at("instructions").via, "rdpmc");
  EXPECT_FALSE(totals.events.at("cache-misses").available);
  const ScopeRow* row = totals.find({"loop"});
  ASSERT_NE(row, nullptr);
  EXPECT_EQ(row->counters.count("cache-misses"), 0);
  EXPECT_GT(row->total("context-switches"), 4) << "the threads never preempted each other";
  ASSERT_EQ(row->threads.size(), 4);
  for (const ThreadRow& thread : row->threads) {
    EXPECT_NEAR(static_cast<double>(thread.total("instructions").value()) / kCalls, kMillion,
                kSlack);
    EXPECT_EQ(thread.counters.at("instructions").coverage(), 1.0);
  }
}

GUEST_TEST(Rdpmc, AnOrdinaryUsersFirstCallIsExact) {
  ASSERT_EQ(setuid(65534), 0);
  million_in_scope();
  const Snapshot totals = snapshot();
  EXPECT_EQ(totals.events.at("instructions").via, "rdpmc");
  EXPECT_NEAR(total_of(totals, {"loop"}, "instructions"), kMillion, kSlack);
}

GUEST_TEST(Rdpmc, NestedScopesSplitIntoSelfAndTotal) {
  count_exactly({"instructions"});
  for (int i = 0; i < 10; ++i) {
    PERF_SCOPE("outer");
    run_instructions(3'000'000);
    million_in_scope();
    million_in_scope();
  }
  const Snapshot totals = snapshot();
  const Counter outer = counter_of(totals, {"outer"}, "instructions");
  const Counter inner = counter_of(totals, {"outer", "loop"}, "instructions");
  EXPECT_NEAR(static_cast<double>(inner.total.value()), 20 * kMillion, 20 * kSlack);
  EXPECT_NEAR(static_cast<double>(outer.total.value()), 50 * kMillion, 20 * kSlack);
  EXPECT_EQ(outer.self, *outer.total - *inner.total);
  EXPECT_EQ(inner.self, *inner.total);
}

// The kernel starts a 32-bit counter 2^31 short of its overflow, so this passes through it.
GUEST_TEST(Rdpmc, CountsThroughTheWrapOfA32BitCounter) {
  count_exactly({"instructions"});
  constexpr int kCalls = 45;
  {
    PERF_SCOPE("whole");
    for (int i = 0; i < kCalls; ++i) {
      PERF_SCOPE("part");
      run_instructions(100'000'000);
    }
  }
  const Snapshot totals = snapshot();
  ASSERT_GT(kCalls * 1e8, 0x1p32);
  EXPECT_EQ(totals.events.at("instructions").via, "rdpmc");
  EXPECT_NEAR(total_of(totals, {"whole", "part"}, "instructions"), kCalls * 1e8, kCalls * kSlack);
  EXPECT_NEAR(total_of(totals, {"whole"}, "instructions"), kCalls * 1e8, kCalls * 2 * kSlack);
}

GUEST_TEST(Rdpmc, MoreEventsThanCountersAreScaledAndShowTheirCoverage) {
  std::vector<std::string> names;
  std::vector<std::string> events;
  for (int i = 0; i < 10; ++i) {  // The PMU has six. Event 8 is the instructions retired.
    names.push_back("copy" + std::to_string(i));
    events.push_back("cpu/event=0x8,name=" + names.back() + "/");
  }
  count_exactly(events);
  for (int i = 0; i < 200; ++i) million_in_scope();
  const Snapshot totals = snapshot();
  for (const std::string& name : names) {
    const Counter counter = counter_of(totals, {"loop"}, name);
    EXPECT_NEAR(static_cast<double>(counter.total.value()), 200 * kMillion, 200 * kMillion * 0.03)
        << name;
    EXPECT_NEAR(counter.coverage(), 0.5, 0.15) << name;
  }
  const Counts counts = count([] { run_instructions(50'000'000); });
  EXPECT_EQ(counts["copy0"], std::nullopt) << "a partial count was given as whole";
}

GUEST_TEST(Rdpmc, WithUserAccessOffItFallsBackToRead) {
  set_user_access("0");
  count_exactly({"cycles", "instructions"});
  for (int i = 0; i < 10; ++i) million_in_scope();
  const Snapshot totals = snapshot();
  set_user_access("1");
  EXPECT_EQ(totals.events.at("instructions").via, "syscall");
  EXPECT_NEAR(total_of(totals, {"loop"}, "instructions"), 10 * kMillion, 10 * kSlack);
}

GUEST_TEST(Rdpmc, MakesNoSystemCallBetweenContextSwitches) {
  count_exactly({"task-clock", "context-switches", "cycles", "instructions"});
  // The kernel's own count of this thread's system calls.
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_TRACEPOINT;
  std::ifstream("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id") >> attr.config;
  const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
  ASSERT_GE(fd, 0);
  const auto calls_during_scopes = [fd] {
    std::uint64_t before = 0;
    std::uint64_t after = 0;
    EXPECT_EQ(read(fd, &before, sizeof before), 8);
    for (int i = 0; i < 1000; ++i) {
      PERF_SCOPE("outer");
      PERF_SCOPE("inner");
    }
    EXPECT_EQ(read(fd, &after, sizeof after), 8);
    return after - before - 1;  // The second read() is one.
  };
  EXPECT_GT(calls_during_scopes(), 0) << "opening the counters was not seen";
  // A kernel thread may preempt one attempt, but not all.
  EXPECT_EQ(std::min({calls_during_scopes(), calls_during_scopes(), calls_during_scopes()}), 0);
  const Counter counter = counter_of(snapshot(), {"outer", "inner"}, "instructions");
  EXPECT_EQ(counter.measured, 4000);
}

GUEST_TEST(Rdpmc, ThinnedCallsAreEstimatedWithoutBias) {
  constexpr int kCalls = 1'000'000;
  Options options;
  options.events = {"instructions"};
  ASSERT_EQ(configure(options).message(), "");
  for (int i = 0; i < kCalls; ++i) {
    PERF_SCOPE("hot");
    run_instructions(i % 2 == 0 ? 200 : 1800);
  }
  const Counter counter = counter_of(snapshot(), {"hot"}, "instructions");
  EXPECT_LT(counter.measured, kCalls / 10);
  const double spread = std::sqrt(counter.variance) / kCalls;
  EXPECT_LT(spread, 35);
  EXPECT_NEAR(static_cast<double>(counter.total.value()) / kCalls, 1000, 5 * spread);
}

GUEST_TEST(Events, KernelModeIsCountedOnlyWhenAskedFor) {
  count_exactly({"instructions", "instructions:k", "INSTRUCTIONS:uk", "inst_retired", "r8"});
  for (int i = 0; i < 10; ++i) {
    PERF_SCOPE("calls");
    for (int call = 0; call < 1000; ++call) getppid();
  }
  const Snapshot totals = snapshot();
  const double user = total_of(totals, {"calls"}, "instructions");
  const double kernel = total_of(totals, {"calls"}, "instructions:k");
  EXPECT_GT(kernel, 5 * user);
  EXPECT_NEAR(total_of(totals, {"calls"}, "instructions:uk"), user + kernel, kernel / 100);
  EXPECT_NEAR(total_of(totals, {"calls"}, "inst_retired"), user, user / 100);
  EXPECT_NEAR(total_of(totals, {"calls"}, "r8"), user, user / 100);
}

GUEST_TEST(Events, ATracepointDoesNotSeeTheLibrarysOwnSystemCalls) {
  count_exactly({"raw_syscalls:sys_enter", "page-faults"});
  for (int i = 0; i < 10; ++i) {
    PERF_SCOPE("outer");
    getppid();
    PERF_SCOPE("inner");
    for (int call = 0; call < 7; ++call) getppid();
  }
  const Snapshot totals = snapshot();
  EXPECT_EQ(total_of(totals, {"outer", "inner"}, "raw_syscalls:sys_enter"), 70);
  EXPECT_EQ(total_of(totals, {"outer"}, "raw_syscalls:sys_enter"), 80);
}

GUEST_TEST(Count, GivesOneCallsOwnInstructions) {
  const Counts counts = count([] { run_instructions(1'000'000); });
  EXPECT_NEAR(static_cast<double>(counts.instructions.value()), kMillion, 2 * kSlack);
  EXPECT_EQ(counts.cache_misses, std::nullopt);
}

GUEST_TEST(Propagate, TasksInstructionsReachTheScopeThatWrappedThem) {
  count_exactly({"instructions"});
  {
    PERF_SCOPE("parent");
    on_threads(4, propagate([](int) { run_instructions(10'000'000); }));
  }
  const Counter counter = counter_of(snapshot(), {"parent"}, "instructions");
  EXPECT_NEAR(static_cast<double>(counter.propagated), 40 * kMillion, 4 * kSlack);
}

GUEST_TEST(Limits, ThreadsPastThePageShareUseReadAndStayExact) {
  Options options;
  options.limits.locked_pages = 10;
  ASSERT_TRUE(configure(options).ok());
  std::atomic<int> ready{0};
  on_threads(12, [&](int) {
    million_in_scope();
    for (++ready; ready < 12;) usleep(1000);
  });
  const Snapshot totals = snapshot();
  EXPECT_EQ(totals.events.at("instructions").via, "rdpmc+syscall");
  EXPECT_GE(totals.dropped.at("locked_pages"), 8);
  EXPECT_NEAR(total_of(totals, {"loop"}, "instructions"), 12 * kMillion, 12 * kSlack);
}

GUEST_TEST(Limits, TheHostKeepsThreeQuartersOfItsDescriptors) {
  const rlimit limit{256, 256};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  std::atomic<int> ready{0};
  std::atomic<int> opened{-1};
  std::mutex turn;
  on_threads(200, [&](int) {
    {
      // In a race for the last descriptor, a thread can get its counters and still go without the
      // switch detector's event. It would be in both terms of the sum below.
      const std::lock_guard lock(turn);
      million_in_scope();
    }
    if (++ready == 200) {
      int files = 0;
      while (open("/dev/null", O_RDONLY) >= 0) ++files;
      opened = files;
    }
    while (opened < 0) usleep(20'000);
  });
  EXPECT_GE(opened, 192 - 3);
  const Snapshot totals = snapshot();
  const Counter counter = counter_of(totals, {"loop"}, "instructions");
  EXPECT_EQ(counter.eligible + totals.dropped.at("descriptors"), 200);
  EXPECT_NEAR(total_of(totals, {"loop"}, "instructions") / static_cast<double>(counter.eligible),
              kMillion, 2 * kSlack);
  EXPECT_EQ(totals.find({"loop"})->calls, 200);
}

GUEST_TEST(Fork, AChildCountsOnItsOwnPages) {
  PERF_SCOPE("parent");
  run_instructions(5'000'000);
  isolate([] {
    million_in_scope();
    const Snapshot totals = snapshot();
    EXPECT_EQ(totals.scopes.size(), 1);
    EXPECT_NEAR(total_of(totals, {"loop"}, "instructions"), kMillion, kSlack);
  });
}

// Timer interrupts add a small fraction. Under half the limit, something was not measured.
void expect_at_most(double instructions, long limit) {
  EXPECT_LE(std::lround(instructions), limit);
  EXPECT_GT(std::lround(instructions), limit / 2);
}

// These keep the scope path from creeping. Lower them as it gets shorter.
TEST(Cost, AScopeThatReadsTwoCountersStaysWithinItsInstructions) {
  expect_at_most(instructions_per_scope("cycles,instructions", kBudgetOff), 299);
}

TEST(Cost, AScopeThatIsNotReadStaysWithinItsInstructions) {
  expect_at_most(instructions_per_scope("task-clock,context-switches", 0.01), 150);
}

}  // namespace
}  // namespace perfscope::test
