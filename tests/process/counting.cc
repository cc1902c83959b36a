// Known work, for the software counters, the budget and the tree.
#include <perfscope/perfscope.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/scenario.h"
#include "tests/support/seccomp.h"

using namespace perfscope::test;

namespace {

void known_work() {
  Pages pages(500);
  Pages more(30);
  PERF_SCOPE("outer");
  more.touch();
  {
    PERF_SCOPE("touch");
    pages.touch();
  }
  {
    PERF_SCOPE("sleep");
    for (int i = 0; i < 20; ++i) sleep_us(5000);
  }
  PERF_SCOPE("burn");
  burn_cpu_us(30'000);
}

void named_by_its_function() { PERF_FUNCTION(); }

void spend_the_savings() {
  for (int i = 0; i < 200'000; ++i) {
    PERF_SCOPE("warm-up");
  }
}

}  // namespace

SCENARIO(known_work) { known_work(); }

SCENARIO(known_work_without_perf) {
  refuse_system_call(SYS_perf_event_open, static_cast<int>(number(0)));
  known_work();
  // The refusal was learnt once: any further try would now be fatal.
  forbid_system_call(SYS_perf_event_open);
  for (int batch = 0; batch < 10; ++batch) on_threads(50, [](int) { PERF_SCOPE("thread"); });
}

SCENARIO(never_opening) {
  forbid_system_call(SYS_perf_event_open);
  const int descriptors = open_descriptors();
  known_work();
  require(perfscope::flush().ok(), "flush");
  fact("new_descriptors", open_descriptors() - descriptors);
  fact("threads", thread_count());
}

SCENARIO(api) {
  for (int i = 0; i < 3; ++i) {
    PERF_SCOPE("request");
    PERF_BYTES(100);
    named_by_its_function();
    std::string name = "table-" + std::to_string(i % 2);
    PERF_SCOPE_DYNAMIC(name);
    name.assign("overwritten");
    PERF_ITEMS(7);
    PERF_ITEMS(1);
  }
  on_threads(2, [](int) {
    PERFSCOPE_SCOPE("request");
    PERFSCOPE_BYTES(1);
  });
  PERF_BYTES(5);  // Outside every scope.
  perfscope::Scope load("load");
  perfscope::Scope moved(std::move(load));
  moved.end();
  moved.end();
  PERF_SCOPE("");
}

SCENARIO(count) {
  Pages pages(64);
  perfscope::count([] { sleep_us(1); });
  const perfscope::Counts counts = perfscope::count([&] {
    pages.touch();
    for (int i = 0; i < 3; ++i) sleep_us(10'000);
    burn_cpu_us(5000);
  });
  fact("wall_ns", counts.wall_ns);
  if (counts.task_clock_ns) fact("task_clock_ns", *counts.task_clock_ns);
  if (counts.context_switches) fact("switches", *counts.context_switches);
  if (counts.page_faults) fact("faults", *counts.page_faults);
  fact("has_unasked", counts["major-faults"].has_value());
}

SCENARIO(many_new_paths) {
  PERF_SCOPE("outer");
  for (int i = 0; i < 2000; ++i) {
    char name[16];
    std::snprintf(name, sizeof name, "%d", i);
    PERF_SCOPE_DYNAMIC(name);
  }
}

// Of the calls, every number(0)-th touches a page.
SCENARIO(periodic_faults) {
  const long period = number(0);
  const long calls = number(1);
  Pages page(1);
  spend_the_savings();
  for (long i = 0; i < calls; ++i) {
    const bool faulting = i % period == 0;
    {
      PERF_SCOPE("outer");
      PERF_SCOPE("hot");
      if (faulting) page.touch();
    }
    if (faulting) page.forget();
  }
}

SCENARIO(turning_slow) {
  Pages pages(100);
  const auto call = [&](bool slow) {
    PERF_SCOPE("hot");
    if (!slow) return;
    pages.touch();
    burn_cpu_us(1000);
  };
  for (int i = 0; i < 3'000'000; ++i) call(false);
  perfscope::flush();
  for (int i = 0; i < 10; ++i, pages.forget()) call(true);
}

SCENARIO(rare_beside_hot) {
  Pages pages(3);
  spend_the_savings();
  for (int i = 0; i < 30; ++i, pages.forget()) {
    spend_the_savings();
    PERF_SCOPE("slow");
    pages.touch();
    burn_cpu_us(1200);
  }
}

// What a call's two readings cannot be cheaper than.
static double least_reading_ns() {
  double least = 1e9;
  for (int i = 0; i < 100; ++i) {
    rusage usage{};
    const double before = monotonic_ns();
    for (int call = 0; call < 20; ++call) getrusage(RUSAGE_THREAD, &usage);
    least = std::min(least, (monotonic_ns() - before) / 10);
  }
  return least;
}

// Sixteen threads take turns on one CPU, by preemption or by waiting for each other.
SCENARIO(crowd_on_one_cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<unsigned>(sched_getcpu()), &one);
  require(sched_setaffinity(0, sizeof one, &one) == 0, "sched_setaffinity");
  const bool waits = argument(0) == "waiting";
  std::mutex turn;
  std::atomic<int> warm{0};
  std::atomic<double> start{0};
  on_threads(16, [&](int) {
    const auto run_for_ms = [](int ms) {
      for (const double end = thread_cpu_ns() + ms * 1e6; thread_cpu_ns() < end;) {
        for (int i = 0; i < 1000; ++i) {
          PERF_SCOPE("hot");
        }
      }
    };
    run_for_ms(20);  // Spends the savings.
    if (++warm == 16) {
      perfscope::flush();
      start = monotonic_ns();
    }
    while (start == 0) run_for_ms(1);
    for (int round = 0; round < 20; ++round) {
      std::unique_lock lock(turn, std::defer_lock);
      if (waits) {
        sleep_us(100);
        lock.lock();
      }
      run_for_ms(3);
    }
  });
  fact("elapsed_ns", monotonic_ns() - start);
  fact("reading_ns", least_reading_ns());
}

SCENARIO(many_hot_paths) {
  std::string names[200];
  for (int i = 0; i < 200; ++i) names[i] = std::to_string(i);
  const double start = monotonic_ns();
  for (int round = 0; round < 20'000; ++round) {
    for (const std::string& name : names) {
      PERF_SCOPE_DYNAMIC(name);
    }
  }
  fact("elapsed_ns", monotonic_ns() - start);
  fact("reading_ns", least_reading_ns());
}

SCENARIO(steady_state) {
  const auto scopes = [] {
    for (int i = 0; i < 100'000; ++i) {
      PERF_SCOPE("a");
      PERF_SCOPE_DYNAMIC("b");
      PERF_BYTES(1);
    }
  };
  std::vector<long> allowed{SYS_exit_group};
  // A catch-up after a switch, a checkpoint, and the thread's name for a new slowest call.
  if (argument(0) == "accounts") {
    allowed.insert(allowed.end(), {SYS_clock_gettime, SYS_getrusage, SYS_prctl});
  }
  scopes();
  allow_only_system_calls(allowed);
  errno = EDOM;
  scopes();
  _exit(errno == EDOM ? 0 : 1);
}

SCENARIO(churn_under_flushes) {
  std::atomic<long> calls{0};
  on_threads(8, [&](int lane) {
    for (int generation = 0; generation < 25; ++generation) {
      on_threads(1, [&](int) {
        const long count = 2000 + 37 * lane + generation;
        for (long i = 0; i < count; ++i) {
          PERF_SCOPE("outer");
          PERF_BYTES(3);
          PERF_SCOPE("inner");
          if (i % 1000 == 0) sleep_us(500);
        }
        calls += count;
        if (lane == 0) perfscope::snapshot();
      });
    }
  });
  fact("calls", calls.load());
  const perfscope::Snapshot totals = perfscope::snapshot();
  fact("wall_ns", totals.find({"outer"})->wall_ns.total);
  fact("switches", *totals.find({"outer"})->total("context-switches"));
}

SCENARIO(named_threads) {
  on_threads(4, [](int index) {
    if (index < 3) perfscope::register_thread(index == 0 ? "io" : "pool");
    if (index == 3) pthread_setname_np(pthread_self(), "by-kernel");
    for (int i = 0; i <= index; ++i) {
      PERF_SCOPE("work");
    }
  });
}

SCENARIO(renamed_threads) {
  const auto rename = [](const char* name) { pthread_setname_np(pthread_self(), name); };
  on_threads(1, [&](int) {
    rename("first");
    { PERF_SCOPE("set-up"); }
    rename("second");
    { PERF_SCOPE("serve"); }
    rename("third");
    sleep_us(20'000);
    {
      PERF_SCOPE("serve");
      sleep_us(5000);
    }
    { PERF_SCOPE("serve"); }
  });
  on_threads(1, [&](int) {
    rename("unnamed");
    PERF_SCOPE("loop");
    rename("worker");
    PERF_SCOPE("job");
  });
}

SCENARIO(filtered) {
  for (int i = 0; i < 3; ++i) {
    PERF_SCOPE("db.query");
    PERF_BYTES(1);
    {
      PERF_SCOPE("db.noisy");
      PERF_BYTES(1000);
      PERF_SCOPE_DYNAMIC("db.row");
      PERF_BYTES(10);
    }
    PERF_BYTES(1);
    PERF_SCOPE("http");
  }
}

SCENARIO(one_slow_call) {
  Pages pages(40);
  const auto calls = [&](long slow_us) {
    for (int i = 0; i < 100; ++i) {
      PERF_SCOPE("request");
      if (i != 50) continue;
      pages.touch();
      sleep_us(slow_us);
    }
    pages.forget();
  };
  on_threads(1, [&](int) {
    perfscope::register_thread("culprit");
    fact("tid", gettid());
    calls(400'000);
    perfscope::flush();
    calls(150'000);
  });
}

// The calls just before each slow one are unlike those before them, which misleads its estimate.
SCENARIO(slow_call_after_a_burst) {
  Pages pages(40);
  Pages burst(1);
  for (int interval = 0; interval < 10; ++interval, pages.forget(), perfscope::flush()) {
    for (int i = 0; i <= 23'500; ++i) {
      PERF_SCOPE("request");
      if (i >= 20'000 && i < 23'000) {
        burst.touch();
        burst.forget();
      } else if (i == 23'500) {
        pages.touch();
        sleep_us(50'000);
      }
    }
  }
}

SCENARIO(hang) {
  std::atomic<int> inside{0};
  std::atomic<bool> done{false};
  const auto hang = [&] {
    PERF_SCOPE("stuck");
    PERF_BYTES(9);
    for (++inside; !done;) sleep_us(1000);
  };
  std::thread first(hang);
  while (inside < 1) sleep_us(100);
  sleep_us(100'000);
  std::thread second(hang);
  while (inside < 2) sleep_us(100);
  perfscope::flush();
  done = true;
  first.join();
  second.join();
}

SCENARIO(configured_in_code) {
  perfscope::Options options;
  options.events = {"page-faults", "cs"};
  options.labels = {{"zone", "code"}, {"build", "7"}};
  options.filter = {"-quiet"};
  require(perfscope::configure(options).ok(), "configure");
  {
    PERF_SCOPE("loud");
    PERF_SCOPE("quiet");
  }
  require(perfscope::configure(options).ok(), "the same options are never late");
  options.budget = 0.5;
  options.sinks = {"jsnol"};
  options.labels = {{"late", "yes"}};
  std::fprintf(stderr, "%s\n", perfscope::configure(options).message().c_str());
}

SCENARIO(configured_by_setenv) {
  setenv("PERFSCOPE_EVENTS", "major-faults", 1);
  PERF_SCOPE("a");
}

SCENARIO(warmed_by_configure) {
  perfscope::configure({});
  fact("events_before_any_scope", mapping_count("[perf_event]"));
  perfscope::register_thread();
  forbid_system_call(SYS_perf_event_open);
  PERF_SCOPE("request");
}

SCENARIO(memory) {
  const int threads = static_cast<int>(number(0));
  const long before = resident_kib();
  std::atomic<int> finished{0};
  on_threads(threads, [&](int) {
    for (long round = 0; round < number(2); ++round) {
      for (int i = 0, paths = static_cast<int>(number(1)); i < paths; ++i) {
        PERF_SCOPE_DYNAMIC(std::to_string(i));
      }
    }
    if (++finished == threads) {
      perfscope::flush();
      fact("growth_kib", resident_kib() - before);
      finished = -1;
    }
    while (finished >= 0) sleep_us(20'000);
  });
}
