// A hypervisor takes the CPU from a thread with no context switch. The thread's CPU clock then
// stands still, which this program feigns by standing in for libc's clock_gettime.
#include <perfscope/perfscope.h>
#include <sys/syscall.h>

#include <cerrno>
#include <ctime>

#include "tests/support/isolate.h"
#include "tests/support/scenario.h"

namespace {

constexpr long kSecondNs = 1'000'000'000;
thread_local long stolen_ns = 0;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const long result = syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_THREAD_CPUTIME_ID) {
    const long ns = time->tv_sec * kSecondNs + time->tv_nsec - stolen_ns;
    *time = {ns / kSecondNs, ns % kSecondNs};
  }
  return static_cast<int>(result);
}

namespace perfscope::test {
namespace {

void work(double ns) {
  const double end = thread_cpu_ns() + ns;
  while (thread_cpu_ns() < end) continue;
}

// The CPU clock advances by `ns` less than the time.
void be_robbed(long ns) {
  work(static_cast<double>(ns));
  stolen_ns += ns;
}

class StolenTime : public testing::TestWithParam<bool> {
 protected:
  static void run(void (*body)()) {
    isolate([body] {
      if (!GetParam()) refuse_system_call(SYS_perf_event_open, EPERM);
      register_thread();
      body();
    });
  }
};
INSTANTIATE_TEST_SUITE_P(WithPerfAndWithout, StolenTime, testing::Bool());

double cpu_ns(const Snapshot& totals, const Path& path) {
  return static_cast<double>(totals.find(path)->total("task-clock").value());
}

TEST_P(StolenTime, IsNotTheCpuTimeOfTheScopeThatItWasTakenFrom) {
  run([] {
    for (int i = 0; i < 20; ++i) {
      PERF_SCOPE("request");
      {
        PERF_SCOPE("robbed");
        work(200'000);
        be_robbed(800'000);
      }
      PERF_SCOPE("sleeper");
      work(1'000'000);
      sleep_us(100);
    }
    const Snapshot totals = snapshot();
    EXPECT_NEAR(cpu_ns(totals, {"request", "robbed"}), 4e6, 1.5e6);
    EXPECT_NEAR(cpu_ns(totals, {"request", "sleeper"}), 20e6, 3e6);
  });
}

// Such thefts come to light only at the next switch, in a scope that is too short to hold them.
TEST_P(StolenTime, InSmallPiecesLeavesNoChildAboveItsParent) {
  run([] {
    double true_ns = 0;
    {
      PERF_SCOPE("request");
      const double start_ns = thread_cpu_ns();
      for (int i = 0; i < 30; ++i) {
        PERF_SCOPE("robbed");
        work(20'000);
        be_robbed(30'000);
      }
      PERF_SCOPE("sleeper");
      sleep_us(1);
      true_ns = thread_cpu_ns() - start_ns;
    }
    const Snapshot totals = snapshot();
    EXPECT_LE(cpu_ns(totals, {"request", "robbed"}) + cpu_ns(totals, {"request", "sleeper"}),
              cpu_ns(totals, {"request"}));
    EXPECT_NEAR(cpu_ns(totals, {"request"}), true_ns, 200'000);
  });
}

}  // namespace
}  // namespace perfscope::test
