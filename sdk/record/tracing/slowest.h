// The slowest call of a node since the collector last asked, under a sequence lock.
//
// A node has two, for odd and even searches, so the collector reads one that the owner has left.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "sdk/base/compiler.h"
#include "sdk/kernel/plan.h"
#include "sdk/trace/cell.h"

namespace perfscope::record {

static_assert(trace::Counts::kMostEvents == kernel::kMaxEvents);

struct SlowCall {
  std::uint64_t number = 0;  // Among the node's calls, from 1.
  std::uint64_t start_ticks = 0;
  std::uint64_t wall_ns = 0;
  std::uint32_t thread_name = 0;
  int tid = 0;
  bool has_estimates = false;  // See trace::kEstimated.
};

struct SlowCallDetails {
  trace::Counts counts;
  trace::Tag tags[trace::TagSet::kMost];
  unsigned tag_count;
};

// The call's value of each event follows it in memory.
class SlowestRecord {
 public:
  using Word = base::Shared<std::uint64_t>;
  static constexpr std::size_t kTagWords = sizeof(trace::Tag) / sizeof(Word);

  static std::size_t size(const kernel::Plan& plan) {
    return sizeof(SlowestRecord) + plan.event_count * sizeof(Word);
  }

  // The owner's side. `counts` may be null. Every store is a release, so none can pass the odd
  // version.
  void write(const SlowCall& call, const trace::Counts* counts, const trace::TagSet& tags,
             unsigned event_count) {
    version_.add(1);
    number_.publish(call.number);
    start_ticks_.publish(call.start_ticks);
    wall_ns_.publish(call.wall_ns);
    thread_.publish(std::uint64_t{call.thread_name} << 32 | static_cast<std::uint32_t>(call.tid));
    has_estimates_.publish(call.has_estimates);
    events_.publish(counts != nullptr ? counts->events : 0);
    if (counts != nullptr) store(reinterpret_cast<Word*>(this + 1), counts->values, event_count);
    const unsigned tag_count = tag_room.get() != nullptr ? tags.size() : 0;
    for (unsigned i = 0; i < tag_count; ++i) {
      store(tag_room.get() + i * kTagWords, tags.begin()[i], kTagWords);
    }
    tag_count_.publish(tag_count);
    version_.publish(version_.get() + 1);
  }

  // The collector's side. It fails if the owner is writing.
  bool read(SlowCall& call, SlowCallDetails& details, unsigned event_count) const {
    const std::uint64_t version = version_.acquire();
    const std::uint64_t thread = thread_.acquire();
    call = {number_.acquire(),
            start_ticks_.acquire(),
            wall_ns_.acquire(),
            static_cast<std::uint32_t>(thread >> 32),
            static_cast<int>(thread & 0xffffffff),
            has_estimates_.acquire()};
    details.counts.events = events_.acquire();
    load(details.counts.values, reinterpret_cast<const Word*>(this + 1), event_count);
    details.tag_count = tag_count_.acquire();
    load(details.tags, tag_room.acquire(), details.tag_count * kTagWords);
    return version % 2 == 0 && version == version_.acquire();
  }

  // These two stand alone, outside the lock.
  Word shortest_long_ns;         // The shortest of the search's long calls, or 0.
  base::Shared<Word*> tag_room;  // For a whole TagSet. Without it no tag is kept.

 private:
  static void store(Word* to, const void* from, std::size_t words) {
    for (std::size_t i = 0; i < words; ++i) {
      std::uint64_t word = 0;
      std::memcpy(&word, static_cast<const char*>(from) + i * sizeof word, sizeof word);
      to[i].publish(word);
    }
  }
  static void load(void* to, const Word* from, std::size_t words) {
    for (std::size_t i = 0; i < words; ++i) {
      const std::uint64_t word = from[i].acquire();
      std::memcpy(static_cast<char*>(to) + i * sizeof word, &word, sizeof word);
    }
  }

  Word version_;  // Odd during a write.
  Word number_;
  Word start_ticks_;
  Word wall_ns_;
  Word thread_;
  Word events_;
  base::Shared<unsigned> tag_count_;
  base::Shared<bool> has_estimates_;
};

}  // namespace perfscope::record
