// Samples without perf_event: a timer on a thread's CPU clock sends that thread a signal, and the
// handler copies its registers and its stack into a ring, as the kernel would have.
//
// The handler takes no lock and touches nothing of the host's: it reads even the stack by a system
// call, which stops at the end of the mapping where a load would fault.
#pragma once

#include <linux/perf_event.h>
#include <perfscope/status.h>

#include <csignal>
#include <cstddef>
#include <cstdint>

namespace perfscope::sample {

inline constexpr const char* kOtherSignalAdvice =
    "name another in PERFSCOPE_SAMPLE_SIGNAL, such as SIGRTMIN+5";

// Installs the handler, unless the host uses the signal. It then stays, as one may be pending.
Status claim_signal(int signal);

// Whether the handler is still the library's.
bool has_signal(int signal);

// On the calling thread, which may have inherited a mask that blocks everything.
void unblock_signal(int signal);

// Whether the handler can read stacks. A seccomp profile may forbid it.
bool can_copy_stacks();

// It lives in memory that a fork wipes: all zeros is a closed timer. Nothing here allocates or
// changes errno.
class SignalTimer {
 public:
  // The identifier in its records.
  static constexpr std::uint64_t kId = 1;

  // Gives 0 or the error number. A thread that has ended gives ESRCH.
  int open(int tid, int signal, std::uint64_t first_ns, std::uint64_t period_ns);
  void stop();
  void close();

  // Sends the calling thread, which is the timer's, the signal of one tick.
  void fire() const;

  // Null unless it is open. Its `time_running` is the thread's clock at the latest tick.
  perf_event_mmap_page* page() const { return page_; }

  static void on_signal(int signal, siginfo_t* info, void* context);

 private:
  void write_sample(const ucontext_t& context);
  void put(std::uint64_t position, std::uint64_t word);
  std::uint64_t copy_stack(std::uint64_t from, std::uint64_t position, std::uint64_t room);

  perf_event_mmap_page* page_ = nullptr;
  int tid_ = 0;
  int signal_ = 0;
  int timer_ = 0;
  bool has_timer_ = false;
  unsigned slot_ = 0;  // From 1.
  std::uint64_t clock_at_open_ns_ = 0;
  std::uint64_t lost_ = 0;  // The handler's own.
};

}  // namespace perfscope::sample
