// Fixed amounts of work that observing slows down a lot. Each says how much CPU time it took.
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <thread>

#include "tests/observe/work.h"
#include "tests/support/scenario.h"

using namespace perfscope::test;

namespace {

void tell_cpu_time() { fact("cpu_ns", 1e9 / CLOCKS_PER_SEC * static_cast<double>(std::clock())); }

}  // namespace

// It pauses now and then, so that the rings are emptied in time even on a busy machine.
SCENARIO(empty_regions) {
  for (long i = 0; i < number(0); i += 500) {
    for (int region = 0; region < 500; ++region) {
      mark_a();
      mark_b();
    }
    sleep_us(1000);
  }
  tell_cpu_time();
}

SCENARIO(steps) {
  for (long i = number(0); i > 0; --i) spin_briefly();
  tell_cpu_time();
}

SCENARIO(brief_threads) {
  for (long i = number(0); i > 0; --i) std::thread(spin_very_briefly).join();
  tell_cpu_time();
}

// Two threads on one CPU wake each other, and do nothing else.
SCENARIO(ping_pong) {
  stay_on_this_cpu();
  int pipes[2][2];
  require(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0, "the pipes");
  on_threads(2, [&](int side) {
    char ball = 0;
    for (long i = number(0); i > 0; --i) {
      require(write(pipes[side][1], &ball, 1) == 1 && read(pipes[1 - side][0], &ball, 1) == 1,
              "a rally");
    }
  });
  tell_cpu_time();
}
