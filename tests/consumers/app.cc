// A user's program, built outside the checkout in each supported way.
#include <perfscope/perfscope.h>

#include <cstdio>
#include <vector>

int main() {
  for (int i = 0; i < 3; ++i) {
    PERF_SCOPE("consumer");
    std::vector<char> memory(1 << 20, 1);
    PERF_BYTES(memory.size());
  }
  std::printf("perfscope %s\n", PERFSCOPE_VERSION_STRING);
  return perfscope::snapshot().find({"consumer"}) != nullptr ? 0 : 1;
}
