// Everything at once: busy and short-lived threads, tasks, forks, the switch and flushes. At the
// end every call must be accounted for, and memory and descriptors must have stayed flat.
//
// Usage: soak SECONDS SEED
#include <perfscope/perfscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>

#include "tests/support/scenario.h"

using namespace perfscope::test;
using perfscope::Snapshot;

namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;  // Their memory grows, and their locks do not survive a fork.
#else
constexpr bool kSanitized = false;
#endif

struct Sums {
  std::atomic<std::uint64_t> calls{0};
  std::atomic<std::uint64_t> bytes{0};

  void add(const Snapshot& snapshot) {
    for (const perfscope::ScopeRow& row : snapshot.scopes) {
      calls += row.calls;
      bytes += row.bytes;
    }
  }
};

Sums made;
Sums delivered;

class SummingSink : public perfscope::Sink {
  perfscope::Status write(const Snapshot& interval) override {
    if (++writes_ % 17 == 0 && !interval.final) {
      return perfscope::Status::error("a planned failure");
    }
    delivered.add(interval);
    return {};
  }
  unsigned writes_ = 0;
};

// Whether a call counts can be known only by asking the library: a recorded scope moves the path.
bool is_recorded(std::uint32_t path_outside) {
  return perfscope::internal::current_path() != path_outside;
}

void nest(std::mt19937& random, int depth) {
  const std::uint32_t outside = perfscope::internal::current_path();
  PERF_SCOPE_DYNAMIC(std::string(1, static_cast<char>('a' + random() % 4)));
  const std::uint64_t bytes = random() % 100;
  PERF_BYTES(bytes);
  if (is_recorded(outside)) {
    ++made.calls;
    made.bytes += bytes;
  }
  const auto dice = random() % 1000;
  if (dice == 0) sleep_us(200);
  if (depth == 0) return;
  const auto deeper = [&] { nest(random, depth - 1); };
  if (dice == 1) std::thread(perfscope::propagate(deeper)).join();
  if (dice % 4 == 2) perfscope::propagate(deeper)();
  for (auto children = random() % 3; children > 0; --children) deeper();
}

void fork_a_child() {
  const pid_t child = fork();
  if (child == 0) {
    if (kSanitized) _exit(0);
    alarm(60);
    perfscope::set_enabled(true);
    { PERF_SCOPE("child"); }
    Sums own;
    own.add(perfscope::snapshot());
    _exit(own.calls == 1 ? 0 : 1);
  }
  int status = -1;
  require(waitpid(child, &status, 0) == child && status == 0, "a child starts from zero");
}

// One of the ways in which the library is kept busy, chosen by `role`.
void act(int role, std::mt19937& random) {
  if (role == 0) {
    perfscope::set_enabled(random() % 4 != 0);
    sleep_us(1000);
  } else if (role == 1) {
    random() % 2 == 0 ? static_cast<void>(perfscope::flush())
                      : static_cast<void>(perfscope::snapshot());
    sleep_us(20'000);
  } else if (role == 2) {
    fork_a_child();
    sleep_us(50'000);
  } else if (role < 8) {
    on_threads(1, [&](int) { nest(random, 3); });
  } else {
    for (int i = 0; i < 200; ++i) nest(random, 3);
    sleep_us(500);
  }
}

void churn(double seconds, unsigned seed) {
  const double end = monotonic_ns() + seconds * 1e9;
  on_threads(24, [&](int role) {
    std::mt19937 random(seed * 100 + static_cast<unsigned>(role));
    while (monotonic_ns() < end) act(role, random);
  });
  perfscope::flush();
}

}  // namespace

int main(int argc, char** argv) {
  const double seconds = argc == 3 ? std::atof(argv[1]) : 0;
  require(seconds > 0, "usage: soak SECONDS SEED");
  const auto seed = static_cast<unsigned>(std::atol(argv[2]));
  perfscope::Options options;
  options.events = {"default", "page-faults:u"};  // The second takes a descriptor on any machine.
  options.interval = std::chrono::milliseconds(10);
  options.timeout = std::chrono::minutes(1);
  require(perfscope::configure(options).ok(), "configure");
  const int descriptors = open_descriptors();
  perfscope::add_sink(std::make_unique<SummingSink>());

  churn(seconds / 2, seed);
  const long memory = resident_kib();
  churn(seconds / 2, seed + 1);
  const long growth = resident_kib() - memory;
  require(perfscope::shutdown().ok(), "shutdown");

  const Snapshot totals = perfscope::snapshot();
  Sums total;
  total.add(totals);
  std::printf("seed %u, %lu intervals\ncalls: %lu made, %lu delivered, %lu in the totals\n", seed,
              totals.seq, made.calls.load(), delivered.calls.load(), total.calls.load());
  std::printf("memory: %ld KiB at half time, %+ld KiB since\ndescriptors: %+d\n", memory, growth,
              open_descriptors() - descriptors);
  require(made.calls > 0 && delivered.calls == made.calls && total.calls == made.calls,
          "the calls add up");
  require(delivered.bytes == made.bytes && total.bytes == made.bytes, "the bytes add up");
  for (const auto& [cause, count] : totals.dropped) require(count == 0, cause.c_str());
  require(open_descriptors() == descriptors, "descriptors are back at their baseline");
  require(kSanitized || growth < memory / 2, "memory is flat");
  return 0;
}
