// The one table of quantities: what each counter of a row is, where it comes from, and how it is
// shown. The recorder, the sinks and the command know a quantity only through its row here.
//
// A new quantity from the kernel's accounting is a Source and a row here, and a line in
// sdk/kernel/accounts/accounts.cc that reads it.
#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

namespace perfscope::model {

enum class Unit {
  kCount,
  kNanoseconds,
  kShare,  // 1 is all.
  kRatio,
  kTimes,
  kBytesPerSecond,
  kPerSecond,
};

// All but kPerf are accounts that the kernel keeps of every thread anyway. They need no privilege,
// and see what an unprivileged perf_event misses, such as every context switch.
enum class Source {
  kPerf,
  kThreadClock,
  kRunQueueWait,
  kSwitches,
  kPreemptions,
  kFaults,
  kMinorFaults,
  kMajorFaults,
  kEnd,
};
inline constexpr auto kSourceCount = static_cast<std::size_t>(Source::kEnd);

enum class Coverage {
  kEveryCall,  // It moves only with context switches, so catching up after each covers all calls.
  kBudget,     // It needs a reading at each end of a call, and only some calls get those.
};

// How the counts of several calls become one.
enum class Summing {
  kPlain,
  kScaled,  // It takes turns on the PMU, so a sum is scaled by the share of its time there.
};

// Where a column stands in a report: with the others of its group, by ascending order.
struct Place {
  enum Group { kSoftware, kWork, kHardware, kTopdown };
  Group group;
  int order;
};

struct Quantity {
  std::string_view name;  // As perf spells it, without modifiers.
  Unit unit;
  Source source;
  Coverage coverage;
  Summing summing;
  std::string_view title;  // Of its column, if that is not the name.
  Place place;
  bool with_slowest;  // It has a column among the slowest calls too.
  double typical_ns;  // Roughly what one costs, or 0. `diff` picks a change's likely cause by it.
};

inline constexpr std::string_view kTaskClock = "task-clock";
inline constexpr std::string_view kRunQueueWait = "run-queue-wait";
inline constexpr std::string_view kContextSwitches = "context-switches";
inline constexpr std::string_view kInstructions = "instructions";

// clang-format off
inline constexpr Quantity kQuantities[] = {
//   name               unit                source                coverage              summing           title       place                   slowest  ns
    {kTaskClock,        Unit::kNanoseconds, Source::kThreadClock, Coverage::kEveryCall, Summing::kPlain,  "cpu",      {Place::kSoftware, 0},  true,    0},
    {kRunQueueWait,     Unit::kNanoseconds, Source::kRunQueueWait,Coverage::kEveryCall, Summing::kPlain,  "run-queue",{Place::kSoftware, 25}, true,    0},
    {kContextSwitches,  Unit::kCount,       Source::kSwitches,    Coverage::kEveryCall, Summing::kPlain,  "switches", {Place::kSoftware, 40}, true,    2000},
    {"preemptions",     Unit::kCount,       Source::kPreemptions, Coverage::kEveryCall, Summing::kPlain,  "preempted",{Place::kSoftware, 45}, false,   0},
    {"page-faults",     Unit::kCount,       Source::kFaults,      Coverage::kBudget,    Summing::kPlain,  "",         {Place::kSoftware, 50}, true,    1000},
    {"minor-faults",    Unit::kCount,       Source::kMinorFaults, Coverage::kBudget,    Summing::kPlain,  "",         {Place::kSoftware, 50}, false,   1000},
    {"major-faults",    Unit::kCount,       Source::kMajorFaults, Coverage::kBudget,    Summing::kPlain,  "",         {Place::kSoftware, 50}, false,   1000},
    {"cpu-clock",       Unit::kNanoseconds, Source::kThreadClock, Coverage::kEveryCall, Summing::kPlain,  "",         {Place::kSoftware, 5},  false,   0},
    {"cpu-migrations",  Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kPlain,  "",         {Place::kSoftware, 50}, false,   2000},
    {"alignment-faults",Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kPlain,  "",         {Place::kSoftware, 50}, false,   1000},
    {"emulation-faults",Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kPlain,  "",         {Place::kSoftware, 50}, false,   1000},
    {"cycles",          Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kScaled, "",         {Place::kHardware, 0},  false,   0},
    {kInstructions,     Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kScaled, "",         {Place::kHardware, 10}, false,   0.3},
    {"branch-misses",   Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kScaled, "",         {Place::kHardware, 40}, false,   5},
    {"cache-misses",    Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kScaled, "",         {Place::kHardware, 40}, false,   30},
    {"LLC-load-misses", Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kScaled, "",         {Place::kHardware, 40}, false,   30},
};

// Every other event that perf_event can count.
inline constexpr Quantity kOtherEvent =
    {"",                Unit::kCount,       Source::kPerf,        Coverage::kBudget,    Summing::kScaled, "",         {Place::kHardware, 40}, false,   0};
// clang-format on

// "cycles:k" is "cycles" and ":k".
constexpr std::pair<std::string_view, std::string_view> split_modifier(std::string_view event) {
  const std::size_t colon = event.rfind(':');
  if (colon == event.npos || event.find_first_not_of("ukh", colon + 1) != event.npos) {
    return {event, {}};
  }
  return {event.substr(0, colon), event.substr(colon)};
}

// The row of an event, whatever its modifiers.
constexpr const Quantity& quantity_of(std::string_view event) {
  const std::string_view name = split_modifier(event).first;
  for (const Quantity& quantity : kQuantities) {
    if (quantity.name == name) return quantity;
  }
  return kOtherEvent;
}

constexpr Unit unit_of(std::string_view event) { return quantity_of(event).unit; }

constexpr Unit unit_of(Source source) {
  for (const Quantity& quantity : kQuantities) {
    if (quantity.source == source) return quantity.unit;
  }
  return Unit::kCount;
}

}  // namespace perfscope::model
