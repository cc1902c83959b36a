// Turns the JSON of one perfscope/1 record back into a Snapshot.
#pragma once

#include <perfscope/snapshot.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace perfscope::cli {

enum class Outcome {
  kRecord,
  kOtherJson,      // An object, but not one of ours.
  kInvalidRecord,  // One of ours, with a field that cannot be right.
  kLaterFormat,
  kNotJson,
  kTooDeep,
};

struct Parsed {
  Outcome outcome = Outcome::kRecord;
  std::size_t size = 0;      // Of the object, or of the text before the syntax error.
  std::string problem = {};  // The field's fault, or the later format. Printable.
  std::string wrapper = {};  // Where other JSON has a record inside it, as a path for jq.
  bool has_cuts = false;     // The text before the error can be shortened, as survey.h says.
};

// Parses the object at the start of `text`, which a NUL follows. Unknown fields are ignored, and so
// are those that follow from others, such as percentiles and coverage.
Parsed parse_record(std::string_view text, Snapshot& record);

}  // namespace perfscope::cli
