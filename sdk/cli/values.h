// Parses the values of options. Each throws a Failure that names `option` and gives an example.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace perfscope::cli {

// Unix nanoseconds from "2025-03-01 12:00:30+01:00" or any start of it, from Unix seconds, or from
// an age such as "15m".
std::uint64_t parse_time(const std::string& option, const std::string& text);

// 0.05 from "5%" or "5".
double parse_percentage(const std::string& option, const std::string& text);

std::size_t parse_count(const std::string& option, const std::string& text);

std::string lower_case(std::string text);

}  // namespace perfscope::cli
