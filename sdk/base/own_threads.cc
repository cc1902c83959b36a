#include "sdk/base/own_threads.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include "sdk/base/arena.h"
#include "sdk/base/diagnostics.h"
#include "sdk/base/host.h"
#include "sdk/base/note.h"
#include "sdk/base/text.h"

namespace perfscope::base {
namespace {

using std::chrono::steady_clock;

// Any thread reads and writes these. They are sequentially consistent, which host_threads() needs.
struct ThreadList {
  static constexpr unsigned kSize = 1000;

  std::atomic<unsigned> starting;  // Threads that are being created, and are not listed yet.
  std::atomic<unsigned> started;
  std::atomic<unsigned> ended;
  std::atomic<unsigned> pauses;
  std::atomic<int> last_error;
  std::atomic<bool> has_main_exited;
  std::atomic<int> tids[kSize];  // Negated when the thread ends, until the entry is used again.
};

ThreadList& thread_list() {
  static std::atomic<ThreadList*> wiped{nullptr};
  static ThreadList if_no_memory;
  if (wiped == nullptr) {
    auto* fresh = map_array<ThreadList>(1, AtFork::kWiped);
    ThreadList* none = nullptr;
    wiped.compare_exchange_strong(none, fresh != nullptr ? fresh : &if_no_memory);
  }
  return *wiped;
}

[[gnu::used]] unsigned census(bool ended) asm("perfscope_own_census");
unsigned census(bool ended) { return ended ? thread_list().ended : thread_list().started; }
PERFSCOPE_NOTE(2, "perfscope_own_census");

unsigned census_of_all_copies(bool ended) {
  unsigned sum = 0;
  for_each_copy<decltype(census), Note::kCensus>([&](auto* count) { sum += count(ended); });
  return sum;
}

cpu_set_t cpus_at_load;
PERFSCOPE_THREAD_LOCAL bool is_own_thread = false;

// The creator may be pinned to an isolated CPU, or run at a real-time priority.
void leave_creators_place() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 &&
      CPU_COUNT(&cpus) < CPU_COUNT(&cpus_at_load)) {
    sched_setaffinity(0, sizeof cpus, &cpus_at_load);
  }
  if (const int policy = sched_getscheduler(0); policy == SCHED_FIFO || policy == SCHED_RR) {
    const sched_param ordinary{};
    sched_setscheduler(0, SCHED_OTHER, &ordinary);
  }
}

struct Launch {
  const char* name;
  std::function<void()> body;
  bool is_from_host;
  sigset_t creators_mask;
};

// Lists the calling thread for as long as it lives, however it ends.
class Listing {
 public:
  explicit Listing(const sigset_t& creators_mask) : creators_mask_(creators_mask) {
    inside_library = is_own_thread = true;
    ThreadList& list = thread_list();
    const unsigned first = list.started++;
    for (unsigned i = 0; i < ThreadList::kSize && entry_ == nullptr; ++i) {
      std::atomic<int>& entry = list.tids[(first + i) % ThreadList::kSize];
      if (int old = entry; old <= 0 && entry.compare_exchange_strong(old, tid_)) entry_ = &entry;
    }
    --list.starting;
  }
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;
  ~Listing() {
    if (has_main_thread_ended()) {  // This may be the last thread, which runs the exit handlers.
      inside_library = false;
      if (host_threads() == HostThreads::kEnded) {
        pthread_sigmask(SIG_SETMASK, &creators_mask_, nullptr);
      }
    }
    if (entry_ != nullptr) *entry_ = -tid_;
    ++thread_list().ended;
  }

 private:
  sigset_t creators_mask_;
  int tid_ = this_tid();
  std::atomic<int>* entry_ = nullptr;
};

void* run_thread(void* argument) {
  const Listing listing(static_cast<Launch*>(argument)->creators_mask);
  const std::unique_ptr<Launch> launch(static_cast<Launch*>(argument));
  prctl(PR_SET_NAME, launch->name);
  if (launch->is_from_host) leave_creators_place();
  try {
    launch->body();
  } catch (const std::exception& error) {
    warn_raw(error.what());
  }
  return nullptr;
}

template <typename Condition>
bool poll_until(steady_clock::time_point deadline, Condition condition) {
  while (!condition()) {
    if (steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return true;
}

}  // namespace

void remember_cpus() { sched_getaffinity(0, sizeof cpus_at_load, &cpus_at_load); }

std::optional<pthread_t> start_thread(const char* name, std::function<void()> body) {
  ThreadList& list = thread_list();
  auto launch = std::make_unique<Launch>(Launch{name, std::move(body), !is_own_thread, {}});
  ++list.starting;  // Before the look at the pauses, so that a new pause waits for this thread.
  if (are_threads_paused()) {
    --list.starting;
    return std::nullopt;
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // The new thread inherits the mask.
  launch->creators_mask = before;
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, run_thread, launch.get());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) {
    list.last_error = error;
    --list.starting;
    return std::nullopt;
  }
  static_cast<void>(launch.release());  // NOLINT(bugprone-unused-return-value): the thread's now.
  return thread;
}

void join_thread(pthread_t thread) {
  if (pthread_equal(thread, pthread_self()) == 0) pthread_join(thread, nullptr);
}

Status explain_missing_thread(const char* loss) {
  const int error = thread_list().last_error;
  return Status::error(
      "perfscope could not start a thread, for " + describe_errno(error) + ", so " + loss,
      error == EAGAIN   ? "raise the limit on threads (`ulimit -u`)"
      : error == EINVAL ? "after unshare(CLONE_NEWPID) only a forked child can have new threads"
                        : "allow clone in the seccomp profile");
}

bool is_library_thread(int tid, bool or_was) {
  ThreadList& list = thread_list();
  poll_until(steady_clock::now() + std::chrono::milliseconds(100),
             [&] { return list.starting == 0; });
  return std::any_of(list.tids, list.tids + std::min(list.started.load(), ThreadList::kSize),
                     [&](int entry) { return entry == tid || (or_was && entry == -tid); });
}

void begin_thread_pause() { ++thread_list().pauses; }

bool end_thread_pause() {
  std::atomic<unsigned>& pauses = thread_list().pauses;
  unsigned count = pauses;
  while (count != 0 && !pauses.compare_exchange_weak(count, count - 1)) {
  }
  return count != 0;
}

bool are_threads_paused() { return thread_list().pauses != 0; }

bool wait_for_no_threads(steady_clock::time_point deadline) {
  ThreadList& list = thread_list();
  if (!poll_until(deadline, [&] { return list.starting == 0 && list.ended == list.started; })) {
    return false;
  }
  // One that is still there after a second is a thread of the host's, which has got the same id.
  deadline = steady_clock::now() + std::chrono::seconds(1);
  for (const std::atomic<int>& entry : list.tids) {
    if (const int tid = -entry; tid > 0) {
      poll_until(deadline, [&] { return !is_thread_alive(tid); });
    }
  }
  // The kernel frees a thread's id just before it unlinks the thread, under a lock that this takes.
  sigset_t ignored;
  sigpending(&ignored);
  return true;
}

void forget_threads() { std::memset(static_cast<void*>(&thread_list()), 0, sizeof(ThreadList)); }

bool has_main_thread_ended() {
  char buffer[1024];
  return thread_list().has_main_exited || process_status(0, buffer) == "Z";
}

void note_main_thread_exit() { thread_list().has_main_exited = true; }

HostThreads host_threads() {
  constexpr std::size_t kThreadCount = 17;
  char buffer[1024];
  // The link goes with the main thread, and reading it takes no time for each of the others.
  if (!thread_list().has_main_exited &&
      system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer, sizeof buffer) > 0) {
    return HostThreads::kRunning;
  }
  const std::string_view state = process_status(0, buffer);
  if (state.empty() && thread_list().has_main_exited && !can_list_threads()) {
    return HostThreads::kUnknown;
  }
  if (state != "Z") return HostThreads::kRunning;
  // In this order, only threads of ours that lived all through the kernel's count are taken off it.
  const unsigned started = census_of_all_copies(false);
  const auto all = parse_unsigned(process_status(kThreadCount, buffer), 10);
  const unsigned ended = census_of_all_copies(true);
  return all == 1 + started - ended ? HostThreads::kEnded : HostThreads::kRunning;
}

void exit_for_host() {
  inside_library = false;
  std::exit(0);
}

}  // namespace perfscope::base
