// A text's hash, and its first and last bytes. Most names are no longer than those, so comparing
// two takes no loop and no call. The work depends only on the length, which lets calibration price
// it.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "sdk/base/compiler.h"

namespace perfscope::record {

struct Digest {
  static constexpr std::size_t kEnds = 16;  // The bytes of `first` and `last`.

  // Those between the two, which cost a turn of a loop each.
  static std::size_t middle_words(std::string_view text) {
    return text.size() > kEnds ? (text.size() - 9) / 8 : 0;
  }

  Digest() = default;

  PERFSCOPE_ALWAYS_INLINE explicit Digest(std::string_view text)
      : size(static_cast<std::uint32_t>(text.size())) {
    const char* bytes = text.data();
    if (PERFSCOPE_LIKELY(size >= 8)) {
      first = load<std::uint64_t>(bytes);
      last = load<std::uint64_t>(bytes + size - 8);
    } else if (size >= 4) {
      first = load<std::uint32_t>(bytes);
      last = load<std::uint32_t>(bytes + size - 4);
    } else if (size > 0) {
      first = std::uint64_t{load<std::uint8_t>(bytes)} << 8 | load<std::uint8_t>(bytes + size / 2);
      last = load<std::uint8_t>(bytes + size - 1);
    }
    std::uint64_t state = first;
    for (std::uint32_t at = 8; at + 8 < size; at += 8) {
      state = mix(state) ^ load<std::uint64_t>(bytes + at);
    }
    hash = static_cast<std::uint32_t>(mix((state + size) * kOdd + last));
  }

  // Whether `text`, whose digest this is, equals another.
  PERFSCOPE_ALWAYS_INLINE bool is_of(std::string_view text, const Digest& other,
                                     const char* other_text) const {
    if (first != other.first || last != other.last || size != other.size) return false;
    std::uint64_t difference = 0;
    for (std::uint32_t at = 8; at + 8 < size; at += 8) {
      difference |= load<std::uint64_t>(text.data() + at) ^ load<std::uint64_t>(other_text + at);
    }
    return difference == 0;
  }

  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::uint32_t size = 0;
  std::uint32_t hash = 0;

 private:
  static constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;

  template <typename T>
  PERFSCOPE_ALWAYS_INLINE static T load(const char* bytes) {
    T value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  PERFSCOPE_ALWAYS_INLINE static std::uint64_t mix(std::uint64_t word) {
    __extension__ using Wide = unsigned __int128;
    const Wide product = Wide{word} * kOdd;
    return static_cast<std::uint64_t>(product ^ product >> 64);
  }
};

}  // namespace perfscope::record
