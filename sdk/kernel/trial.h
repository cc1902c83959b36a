// Finding out what the kernel and the PMU will do, by trying it on the calling thread.
// Nothing here allocates or changes errno.
#pragma once

#include <algorithm>
#include <cstdint>

#include "sdk/base/clock.h"
#include "sdk/kernel/group.h"
#include "sdk/model/saturating.h"

namespace perfscope::kernel {

// A group opened only to see what it does.
class Trial {
 public:
  Trial(const GroupSpec& spec, bool use_pages) : error_(group_.open(spec, handles_, use_pages)) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { group_.close(); }

  int error() const { return error_; }
  const Group& group() const { return group_; }

  const Handle& leader() const { return handles_[0]; }

  // Whether it has been on the PMU. It may be waiting for its turn, or for the other kind of core.
  bool has_run() const;

  // The same after some turns, which takes up to three of the kernel's ticks.
  bool gets_a_turn() const;

 private:
  Handle handles_[kMaxGroupSize * kMaxLanes];
  Group group_;
  int error_;
};

// The time of one call, when nothing disturbs it.
template <typename Call>
std::uint64_t least_ns(Call call) {
  constexpr unsigned kBatch = 4;
  std::uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const std::uint64_t start = base::kernel_ns(CLOCK_MONOTONIC);
    for (unsigned i = 0; i < kBatch; ++i) call();
    least = std::min(least, base::kernel_ns(CLOCK_MONOTONIC) - start);
  }
  return std::max<std::uint64_t>(least / kBatch, 1);
}

// Adds `event` to the group if they can be counted at once.
bool try_to_add(GroupSpec& group, const Event& event);

// What the kernel adds to each context switch of a thread that has this group open. It keeps no
// account of that, but it does the same work to stop the group and start it again.
// `time_call` gives the time of the function that it is passed.
template <typename TimeCall>
std::uint64_t time_switch(const Handle& leader, TimeCall time_call) {
  const std::uint64_t restart_ns = time_call([&] {
    leader.disable();
    leader.enable();
  });
  const std::uint64_t idle_ns = time_call([&] {  // As many system calls, which change nothing.
    leader.disable();
    leader.is_stale();
  });
  return model::sub_saturating(restart_ns, idle_ns);
}

// Sandboxes such as gVisor answer these system calls, but not with the truth.
bool is_cpu_clock_fine();
bool are_accounts_kept();

}  // namespace perfscope::kernel
