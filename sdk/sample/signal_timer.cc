#include "sdk/sample/signal_timer.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <iterator>
#include <utility>

#include "sdk/base/arena.h"
#include "sdk/base/clock.h"
#include "sdk/base/system.h"
#include "sdk/config/sample_signal.h"
#include "sdk/sample/tick.h"

namespace perfscope::sample {
namespace {

using base::system_call;

constexpr std::uint64_t kSignalRingOffset = 4096;
constexpr std::uint64_t kSignalRingBytes = 512 << 10;
constexpr std::uint64_t kMostCopiedBytes = 32 << 10;
constexpr unsigned kTimerSlots = 1 << 16;
constexpr std::uint64_t kWordBytes = 8;

// A signal may arrive after its timer is gone, so it carries the number of a slot and no pointer.
// Both words are sequentially consistent: either the handler finds no timer, or close() finds it at
// work and waits.
struct TimerSlot {
  std::atomic<SignalTimer*> timer;
  std::atomic<unsigned> handlers;
};

std::atomic<TimerSlot*> timer_slots{nullptr};  // Set once, before the first handler is installed.
std::atomic<unsigned> next_timer_slot{0};      // Only a hint.

// What pthread_getcpuclockid() makes of a thread's id.
clockid_t cpu_clock_of(int tid) {
  constexpr unsigned kScheduledTimeOfThread = 6;
  return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3 | kScheduledTimeOfThread);
}

symbols::Registers registers_in(const mcontext_t& context) {
  symbols::Registers registers{};
#if defined(__x86_64__)
  constexpr int kByDwarf[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (std::size_t i = 0; i < registers.size(); ++i) {
    registers[i] = static_cast<std::uint64_t>(context.gregs[kByDwarf[i]]);
  }
#else
  std::copy(std::begin(context.regs), std::end(context.regs), registers.begin());
  registers[symbols::kStackPointer] = context.sp;
  registers[symbols::kProgramCounter] = context.pc;
#endif
  return registers;
}

std::uint64_t header_word(std::uint32_t type, std::uint64_t bytes) {
  const perf_event_header header{type, PERF_RECORD_MISC_USER, static_cast<std::uint16_t>(bytes)};
  std::uint64_t word = 0;
  std::memcpy(&word, &header, sizeof word);
  return word;
}

// A thread that blocks even SIGILL blocks everything, and so is not waiting for this one.
bool is_waited_for(int signal) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, signal) == 1 && sigismember(&blocked, SIGILL) != 1;
}

}  // namespace

bool has_signal(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_sigaction == SignalTimer::on_signal;
}

Status claim_signal(int signal) {
  if (has_signal(signal)) return {};
  struct sigaction action {};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL ||
      is_waited_for(signal)) {
    return Status::error("the program handles, ignores or blocks " + config::signal_name(signal),
                         kOtherSignalAdvice);
  }
  if (timer_slots == nullptr) {
    timer_slots = base::map_array<TimerSlot>(kTimerSlots, base::AtFork::kWiped);
  }
  if (timer_slots == nullptr) throw std::bad_alloc();
  action = {};
  action.sa_sigaction = SignalTimer::on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);  // No handler of the host's can then jump out of this one.
  sigaction(signal, &action, nullptr);
  return {};
}

void unblock_signal(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  if (has_signal(signal)) pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
}

bool can_copy_stacks() {
  char from = 0;
  char to = 0;
  const iovec local{&to, 1};
  const iovec remote{&from, 1};
  return system_call(SYS_process_vm_readv, base::this_tid(), &local, 1L, &remote, 1L, 0L) == 1;
}

int SignalTimer::open(int tid, int signal, std::uint64_t first_ns, std::uint64_t period_ns) {
  tid_ = tid != 0 ? tid : base::this_tid();
  signal_ = signal;
  page_ = static_cast<perf_event_mmap_page*>(
      base::map_memory(kSignalRingOffset + kSignalRingBytes, base::AtFork::kWiped));
  if (page_ == nullptr) return ENOMEM;
  page_->data_offset = kSignalRingOffset;
  page_->data_size = kSignalRingBytes;
  clock_at_open_ns_ = base::kernel_ns(cpu_clock_of(tid_));
  for (unsigned tries = 0; slot_ == 0; ++tries) {
    if (tries == kTimerSlots) return EAGAIN;
    const unsigned slot = next_timer_slot++ % kTimerSlots;
    SignalTimer* none = nullptr;
    if (timer_slots[slot].timer.compare_exchange_strong(none, this)) slot_ = slot + 1;
  }
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event.sigev_value.sival_int = static_cast<int>(slot_);
  event._sigev_un._tid = tid_;
  long result = system_call(SYS_timer_create, cpu_clock_of(tid_), &event, &timer_);
  has_timer_ = result == 0;
  const itimerspec times{base::as_timespec(period_ns), base::as_timespec(first_ns)};
  if (has_timer_) result = system_call(SYS_timer_settime, timer_, 0, &times, nullptr);
  return result != 0 && !base::is_thread_alive(tid_) ? ESRCH : static_cast<int>(-result);
}

void SignalTimer::stop() {
  if (std::exchange(has_timer_, false)) system_call(SYS_timer_delete, timer_);
}

void SignalTimer::close() {
  stop();
  if (slot_ != 0) {
    TimerSlot& slot = timer_slots[std::exchange(slot_, 0) - 1];
    slot.timer = nullptr;
    while (slot.handlers != 0) sched_yield();
  }
  if (page_ != nullptr) munmap(std::exchange(page_, nullptr), kSignalRingOffset + kSignalRingBytes);
}

void SignalTimer::fire() const {
  siginfo_t info{};
  info.si_signo = signal_;
  info.si_code = SI_TIMER;
  info.si_value.sival_int = static_cast<int>(slot_);
  system_call(SYS_rt_tgsigqueueinfo, getpid(), tid_, signal_, &info);
}

void SignalTimer::on_signal(int /*signal*/, siginfo_t* info, void* context) {
  const unsigned number = static_cast<unsigned>(info->si_value.sival_int) - 1;
  if (info->si_code != SI_TIMER || number >= kTimerSlots) return;
  const base::KeepErrno keep_errno;
  TimerSlot& slot = timer_slots[number];
  ++slot.handlers;
  // The slot may be another thread's by now, and a ring has one writer.
  if (SignalTimer* timer = slot.timer; timer != nullptr && timer->tid_ == base::this_tid()) {
    timer->write_sample(*static_cast<ucontext_t*>(context));
  }
  --slot.handlers;
}

void SignalTimer::put(std::uint64_t position, std::uint64_t word) {
  char* data = reinterpret_cast<char*>(page_) + kSignalRingOffset;
  std::memcpy(data + position % kSignalRingBytes, &word, sizeof word);
}

std::uint64_t SignalTimer::copy_stack(std::uint64_t from, std::uint64_t position,
                                      std::uint64_t room) {
  char* data = reinterpret_cast<char*>(page_) + kSignalRingOffset;
  const std::uint64_t before_wrap = std::min(room, kSignalRingBytes - position % kSignalRingBytes);
  const iovec local[] = {{data + position % kSignalRingBytes, before_wrap},
                         {data, room - before_wrap}};
  const iovec remote{reinterpret_cast<void*>(from), room};
  const long got = system_call(SYS_process_vm_readv, tid_, local, 2L, &remote, 1L, 0L);
  return static_cast<std::uint64_t>(std::max(got, 0L)) / kWordBytes * kWordBytes;
}

void SignalTimer::write_sample(const ucontext_t& context) {
  constexpr std::uint64_t kLeastRoom = 1024;  // For both records, without a stack.
  const std::uint64_t clock_ns = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - clock_at_open_ns_;
  __atomic_store_n(&page_->time_running, clock_ns, __ATOMIC_RELAXED);
  std::uint64_t at = page_->data_head;
  const std::uint64_t room =
      kSignalRingBytes - (at - __atomic_load_n(&page_->data_tail, __ATOMIC_ACQUIRE));
  if (room < kLeastRoom) {
    ++lost_;
    return;
  }
  const auto append = [&](std::initializer_list<std::uint64_t> words) {
    for (const std::uint64_t word : words) {
      put(at, word);
      at += kWordBytes;
    }
  };
  if (lost_ != 0) {
    append({header_word(PERF_RECORD_LOST, 3 * kWordBytes), kId, std::exchange(lost_, 0)});
  }
  const std::uint64_t start = std::exchange(at, at + kWordBytes);
  const symbols::Registers registers = registers_in(context.uc_mcontext);
  append({kId, base::kernel_ns(CLOCK_MONOTONIC)});
  append({1, clock_ns, clock_ns, clock_ns});  // A group of one.
  append({1, registers[symbols::kProgramCounter], PERF_SAMPLE_REGS_ABI_64});
  for (std::size_t i = 0; i < registers.size(); ++i) append({registers[dwarf_number(i)]});
  // A ring that fills up takes less of each stack, rather than lose samples.
  const std::uint64_t share = (room - kLeastRoom) / 4 / kWordBytes * kWordBytes;
  const std::uint64_t bytes = copy_stack(registers[symbols::kStackPointer], at + kWordBytes,
                                         std::min(share, kMostCopiedBytes));
  append({bytes});
  at += bytes;
  if (bytes != 0) append({bytes});
  put(start, header_word(PERF_RECORD_SAMPLE, at - start));
  __atomic_store_n(&page_->data_head, at, __ATOMIC_RELEASE);
}

}  // namespace perfscope::sample
