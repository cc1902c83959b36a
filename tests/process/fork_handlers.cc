// A host whose own fork handlers run inside the library's, and so in the middle of a fork.
#include <perfscope/perfscope.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "tests/support/scenario.h"

using namespace perfscope::test;

namespace {

const std::function<void()>* handler = nullptr;

// The first argument says which handler it is.
void handle(const char* stage) {
  if (argument(0) == stage) (*handler)();
}

// This is earlier than any constructor, and the first handlers are the nearest to the fork.
[[gnu::section(".preinit_array"), gnu::used]] void (*const install)() = [] {
  pthread_atfork([] { handle("prepare"); }, [] { handle("parent"); }, [] { handle("child"); });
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

// It reports each row's calls as a fact, under its own name and the row's.
perfscope::SinkId add_counter(const std::string& name) {
  struct Counter : perfscope::Sink {
    perfscope::Status write(const perfscope::Snapshot& interval) override {
      for (const perfscope::ScopeRow& row : interval.scopes) {
        fact((sink_name + "_" + row.path.back()).c_str(), row.calls);
      }
      return {};
    }
    std::string sink_name;
  };
  auto counter = std::make_unique<Counter>();
  counter->sink_name = name;
  return perfscope::add_sink(std::move(counter));
}

void call(const char* name) { PERF_SCOPE_DYNAMIC(name); }

void fork_with_sinks(const std::function<void(perfscope::SinkId spare)>& in_mid_fork) {
  add_counter("old");
  const perfscope::SinkId spare = add_counter("spare");
  const std::function<void()> with_spare = [&] { in_mid_fork(spare); };
  handler = &with_spare;
  in_child([] { call("child"); });
  call("parent");
}

void change_sinks(perfscope::SinkId spare) {
  require(perfscope::remove_sink(spare).ok(), "remove_sink");
  add_counter("new");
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

SCENARIO(handler_changes_sinks) {
  fork_with_sinks([](perfscope::SinkId spare) {
    change_sinks(spare);
    call("flushed");
    require(perfscope::flush().ok(), "flush");
    call("handler");
  });
}

SCENARIO(handler_waits_for_a_change_of_sinks) {
  fork_with_sinks([](perfscope::SinkId spare) { std::thread(change_sinks, spare).join(); });
}
