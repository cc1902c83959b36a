#include "sdk/collect/sink_worker.h"

#include <cxxabi.h>

#include <utility>

#include "sdk/base/compiler.h"
#include "sdk/base/text.h"
#include "sdk/model/merge.h"

namespace perfscope::collect {
namespace {

// A copy, since a merge that runs out of memory is left half done.
std::shared_ptr<const Snapshot> merged(const Snapshot& earlier, const Snapshot& later) {
  auto sum = std::make_shared<Snapshot>(earlier);
  model::append_interval(*sum, later);
  return sum;
}

PERFSCOPE_THREAD_LOCAL const SinkWorker* own_worker = nullptr;

class InSink {
 public:
  explicit InSink(const SinkWorker& worker) : before_(std::exchange(own_worker, &worker)) {}
  InSink(const InSink&) = delete;
  InSink& operator=(const InSink&) = delete;
  ~InSink() { own_worker = before_; }

 private:
  const SinkWorker* before_;
};

// The exception of pthread_exit has no object, so its reference is null.
__attribute__((no_sanitize("null"))) Status write_guarded(SinkWorker& worker,
                                                          const Snapshot& interval) {
  const char* remedy = "return an error Status from write() instead";
  try {
    const InSink in_sink(worker);
    return worker.sink->write(interval);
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

}  // namespace

bool is_in_sink() { return own_worker != nullptr; }

void SinkWorker::put(const std::shared_ptr<const Snapshot>& interval) {
  if (backlog_) {
    backlog_ = merged(*backlog_, *interval);
  } else if (queue_.size() < kLongestQueue) {
    queue_.push_back(interval);
  } else {
    backlog_ = interval;
  }
}

void SinkWorker::drop_queued() {
  queue_.clear();
  backlog_.reset();
}

std::uint64_t SinkWorker::take() {
  if (!taken_ && queue_.empty()) {
    taken_ = std::move(backlog_);
  } else if (!taken_) {
    taken_ = std::move(queue_.front());
    queue_.pop_front();
  }
  return queue_.empty() && !backlog_ ? offered : tried + 1;
}

Status SinkWorker::write_taken() {
  if (owed_) taken_ = merged(*owed_, *taken_);
  owed_ = std::move(taken_);
  const Status status = write_guarded(*this, *owed_);
  if (status.ok()) {
    owed_.reset();
    return {};
  }
  return Status::error(label() + " failed: " + status.cause(), status.remedy());
}

void SinkWorker::destroy_sink() {
  const InSink in_sink(*this);
  sink.reset();
}

bool SinkWorker::is_caller() const { return own_worker == this; }

Status SinkWorker::outcome() const {
  if (ended_thread) {
    return Status::error(label() + " ended its thread", "return from write() instead");
  }
  if (!lacked_memory) return last;
  return Status::error(label() + " ran out of memory", "raise the process's memory limit");
}

std::string SinkWorker::label() const { return "the sink " + base::quote(name); }

}  // namespace perfscope::collect
