// The only door to perf_event. There is deliberately no way to reset an event:
// PERF_EVENT_IOC_RESET leaves the user page wrong by 2^width until the next context switch.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>

#include "sdk/kernel/events/event.h"

namespace perfscope::kernel {

// Each call keeps errno and returns minus the error number on failure.
struct PerfApi {
  long (*open)(perf_event_attr* attr, int tid, int cpu, int group_fd);
  long (*map)(int fd, std::size_t bytes);  // The address. More than one page is mapped writable.
  void (*unmap)(const void* address, std::size_t bytes);
  long (*enable)(int fd);
  long (*id)(int fd, std::uint64_t* id);
  long (*read)(int fd, void* buffer, std::size_t bytes);
  void (*close)(int fd);
  long (*disable)(int fd);
  long (*enable_once)(int fd);              // Until its first sample.
  long (*redirect)(int fd, int target_fd);  // Its records go to the target's ring.
  long (*set_period)(int fd, std::uint64_t period);
};

// The real kernel. Tests put a simulated PMU here before the library starts.
extern PerfApi perf_api;

// An attribute that counts `encoding` and nothing else.
perf_event_attr make_attr(const Encoding& encoding);

std::size_t page_size();

}  // namespace perfscope::kernel
