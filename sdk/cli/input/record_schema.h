// Reads a perfscope/1 record by the table of its fields in sdk/model/fields.h.
#pragma once

#include <perfscope/snapshot.h>

#include <optional>
#include <string>

#include "sdk/cli/input/json_reader.h"

namespace perfscope::cli {

// Fills an empty Snapshot, or says which field cannot be right. Neither means anything if the
// reader has a fault afterwards.
std::optional<std::string> read_record(JsonReader& json, Snapshot& record);

}  // namespace perfscope::cli
