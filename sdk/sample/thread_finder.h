// Gives samplers to the threads that do not come for one, and ends those of threads that have gone
// without a word. It learns of them from the rings and from /proc. One caller at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "sdk/sample/reader.h"

namespace perfscope::sample {

class ThreadFinder {
 public:
  explicit ThreadFinder(Reader& reader) : reader_(reader) {}

  // The threads that exist when observing begins, or the rate changes.
  void find_all();

  // Each of the observer's ticks calls these two. The first may take long, and leaves the reader
  // alone, so it needs no lock. It gives nothing unless a listing is due.
  std::optional<std::vector<int>> list_if_due(std::uint64_t tick) const;
  void find_new(std::uint64_t tick, const std::optional<std::vector<int>>& listing);

  // Whether at some time it could not list the threads.
  bool is_blind() const { return is_blind_; }

  // Whether the host has closed some probe's descriptors.
  bool has_lost_triggers() const { return has_lost_triggers_; }

 private:
  enum class Search { kFirst, kThorough, kQuick };

  void find(const std::vector<int>& threads, Search search);

  Reader& reader_;
  std::uint64_t next_listing_ = 0;
  std::uint64_t next_thorough_listing_ = 0;
  std::set<int> passed_over_;  // Threads that have been looked at and have no sampler.
  bool is_blind_ = false;
  bool has_lost_triggers_ = false;
};

}  // namespace perfscope::sample
