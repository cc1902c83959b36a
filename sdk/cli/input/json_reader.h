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
//
// Why no library: RapidJSON takes as long to build its document as a whole report takes with this
// reader. simdjson must first be told where a document ends, which only parsing finds in a log.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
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
  void read_object(Member member) {
    read_object([](const auto& /*comes_next*/) {}, member);
  }
  // Faster where the order of keys can be guessed. First `usual(comes_next)` reads the value of
  // each key for which `comes_next(key)` holds. Then the remaining members go to `member`.
  template <typename Usual, typename Member>
  void read_object(Usual usual, Member member);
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
  bool take_key(std::string_view key, bool is_first);
  const char* end_of_plain(const char* at) const;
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

[[gnu::always_inline]] inline void JsonReader::skip_space() {
  while (*at_ <= ' ' && (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t')) ++at_;
}

[[gnu::always_inline]] inline bool JsonReader::take(char token) {
  if (*at_ != token) {
    skip_space();
    if (*at_ != token) return false;
  }
  ++at_;
  return true;
}

// Only with no space and no escape. A constant key is compared without a call.
[[gnu::always_inline]] inline bool JsonReader::take_key(std::string_view key, bool is_first) {
  const char* const quote = is_first ? at_ : at_ + 1;
  if (text_.size() - offset_of(at_) < key.size() + 4 || (!is_first && *at_ != ',') ||
      __builtin_memcmp(quote + 1, key.data(), key.size()) != 0 || *quote != '"' ||
      __builtin_memcmp(quote + 1 + key.size(), "\":", 2) != 0) {
    return false;
  }
  at_ = quote + key.size() + 3;
  return true;
}

[[gnu::always_inline]] inline JsonReader::Kind JsonReader::peek() {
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

template <typename Usual, typename Member>
void JsonReader::read_object(Usual usual, Member member) {
  const char* const first = ++at_;
  if (++depth_ > kDeepestNesting) return fail(true);
  usual([&](std::string_view key)
            __attribute__((always_inline)) { return take_key(key, at_ == first); });
  const bool has_members = at_ != first;
  if (!take('}')) {
    if (has_members && !take(',')) return fail();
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

// Eight bytes at a time, as far as none is a control, a quote or a backslash.
inline const char* JsonReader::end_of_plain(const char* at) const {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  const auto below = [](std::uint64_t bytes, unsigned limit) {
    return (bytes - kEach * limit) & ~bytes & kEach * 0x80;  // Exact up to its first byte.
  };
  for (std::uint64_t bytes = 0; offset_of(at) + sizeof bytes <= text_.size(); at += sizeof bytes) {
    std::memcpy(&bytes, at, sizeof bytes);
    const std::uint64_t found =
        below(bytes, ' ') | below(bytes ^ kEach * '"', 1) | below(bytes ^ kEach * '\\', 1);
    if (found != 0) return at + __builtin_ctzll(found) / 8;
  }
  while (is_plain(*at)) ++at;
  return at;
}

inline std::string_view JsonReader::read_string() {
  const char* const start = at_ + 1;
  const char* const end = end_of_plain(start);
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

[[gnu::always_inline]] inline std::optional<std::uint64_t> JsonReader::read_if_plain_number() {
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
