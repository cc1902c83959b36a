#include "sdk/collect/ticker.h"

#include <algorithm>
#include <new>

#include "sdk/base/host.h"

namespace perfscope::collect {
namespace {

constexpr std::chrono::seconds kBetweenLooks{1};

}  // namespace

bool Ticker::set_period(std::chrono::nanoseconds period) {
  {
    const std::lock_guard lock(mutex_);
    period_ = period;
  }
  changed_.notify_all();
  if (period.count() != 0) {
    if (!thread_) thread_ = base::start_thread(thread_name_, [this] { run(); });
    return thread_.has_value();
  }
  if (thread_) pthread_join(*std::exchange(thread_, std::nullopt), nullptr);
  return true;
}

void Ticker::run() {
  using std::chrono::steady_clock;
  std::unique_lock lock(mutex_);
  steady_clock::time_point last = steady_clock::now();
  steady_clock::time_point next_look = last + kBetweenLooks;
  while (period_.count() != 0) {
    const std::chrono::nanoseconds period = period_;
    const steady_clock::time_point wake = std::min(last + period, next_look);
    if (changed_.wait_until(lock, wake, [&] { return period_ != period; })) continue;
    lock.unlock();
    try {
      if (wake == next_look) {
        next_look = steady_clock::now() + kBetweenLooks;
        base::exit_if_host_has_ended();
      } else {
        tick_();
      }
    } catch (const std::bad_alloc&) {  // The next tick may find memory again.
    }
    lock.lock();
    // It keeps the beat; but after a slow tick it rests for half a period, and does not catch up.
    if (wake == last + period) last = std::max(last + period, steady_clock::now() - period / 2);
  }
}

}  // namespace perfscope::collect
