// A host whose own fork handler runs after the library's, and so in the middle of a fork.
#include <perfscope/perfscope.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tests/support/scenario.h"

using namespace perfscope::test;

namespace {

const std::function<void()>* handler = nullptr;

// Handlers run in reverse order, and this is earlier than any constructor.
[[gnu::section(".preinit_array"), gnu::used]] void (*const install)() = [] {
  pthread_atfork([] { (*handler)(); }, nullptr, nullptr);
};

void add_label() {
  perfscope::Options options;
  options.labels = {{"service", "search"}};
  require(perfscope::configure(options).ok(), "configure");
}

void fork_with(const std::function<void()>& in_mid_fork) {
  handler = &in_mid_fork;
  in_child([] {
    fact("labels_in_child", perfscope::snapshot().labels.size());
    _exit(0);
  });
}

}  // namespace

SCENARIO(configure_during_a_fork) {
  std::atomic<bool> is_forking{false};
  std::thread other([&] {
    while (!is_forking) sleep_us(100);
    add_label();
  });
  fork_with([&] {
    is_forking = true;
    sleep_us(200'000);
  });
  other.join();
  fact("labels_in_parent", perfscope::snapshot().labels.size());
}

SCENARIO(handler_waits_for_configure) {
  fork_with([] { std::thread(add_label).join(); });
}

SCENARIO(handler_calls_configure) {
  fork_with([] {
    const double start = monotonic_ns();
    add_label();
    fact("waited_ms", (monotonic_ns() - start) / 1e6);
  });
}
