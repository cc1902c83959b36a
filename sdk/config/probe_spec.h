// PERFSCOPE_PROBES: a probe, as the user wrote it.
#pragma once

#include <perfscope/status.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfscope::config {

// One end of a probe.
struct Point {
  enum class Kind { kCode, kReturn, kTracepoint, kKprobe };

  Kind kind = Kind::kCode;
  std::string name;    // A symbol or a tracepoint; empty for an address.
  std::string within;  // The start of a module's name, if any, or the tracepoint's group.
  std::uint64_t offset = 0;
};

struct ProbeSpec {
  std::string text;  // As it was given.
  std::string name;
  Point start;
  Point stop;

  bool operator==(const ProbeSpec& other) const { return text == other.text; }
};

// Splits a list at its commas, but not at those in a C++ parameter list.
std::vector<std::string> split_probes(std::string_view list);

// Parses NAME=START..STOP. It looks nothing up.
Status parse_probe(std::string_view text, ProbeSpec& spec);

}  // namespace perfscope::config
