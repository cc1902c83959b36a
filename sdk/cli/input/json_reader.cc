#include "sdk/cli/input/json_reader.h"

#include <charconv>
#include <cstdint>

#include "sdk/text/unicode.h"

namespace perfscope::cli {

bool JsonReader::read_bool() {
  if (take_word("true")) return true;
  if (!take_word("false")) fail();
  return false;
}

void JsonReader::skip_value() {
  switch (peek()) {
    case Kind::kObject:
      return read_object([this](std::string_view /*key*/) { skip_value(); });
    case Kind::kArray:
      return read_array([this] { skip_value(); });
    case Kind::kString:
      read_string();
      return;
    case Kind::kNumber:
      read_number();
      return;
    case Kind::kBool:
      read_bool();
      return;
    case Kind::kNull:
    case Kind::kNone:
      if (!take_word("null")) fail();
  }
}

bool JsonReader::take_word(std::string_view word) {
  if (text_.substr(offset_of(at_), word.size()) != word) return false;
  at_ += word.size();
  return true;
}

void JsonReader::skip_fraction_and_exponent() {
  if (*at_ == '.') {
    ++at_;
    skip_digits();
  }
  if (*at_ == 'e' || *at_ == 'E') {
    ++at_;
    if (*at_ == '+' || *at_ == '-') ++at_;
    skip_digits();
  }
}

// The bytes from `start` up to here are plain.
std::string_view JsonReader::read_escaped_string(const char* start) {
  unescaped_.assign(start, at_);
  while (*at_ != '"') {
    if (is_plain(*at_)) {
      unescaped_ += *at_++;
    } else if (!take_escape()) {
      fail(false, offset_of(start));
      return {};
    }
  }
  ++at_;
  return unescaped_;
}

// Appends what it stands for to `unescaped_`.
bool JsonReader::take_escape() {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  if (*at_ != '\\') return false;
  if (const std::size_t letter = kLetters.find(at_[1]); letter != kLetters.npos) {
    unescaped_ += kMeanings[letter];
    at_ += 2;
    return true;
  }
  std::optional<char32_t> code = take_code_unit();
  if (!code) return false;
  if (*code >= 0xD800 && *code < 0xDC00) {  // The first half of a surrogate pair.
    const std::optional<char32_t> second = take_code_unit();
    if (!second || *second < 0xDC00 || *second >= 0xE000) return false;
    code = 0x10000 + ((*code - 0xD800) << 10) + (*second - 0xDC00);
  }
  text::encode(*code, unescaped_);
  return true;
}

// \uXXXX
std::optional<char32_t> JsonReader::take_code_unit() {
  const std::string_view escape = text_.substr(offset_of(at_), 6);
  if (escape.size() < 6 || escape.substr(0, 2) != "\\u") return std::nullopt;
  const char* const end = at_ + escape.size();
  std::uint16_t unit = 0;
  if (std::from_chars(at_ + 2, end, unit, 16).ptr != end) return std::nullopt;
  at_ = end;
  return unit;
}

void JsonReader::fail(bool is_too_deep, std::optional<std::size_t> open_string) {
  if (!fault_) fault_ = {offset_of(at_), is_too_deep, open_string};
  at_ = text_.data() + text_.size();
}

}  // namespace perfscope::cli
