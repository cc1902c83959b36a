// From the PERFSCOPE_* variables to Options.
#pragma once

#include <perfscope/options.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace perfscope::config {

using Variables = std::vector<std::pair<std::string, std::string>>;

// The PERFSCOPE and PERFSCOPE_* variables; none in a set-user-ID program.
Variables read_environment();

// Changes whenever they do. Allocates nothing.
std::uint64_t environment_digest();

// What is bad is left out, with one entry in `problems` for each item.
Options parse_environment(const Variables& variables, std::vector<Status>& problems);

}  // namespace perfscope::config
