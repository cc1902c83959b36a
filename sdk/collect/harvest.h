// Taking what a live thread has recorded since the last time, without stopping it.
#pragma once

#include <array>
#include <cstdint>

#include "sdk/collect/cursor.h"
#include "sdk/collect/ledger.h"
#include "sdk/record/thread.h"

namespace perfscope::collect {

// What belongs to no path.
struct Extras {
  double overhead_ns = 0;  // A correction can make it negative.
  double hidden_overhead_ns = 0;
  std::array<std::uint64_t, record::kDropKinds> drops{};
};

// One moment on both clocks.
struct Moment {
  std::uint64_t ticks = 0;
  std::uint64_t unix_ns = 0;

  static Moment now();
  std::uint64_t unix_ns_at(std::uint64_t other_ticks) const;
};

// One caller at a time. Open spans go first: the tasks of one that ends meanwhile then wait for it.
void harvest_open_spans(const Moment& now, Ledger& ledger);
void harvest(const record::Thread& thread, ThreadCursor& cursor, const Moment& now, Ledger& ledger,
             Extras& extras);

}  // namespace perfscope::collect
