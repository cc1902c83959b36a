// Scenarios for sampling by a signal.
#include <dlfcn.h>
#include <perfscope/perfscope.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/observe/work.h"
#include "tests/support/scenario.h"

using namespace perfscope::test;

namespace {

std::atomic<int> hosts_signals{0};

void count_signal(int /*signal*/) { ++hosts_signals; }

int handled_signals() {
  int count = 0;
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN) {
      ++count;
    }
  }
  return count;
}

}  // namespace

SCENARIO(handlers) {
  spin_light(20'000);
  fact("handlers", handled_signals());
}

// The timer fires all the time, and often inside the calls. None of them restarts after a handler.
SCENARIO(waits) {
  int ends[2];
  require(pipe(ends) == 0, "a pipe");
  std::thread writer([&] {
    for (int i = 0; i < 2000; ++i) {
      spin_light(50);
      require(write(ends[1], "x", 1) == 1, "write");
    }
  });
  int failures = 0;
  std::FILE* zeros = std::fopen("/dev/zero", "r");
  std::vector<char> buffer(1 << 20);
  for (int i = 0; i < 2000; ++i) {
    spin_heavy(50);
    const timespec nap{0, 1000};
    pollfd readable{ends[0], POLLIN, 0};
    failures += nanosleep(&nap, nullptr) != 0 ? 1 : 0;
    failures += poll(&readable, 1, -1) != 1 ? 1 : 0;
    failures += read(ends[0], buffer.data(), 1) != 1 ? 1 : 0;
    // This one comes back short if a signal is pending.
    failures += read(fileno(zeros), buffer.data(), buffer.size()) != 1 << 20 ? 1 : 0;
  }
  writer.join();
  std::fclose(zeros);
  fact("failures", failures);
}

SCENARIO(signal_in_use) {
  if (argument(0) == "handled") std::signal(SIGURG, count_signal);
  if (argument(0) == "blocked") {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGURG);
    pthread_sigmask(SIG_BLOCK, &only, nullptr);
  }
  perfscope::Options options;
  options.sample_hz = 1000;
  options.sample_signal = SIGURG;
  std::printf("status: %s\n", perfscope::configure(options).message().c_str());
  spin_heavy(50'000);
  std::printf("hosts_signals: %d\n", hosts_signals.load());
}

SCENARIO(signal_taken_over) {
  std::signal(SIGURG, count_signal);
  for (int i = 0;
       i < 1000 && perfscope::snapshot().sampling->reason.find("took over") == std::string::npos;
       ++i) {
    sleep_us(10'000);
  }
  hosts_signals = 0;
  spin_heavy(50'000);
  fact("hosts_signals", hosts_signals.load());
}

// What a handler that allocated, locked or unwound would hang or crash in.
SCENARIO(hazards) {
  std::atomic<int> failures{0};
  const auto succeeds = [](pid_t child) {
    int status = 1;
    return waitpid(child, &status, 0) == child && status == 0;
  };
  on_threads(4, [&](int kind) {
    for (unsigned i = 0; thread_cpu_ns() < (kind == 3 ? 3e7 : 2e8); ++i) {
      PERF_SCOPE("hazard");
      if (kind == 0) {
        void* volatile block = std::malloc(i * 7919 % 300'000);
        std::free(block);
      } else if (kind == 1) {
        void* library = dlopen("libresolv.so.2", RTLD_NOW);
        if (library == nullptr || dlclose(library) != 0) ++failures;
      } else if (kind == 2) {
        try {
          throw std::runtime_error("thrown");
        } catch (const std::runtime_error&) {
        }
      } else if (const pid_t child = fork(); child != 0) {
        if (!succeeds(child)) ++failures;
      } else {
        PERF_SCOPE("child");  // It has a timer of its own from here on.
        spin_light(i % 8 * 1000);
        char* const nothing[] = {nullptr};
        execle("/bin/true", "true", nullptr, nothing);
        _exit(1);
      }
    }
  });
  fact("failures", failures.load());
}
