// Finds out what a piece of JSON is, where it cannot simply be read as a record.
//
// So that the text of unknown members need not be kept while more is read, the survey also says how
// it could be shortened without changing what a second parse would find.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/cli/input/json_reader.h"

namespace perfscope::cli {

// Further than this from the end of the text, an error is not that of a token cut in two.
inline constexpr std::size_t kLongestToken = 32;

// How the value of a record's "format" begins, in every version.
inline constexpr std::string_view kRecordMark = "\"perfscope/";

// Text of an unknown field, and shorter text that can stand in for it.
struct Cut {
  std::size_t start;
  std::size_t size;
  std::string replacement;
};

struct Survey {
  std::optional<JsonReader::Fault> fault;
  std::size_t size = 0;   // Of the object, or of the text before the fault.
  std::string format;     // The object's "format", if that is a string.
  std::string wrapper;    // Where it has a record inside it, as a path for jq.
  std::vector<Cut> cuts;  // In the order of the text.
};

// Of the object at the start of `text`, which a NUL follows.
Survey survey_json(std::string_view text);

}  // namespace perfscope::cli
