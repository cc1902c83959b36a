// Known work on the simulated PMU, under a fake sysfs tree and a clock that misbehaves.
#include <linux/perf_event.h>
#include <perfscope/perfscope.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "sdk/base/system.h"
#include "sdk/kernel/events/event.h"
#include "tests/kernel/simulated_pmu.h"
#include "tests/support/scenario.h"

using namespace perfscope::test;

namespace {

void use_fake_sysfs() {
  if (const char* root = std::getenv("FAKE_SYSFS")) perfscope::base::sysfs_root = root;
}

void start() {
  use_fake_sysfs();
  pmu.install();
  perfscope::configure({});
  perfscope::register_thread();
  pmu.reads = pmu.rdpmcs = 0;
}

// 100 calls of 1,000 units, with `meanwhile` halfway through each.
void calls(const std::function<void(int)>& meanwhile) {
  for (int i = 0; i < 100; ++i) {
    PERF_SCOPE("work");
    pmu.work(400);
    meanwhile(i);
    pmu.work(600);
  }
  fact("rdpmcs", pmu.rdpmcs);
  fact("reads", pmu.reads);
}

std::int64_t clock_skew = 0;

// Every rdtsc traps. The kernel's own, in the vDSO, get the truth; the program's are skewed.
void emulate_rdtsc(int /*signal*/, siginfo_t* /*info*/, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto address = static_cast<std::uintptr_t>(registers[REG_RIP]);
  const auto* code = reinterpret_cast<const unsigned char*>(address);
  require(code[0] == 0x0f && (code[1] == 0x31 || code[1] == 0x01), "the fault is rdtsc or rdtscp");
  prctl(PR_SET_TSC, PR_TSC_ENABLE);
  std::uint64_t ticks = __builtin_ia32_rdtsc();
  prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
  if (address - getauxval(AT_SYSINFO_EHDR) > 0x4000) {
    ticks += static_cast<std::uint64_t>(clock_skew);
  }
  registers[REG_RAX] = static_cast<greg_t>(ticks & 0xffffffff);
  registers[REG_RDX] = static_cast<greg_t>(ticks >> 32);
  registers[REG_RIP] += code[1] == 0x31 ? 2 : 3;
}

}  // namespace

SCENARIO(plain) {
  start();
  calls([](int) {});
}

SCENARIO(under_a_slow_hypervisor) {
  pmu.before_rdpmc = [] { burn_cpu_us(300); };
  start();
  calls([](int) {});
}

SCENARIO(moving_between_counters) {
  start();
  calls([](int) { pmu.switch_in(); });
}

SCENARIO(preempted_in_mid_read) {
  start();
  pmu.before_rdpmc = [] {
    if (pmu.rdpmcs % 3 == 0) pmu.switch_in();
  };
  calls([](int) {});
}

// Each call starts with one way of reading and ends with the other.
SCENARIO(index_going_to_zero) {
  start();
  calls([](int call) {
    pmu.user_access = call % 2 == 1;
    pmu.switch_in();
  });
}

SCENARIO(wrapping) {
  pmu.first_raw = -std::uint64_t{30'500};
  start();
  calls([](int) {});
}

SCENARIO(without_user_access) {
  pmu.user_access = false;
  start();
  calls([](int) {});
}

SCENARIO(with_a_refused_event) {
  pmu.refused_event = PERF_COUNT_HW_CACHE_MISSES;
  start();
  calls([](int) {});
}

SCENARIO(with_a_frozen_event) {
  pmu.frozen_event = PERF_COUNT_HW_INSTRUCTIONS;
  start();
  calls([](int) {});
  fact("counted", perfscope::count([] { pmu.work(1); }).instructions.has_value());
}

SCENARIO(with_free_counters) {
  pmu.free_counters = static_cast<unsigned>(number(0));
  pmu.takes_time = true;
  start();
  calls([](int) {});
}

SCENARIO(hybrid) {
  pmu.core = 4;
  start();
  calls([](int call) {
    pmu.core = call % 3 == 0 ? 10 : 4;
    pmu.switch_in();
  });
}

SCENARIO(encodings) {
  use_fake_sysfs();
  for (const perfscope::kernel::Event& event : perfscope::kernel::parse_events({argument(0)})) {
    std::printf("%s |", event.name.c_str());
    for (const perfscope::kernel::Encoding& e : event.encodings) {
      std::printf(" %u:%#lx:%#lx:%s%s", e.type, e.config[0], e.config[1], e.exclude_user ? "" : "u",
                  e.exclude_kernel ? "" : "k");
      if (e.exclude_guest) std::printf("H");
    }
    std::printf("%s%s\n", event.problem.ok() ? "" : " ", event.problem.message().c_str());
  }
}

SCENARIO(jumping_clock) {
  use_fake_sysfs();
  perfscope::register_thread();
  // Some age first, in scopes that are all short.
  for (long ms = 0; ms < number(1); ms += 50) {
    sleep_us(50'000);
    PERF_SCOPE("ageing");
  }
  struct sigaction action {};
  action.sa_sigaction = emulate_rdtsc;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
  const double start = monotonic_ns();
  for (int i = 0; i < 10; ++i) {
    PERF_SCOPE("nap");
    if (i == 4) clock_skew = number(0);
    sleep_us(3000);
  }
  fact("elapsed_ns", monotonic_ns() - start);
  prctl(PR_SET_TSC, PR_TSC_ENABLE);
}

// On the machine's own PMU, against a counter that is read by read() alone.
SCENARIO(real_pmu) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.config = PERF_COUNT_HW_INSTRUCTIONS;
  attr.exclude_kernel = attr.exclude_hv = 1;
  const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
  fact("has_pmu", fd >= 0);
  std::uint64_t counts[2] = {};
  PERF_SCOPE("loop");
  if (fd < 0 || read(fd, &counts[0], 8) != 8) return;
  for (int i = 0; i < 50'000'000; ++i) asm volatile("");
  if (read(fd, &counts[1], 8) == 8) fact("instructions", counts[1] - counts[0]);
}
