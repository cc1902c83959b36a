// Which members a record can have, so that the text of all others can be dropped.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace perfscope::cli {

// The shape of one JSON value. An array has that of its elements.
struct Shape {
  std::vector<std::pair<std::string_view, const Shape*>> members;
  const Shape* any_member = nullptr;  // For an object whose keys are names, such as "counters".

  // Null if the member is unknown.
  const Shape* find(std::string_view key) const;
};

// From the table in sdk/model/fields.h.
const Shape& record_shape();

}  // namespace perfscope::cli
