// What an empty scope costs in instructions. It runs in the arm64 guest, where the count is exact.
#include <cstdio>

#include "tests/guest/scope_cost.h"

int main() {
  using perfscope::test::instructions_per_scope;
  std::printf("%-52s %6.1f instructions\n", "guest, cycles+instructions read on every call",
              instructions_per_scope("cycles,instructions", perfscope::kBudgetOff));
  std::printf("%-52s %6.1f instructions\n", "guest, a call that is not read",
              instructions_per_scope("task-clock,context-switches", 0.01));
  return 0;
}
