// Reads JSON one value at a time, for a caller that knows what should come. No document is built.
//
//   json.read_object([&](std::string_view key) {
//     if (key == "name" && json.peek() == JsonReader::Kind::kString) {
//       name = json.read_string();
//     } else {
//       json.skip_value();
//     }
//   });
//
// Any brace in a log is tried as the start of a record, so bad syntax is common and throws nothing.
// From then on the reader finds nothing more, and the caller asks at the end whether it has failed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perfscope::cli {

class JsonReader {
 public:
  static constexpr std::size_t kDeepestNesting = 64;

  enum class Kind { kObject, kArray, kString, kNumber, kBool, kNull, kNone };

  struct Fault {
    std::size_t position;
    bool is_too_deep;
    std::optional<std::size_t> open_string;  // Where its inside starts, if the fault is in one.
  };

  // A NUL follows `text`.
  explicit JsonReader(std::string_view text) : text_(text), at_(text.data()) {}

  const std::optional<Fault>& fault() const { return fault_; }
  std::size_t position() const { return fault_ ? fault_->position : offset_of(at_); }

  // What the next value is, by its first byte.
  Kind peek();

  // Each of these is for a value that peek() has found to be of its kind.

  // `member(key)` reads or skips the value. The key lasts as a string does.
  template <typename Member>
  void read_object(Member member);
  // `element()` reads or skips one.
  template <typename Element>
  void read_array(Element element);
  // Without its escapes. It lasts until the next string is read.
  std::string_view read_string();
  // As it is written.
  std::string_view read_number();
  bool read_bool();

  // The quick way through most numbers. If the next value is not a whole one from 0 up, of at most
  // 19 digits, this reads nothing.
  std::optional<std::uint64_t> read_if_plain_number();

  // Of any kind. Its syntax is checked.
  void skip_value();

 private:
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static bool is_real_part(char c) { return c == '.' || c == 'e' || c == 'E'; }
  static bool is_plain(char c) {
    return static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
  }

  std::size_t offset_of(const char* at) const {
    return static_cast<std::size_t>(at - text_.data());
  }
  void skip_space();
  bool take(char token);
  bool take_word(std::string_view word);
  void skip_digits();
  void skip_fraction_and_exponent();
  std::string_view read_escaped_string(const char* start);
  bool take_escape();
  std::optional<char32_t> take_code_unit();
  void fail(bool is_too_deep = false, std::optional<std::size_t> open_string = {});

  std::string_view text_;
  const char* at_;  // After a fault, the NUL.
  std::size_t depth_ = 0;
  std::string unescaped_;
  std::optional<Fault> fault_;
};

inline void JsonReader::skip_space() {
  while (*at_ <= ' ' && (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t')) ++at_;
}

inline bool JsonReader::take(char token) {
  if (*at_ != token) {
    skip_space();
    if (*at_ != token) return false;
  }
  ++at_;
  return true;
}

inline JsonReader::Kind JsonReader::peek() {
  skip_space();
  const char first = *at_;
  if (is_digit(first) || first == '-') return Kind::kNumber;
  if (first == '"') return Kind::kString;
  if (first == '{') return Kind::kObject;
  if (first == '[') return Kind::kArray;
  if (first == 't' || first == 'f') return Kind::kBool;
  return first == 'n' ? Kind::kNull : Kind::kNone;
}

template <typename Element>
void JsonReader::read_array(Element element) {
  ++at_;
  if (++depth_ > kDeepestNesting) return fail(true);
  if (!take(']')) {
    do {
      element();
    } while (take(','));
    if (!take(']')) fail();
  }
  --depth_;
}

template <typename Member>
void JsonReader::read_object(Member member) {
  ++at_;
  if (++depth_ > kDeepestNesting) return fail(true);
  if (!take('}')) {
    do {
      if (peek() != Kind::kString) return fail();
      const std::string_view key = read_string();
      if (!take(':')) return fail();
      member(key);
    } while (take(','));
    if (!take('}')) fail();
  }
  --depth_;
}

inline std::string_view JsonReader::read_string() {
  const char* const start = at_ + 1;
  const char* end = start;
  while (is_plain(*end)) ++end;
  at_ = end;
  if (*end != '"') return read_escaped_string(start);
  ++at_;
  return {start, static_cast<std::size_t>(end - start)};
}

inline void JsonReader::skip_digits() {
  const char* end = at_;
  while (is_digit(*end)) ++end;
  if (end == at_) return fail();
  at_ = end;
}

inline std::optional<std::uint64_t> JsonReader::read_if_plain_number() {
  std::uint64_t value = 0;
  const char* end = at_;
  for (; is_digit(*end); ++end) value = value * 10 + static_cast<std::uint64_t>(*end - '0');
  const std::ptrdiff_t digits = end - at_;
  if (digits == 0 || digits > 19 || (digits > 1 && *at_ == '0') || is_real_part(*end)) {
    return std::nullopt;
  }
  at_ = end;
  return value;
}

inline std::string_view JsonReader::read_number() {
  const char* const start = at_;
  if (*at_ == '-') ++at_;
  if (*at_ == '0') {
    ++at_;
  } else {
    skip_digits();
  }
  if (is_real_part(*at_)) skip_fraction_and_exponent();
  return fault_ ? "0" : std::string_view(start, static_cast<std::size_t>(at_ - start));
}

}  // namespace perfscope::cli
