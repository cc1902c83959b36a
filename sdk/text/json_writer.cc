#include "sdk/text/json_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "sdk/text/escape.h"

namespace perfscope::text {
namespace {

constexpr std::size_t kLongestInteger = 20;

std::string with_json_escapes(std::string_view text) {
  std::string inside;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '"' || byte == '\\') {
      inside += {'\\', text[i]};
    } else if (byte < 0x20 || byte == 0x7F) {
      inside += fmt::format("\\u{:04x}", unsigned{byte});
    } else if (byte == 0xC2 && i + 1 < text.size() &&
               static_cast<unsigned char>(text[i + 1]) < 0xA0) {
      // A terminal obeys these controls too, and some readers end a line at U+0085.
      inside += fmt::format("\\u{:04x}", unsigned{static_cast<unsigned char>(text[++i])});
    } else if (byte == 0xE2 && (text.substr(i, 3) == "\u2028" || text.substr(i, 3) == "\u2029")) {
      inside += text.substr(i, 3) == "\u2028" ? "\\u2028" : "\\u2029";
      i += 2;
    } else {
      inside += text[i];
    }
  }
  return inside;
}

bool needs_no_escape(std::string_view bytes) {
  return std::all_of(bytes.begin(), bytes.end(),
                     [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

}  // namespace

JsonWriter& JsonWriter::bytes(std::string_view value) {
  return needs_no_escape(value) ? quoted(value) : text(to_utf8(value));
}

JsonWriter& JsonWriter::text(std::string_view value) {
  return needs_no_escape(value) ? quoted(value) : quoted(with_json_escapes(value));
}

JsonWriter& JsonWriter::number(std::uint64_t value) {
  char* out = start_token(kLongestInteger);
  return done(std::to_chars(out, out + kLongestInteger, value).ptr, true);
}

JsonWriter& JsonWriter::signed_number(std::int64_t value) {
  char* out = start_token(kLongestInteger);
  return done(std::to_chars(out, out + kLongestInteger, value).ptr, true);
}

JsonWriter& JsonWriter::real(double value) {
  if (!std::isfinite(value)) return null();
  if (value == 1) return literal("1.0");  // Most coverages.
  const std::string digits = fmt::format("{}", value);
  return literal(digits.find_first_of(".e") == digits.npos ? digits + ".0" : digits);
}

std::string JsonWriter::take() {
  json_.resize(std::exchange(size_, 0));
  return std::exchange(json_, {});
}

// In small steps, so that the zeros are still in the cache when they are overwritten. The string's
// capacity doubles.
void JsonWriter::grow(std::size_t size) {
  constexpr std::size_t kStep = 4096;
  json_.resize(size_ + size + std::min(size_, kStep));
}

JsonWriter& JsonWriter::literal(std::string_view token) {
  return done(std::copy(token.begin(), token.end(), start_token(token.size())), true);
}

JsonWriter& JsonWriter::quoted(std::string_view inside) {
  char* out = start_token(inside.size() + 2);
  *out++ = '"';
  out = std::copy(inside.begin(), inside.end(), out);
  *out++ = '"';
  return done(out, true);
}

}  // namespace perfscope::text
