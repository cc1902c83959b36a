// From Options, which may be partial or wrong, to the settings in force.
#pragma once

#include <perfscope/options.h>
#include <perfscope/snapshot.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sdk/config/name_filter.h"
#include "sdk/config/observe_config.h"
#include "sdk/config/record_config.h"
#include "sdk/config/slow_rules.h"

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
    {"memory", &Limits::memory, 1 << 30, std::size_t{1} << 46},
    {"spans", &Limits::spans, 1 << 20, 1 << 24},
    {"traces", &Limits::traces, 32, 1000},
    {"trace_memory", &Limits::trace_memory, 4 << 20, 1 << 30},
};

// Takes out what is out of range or unknown, with one entry in `problems` for each item, and makes
// the sinks' paths absolute. Event names are checked when they are resolved.
void remove_invalid(Options& options, std::vector<Status>& problems);

// `base`, with all that `top` sets laid over it.
Options overlay(Options base, const Options& top);

// The settings that the first scope fixes.
struct FixedSettings {
  explicit FixedSettings(const Options& options);

  // The names of the variables in which the two differ. Events are not compared, since only
  // the kernel can tell whether two spellings mean the same.
  std::vector<std::string> differences(const FixedSettings& other) const;

  bool enabled;
  std::vector<std::string> events;  // Names, presets and lists of them.
  ReadMethod read;
  RecordConfig rules;
  std::size_t descriptors;
  std::size_t locked_pages;
  ObserveConfig observe;
};

struct SinkSpec {
  std::string kind;  // One of the built-in sinks.
  std::string path;  // Empty for stderr.

  std::string text() const { return path.empty() ? kind : kind + ":" + path; }
};

// The settings that can change at any time.
struct ExportSettings {
  explicit ExportSettings(const Options& options);

  std::vector<SinkSpec> sinks;
  std::chrono::nanoseconds interval;
  std::chrono::nanoseconds timeout;
  ByName<std::string> labels;
  NameFilter filter;
  SlowRules slow;
};

}  // namespace perfscope::config
