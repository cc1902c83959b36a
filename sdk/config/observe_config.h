// What the settings ask to have observed.
#pragma once

#include <cstddef>
#include <vector>

#include "sdk/config/probe_spec.h"

namespace perfscope::config {

inline constexpr unsigned kMaxSampleHz = 25'000;

struct ObserveConfig {
  unsigned hz = 0;  // These two can change at any time.
  int signal = 0;
  bool prefers_signal = false;  // Even where perf_event would do.
  std::vector<ProbeSpec> probes;
  bool system = false;
  std::size_t locked_pages = 0;

  bool wants_samplers() const { return hz != 0 || !probes.empty(); }
  bool any() const { return wants_samplers() || system; }
};

}  // namespace perfscope::config
