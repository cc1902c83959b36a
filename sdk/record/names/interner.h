// Gives each distinct string of bytes a small number, for good. A forked child keeps the numbers.
//
// Looking up is lock-free. Adding takes a lock, and never calls malloc.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sdk/base/arena.h"
#include "sdk/base/compiler.h"
#include "sdk/record/names/digest.h"

namespace perfscope::record {

class Interner {
 public:
  // What only adding needs. It belongs in memory that a fork wipes, so that a child never inherits
  // it locked or half updated.
  struct Writer {
    pthread_mutex_t mutex;
    base::Arena<base::AtFork::kKept> text;
  };

  // Reserves address space for `capacity` entries. On failure the table is always full.
  void reserve(std::size_t capacity);

  // Numbers start at 1, and 0 is "none".
  PERFSCOPE_ALWAYS_INLINE std::uint32_t find(std::string_view text) const {
    if (capacity_ == 0) return 0;
    const Digest digest(text);
    std::uint32_t id = buckets_[digest.hash & bucket_mask_].acquire();
    while (id != 0 && !digest.is_of(text, entries_[id].digest, entries_[id].text)) {
      id = entries_[id].next;
    }
    return id;
  }

  // Finds or adds. `tag` is kept with a new entry. So is what `tag_of` says instead, which is asked
  // with the writer's lock held. Gives 0 if the table is full.
  std::uint32_t add(Writer& writer, std::string_view text, std::uint32_t tag = 0,
                    std::uint32_t (*tag_of)(std::string_view) = nullptr);

  bool is_full() const { return size_.get() >= capacity_; }
  std::string_view text(std::uint32_t id) const {
    return {entries_[id].text, entries_[id].digest.size};
  }
  std::uint32_t tag(std::uint32_t id) const { return entries_[id].tag.get(); }
  void set_tag(std::uint32_t id, std::uint32_t tag) { entries_[id].tag.set(tag); }

  // Numbers go up to this, and all of them are safe to look at.
  std::uint32_t size() const { return size_.acquire(); }
  bool has(std::uint32_t id) const { return id - 1 < size(); }

 private:
  struct Entry {
    const char* text;
    Digest digest;
    std::uint32_t next;  // In the same bucket.
    base::Shared<std::uint32_t> tag;
  };

  // But for its tag, an entry never changes once its number is published.
  Entry* entries_ = nullptr;
  base::Shared<std::uint32_t>* buckets_ = nullptr;
  std::uint32_t bucket_mask_ = 0;
  std::uint32_t capacity_ = 0;
  base::Shared<std::uint32_t> size_;
};

}  // namespace perfscope::record
