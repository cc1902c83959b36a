// A coroutine that moves between threads: once holding a scope across the move, once using Task.
#include <perfscope/perfscope.h>

#include <coroutine>
#include <cstdio>
#include <thread>

int enabled(int);
int disabled(int);

namespace {

struct Job {
  struct promise_type {
    Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

Job careless() {
  PERF_SCOPE("across");
  co_await std::suspend_always();
}

Job careful() {
  const perfscope::Context context = perfscope::Context::current();
  co_await std::suspend_always();
  const perfscope::Task task(context);
  PERF_SCOPE("resumed");
}

}  // namespace

int main() {
  std::printf("enabled=%d\ndisabled=%d\n", enabled(0), disabled(0));
  PERF_SCOPE("request");
  for (const auto start : {careless, careful}) {
    std::thread([job = start()] { job.handle.resume(); }).join();
    PERF_SCOPE("next");
  }
  return 0;
}
