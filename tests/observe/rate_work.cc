// Scenarios whose sampling rate changes while they run.
#include <perfscope/perfscope.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "tests/observe/work.h"
#include "tests/support/scenario.h"

using namespace perfscope::test;

namespace {

void set_rate(unsigned hz) {
  perfscope::Options options;
  options.sample_hz = hz;
  const perfscope::Status status = perfscope::configure(options);
  require(status.ok(), status.message().c_str());
}

// A thread that sleeps inside a scope while the rate changes, and works when it is told to.
class Worker {
 public:
  Worker() {
    pthread_barrier_init(&turn_, nullptr, 2);
    thread_ = std::thread([this] { run(); });
    pthread_barrier_wait(&turn_);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    phase_ = nullptr;
    pthread_barrier_wait(&turn_);
    thread_.join();
  }

  void work(const char* phase) {
    phase_ = phase;
    pthread_barrier_wait(&turn_);
    pthread_barrier_wait(&turn_);
  }

 private:
  void run() {
    PERF_SCOPE("worker");
    pthread_barrier_wait(&turn_);
    while (pthread_barrier_wait(&turn_), phase_ != nullptr) {
      spin_light(40'000);  // Before any edge that could tell it of the change.
      {
        PERF_SCOPE_DYNAMIC(phase_);
        for (int i = 0; i < 100; ++i) {
          PERF_SCOPE("step");
          spin_heavy(1000);
          mark_a();
          mark_b();
        }
      }
      pthread_barrier_wait(&turn_);
    }
  }

  pthread_barrier_t turn_{};
  const char* phase_ = nullptr;
  std::thread thread_;
};

}  // namespace

// The rate is 0 at first, or that of the argument.
SCENARIO(rates) {
  if (number(0) != 0) set_rate(static_cast<unsigned>(number(0)));
  Worker worker;
  worker.work("first");
  const int rings = mapping_count("perf_event");
  const int threads = thread_count();
  set_rate(200);
  worker.work("slow");
  set_rate(2000);
  worker.work("fast");
  perfscope::flush();
  set_rate(0);
  worker.work("off");
  perfscope::flush();
  for (int i = 0; i < 100 && thread_count() > threads; ++i) sleep_us(10'000);  // The sink's.
  fact("more_threads_when_off", std::max(thread_count() - threads, 0));
  fact("more_rings_when_off", std::max(mapping_count("perf_event") - rings, 0));
  set_rate(2000);
  worker.work("again");
}

SCENARIO(rate_churn) {
  std::atomic<bool> done{false};
  std::atomic<long> calls{0};
  std::atomic<long> cpu_ns{0};
  std::thread operator_([&] {
    for (unsigned i = 0; i < 30; ++i) {
      set_rate(i % 3 * 1000);
      sleep_us(5000);
      if (i % 4 == 0) perfscope::flush();
    }
    done = true;
  });
  on_threads(2, [&](int) {
    while (!done) {
      std::thread([&] {
        for (int i = 0; i < 100; ++i, ++calls) {
          PERF_SCOPE("step");
          spin_heavy(200);
        }
        cpu_ns += static_cast<long>(thread_cpu_ns());
      }).join();
    }
  });
  operator_.join();
  fact("calls", calls.load());
  fact("cpu_ms", cpu_ns.load() / 1'000'000);
}
