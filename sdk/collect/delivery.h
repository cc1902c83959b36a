// Hands intervals to sinks, each on a thread of its own, so that no sink can hold up anything else.
//
// A sink's thread exists only while it has work, unless intervals come periodically. What a sink
// has not taken is merged, so its backlog is bounded by the number of paths. Thread-safe.
#pragma once

#include <perfscope/sink.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "sdk/collect/sink_worker.h"

namespace perfscope::collect {

class Delivery {
 public:
  using Origin = SinkWorker::Origin;

  struct Ticket {
    std::shared_ptr<SinkWorker> worker;
    std::uint64_t number;
  };
  using Tickets = std::vector<Ticket>;

  // `fork_patience` is how long a write may take before forks stop waiting for it.
  explicit Delivery(std::chrono::nanoseconds fork_patience = std::chrono::milliseconds(100))
      : fork_patience_(fork_patience) {}

  void add(SinkId id, std::unique_ptr<Sink> sink, std::string name, Origin origin);

  // Lets the sink take what is queued, and destroys it. With `wait`, that is done on return.
  bool remove(SinkId id, bool wait);

  bool has(Origin origin);

  // Whether sinks' threads stay between intervals.
  void set_periodic(bool periodic);

  // Has idle threads end if the library's threads are paused. Meanwhile wait() does their work.
  void follow_pause();

  // Has each thread end once its work is done, and waits for that. False if one is still busy.
  bool end_threads(std::chrono::nanoseconds timeout);

  // Queues an interval. A sink that gets a final one is destroyed after it. Never waits for a sink.
  Tickets offer(const std::shared_ptr<const Snapshot>& interval, bool only_from_code = false);

  // Waits until the sinks have tried the interval. The error names those that failed or are late.
  Status wait(const Tickets& tickets, std::chrono::nanoseconds timeout);

  // The CPU time that sinks have taken since the last call.
  std::uint64_t take_cpu_ns();

  // Around a fork: keeps sinks from being copied in mid-write, if a short wait will do. A change
  // of the sinks waits for resume(), up to ten times the patience.
  bool pause();
  void resume();

  // In the child, of the parent's paused Delivery: takes over the sinks that came from code.
  void adopt(Delivery& parent);

 private:
  void wait_for_fork(std::unique_lock<std::mutex>& lock);
  void run(SinkWorker& worker, bool on_own_thread);
  void write_next(SinkWorker& worker, std::unique_lock<std::mutex>& lock);
  bool wait_for(const Ticket& ticket, std::chrono::steady_clock::time_point deadline,
                std::unique_lock<std::mutex>& lock);
  bool stays(const SinkWorker& worker) const;
  void start_thread_of(const std::shared_ptr<SinkWorker>& worker);
  void reap(SinkWorker& worker);

  const std::chrono::nanoseconds fork_patience_;
  std::mutex mutex_;  // Never held while a sink's code runs.
  std::condition_variable changed_;
  std::vector<std::shared_ptr<SinkWorker>> workers_;
  unsigned running_threads_ = 0;  // Those of removed sinks included.
  bool periodic_ = false;
  bool is_last_thread_ = false;  // The exit may be running on the last thread: start no other.
  bool paused_ = false;          // No write starts, and no sink is added or removed.
  std::uint64_t cpu_ns_ = 0;
};

}  // namespace perfscope::collect
