// The drills that calibration times: empty scopes of each kind, written as a program writes them.
// They call the exported entry points, so sdk/runtime supplies them.
#pragma once

#include <cstdint>
#include <string_view>

#include "sdk/record/process.h"

namespace perfscope::record {

// Two loops, whose bodies do the same thing once and twice. Their difference is that thing alone.
struct Drill {
  void (*once)(unsigned rounds);
  void (*twice)(unsigned rounds);
};

struct Drills {
  Drill plain;      // A site whose key is kPlainDrillKey.
  Drill colliding;  // kCollidingDrillKey.
  Drill muted;      // kSilenced.
  Drill first;      // A site that has never been used, with the short name.
  Drill short_name;
  Drill long_name;
  Drill longer_name;
  Drill task;  // With the empty path.
  Drill work;
  Drill count;  // Of the first name.
  Drill tag;
  Drill span;  // With the short name, and no parent.

  // A wait is a few steps that each need the last one's result.
  void (*waits)(unsigned count);
  void (*scopes_among_waits)(unsigned count);  // Plain ones, with a wait before and inside each.
};

// No name has these keys. They share their first place in a table of children.
inline constexpr std::uint32_t kPlainDrillKey = 1U << 28 | 4;
inline constexpr std::uint32_t kCollidingDrillKey = kPlainDrillKey | 1U << 20;

// The drills' names are in the table of names, but in no path.
enum class NameSize : std::size_t { kShort = 8, kLong = 24, kLonger = 64 };
inline constexpr NameSize kNameSizes[] = {NameSize::kShort, NameSize::kLong, NameSize::kLonger};
inline std::string_view drill_name(NameSize size = NameSize::kShort) {
  constexpr std::string_view kText =
      "\1perfscope times this name, to know what it costs to look one up.";
  return kText.substr(0, static_cast<std::size_t>(size)).substr(0, tables.rules->max_name_bytes);
}

}  // namespace perfscope::record
