// Writes compact JSON that strict parsers accept, whatever the bytes and whatever the locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace perfscope::text {

class JsonWriter {
 public:
  JsonWriter& begin_object() { return begin('{'); }
  JsonWriter& end_object() { return end('}'); }
  JsonWriter& begin_array() { return begin('['); }
  JsonWriter& end_array() { return end(']'); }

  JsonWriter& key(std::string_view name) { return bytes(name).colon(); }
  // Faster, for a name that needs no escape.
  JsonWriter& plain_key(std::string_view name) { return quoted(name).colon(); }

  // Any bytes. Those that are not UTF-8 are escaped as escape.h describes.
  JsonWriter& bytes(std::string_view value);
  // UTF-8, such as text that has been escaped already.
  JsonWriter& text(std::string_view value);

  JsonWriter& number(std::uint64_t value);
  JsonWriter& signed_number(std::int64_t value);
  JsonWriter& real(double value);  // Always with a point or an exponent; null if not finite.
  JsonWriter& boolean(bool value) { return literal(value ? "true" : "false"); }
  JsonWriter& null() { return literal("null"); }

  // Saves copies where the size can be guessed. Memory that goes unused is not touched.
  void reserve(std::size_t bytes) { json_.reserve(bytes); }

  std::string take();

 private:
  // Tokens are a few bytes each, so they are written through a pointer: room() gives one with space
  // for `size` bytes, and done() takes it back.
  char* room(std::size_t size) {
    if (json_.size() - size_ < size) grow(size);
    return json_.data() + size_;
  }
  JsonWriter& done(const char* end, bool is_value) {
    size_ = static_cast<std::size_t>(end - json_.data());
    after_value_ = is_value;
    return *this;
  }
  void grow(std::size_t size);

  // As room(), after the comma that the token needs.
  char* start_token(std::size_t size) {
    char* out = room(size + 1);
    *out = ',';
    return after_value_ ? out + 1 : out;
  }

  JsonWriter& begin(char bracket) {
    char* out = start_token(1);
    *out++ = bracket;
    return done(out, false);
  }
  JsonWriter& end(char bracket) {
    char* out = room(1);
    *out++ = bracket;
    return done(out, true);
  }
  JsonWriter& literal(std::string_view token);
  JsonWriter& quoted(std::string_view inside);
  JsonWriter& colon() {
    end(':');
    after_value_ = false;
    return *this;
  }

  std::string json_;  // What is past `size_` is room.
  std::size_t size_ = 0;
  bool after_value_ = false;
};

}  // namespace perfscope::text
