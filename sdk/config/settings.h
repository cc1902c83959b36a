// From Options, which may be partial or wrong, to the settings in force.
#pragma once

#include <perfscope/options.h>
#include <perfscope/snapshot.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sdk/kernel/event.h"
#include "sdk/observe/wishes.h"
#include "sdk/record/process.h"
#include "sdk/sinks/registry.h"

namespace perfscope::config {

struct LimitField {
  const char* name;
  std::optional<std::size_t> Limits::*member;
  std::size_t usual;
  std::size_t most;
};

inline constexpr LimitField kLimitFields[] = {
    {"paths", &Limits::paths, 1 << 17, 1 << 24},
    {"depth", &Limits::depth, 256, 1 << 16},
    {"name_bytes", &Limits::name_bytes, 1024, 1 << 24},
    {"descriptors", &Limits::descriptors, 0, 1 << 30},  // 0: a share of RLIMIT_NOFILE.
    {"locked_pages", &Limits::locked_pages, 1 << 14, 1 << 30},
};

// Takes out what is out of range or unknown, with one entry in `problems` for each item, and makes
// the sinks' paths absolute. Event names are checked when they are resolved.
void remove_invalid(Options& options, std::vector<Status>& problems);

// `base`, with all that `top` sets laid over it.
Options overlay(Options base, const Options& top);

// The settings that the first scope fixes.
struct FixedSettings {
  // Misspelt events stay, to be reported as unavailable, and also go to `problems`.
  FixedSettings(const Options& options, std::vector<Status>& problems);

  // The names of the variables in which the two differ.
  std::vector<std::string> differences(const FixedSettings& other) const;

  bool enabled;
  std::vector<kernel::Event> events;
  ReadMethod read;
  record::Rules rules;
  std::size_t descriptors;
  std::size_t locked_pages;
  observe::Wishes wishes;
};

// The settings that can change at any time.
struct ExportSettings {
  explicit ExportSettings(const Options& options);

  std::vector<sinks::SinkSpec> sinks;
  std::chrono::nanoseconds interval;
  std::chrono::nanoseconds timeout;
  ByName<std::string> labels;
};

}  // namespace perfscope::config
