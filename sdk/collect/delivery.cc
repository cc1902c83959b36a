#include "sdk/collect/delivery.h"

#include <algorithm>
#include <optional>
#include <thread>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/diagnostics.h"
#include "sdk/base/own_threads.h"
#include "sdk/base/text.h"

namespace perfscope::collect {
namespace {

// Runs a function at the end of a block, also if an exception or pthread_exit unwinds it.
template <typename Function>
class AtBlockEnd {
 public:
  explicit AtBlockEnd(Function function) : function_(function) {}
  AtBlockEnd(const AtBlockEnd&) = delete;
  AtBlockEnd& operator=(const AtBlockEnd&) = delete;
  ~AtBlockEnd() { function_(); }

 private:
  Function function_;
};

}  // namespace

// A fork handler of the host's may be waiting for the caller, so a pause that lasts is broken off.
void Delivery::wait_for_fork(std::unique_lock<std::mutex>& lock) {
  if (changed_.wait_for(lock, 10 * fork_patience_, [&] { return !paused_; })) return;
  paused_ = false;
  changed_.notify_all();
}

void Delivery::add(SinkId id, std::unique_ptr<Sink> sink, std::string name, Origin origin) {
  auto worker = std::make_shared<SinkWorker>();
  worker->id = id;
  worker->sink = std::move(sink);
  worker->name = std::move(name);
  worker->origin = origin;
  std::unique_lock lock(mutex_);
  wait_for_fork(lock);
  workers_.push_back(std::move(worker));
}

// Lets go of the lock meanwhile.
void Delivery::write_next(SinkWorker& worker, std::unique_lock<std::mutex>& lock) {
  const std::uint64_t ticket = worker.take();
  const bool was_failing = !worker.last.ok();
  const auto slow_from = std::chrono::steady_clock::now() + fork_patience_;
  worker.writing = true;
  if (!worker.was_slow) worker.forks_wait_until = slow_from;
  lock.unlock();

  const std::uint64_t cpu_before = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID);
  Status status;
  bool has_returned = false;
  bool lacked_memory = false;
  const AtBlockEnd book([&] {
    const std::uint64_t cpu_ns = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    lock.lock();
    cpu_ns_ += cpu_ns;
    worker.writing = false;
    worker.was_slow = std::chrono::steady_clock::now() > slow_from;
    if (!worker.has_taken()) worker.tried = ticket;
    worker.last = std::move(status);
    worker.lacked_memory = lacked_memory;
    worker.ended_thread = !has_returned;
    changed_.notify_all();
  });
  try {
    status = worker.write_taken();
    if (!status.ok() && !was_failing) base::warn(status);
  } catch (const std::bad_alloc&) {
    lacked_memory = true;
  }
  has_returned = true;
}

// The caller has set `running`.
void Delivery::run(SinkWorker& worker, bool on_own_thread) {
  std::unique_lock lock(mutex_);
  const AtBlockEnd stop([&] {
    if (!lock.owns_lock()) lock.lock();
    worker.running = false;
    if (on_own_thread) --running_threads_;
    changed_.notify_all();
  });
  if (worker.ended_thread && !on_own_thread) return;  // It would end a thread of the host's.
  while (true) {
    changed_.wait(
        lock, [&] { return !paused_ && (worker.has_work() || !stays(worker) || !on_own_thread); });
    if (!worker.has_work()) break;
    write_next(worker, lock);
    if (worker.has_taken()) return;  // With no memory to merge it, it waits for the next attempt.
  }
  if (!worker.closing) return;
  lock.unlock();
  worker.destroy_sink();
}

// With the mutex held: whether the worker's thread waits for more when it has nothing to do.
bool Delivery::stays(const SinkWorker& worker) const {
  return periodic_ && !worker.closing && !base::are_threads_paused();
}

// With the mutex held. A worker that is not running has only its own exit left to do.
void Delivery::reap(SinkWorker& worker) {
  if (worker.running || !worker.thread) return;
  base::join_thread(*std::exchange(worker.thread, std::nullopt));
}

// With the mutex held. If no thread can be had, wait() does the work.
void Delivery::start_thread_of(const std::shared_ptr<SinkWorker>& worker) {
  if (worker->running || is_last_thread_) return;
  reap(*worker);
  try {
    worker->thread = base::start_thread("perfscope-sink", [this, worker] { run(*worker, true); });
  } catch (const std::bad_alloc&) {
    return;
  }
  worker->running = worker->thread.has_value();
  if (worker->running) ++running_threads_;
}

bool Delivery::remove(SinkId id, bool wait) {
  std::unique_lock lock(mutex_);
  wait_for_fork(lock);
  const auto found = std::find_if(workers_.begin(), workers_.end(),
                                  [&](const auto& worker) { return worker->id == id; });
  if (found == workers_.end()) return false;
  const std::shared_ptr<SinkWorker> worker = *found;
  workers_.erase(found);
  worker->closing = true;
  changed_.notify_all();
  if (worker->is_caller()) {
    worker->drop_queued();
    wait = false;
  }
  if (worker->running && !wait) {
    if (worker->thread) pthread_detach(*std::exchange(worker->thread, std::nullopt));
    return true;
  }
  changed_.wait(lock, [&] { return !worker->running; });
  reap(*worker);
  worker->running = true;
  lock.unlock();
  run(*worker, false);
  worker->destroy_sink();  // In case the work was cut short.
  return true;
}

bool Delivery::has(Origin origin) {
  const std::lock_guard lock(mutex_);
  return std::any_of(workers_.begin(), workers_.end(), [&](const auto& worker) {
    return worker->origin == origin && !worker->closing;
  });
}

void Delivery::set_periodic(bool periodic) {
  const std::lock_guard lock(mutex_);
  periodic_ = periodic;
  changed_.notify_all();
}

void Delivery::follow_pause() {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

Delivery::Tickets Delivery::offer(const std::shared_ptr<const Snapshot>& interval,
                                  bool only_from_code) {
  // If the exit is that of the process's last thread, a new one would exit again as it ended.
  const bool is_last_thread = interval->final && base::has_main_thread_ended();
  Tickets tickets;
  const std::lock_guard lock(mutex_);
  is_last_thread_ = is_last_thread;
  tickets.reserve(workers_.size());
  for (const std::shared_ptr<SinkWorker>& worker : workers_) {
    if (worker->closing || (only_from_code && worker->origin != Origin::kCode)) continue;
    try {
      worker->put(interval);
    } catch (const std::bad_alloc&) {
      base::warn_raw("a sink has lost an interval for want of memory; raise the memory limit");
      continue;
    }
    worker->closing = interval->final;
    tickets.push_back({worker, ++worker->offered});
    start_thread_of(worker);
  }
  changed_.notify_all();
  return tickets;
}

// Sees to it that someone is at work until the ticket's interval has been tried. False if the
// deadline comes first.
bool Delivery::wait_for(const Ticket& ticket, std::chrono::steady_clock::time_point deadline,
                        std::unique_lock<std::mutex>& lock) {
  SinkWorker& worker = *ticket.worker;
  // Each attempt that is cut short gets through one interval, unless it is memory that is lacking.
  for (std::size_t attempt = 0; attempt < SinkWorker::kLongestQueue + 2; ++attempt) {
    if (!worker.running && worker.has_work()) start_thread_of(ticket.worker);
    if (!worker.running && worker.has_work()) {
      worker.running = true;
      lock.unlock();
      const base::QuietWrites quiet;
      run(worker, false);
      lock.lock();
    }
    const bool done = changed_.wait_until(lock, deadline, [&] {
      // Where the worker is about to end, that is waited for too, so no thread is left behind.
      const bool will_end = worker.tried == worker.offered && !stays(worker);
      return !worker.running || (worker.tried >= ticket.number && !will_end);
    });
    reap(worker);
    if (!done || worker.tried >= ticket.number) return done;
  }
  return true;
}

Status Delivery::wait(const Tickets& tickets, std::chrono::nanoseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::vector<std::string> causes;
  std::string remedy;
  std::unique_lock lock(mutex_);
  for (const Ticket& ticket : tickets) {
    SinkWorker& worker = *ticket.worker;
    if (worker.is_caller()) continue;
    if (!wait_for(ticket, deadline, lock)) {
      causes.push_back(worker.label() + " has not finished in time");
      remedy = "see what blocks it, or raise PERFSCOPE_TIMEOUT";
      if (worker.closing) {
        base::warn(Status::error(causes.back() + " for the last interval", remedy));
      }
    } else if (const Status outcome = worker.outcome(); !outcome.ok()) {
      causes.push_back(outcome.cause());
      remedy = outcome.remedy();
      if (worker.closing && worker.last.ok()) base::warn(outcome);  // The worker could not.
    }
  }
  return causes.empty() ? Status() : Status::error(base::join(causes, "; "), remedy);
}

bool Delivery::end_threads(std::chrono::nanoseconds timeout) {
  set_periodic(false);
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, timeout, [&] { return running_threads_ == 0; });
}

std::uint64_t Delivery::take_cpu_ns() {
  const std::lock_guard lock(mutex_);
  return std::exchange(cpu_ns_, 0);
}

bool Delivery::pause() {
  // A fork must not hang, whatever the holder of the lock is waiting for.
  const auto deadline = std::chrono::steady_clock::now() + fork_patience_;
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  if (!changed_.wait_until(lock, deadline, [&] { return !paused_; })) return false;
  paused_ = true;
  for (const std::shared_ptr<SinkWorker>& worker : workers_) {
    if (worker->origin != Origin::kCode || worker->is_caller()) continue;
    changed_.wait_until(lock, worker->forks_wait_until, [&] { return !worker->writing; });
  }
  return true;
}

void Delivery::resume() {
  const std::lock_guard lock(mutex_);
  paused_ = false;
  changed_.notify_all();
}

void Delivery::adopt(Delivery& parent) {
  if (!parent.paused_) {  // It may have been copied in the middle of a change.
    return base::warn(Status::error(
        "the sinks changed during a slow fork, so the child goes without those from code",
        "add them again in the child"));
  }
  for (const std::shared_ptr<SinkWorker>& worker : parent.workers_) {
    if (worker->origin != Origin::kCode || worker->closing) continue;
    if (worker->writing) {
      base::warn(Status::error(
          worker->label() + " was in mid-write at a fork, so the child goes without it",
          "add it again in the child"));
    } else {
      add(worker->id, std::move(worker->sink), worker->name, Origin::kCode);
    }
  }
}

}  // namespace perfscope::collect
