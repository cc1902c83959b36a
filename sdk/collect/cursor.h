// What the collector has taken from a thread so far. A thread's sums only grow, so its news is the
// difference from this.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "sdk/collect/own_time.h"
#include "sdk/record/thread.h"

namespace perfscope::collect {

struct Growth {
  std::int64_t total;
  std::int64_t self;
};

struct Untimed {
  std::uint64_t calls = 0;
  std::uint64_t ns = 0;
};

// The part of a NodeCursor that has one size. Like the elements of its lists, it is all words.
struct SeenSums {
  std::uint64_t calls = 0;
  std::uint64_t measured = 0;
  std::uint64_t rdpmc_calls = 0;
  std::uint64_t unreadable = 0;
  std::uint64_t own_time = 0;
  std::uint64_t work[record::kWorkKinds] = {};
  std::uint64_t allocations[2] = {};
  Growth wall{};
  Growth lent{};
  HeldTime held;
  Untimed untimed;
  double untimed_variance = 0;
  Untimed untimed_children;  // Those that have been taken from them, and not yet off this one.
  std::uint64_t untimed_open_call = 0;  // By its start,
  std::uint64_t first_seen_open = 0;    // and when a harvest first found it open.
};

struct NodeCursor : SeenSums {
  struct Slot {
    Growth seen{};
    std::int64_t own = 0;
    std::int64_t unread = 0;  // The estimate for the calls since the last one that was read,
    std::int64_t children_unread = 0;  // and the sum of the children's.
    double variance = 0;
  };

  std::vector<std::uint64_t> counts;
  std::vector<Slot> slots;
  std::vector<Growth> corrections;
  std::vector<std::uint64_t> buckets;  // Those that are not empty, ascending, as CallCounts.
};

// A NodeCursor between harvests. Most of its words are 0 or small, so this is a quarter the size.
class PackedCursor {
 public:
  std::uint64_t calls() const { return calls_; }
  void pack(const NodeCursor& cursor);
  void unpack(NodeCursor& cursor) const;  // It replaces all that `cursor` held.

 private:
  std::uint64_t calls_ = 0;
  std::vector<std::uint8_t> bytes_;
};

// Holds one cursor at a time unpacked, and uses its memory again for the next.
class OpenCursor {
 public:
  bool is_of(const PackedCursor& packed) const { return packed_ == &packed; }

  NodeCursor& open(PackedCursor& packed) {
    if (is_of(packed)) return cursor_;
    close();
    packed.unpack(cursor_);
    packed_ = &packed;
    return cursor_;
  }

  // Until then, the changes are not in the packed one.
  void close() {
    if (packed_ != nullptr) std::exchange(packed_, nullptr)->pack(cursor_);
  }

 private:
  PackedCursor* packed_ = nullptr;
  NodeCursor cursor_;
};

struct PriceCursor {
  std::uint64_t version = 0;
  record::CallPrice sums;
  record::CallPrice mean;  // Of the latest.
};

struct ThreadCursor {
  // Until the thread's first trial, nothing is known to be hidden.
  const record::CallPrice& price() const {
    return paid_price.version != 0 ? paid_price.mean : whole_price.mean;
  }

  std::vector<PackedCursor> nodes;  // By their number.
  std::uint64_t overhead_ticks = 0;
  std::uint64_t slow_calls = 0;
  std::array<std::uint64_t, record::kDropKinds> drops{};

  PriceCursor whole_price;
  PriceCursor paid_price;
};

}  // namespace perfscope::collect
