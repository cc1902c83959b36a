#include "sdk/record/process.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "sdk/base/system.h"
#include "sdk/record/calibration/drills.h"
#include "sdk/record/memory.h"
#include "sdk/record/names/filter.h"

namespace perfscope::record {
namespace {

constexpr std::size_t kMaxThreadNames = 4096;
constexpr std::size_t kMaxSources = 1 << 15;

// A thread's cells are for its two shelves, and for the lists of some open calls.
void size_traces(const config::RecordConfig& rules, const kernel::Plan& plan) {
  constexpr std::size_t kOpenLists = 16;
  constexpr std::size_t kShortestTrace = 8;
  constexpr std::size_t kLongestTrace = 256;
  const std::size_t cells = std::max(rules.trace_memory / trace::Cell::size(plan.event_count),
                                     (2 + kOpenLists) * kShortestTrace);
  const std::size_t each =
      std::clamp(cells / (2 * rules.max_traces + kOpenLists), kShortestTrace, kLongestTrace);
  tables.cells_per_thread = static_cast<std::uint32_t>(cells);
  tables.cells_per_trace = static_cast<std::uint32_t>(each);
  tables.shelf_size = static_cast<std::uint32_t>(std::clamp<std::size_t>(
      (cells / each - kOpenLists) / 2, 1, std::max<std::size_t>(rules.max_traces, 1)));
}

// A low limit on names makes some of them equal.
std::size_t count_drill_names() {
  std::size_t count = 0;
  std::string_view last;
  for (const NameSize size : kNameSizes) {
    if (std::exchange(last, drill_name(size)) != drill_name(size)) ++count;
  }
  return count;
}

std::atomic<std::uint64_t> early_drops{0};

std::string_view bytes_of(const PathStep& step) {
  return {reinterpret_cast<const char*>(&step), sizeof step};
}

std::uint32_t first_overflow() { return static_cast<std::uint32_t>(tables.rules->max_paths); }

}  // namespace

Tables tables;
Process* process = nullptr;
std::atomic<std::uint32_t> mode{0};
base::Shared<const config::SlowRules*> slow_rules;

void set_slow_rules(const config::SlowRules& rules) {
  struct Version {
    config::SlowRules rules;
    const Version* earlier;  // So that a leak checker finds it.
  };
  static const Version* latest = nullptr;
  if (latest != nullptr ? rules == latest->rules : rules == config::SlowRules()) return;
  latest = new Version{rules, latest};
  slow_rules.publish(&latest->rules);
}

void count_drop(Drop cause) {
  ++(process != nullptr ? process->drops[static_cast<std::size_t>(cause)] : early_drops);
}

std::uint64_t take_early_drops() { return early_drops.exchange(0); }

void make_tables(const config::RecordConfig& rules, const kernel::Plan& plan,
                 const Drills& drills) {
  new (&tables) Tables();
  tables.rules = &rules;
  tables.plan = &plan;
  tables.drills = &drills;
  tables.names.reserve(rules.max_paths + count_drill_names());
  for (const NameSize size : kNameSizes) tables.names.add(process->writer, drill_name(size));
  tables.paths.reserve(rules.max_paths);
  tables.overflows.reserve(rules.max_paths + 1);  // One under each path, and one at the top.
  tables.thread_names.reserve(kMaxThreadNames);
  tables.sources.reserve(kMaxSources);
  tables.source_texts.reserve(kMaxSources);
  tables.counts.reserve(kMostCounts);
  tables.cpus = base::usable_cpus();
  size_traces(rules, plan);
}

std::uint32_t key_of_new_name(std::string_view name) {
  if (name.size() > tables.rules->max_name_bytes) return kNameTooLong;
  if (!tables.names.is_full() && has_memory_for_paths()) return 0;
  return filter_tag(name) != 0 ? kSilenced : kTooManyNames;
}

std::uint32_t add_name(std::string_view name) {
  use_memory(name.size() + 32);
  if (const std::uint32_t id = tables.names.add(process->writer, name, 0, filter_tag)) {
    return id | tables.names.tag(id);
  }
  return filter_tag(name) != 0 ? kSilenced : kTooManyNames;
}

std::uint32_t find_path(PathStep step) {
  if (step.name != kOverflowKey) return tables.paths.find(bytes_of(step));
  const std::uint32_t id = tables.overflows.find(bytes_of(step));
  return id != 0 ? first_overflow() + id : 0;
}

std::uint32_t add_path(PathStep step, std::uint32_t depth) {
  if (const std::uint32_t known = find_path(step)) return known;
  Interner& table = step.name == kOverflowKey ? tables.overflows : tables.paths;
  if (table.add(process->writer, bytes_of(step), depth) == 0) return 0;
  const std::uint32_t path = find_path(step);
  use_memory(row_bytes(path));
  return path;
}

bool has_room_for_path(PathStep step) {
  return has_memory_for_paths() &&
         (!tables.paths.is_full() || tables.paths.find(bytes_of(step)) != 0);
}

PathStep path_step(std::uint32_t path) {
  const std::string_view bytes =
      is_overflow(path) ? tables.overflows.text(path - first_overflow()) : tables.paths.text(path);
  PathStep step;
  std::memcpy(&step, bytes.data(), sizeof step);
  return step;
}

std::uint32_t path_depth(std::uint32_t path) {
  if (path == 0) return 0;
  return is_overflow(path) ? tables.overflows.tag(path - first_overflow()) : tables.paths.tag(path);
}

}  // namespace perfscope::record
