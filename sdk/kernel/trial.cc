#include "sdk/kernel/trial.h"

#include <utility>

#include "sdk/base/clock.h"

namespace perfscope::kernel {
namespace {

std::uint64_t cpu_ns() { return base::kernel_ns(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace

bool Trial::has_run() const {
  std::int64_t values[kMaxGroupSize + 1];
  std::uint64_t running_ns = 0;
  for (int attempt = 0; attempt < 3 && running_ns == 0; ++attempt) {
    group_.read_by_syscall(values, &running_ns);
  }
  return running_ns > 0;
}

// A thread's events take turns only while it runs, so this cannot sleep.
bool Trial::gets_a_turn() const {
  constexpr int kMostLooks = 100'000;  // In case the clock stands still.
  const std::uint64_t deadline = cpu_ns() + 3 * base::kernel_tick_ns();
  for (int look = 0; look < kMostLooks && cpu_ns() < deadline; ++look) {
    if (has_run()) return true;
  }
  return false;
}

bool try_to_add(GroupSpec& group, const Event& event) {
  if (group.size == kMaxGroupSize) return false;
  GroupSpec larger = group;
  larger.members[larger.size++] = &event;
  // A group can fit the PMU and yet never get on it, where a watchdog holds one of the counters.
  // But if not even one event gets on, someone has all of them for now, and that tells nothing.
  GroupSpec one = group;
  one.size = 1;
  const bool can_tell = group.hardware && Trial(one, false).has_run();
  const Trial trial(larger, false);
  if (trial.error() != 0 || (can_tell && !trial.gets_a_turn())) return false;
  group = larger;
  return true;
}

bool is_cpu_clock_fine() {
  constexpr std::uint64_t kCoarseNs = 900'000;
  std::uint64_t last = cpu_ns();
  for (int attempt = 0; attempt < 50; ++attempt) {
    const std::uint64_t now = cpu_ns();
    const std::uint64_t step = now - std::exchange(last, now);
    if (step != 0 && step < kCoarseNs) return true;
  }
  return false;
}

// No process gets this far without a page fault.
bool are_accounts_kept() { return read_process_accounts()[Source::kFaults] > 0; }

}  // namespace perfscope::kernel
