// The flight recorder's rings: the last calls that a thread has ended.
//
// Every call goes into one ring, by a few stores. So that short calls cannot push out longer ones,
// those of a microsecond or more also go into one of two other rings, by their length. Still longer
// ones end by the slow path, and get cells: see tracing.h.
#pragma once

#include <array>
#include <cstdint>

#include "sdk/base/compiler.h"

namespace perfscope::record {

struct Node;

struct RecentCall {
  const Node* node;  // Null for a call that is only counted.
  std::uint64_t start;
  std::uint32_t ns;
  // In its ring. A task takes its calls back, which leaves others overwritten.
  std::uint32_t number;
};

class RecentCalls {
 public:
  static constexpr unsigned kSize = 256;
  static constexpr unsigned kMediumSize = 128;
  static constexpr unsigned kTiers = 2;
  static constexpr std::uint64_t kMediumNs = 1024;

  struct MediumCall : RecentCall {
    std::uint64_t children_ns;
  };
  using Marks = std::array<std::uint32_t, kTiers>;

  static unsigned tier_of(std::uint64_t ns) { return ns < 8 * kMediumNs ? 0 : 1; }

  std::uint64_t count() const { return count_; }
  Marks marks() const { return marks_; }

  // It must be made before the first call of its tier.
  MediumCall*& medium_ring(unsigned tier) { return medium_[tier]; }

  PERFSCOPE_ALWAYS_INLINE void add(const Node* node, std::uint64_t start, std::uint64_t ns) {
    const std::uint64_t number = count_++;
    auto wrapped = static_cast<std::uint32_t>(number);
    asm("" : "+r"(wrapped));  // Or GCC pairs it with `ns` in a vector, at four more instructions.
    all_[number % kSize] = {node, start, static_cast<std::uint32_t>(ns), wrapped};
  }

  PERFSCOPE_ALWAYS_INLINE void add_medium(const Node* node, std::uint64_t start, std::uint64_t ns,
                                          std::uint64_t children_ns) {
    const std::uint32_t number = marks_[tier_of(ns)]++;
    medium_[tier_of(ns)][number % kMediumSize] = {
        {node, start, static_cast<std::uint32_t>(ns), number}, children_ns};
  }

  // Forgets the calls since then.
  void rewind(std::uint64_t count, Marks marks) {
    count_ = count;
    marks_ = marks;
  }

  // Visits the calls inside the one that began at `start` and `count`, the longer kinds first, and
  // each kind's newest first, until `visit` gives false.
  template <typename Visit>
  void for_each_since(std::uint64_t start, std::uint64_t count, Visit visit) const {
    for (unsigned tier = kTiers; tier-- > 0;) {
      for (std::uint32_t back = 1; medium_[tier] != nullptr && back <= kMediumSize; ++back) {
        const MediumCall& call = medium_[tier][(marks_[tier] - back) % kMediumSize];
        if (call.number != marks_[tier] - back || call.start < start) break;
        if (!visit(call, call.children_ns)) return;
      }
    }
    for (std::uint64_t back = 1; back <= count_ - count && back <= kSize; ++back) {
      const RecentCall& call = all_[(count_ - back) % kSize];
      if (call.number != static_cast<std::uint32_t>(count_ - back)) break;
      if (call.node != nullptr && call.ns < kMediumNs && !visit(call, 0)) return;
    }
  }

  // Calibration lowers it, to price a medium call.
  std::uint64_t medium_ns() const { return medium_ns_; }
  void set_medium_ns(std::uint64_t ns) { medium_ns_ = ns; }

 private:
  std::uint64_t medium_ns_ = kMediumNs;
  std::uint64_t count_ = 0;
  Marks marks_{};
  MediumCall* medium_[kTiers] = {};
  RecentCall all_[kSize] = {};
};

}  // namespace perfscope::record
