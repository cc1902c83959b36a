#include "sdk/sinks/escape.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "sdk/model/merge.h"

namespace perfscope::sinks {
namespace {

constexpr std::string_view kHexDigits = "0123456789ABCDEF";

struct Character {
  char32_t code = 0;
  std::size_t size = 1;
  bool valid = false;
};

Character decode(std::string_view text) {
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

struct Range {
  char32_t first;
  char32_t last;
};

// Controls, separators of lines, marks that reorder text, and characters that show as nothing.
constexpr Range kInvisible[] = {
    {0, 0x1F},        {0x7F, 0xA0},     {0xAD, 0xAD},     {0x61C, 0x61C},   {0x200B, 0x200F},
    {0x2028, 0x202E}, {0x2060, 0x206F}, {0xFEFF, 0xFEFF}, {0xFFF9, 0xFFFB}, {0xFFFE, 0xFFFF},
};

// wcwidth depends on the host's locale, so these are the common cases of each width.
constexpr Range kCombining[] = {
    {0x300, 0x36F},   {0x483, 0x489},   {0x591, 0x5BD},   {0x610, 0x61A},   {0x64B, 0x65F},
    {0x941, 0x948},   {0x94D, 0x94D},   {0xE31, 0xE31},   {0xE34, 0xE3A},   {0xE47, 0xE4E},
    {0x1160, 0x11FF}, {0x1AB0, 0x1AFF}, {0x1DC0, 0x1DFF}, {0x20D0, 0x20FF}, {0x3099, 0x309A},
    {0xFE00, 0xFE0F}, {0xFE20, 0xFE2F},
};
constexpr Range kWide[] = {
    {0x1100, 0x115F},   {0x231A, 0x231B},   {0x23E9, 0x23EC},   {0x23F0, 0x23F0},
    {0x23F3, 0x23F3},   {0x2614, 0x2615},   {0x26A1, 0x26A1},   {0x2705, 0x2705},
    {0x2728, 0x2728},   {0x274C, 0x274C},   {0x2753, 0x2755},   {0x2B50, 0x2B50},
    {0x2E80, 0x303E},   {0x3041, 0xA4CF},   {0xAC00, 0xD7A3},   {0xF900, 0xFAFF},
    {0xFE30, 0xFE6F},   {0xFF01, 0xFF60},   {0xFFE0, 0xFFE6},   {0x1F300, 0x1F64F},
    {0x1F680, 0x1F6FF}, {0x1F7E0, 0x1F7EB}, {0x1F900, 0x1FAFF}, {0x20000, 0x3FFFD},
};

template <std::size_t N>
bool is_in(const Range (&ranges)[N], char32_t code) {
  for (const Range& range : ranges) {
    if (code <= range.last) return code >= range.first;
  }
  return false;
}

std::size_t width_of(char32_t code) {
  return is_in(kCombining, code) ? 0 : is_in(kWide, code) ? 2 : 1;
}

bool starts_with_escape(std::string_view text) {
  return text.size() >= 4 && text[0] == '\\' && text[1] == 'x' &&
         kHexDigits.find(text[2]) != kHexDigits.npos && kHexDigits.find(text[3]) != kHexDigits.npos;
}

template <typename Predicate>
std::string escape_if(std::string_view bytes, Predicate must_escape) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const Character character = decode(bytes);
    const std::string_view piece = bytes.substr(0, character.size);
    if (!character.valid || starts_with_escape(bytes) || must_escape(character.code)) {
      for (const char byte : piece) text += escape_byte(byte);
    } else {
      text += piece;
    }
    bytes.remove_prefix(character.size);
  }
  return text;
}

void escape_at(std::string& text, std::size_t at) { text.replace(at, 1, escape_byte(text[at])); }

}  // namespace

std::string escape_byte(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  return {'\\', 'x', kHexDigits[value >> 4], kHexDigits[value & 15]};
}

std::string to_utf8(std::string_view bytes) {
  return escape_if(bytes, [](char32_t) { return false; });
}

std::string printable(std::string_view bytes, std::string_view also) {
  return escape_if(bytes, [also](char32_t code) {
    return is_in(kInvisible, code) ||
           (code < 0x80 && also.find(static_cast<char>(code)) != also.npos);
  });
}

std::string unescape(std::string_view text) {
  if (text.find('\\') == text.npos) return std::string(text);
  std::string bytes;
  while (!text.empty()) {
    const bool escaped = starts_with_escape(text);
    bytes += escaped ? static_cast<char>(kHexDigits.find(text[2]) * 16 + kHexDigits.find(text[3]))
                     : text[0];
    text.remove_prefix(escaped ? 4 : 1);
  }
  return bytes;
}

std::string display_name(std::string_view name, ScopeKind kind, std::string_view also) {
  constexpr std::string_view kBlank = "\"\"";
  constexpr std::string_view kProbeMark = " (probe)";
  std::string text = printable(name, also);
  if (text.empty()) {
    text = kBlank;
  } else if (text == kBlank || text[0] == ' ' ||
             (text == model::kOverflowName && kind != ScopeKind::kOverflow)) {
    escape_at(text, 0);
  }
  const std::size_t mark = text.rfind(kProbeMark);
  if (text.back() == ' ' || (mark != text.npos && mark + kProbeMark.size() == text.size())) {
    escape_at(text, text.size() - 1);
  }
  if (kind == ScopeKind::kProbe) text += kProbeMark;
  return text;
}

std::string join_path(const Path& path) {
  std::string joined;
  for (const std::string& name : path) {
    if (&name != &path.front()) joined += '/';
    const std::string text = printable(name);
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '/') {
        joined += "\\/";
      } else if (text[i] == '\\' && (i + 1 == text.size() || text[i + 1] == '/')) {
        joined += escape_byte('\\');
      } else {
        joined += text[i];
      }
    }
  }
  return joined;
}

std::string frame_name(const Frame& frame) {
  if (!frame.name.empty()) return frame.name;
  return fmt::format("{}+{:#x}", frame.module.empty() ? "?" : frame.module, frame.offset);
}

std::string_view kind_name(ScopeKind kind) {
  return kind == ScopeKind::kScope ? "scope" : kind == ScopeKind::kProbe ? "probe" : "overflow";
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character character = decode(text);
    width += width_of(character.code);
    text.remove_prefix(character.size);
  }
  return width;
}

std::size_t prefix_that_fits(std::string_view text, std::size_t width) {
  std::size_t size = 0;
  while (size < text.size()) {
    const Character character = decode(text.substr(size));
    if (width_of(character.code) > width) break;
    width -= width_of(character.code);
    size += character.size;
  }
  return size;
}

std::string shorten(std::string_view text, std::size_t width) {
  const std::size_t full = display_width(text);
  if (full <= width) return std::string(text);
  if (width == 0) return {};
  const std::string_view head = text.substr(0, prefix_that_fits(text, width / 2));
  const std::size_t room = width - 1 - display_width(head);
  std::string_view tail = text.substr(prefix_that_fits(text, full - room));
  if (display_width(tail) > room) tail.remove_prefix(decode(tail).size);  // Half a wide one.
  return fmt::format("{}…{}", head, tail);
}

std::string fingerprint(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a, then a mix so that any digits will do.
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return fmt::format("{:016x}", (hash ^ hash >> 32) * 0x9E3779B97F4A7C15);
}

}  // namespace perfscope::sinks
