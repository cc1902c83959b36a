// Tries events the way that a profiled program would, on this thread and as this user.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "sdk/kernel/events/event.h"

namespace perfscope::cli {

struct Trial {
  // The names and fates of the events, as a record would give them.
  std::vector<std::pair<std::string, EventStatus>> events;

  unsigned hardware_groups = 0;
  bool user_access = false;    // rdpmc works.
  std::uint64_t rdpmc_ns = 0;  // One reading of a hardware group each way, where that works.
  std::uint64_t syscall_ns = 0;
};

Trial try_events(const std::vector<kernel::Event>& events);

}  // namespace perfscope::cli
