#include "sdk/collect/cursor.h"

#include <cstring>
#include <type_traits>

namespace perfscope::collect {
namespace {

using Word = std::uint64_t;
constexpr std::size_t kWordBytes = sizeof(Word);

// Visits a cursor's parts in the order in which they are packed.
template <typename Sums, typename Cursor, typename Visit>
void for_each_part(Cursor& cursor, Visit&& visit) {
  visit(static_cast<Sums&>(cursor));
  visit(cursor.counts);
  visit(cursor.slots);
  visit(cursor.corrections);
  visit(cursor.buckets);
}

template <typename T>
constexpr std::size_t words_in() {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) % kWordBytes == 0);
  return sizeof(T) / kWordBytes;
}

// Seven bits of a word go in each byte, whose top bit says that more follow.
struct Packer {
  template <typename T>
  void operator()(const T& value) {
    Word words[words_in<T>()];
    std::memcpy(words, &value, sizeof value);
    for (Word word : words) {
      for (; word >= 0x80; word >>= 7) put(word | 0x80);
      put(word);
    }
  }
  template <typename T>
  void operator()(const std::vector<T>& values) {
    (*this)(Word{values.size()});
    for (const T& value : values) (*this)(value);
  }
  void put(Word byte) {
    if (out != nullptr) out[size] = static_cast<std::uint8_t>(byte);
    ++size;
  }

  std::uint8_t* out;  // With none, it only counts.
  std::size_t size = 0;
};

struct Unpacker {
  template <typename T>
  void operator()(T& value) {
    Word words[words_in<T>()];
    for (Word& word : words) {
      word = *in & 0x7F;
      for (unsigned shift = 7; *in++ >= 0x80; shift += 7) word |= Word{*in & 0x7FU} << shift;
    }
    std::memcpy(static_cast<void*>(&value), words, sizeof value);
  }
  template <typename T>
  void operator()(std::vector<T>& values) {
    Word size = 0;
    (*this)(size);
    values.resize(size);
    for (T& value : values) (*this)(value);
  }

  const std::uint8_t* in;
};

}  // namespace

void PackedCursor::pack(const NodeCursor& cursor) {
  Packer counter{nullptr};
  for_each_part<const SeenSums>(cursor, counter);
  bytes_.reserve(counter.size);  // No more than that.
  bytes_.resize(counter.size);
  for_each_part<const SeenSums>(cursor, Packer{bytes_.data()});
  calls_ = cursor.calls;
}

void PackedCursor::unpack(NodeCursor& cursor) const {
  static constexpr std::uint8_t kBlank[sizeof(NodeCursor)] = {};
  for_each_part<SeenSums>(cursor, Unpacker{bytes_.empty() ? kBlank : bytes_.data()});
}

}  // namespace perfscope::collect
