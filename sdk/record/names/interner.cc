#include "sdk/record/names/interner.h"

#include <algorithm>

#include "sdk/base/mutex.h"

namespace perfscope::record {

void Interner::reserve(std::size_t capacity) {
  constexpr std::size_t kChainWhenFull = 8;
  std::size_t bucket_count = 64;
  while (bucket_count * kChainWhenFull < capacity) bucket_count *= 2;
  entries_ = base::map_array<Entry>(capacity + 1, base::AtFork::kKept);
  buckets_ = base::map_array<base::Shared<std::uint32_t>>(bucket_count, base::AtFork::kKept);
  if (entries_ == nullptr || buckets_ == nullptr) return;
  // Touched now, so that no look-up takes a page fault inside a scope.
  for (std::size_t i = 0; i < bucket_count; i += 1024) buckets_[i].set(0);
  bucket_mask_ = static_cast<std::uint32_t>(bucket_count - 1);
  capacity_ = static_cast<std::uint32_t>(capacity);
}

std::uint32_t Interner::add(Writer& writer, std::string_view text, std::uint32_t tag,
                            std::uint32_t (*tag_of)(std::string_view)) {
  const Digest digest(text);
  const base::Lock lock(writer.mutex);
  if (const std::uint32_t id = find(text); id != 0 || is_full()) return id;
  auto* copy = static_cast<char*>(writer.text.allocate(text.size(), 1));
  if (copy == nullptr) return 0;
  std::copy(text.begin(), text.end(), copy);

  // In this order, a fork at any point leaves the child a sound table.
  const std::uint32_t id = size_.get() + 1;
  base::Shared<std::uint32_t>& bucket = buckets_[digest.hash & bucket_mask_];
  entries_[id] = {copy, digest, bucket.get(),
                  base::Shared<std::uint32_t>(tag_of != nullptr ? tag_of(text) : tag)};
  size_.publish(id);
  bucket.publish(id);
  return id;
}

}  // namespace perfscope::record
