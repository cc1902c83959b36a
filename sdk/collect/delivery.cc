#include "sdk/collect/delivery.h"

#include <cxxabi.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <thread>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/diagnostics.h"
#include "sdk/base/host.h"
#include "sdk/base/text.h"
#include "sdk/model/merge.h"

namespace perfscope::collect {

// The Delivery's mutex guards all of it but `sink` and `owed`, which belong to whoever is
// `running`.
struct Delivery::Outlet {
  SinkId id = SinkId::kNone;
  std::unique_ptr<Sink> sink;
  std::string name;
  Origin origin = Origin::kCode;

  std::deque<std::shared_ptr<const Snapshot>> queue;
  std::unique_ptr<Snapshot> backlog;  // All that came after a full queue, merged.
  std::unique_ptr<Snapshot> owed;     // What failed writes have left.
  std::uint64_t offered = 0;
  std::uint64_t tried = 0;
  Status last;

  std::optional<pthread_t> thread;  // Until it is joined.
  bool running = false;
  bool writing = false;
  bool closing = false;

  std::string label() const { return "the sink " + base::quote(name); }
};

namespace {

constexpr std::size_t kLongestQueue = 8;
constexpr std::chrono::milliseconds kForkPatience{100};

PERFSCOPE_THREAD_LOCAL const Delivery::Outlet* own_outlet = nullptr;

class InSink {
 public:
  explicit InSink(const Delivery::Outlet& outlet) : before_(std::exchange(own_outlet, &outlet)) {}
  InSink(const InSink&) = delete;
  InSink& operator=(const InSink&) = delete;
  ~InSink() { own_outlet = before_; }

 private:
  const Delivery::Outlet* before_;
};

Status write_guarded(Delivery::Outlet& outlet, const Snapshot& interval) {
  const char* remedy = "return an error Status from write() instead";
  try {
    const InSink in_sink(outlet);
    return outlet.sink->write(interval);
  } catch (const std::exception& error) {
    return Status::error(std::string("it threw ") + base::quote(error.what()), remedy);
#if defined(__GLIBCXX__)
  } catch (const abi::__forced_unwind&) {
    throw;  // pthread_exit: stopping this would abort the process.
#endif
  } catch (...) {
    return Status::error("it threw an exception", remedy);
  }
}

Status write_with_arrears(Delivery::Outlet& outlet, const Snapshot& interval) {
  if (outlet.owed) model::append_interval(*outlet.owed, interval);
  const Status status = write_guarded(outlet, outlet.owed ? *outlet.owed : interval);
  if (status.ok()) {
    outlet.owed.reset();
    return {};
  }
  if (!outlet.owed) outlet.owed = std::make_unique<Snapshot>(interval);
  return Status::error(outlet.label() + " failed: " + status.cause(), status.remedy());
}

}  // namespace

bool is_in_sink() { return own_outlet != nullptr; }

void Delivery::add(SinkId id, std::unique_ptr<Sink> sink, std::string name, Origin origin) {
  auto outlet = std::make_shared<Outlet>();
  outlet->id = id;
  outlet->sink = std::move(sink);
  outlet->name = std::move(name);
  outlet->origin = origin;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !paused_; });
  outlets_.push_back(std::move(outlet));
}

void Delivery::run(const std::shared_ptr<Outlet>& shared, bool on_own_thread) {
  Outlet& outlet = *shared;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] {
      return !paused_ && (!outlet.queue.empty() || outlet.closing || !periodic_ || !on_own_thread);
    });
    if (outlet.queue.empty()) break;
    const std::shared_ptr<const Snapshot> interval = std::move(outlet.queue.front());
    outlet.queue.pop_front();
    if (outlet.queue.empty() && outlet.backlog) {
      outlet.queue.emplace_back(std::move(outlet.backlog));
    }
    const std::uint64_t ticket = outlet.queue.empty() ? outlet.offered : outlet.tried + 1;
    const bool was_failing = !outlet.last.ok();
    outlet.writing = true;
    lock.unlock();

    const std::uint64_t cpu_before = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID);
    Status status = write_with_arrears(outlet, *interval);
    if (!status.ok() && !was_failing) base::warn(status);
    const std::uint64_t cpu_ns = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before;

    lock.lock();
    cpu_ns_ += cpu_ns;
    outlet.writing = false;
    outlet.tried = ticket;
    outlet.last = std::move(status);
    changed_.notify_all();
  }
  if (outlet.closing) {
    lock.unlock();
    {
      const InSink in_sink(outlet);
      outlet.sink.reset();
    }
    lock.lock();
  }
  outlet.running = false;
  changed_.notify_all();
}

// With the mutex held. A worker that is not running has only its own exit left to do.
void Delivery::reap(Outlet& outlet) {
  if (outlet.running || !outlet.thread) return;
  pthread_join(*outlet.thread, nullptr);
  outlet.thread.reset();
}

// With the mutex held. If no thread can be had, wait() does the work.
void Delivery::start_worker(const std::shared_ptr<Outlet>& outlet) {
  if (outlet->running) return;
  reap(*outlet);
  outlet->thread = base::start_thread("perfscope-sink", [this, outlet] { run(outlet, true); });
  outlet->running = outlet->thread.has_value();
}

bool Delivery::remove(SinkId id, bool wait) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !paused_; });
  const auto found = std::find_if(outlets_.begin(), outlets_.end(),
                                  [&](const auto& outlet) { return outlet->id == id; });
  if (found == outlets_.end()) return false;
  const std::shared_ptr<Outlet> outlet = *found;
  outlets_.erase(found);
  outlet->closing = true;
  changed_.notify_all();
  if (outlet.get() == own_outlet) {
    outlet->queue.clear();
    outlet->backlog.reset();
    wait = false;
  }
  if (outlet->running && !wait) {
    if (outlet->thread) pthread_detach(*std::exchange(outlet->thread, std::nullopt));
    return true;
  }
  changed_.wait(lock, [&] { return !outlet->running; });
  reap(*outlet);
  outlet->running = true;
  lock.unlock();
  run(outlet, false);
  return true;
}

bool Delivery::has(Origin origin) {
  const std::lock_guard lock(mutex_);
  return std::any_of(outlets_.begin(), outlets_.end(), [&](const auto& outlet) {
    return outlet->origin == origin && !outlet->closing;
  });
}

void Delivery::set_periodic(bool periodic) {
  const std::lock_guard lock(mutex_);
  periodic_ = periodic;
  changed_.notify_all();
}

Delivery::Tickets Delivery::offer(const std::shared_ptr<const Snapshot>& interval,
                                  bool only_from_code) {
  // If the exit is that of the process's last thread, a new one would exit again as it ended.
  const bool may_start_threads = !interval->final || !base::has_main_thread_ended();
  Tickets tickets;
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<Outlet>& outlet : outlets_) {
    if (outlet->closing || (only_from_code && outlet->origin != Origin::kCode)) continue;
    if (outlet->backlog) {
      model::append_interval(*outlet->backlog, *interval);
    } else if (outlet->queue.size() < kLongestQueue) {
      outlet->queue.push_back(interval);
    } else {
      outlet->backlog = std::make_unique<Snapshot>(*interval);
    }
    outlet->closing = interval->final;
    tickets.push_back({outlet, ++outlet->offered});
    if (may_start_threads) start_worker(outlet);
  }
  changed_.notify_all();
  return tickets;
}

Status Delivery::wait(const Tickets& tickets, std::chrono::nanoseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::vector<std::string> causes;
  std::string remedy;
  std::unique_lock lock(mutex_);
  for (const Ticket& ticket : tickets) {
    Outlet& outlet = *ticket.outlet;
    if (&outlet == own_outlet) continue;
    if (!outlet.running && !outlet.queue.empty()) {
      outlet.running = true;
      lock.unlock();
      const base::QuietWrites quiet;
      run(ticket.outlet, false);
      lock.lock();
    }
    const bool done = changed_.wait_until(lock, deadline, [&] {
      // Where the worker is about to end, that is waited for too, so no thread is left behind.
      const bool will_end = outlet.tried == outlet.offered && (outlet.closing || !periodic_);
      return !outlet.running || (outlet.tried >= ticket.number && !will_end);
    });
    reap(outlet);
    if (!done) {
      causes.push_back(outlet.label() + " has not finished in time");
      remedy = "see what blocks it, or raise PERFSCOPE_TIMEOUT";
      if (outlet.closing) {
        base::warn(Status::error(causes.back() + " for the last interval", remedy));
      }
    } else if (!outlet.last.ok()) {
      causes.push_back(outlet.last.cause());
      remedy = outlet.last.remedy();
    }
  }
  return causes.empty() ? Status() : Status::error(base::join(causes, "; "), remedy);
}

std::uint64_t Delivery::take_cpu_ns() {
  const std::lock_guard lock(mutex_);
  return std::exchange(cpu_ns_, 0);
}

bool Delivery::pause() {
  // A fork must not hang, whatever the holder of the lock is waiting for.
  const auto deadline = std::chrono::steady_clock::now() + kForkPatience;
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  if (!changed_.wait_until(lock, deadline, [&] { return !paused_; })) return false;
  paused_ = true;
  changed_.wait_until(lock, deadline, [&] {
    return std::none_of(outlets_.begin(), outlets_.end(), [](const auto& outlet) {
      return outlet->origin == Origin::kCode && outlet->writing && outlet.get() != own_outlet;
    });
  });
  return true;
}

void Delivery::resume() {
  const std::lock_guard lock(mutex_);
  paused_ = false;
  changed_.notify_all();
}

void Delivery::adopt(Delivery& parent) {
  for (const std::shared_ptr<Outlet>& outlet : parent.outlets_) {
    if (outlet->origin != Origin::kCode || outlet->closing) continue;
    if (outlet->writing) {
      base::warn(Status::error(
          outlet->label() + " was in mid-write at a fork, so the child goes without it",
          "add it again in the child"));
    } else {
      add(outlet->id, std::move(outlet->sink), outlet->name, Origin::kCode);
    }
  }
}

}  // namespace perfscope::collect
