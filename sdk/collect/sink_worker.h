// One sink of a Delivery: the intervals that it has yet to get, and the calls into its code.
#pragma once

#include <perfscope/sink.h>
#include <pthread.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

namespace perfscope::collect {

// Whether the calling thread is in a sink's code, and so holds none of the library's locks.
bool is_in_sink();

// The Delivery's mutex guards all of it but `sink`, `taken_` and `owed_`, which belong to whoever
// is `running`.
class SinkWorker {
 public:
  // A sink that the settings named can be made again from them; one from add_sink cannot.
  enum class Origin { kSettings, kCode };

  static constexpr std::size_t kLongestQueue = 8;

  // Changes nothing if it runs out of memory.
  void put(const std::shared_ptr<const Snapshot>& interval);
  void drop_queued();
  bool has_work() const { return taken_ || !queue_.empty() || backlog_; }

  // Takes the oldest interval, and gives the number of its ticket.
  std::uint64_t take();
  bool has_taken() const { return taken_ != nullptr; }

  // These two run the sink's code, so the mutex must not be held. The first writes what was taken,
  // merged into what earlier writes failed on. With no memory for that it throws, and loses
  // nothing.
  Status write_taken();
  void destroy_sink();

  // Whether the calling thread is in this sink's code.
  bool is_caller() const;

  // Of the last attempt.
  Status outcome() const;
  std::string label() const;

  SinkId id = SinkId::kNone;
  std::unique_ptr<Sink> sink;
  std::string name;
  Origin origin = Origin::kCode;

  std::uint64_t offered = 0;
  std::uint64_t tried = 0;
  Status last;
  bool lacked_memory = false;  // The last attempt was cut short by that, with no Status to show.
  bool ended_thread = false;   // Likewise, by a pthread_exit in the sink.

  std::optional<pthread_t> thread;  // Until it is joined.
  bool running = false;
  bool writing = false;
  bool closing = false;
  // A fork waits for the write in progress until then. So a write that blocks delays only the forks
  // of its first moments, and none if the write before it was as slow.
  std::chrono::steady_clock::time_point forks_wait_until;
  bool was_slow = false;

 private:
  // What the sink has yet to get, newest first. An interval is always in exactly one of them, so
  // none is lost or repeated if the work is cut short.
  std::shared_ptr<const Snapshot> backlog_;  // All that came after a full queue, merged.
  std::deque<std::shared_ptr<const Snapshot>> queue_;
  std::shared_ptr<const Snapshot> taken_;  // About to be merged into `owed_`.
  std::shared_ptr<const Snapshot> owed_;   // Being written, or left by writes that failed.
};

}  // namespace perfscope::collect
