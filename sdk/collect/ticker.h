// Calls a function periodically on a thread of its own, which exists only while a period is set.
#pragma once

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

namespace perfscope::collect {

class Ticker {
 public:
  Ticker(const char* thread_name, std::function<void()> tick)
      : thread_name_(thread_name), tick_(std::move(tick)) {}

  // Zero stops it, after any tick in progress. Fails if no thread can be had. One caller at a time.
  bool set_period(std::chrono::nanoseconds period);

 private:
  void run();

  const char* thread_name_;
  std::function<void()> tick_;
  std::optional<pthread_t> thread_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::chrono::nanoseconds period_{0};
};

}  // namespace perfscope::collect
