// Reading and writing UTF-8, a character at a time.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace perfscope::text {

struct Character {
  char32_t code = 0;
  std::size_t size = 1;
  bool valid = false;
};

// The first character of text that is not empty.
inline Character decode(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return {};
  char32_t code = lead & (0x7FU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0) != 0x80) return {};
    code = code << 6 | (next & 0x3FU);
  }
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[size] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, size, true};
}

inline void encode(char32_t code, std::string& text) {
  constexpr char32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  unsigned rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeads[rest] | code >> 6 * rest);
  while (rest-- > 0) text += static_cast<char>(0x80 | (code >> 6 * rest & 0x3F));
}

struct Range {
  char32_t first;
  char32_t last;
};

// `ranges` ascend.
template <std::size_t N>
bool is_in(const Range (&ranges)[N], char32_t code) {
  for (const Range& range : ranges) {
    if (code <= range.last) return code >= range.first;
  }
  return false;
}

}  // namespace perfscope::text
