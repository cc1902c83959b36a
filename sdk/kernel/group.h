// Events that the kernel schedules together, opened for the calling thread.
//
// On a hybrid CPU a group has one lane for each kind of core. Only one lane runs at a time, and
// their counts add up. Nothing here allocates or changes errno.
#pragma once

#include <cstdint>

#include "sdk/kernel/events/event.h"
#include "sdk/kernel/handle.h"
#include "sdk/kernel/user_page.h"

namespace perfscope::kernel {

inline constexpr unsigned kMaxGroupSize = 16;
inline constexpr unsigned kMaxLanes = 4;

// What read() gives for a group: its size, its two times, then each member's count.
inline constexpr std::uint64_t kGroupReadFormat =
    PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
inline constexpr unsigned kGroupReadHeader = 3;

// The most events in a group that lends some of them.
inline constexpr unsigned kMaxLenderSize = 64;

struct GroupSpec {
  const Event* members[kMaxGroupSize] = {};
  unsigned size = 0;
  unsigned lane_mask = 1;  // Which of the members' encodings it has a lane for.
  bool hardware = false;

  unsigned lanes() const { return static_cast<unsigned>(__builtin_popcount(lane_mask)); }
  unsigned handle_count() const { return size * lanes(); }

  // A reading is the members' counts and, for hardware, the nanoseconds lost to multiplexing.
  unsigned slot_count() const { return size + (hardware ? 1 : 0); }

  // Whether that much lost time is real. The lanes of a hybrid group are read one after another,
  // which blurs it by microseconds; multiplexing loses milliseconds at a time.
  bool is_loss(std::int64_t lost_ns) const { return lost_ns > (lanes() > 1 ? 50'000 : 0); }
};

class Group {
 public:
  // Opens and starts the group in `handles`, which has room for spec.handle_count(). With
  // `use_pages` it maps the members for rdpmc, or does without if it cannot. The result is 0 or the
  // error number; after an error everything is closed again.
  int open(const GroupSpec& spec, Handle* handles, bool use_pages);
  void close();

  // Uses the mapped events that follow `leader`, in its group and in memory, instead of taking
  // counters of its own. They stay the lender's, and must outlive the loan.
  void borrow(const GroupSpec& spec, Handle* leader, bool use_pages);

  bool is_open() const { return size_ != 0; }
  unsigned size() const { return size_; }
  bool is_mapped() const { return mapped_; }
  bool is_one_mapped_lane() const { return one_mapped_lane_; }
  bool promises_user_access() const { return mapped_ && handles_[0].page()->cap_user_rdpmc; }
  int map_error() const { return map_error_; }

  // Fills spec.slot_count() values with running counts. Fails only if the descriptor is gone.
  bool read(std::int64_t* values) const {
    return borrowed_ ? read_borrowed(values) : read_by_pages(values) || read_by_syscall(values);
  }

  bool read_by_pages(std::int64_t* values) const;
  bool read_by_syscall(std::int64_t* values, std::uint64_t* running_ns = nullptr) const;

  // Only of one mapped lane.
  UserPage* page(unsigned member) const { return handles_[member].page(); }

 private:
  int open_lane(const GroupSpec& spec, unsigned lane, unsigned encoding, bool use_pages);
  bool read_lane(std::int64_t* values, unsigned lane = 0) const;
  bool read_borrowed(std::int64_t* values) const;

  Handle* handles_ = nullptr;  // Lane after lane, each with its leader first.
  unsigned size_ = 0;
  unsigned lanes_ = 0;
  int map_error_ = 0;
  mutable std::int64_t last_borrowed_[kMaxGroupSize] = {};
  bool hardware_ = false;
  bool borrowed_ = false;
  bool mapped_ = false;
  bool one_mapped_lane_ = false;
};

}  // namespace perfscope::kernel
