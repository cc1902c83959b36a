// How much of a thread's time off the CPU it was ready to run.
//
// The kernel keeps the sum in /proc/thread-self/schedstat, and asking takes from one to several
// microseconds. So it is asked once the absences since the last time have paid for it. That gives
// each long absence its own wait. Short ones share theirs afterwards, so the sum stays right.
//
// Nothing here allocates or changes errno.
#pragma once

#include <cstdint>

#include "sdk/kernel/handle.h"

namespace perfscope::kernel {

// The calling thread's schedstat file. A copy may read, but not tend() or close().
class SchedulerFile {
 public:
  // The thread's time on run queues so far, or minus the error number.
  std::int64_t read() const;

  // Call after each read(). A thread that reads often keeps a descriptor, if there is one to spare.
  void tend();

  bool is_kept() const { return handle_.has_descriptor(); }
  void close() { handle_.close(); }

 private:
  Handle handle_;
  unsigned reads_ = 0;
};

// Divides the growth of the kernel's sum among a thread's absences.
class RunQueueBook {
 public:
  // What pays for a look at the sum.
  static constexpr std::int64_t kLongAbsenceNs = 100'000;

  struct Absence {
    std::int64_t ns = 0;
    bool has_blocked = false;  // If not, the thread was ready throughout.
  };

  bool needs_sum(Absence absence) const { return unseen_ns_ + absence.ns >= kLongAbsenceNs; }

  // Gives the part of the absence that counts as waiting for a CPU. `sum_ns` is the kernel's sum,
  // or negative if that was not asked for or not given.
  std::int64_t book(Absence absence, std::int64_t sum_ns);

 private:
  std::int64_t settle(std::int64_t long_ns, std::int64_t sum_ns);

  std::int64_t sum_ns_ = -1;  // At the last look.
  // The absences since then: all of them, and the short ones in which the thread blocked.
  std::int64_t unseen_ns_ = 0;
  std::int64_t short_ns_ = 0;
  double short_share_ = 0.5;  // What part of such absences was waiting, when last seen alone.
  std::int64_t owed_ns_ = 0;  // Their waits that have not been booked yet,
  double rate_ = 0;           // and the share of each later one that goes to paying those off.
};

}  // namespace perfscope::kernel
