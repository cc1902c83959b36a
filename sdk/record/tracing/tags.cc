#include "sdk/record/tracing/tags.h"

#include <algorithm>

#include "sdk/record/edge.h"

namespace perfscope::record {
namespace {

constexpr unsigned kNoPlace = TagRing::kSize;

[[gnu::noinline]] void make_tag_ring(Thread& thread, Node& innermost) {
  if (!has_any_memory()) return;
  work_at_edge(thread, &innermost, [&](Node& same) {
    thread.tags = thread.make_array<TagRing>(1);
    return &same;
  });
}

unsigned free_place(TagRing& ring) {
  for (unsigned tries = 0; tries < TagRing::kSize; ++tries) {
    const unsigned place = ring.next++ % TagRing::kSize;
    if (ring.calls[place] == 0 || ring.nodes[place]->start() != ring.calls[place]) return place;
  }
  return kNoPlace;
}

unsigned place_for(TagRing& ring, Node& node, std::string_view key) {
  unsigned place = kNoPlace;
  unsigned count = 0;
  for_each_tag_place(node, [&](unsigned taken) {
    if (ring.tags[taken].has_key(key)) place = taken;
    ++count;
  });
  if (place != kNoPlace || count == trace::TagSet::kMost) return place;
  place = free_place(ring);
  if (place == kNoPlace) return place;
  node.tracing.tag_places = (count > 0 ? node.tracing.tag_places : 0) | std::uint64_t{1} << place;
  ring.calls[place] = node.tracing.tagged_call = node.start();
  ring.nodes[place] = &node;
  ring.latest_call = std::max(ring.latest_call, node.start());
  return place;
}

}  // namespace

void add_tag(std::string_view key, const trace::TagValue& value, Thread& thread) noexcept {
  Node* node = thread.current;
  if (node == nullptr) return;
  thread.charge(Route::kTag, *node);
  // At a root both are 0. An untimed call leaves nothing that a tag could label.
  if (node->cold.muted_call == node->start() || is_untimed(node->start())) return;
  thread.claim();
  if (PERFSCOPE_UNLIKELY(thread.tags == nullptr)) make_tag_ring(thread, *node);
  const unsigned place = thread.tags != nullptr ? place_for(*thread.tags, *node, key) : kNoPlace;
  if (PERFSCOPE_UNLIKELY(place == kNoPlace)) {
    thread.drop(Drop::kTags);
  } else {
    thread.tags->tags[place].set(key, value);
  }
  thread.release(node);
}

}  // namespace perfscope::record
