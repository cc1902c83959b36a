// What the library does around a fork, so that the child inherits nothing that is half changed.
//
// No lock is held across the fork. The host's own handlers may run inside ours, and wait for a
// thread that is calling the library. So each side waits for the other, but only for a while.
#pragma once

namespace perfscope::runtime {

// Once, at load.
void watch_forks();

// Around a call of the API. If that comes from a fork handler of the host's that runs inside ours,
// this takes back our part of the fork and then does it again, so the call need not wait for it.
class OutsideFork {
 public:
  OutsideFork();
  OutsideFork(const OutsideFork&) = delete;
  OutsideFork& operator=(const OutsideFork&) = delete;
  ~OutsideFork();

 private:
  bool is_in_handler_;
};

// Comes before a change of the settings, with a StateLock, which keeps new forks from beginning.
// Waits for those that other threads have begun.
void wait_for_forks();

}  // namespace perfscope::runtime
