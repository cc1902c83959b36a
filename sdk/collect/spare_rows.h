// The rows of an interval that the sinks are done with, kept so that the next can use their memory.
//
// A row is a dozen small blocks. To free and allocate them in each interval would scatter them over
// the heap, and then every pass over the rows would wait for the cache.
#pragma once

#include <perfscope/snapshot.h>

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace perfscope::collect {

// Thread-safe. It must outlive the intervals that it has shared.
class SpareRows {
 public:
  // The interval's rows come back here when its last owner lets go.
  std::shared_ptr<Snapshot> share(Snapshot interval) {
    return {new Snapshot(std::move(interval)), [this](Snapshot* done) {
              const std::unique_ptr<Snapshot> owner(done);
              // In a forked child, the lock may be held by a thread that is gone.
              const std::unique_lock lock(mutex_, std::try_to_lock);
              if (lock.owns_lock()) rows_.swap(done->scopes);
            }};
  }

  std::vector<ScopeRow> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(rows_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<ScopeRow> rows_;
};

// Builds a map out of an old one, whose entry is used again wherever it has the same name.
template <typename T>
class Refill {
 public:
  explicit Refill(ByName<T> old) : map_(std::move(old)), next_(map_.begin()) {}
  Refill(const Refill&) = delete;
  Refill& operator=(const Refill&) = delete;

  // Names must ascend.
  void add(const std::string& name, T value) {
    int order = 1;
    while (next_ != map_.end() && (order = next_->first.compare(name)) < 0) {
      next_ = map_.erase(next_);
    }
    if (order == 0) {
      (next_++)->second = std::move(value);
    } else {
      map_.emplace_hint(next_, name, std::move(value));
    }
  }

  // Only what was added.
  ByName<T> finish() && {
    map_.erase(next_, map_.end());
    return std::move(map_);
  }

 private:
  ByName<T> map_;
  typename ByName<T>::iterator next_;  // From here on, the entries are old.
};

}  // namespace perfscope::collect
