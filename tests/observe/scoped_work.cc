// Scenarios that use the library's API while it observes them.
#include <perfscope/perfscope.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <future>
#include <thread>

#include "sdk/base/system.h"
#include "tests/observe/work.h"
#include "tests/support/scenario.h"
#include "tests/support/seccomp.h"

using namespace perfscope::test;

namespace {

void configure_aloud(const perfscope::Options& options) {
  std::printf("status: %s\n", perfscope::configure(options).message().c_str());
}

void start_sampling(unsigned hz) {
  perfscope::Options options;
  options.sample_hz = hz;
  configure_aloud(options);
}

void start_system() {
  perfscope::Options options;
  options.system = true;
  configure_aloud(options);
}

double in_ns(const timeval& time) {
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_usec) * 1e3;
}

}  // namespace

// The scopes are far shorter than the period, and the threads' own clocks give the true split.
SCENARIO(split) {
  on_threads(4, [](int) {
    PERF_SCOPE("worker");
    while (thread_cpu_ns() < 4e8) {
      for (int i = 0; i < 50; ++i) {
        {
          PERF_SCOPE("heavy");
          spin_briefly();
        }
        PERF_SCOPE("light");
        spin_very_briefly();
      }
    }
  });
}

// For samples that come only at the kernel's tick, the turns are long.
SCENARIO(three_to_one) {
  for (int i = 0; i < 4; ++i) {
    {
      PERF_SCOPE("heavy");
      spin_heavy(300'000);
    }
    PERF_SCOPE("light");
    spin_light(100'000);
  }
}

SCENARIO(one_long_scope) {
  PERF_SCOPE("long");
  spin_heavy(200'000);
  std::uint64_t so_far = 0;
  for (const perfscope::Sample& sample : perfscope::snapshot().samples) {
    if (sample.path == perfscope::Path{"long"}) so_far += sample.count;
  }
  fact("so_far", so_far);
  fact("threads", thread_count());
  fact("rings", mapping_count("perf_event"));
}

// One request in ten burns 60 ms, half of it on another thread, while a second runs beside it.
SCENARIO(slow_request) {
  for (int i = 0; i < 10; ++i) {
    PERF_SCOPE("request");
    if (i != 5) {
      spin_briefly();
      continue;
    }
    std::thread bystander([] {
      PERF_SCOPE("request");
      for (const double end = thread_cpu_ns() + 5e6; thread_cpu_ns() < end;) spin_very_briefly();
    });
    spin_heavy(30'000);
    perfscope::flush();
    std::thread(perfscope::propagate([] { spin_light(30'000); })).join();
    bystander.join();
  }
}

SCENARIO(configured) {
  std::promise<void> go;
  std::thread early([&] {
    go.get_future().wait();
    spin_light(100'000);
  });
  perfscope::Options options;
  options.events = {"task-clock", "minor-faults"};
  configure_aloud(options);
  start_sampling(1000);
  go.set_value();
  early.join();
  PERF_SCOPE("late");
  start_sampling(50);
}

SCENARIO(configured_probe) {
  perfscope::Options options;
  options.probes = {argument(0)};
  configure_aloud(options);
  spin_light(1000);
}

SCENARIO(refused) {
  refuse_system_call(SYS_perf_event_open, EPERM);
  start_sampling(1000);
  PERF_SCOPE("work");
  spin_light(1000);
}

// The library gets no thread, so a ring is emptied only by the snapshot and at the exit.
SCENARIO(undrained) {
  refuse_system_call(SYS_clone3, EAGAIN);
  refuse_system_call(SYS_clone, EAGAIN);
  perfscope::Options options;
  options.sample_hz = number(0);
  options.probes = {argument(1)};
  configure_aloud(options);
  for (int half = 0; half < 2; ++half) {
    spin_heavy(100'000);
    for (int i = 0; i < 200; ++i) {
      mark_a();
      mark_b();
    }
    if (half == 0) perfscope::snapshot();
  }
}

// No thread empties the ring, and the records of the forks overflow it many times over.
SCENARIO(undrained_forks) {
  require(perfscope::pause_threads().ok(), "pause_threads");
  for (int half = 0; half < 2; ++half) {
    for (int i = 0; i < 1000; ++i) std::thread([] {}).join();
    perfscope::snapshot();
    spin_light(25'000);
  }
  perfscope::shutdown();
  fact("cpu_ns", thread_cpu_ns());
}

SCENARIO(flushes_and_a_child) {
  for (int i = 0; i < 5; ++i) {
    mark_a();
    perfscope::flush();
    mark_b();
  }
  in_child([] { _exit(0); });
}

// Prints the share of a core that the process takes while that many threads do nothing.
SCENARIO(idle_threads) {
  static pthread_barrier_t all;
  pthread_barrier_init(&all, nullptr, static_cast<unsigned>(number(0)));
  on_threads(static_cast<int>(number(0)), [](int index) {
    { PERF_SCOPE("task"); }
    pthread_barrier_wait(&all);
    if (index == 0) {
      sleep_us(1'000'000);
      const std::clock_t before = std::clock();
      sleep_us(10'000'000);
      fact("percent_of_a_core", 10.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
    }
    pthread_barrier_wait(&all);
  });
}

SCENARIO(forked) {
  PERF_SCOPE("parent");
  spin_heavy(100'000);
  in_child([] {
    PERF_SCOPE("child");
    spin_light(100'000);
  });
  spin_heavy(100'000);
}

SCENARIO(crowd) {
  const rlimit few{256, 256};
  require(setrlimit(RLIMIT_NOFILE, &few) == 0, "setrlimit");
  static pthread_barrier_t all;
  pthread_barrier_init(&all, nullptr, 100);
  on_threads(100, [](int index) {
    PERF_SCOPE("member");
    pthread_barrier_wait(&all);
    if (index == 0) fact("descriptors", open_descriptors());
    spin_light(4000);
    pthread_barrier_wait(&all);
  });
}

// One thread exists before counting starts, and one comes and goes after.
SCENARIO(whole_process) {
  const auto work = [] {
    Pages(1000).touch();
    spin_light(50'000);
  };
  std::promise<void> go;
  std::thread early([started = go.get_future(), work] {
    started.wait();
    work();
  });
  start_system();
  rusage before{};
  getrusage(RUSAGE_SELF, &before);
  go.set_value();
  early.join();
  perfscope::flush();
  std::thread(work).join();
  {
    PERF_SCOPE("scoped");
    work();
  }
  rusage after{};
  getrusage(RUSAGE_SELF, &after);
  perfscope::flush();
  fact("faults", after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt);
  fact("cpu_ns", in_ns(after.ru_utime) + in_ns(after.ru_stime) - in_ns(before.ru_utime) -
                     in_ns(before.ru_stime));
}

SCENARIO(machine_from_a_chroot) {
  start_system();
  require(chroot(".") == 0, "chroot");
  sleep_us(30'000);
  const perfscope::SystemTotals system =
      perfscope::snapshot().system.value_or(perfscope::SystemTotals());
  fact("has_busy_time", system.counters.count("task-clock"));
  fact("has_switches", system.counters.count("context-switches"));
  fact("is_explained", system.reason.find("/proc/stat") != std::string::npos);
  _exit(0);  // A sanitizer's last checks need /proc.
}

SCENARIO(busy_neighbour) { require(std::system(argument(0).c_str()) == 0, "the neighbour"); }

// Each argument after the sysfs tree is the list of online CPUs for one interval.
SCENARIO(hotplug) {
  // Never destroyed: the library reads it until the very end.
  static const std::string& root = *new std::string(argument(0));
  perfscope::base::sysfs_root = root.c_str();
  for (int i = 1; i <= 3; ++i) {
    std::ofstream(root + "/next") << argument(i) << "\n";
    std::rename((root + "/next").c_str(), (root + "/devices/system/cpu/online").c_str());
    if (i == 1) start_system();
    perfscope::flush();  // The interval in which it changed.
    sleep_us(20'000);
    perfscope::flush();
  }
}
