// Reads typed values out of JSON, and says exactly where one is wrong.
#pragma once

#include <fmt/core.h>
#include <perfscope/snapshot.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "sdk/cli/input/json_reader.h"
#include "sdk/text/escape.h"
#include "sdk/text/width.h"

namespace perfscope::cli {

// A field that cannot be right. Each level that it passes through adds its own name.
struct Invalid {
  std::string where;
  const char* fault;
};

[[noreturn, gnu::noinline]] inline void refuse_value(const char* fault) {
  throw Invalid{{}, fault};
}

[[gnu::always_inline]] inline void expect(bool condition, const char* fault) {
  if (!condition) refuse_value(fault);
}

inline void add_name(Invalid& invalid, std::string_view name) {
  invalid.where.insert(0, "." + text::shorten(text::printable(name), 40));
}

// The command never sets a locale.
inline double to_real(std::string_view number) {
  return std::strtod(std::string(number).c_str(), nullptr);
}

template <typename Integer>
void get_integer(JsonReader& json, Integer& value, const char* fault) {
  expect(json.peek() == JsonReader::Kind::kNumber, fault);
  const std::string_view number = json.read_number();
  const char* const end = number.data() + number.size();
  const std::from_chars_result result = std::from_chars(number.data(), end, value);
  if (result.ec == std::errc() && result.ptr == end) return;

  // Some tools, such as jq 1.6, rewrite large integers with an exponent.
  const double real = to_real(number);
  expect(real == std::floor(real) &&
             real >= static_cast<double>(std::numeric_limits<Integer>::min()) &&
             real < static_cast<double>(std::numeric_limits<Integer>::max()),
         fault);
  value = static_cast<Integer>(real);
}

[[gnu::always_inline]] inline void get(JsonReader& json, std::uint64_t& value) {
  if (const std::optional<std::uint64_t> plain = json.read_if_plain_number()) {
    value = *plain;
  } else {
    get_integer(json, value, "is not a whole number from 0 up");
  }
}
inline void get(JsonReader& json, std::int64_t& value) {
  get_integer(json, value, "is not a whole number");
}
inline void get(JsonReader& json, int& value) {
  get_integer(json, value, "is not a small whole number");
}

inline void get(JsonReader& json, double& value) {
  value = json.peek() == JsonReader::Kind::kNumber ? to_real(json.read_number()) : -1;
  expect(value >= 0 && std::isfinite(value), "is not a number from 0 up");
}

inline void get(JsonReader& json, bool& value) {
  expect(json.peek() == JsonReader::Kind::kBool, "is not true or false");
  value = json.read_bool();
}

inline void get(JsonReader& json, std::string& value) {
  expect(json.peek() == JsonReader::Kind::kString, "is not a string");
  value = text::unescape(json.read_string());
}

// The structs of a record: see record_schema.cc.
template <typename T>
void get(JsonReader& json, T& value);

template <typename T>
void get(JsonReader& json, std::optional<T>& value) {
  get(json, value.emplace());
}

template <typename T>
void get(JsonReader& json, std::vector<T>& values) {
  constexpr std::size_t kFirstBytes = 128;  // Enough for most paths, and for a short histogram.
  expect(json.peek() == JsonReader::Kind::kArray, "is not an array");
  try {
    json.read_array([&] {
      if (values.empty()) values.reserve(kFirstBytes / sizeof(T));
      get(json, values.emplace_back());
    });
  } catch (Invalid& invalid) {
    invalid.where.insert(0, fmt::format("[{}]", values.size() - 1));
    throw;
  }
}

template <typename T>
void get(JsonReader& json, ByName<T>& values) {
  expect(json.peek() == JsonReader::Kind::kObject, "is not an object");
  json.read_object([&](std::string_view key) {
    const std::size_t known = values.size();
    auto& [name, value] = *values.try_emplace(values.end(), text::unescape(key));
    try {
      expect(values.size() > known, "is there twice");
      get(json, value);
    } catch (Invalid& invalid) {
      add_name(invalid, name);
      throw;
    }
  });
}

}  // namespace perfscope::cli
