// PERF_TAG. A thread's tags go round a ring, which passes over those of calls that are still open.
// So a call's end has nothing to do for them, unless it is slow; then they move to cells.
#pragma once

#include <cstdint>
#include <string_view>

#include "sdk/record/thread.h"
#include "sdk/trace/tag.h"

namespace perfscope::record {

struct TagRing {
  static constexpr unsigned kSize = 64;

  std::uint64_t latest_call;  // The latest start among `calls`.
  unsigned next;
  std::uint64_t calls[kSize];  // By their start; 0 if the place is free.
  const Node* nodes[kSize];
  trace::Tag tags[kSize];
};

// Labels the innermost call.
void add_tag(std::string_view key, const trace::TagValue& value, Thread& thread) noexcept;

// Visits the places in the ring of the open call's tags.
template <typename Visit>
PERFSCOPE_ALWAYS_INLINE void for_each_tag_place(const Node& node, Visit visit) {
  if (node.tracing.tagged_call != node.start()) return;
  for (std::uint64_t places = node.tracing.tag_places; places != 0; places &= places - 1) {
    visit(static_cast<unsigned>(__builtin_ctzll(places)));
  }
}

}  // namespace perfscope::record
