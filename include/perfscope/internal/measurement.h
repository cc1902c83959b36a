// What <perfscope/benchmark.h> needs from the library. Nothing here is for direct use.
#ifndef PERFSCOPE_INTERNAL_MEASUREMENT_H_
#define PERFSCOPE_INTERNAL_MEASUREMENT_H_

#include <perfscope/internal/entry.h>
#include <perfscope/internal/export.h>
#include <perfscope/snapshot.h>

#include <cstdint>
#include <string_view>

namespace perfscope::internal {

// Enters a scope that is read whatever the budget and the filter say.
PERFSCOPE_API void enter_exact(Token& token, std::string_view name) noexcept;

// The names of a path that current_path() gave.
PERFSCOPE_API Path path_names(std::uint32_t path);

// From now on there is no report unless a sink is named or added.
PERFSCOPE_API void drop_default_sink();

}  // namespace perfscope::internal

#endif  // PERFSCOPE_INTERNAL_MEASUREMENT_H_
