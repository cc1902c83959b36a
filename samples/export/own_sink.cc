// A sink of your own: this one prints how often each scope ran.
#include <perfscope/perfscope.h>

#include <iostream>

struct CallPrinter : perfscope::Sink {
  perfscope::Status write(const perfscope::Snapshot& interval) override {
    for (const perfscope::ScopeRow& row : interval.scopes) {
      std::cout << row.path.back() << " ran " << row.calls << " times\n";
    }
    return {};
  }
};

int main() {
  perfscope::add_sink(std::make_unique<CallPrinter>());
  for (int i = 0; i < 3; ++i) PERF_SCOPE("step");
}
