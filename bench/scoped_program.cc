// Programs that scopes slow down a lot. bench/overhead.py compares them with themselves compiled
// out.
#include <perfscope/scope.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>
#include <thread>
#include <unordered_set>
#include <vector>

#include "tests/support/multiply.h"

namespace {

using perfscope::test::multiply;

void small_scopes(int calls, int steps) {
  PERF_SCOPE("all");
  for (int i = 0; i < calls; ++i) {
    PERF_SCOPE("small");
    multiply(steps);
  }
}

void work_between_scopes() {
  PERF_SCOPE("all");
  for (int i = 0; i < 5'000'000; ++i) {
    multiply(40);
    PERF_SCOPE("empty");
  }
}

// Each is a chain too, but with no scopes the CPU begins the next before this one is done.
void hashes() {
  const std::vector<unsigned char> key(64, 'k');
  for (unsigned i = 0; i < 5'000'000; ++i) {
    PERF_SCOPE("hash");
    unsigned long hash = i;
    for (const unsigned char byte : key) hash = (hash ^ byte) * 1099511628211UL;
    asm volatile("" : "+r"(hash));
  }
}

// Unlike a chain of multiplications, this keeps the CPU too busy to hide any of a scope's cost.
void sums() {
  std::vector<unsigned> values(128, 1);
  for (int i = 0; i < 5'000'000; ++i) {
    PERF_SCOPE("sum");
    unsigned sum = 0;
    for (const unsigned value : values) {
      sum += value;
      asm volatile("" : "+r"(sum));
    }
  }
}

void texts() {
  char text[32];
  for (int i = 0; i < 3'000'000; ++i) {
    PERF_SCOPE("text");
    if (std::snprintf(text, sizeof text, "row %d", i) < 0) _exit(1);
  }
}

void lookups() {
  std::unordered_set<unsigned> keys;
  for (unsigned i = 0; i < 3000; ++i) keys.insert(i * i % 5000);
  std::size_t found = 0;
  for (unsigned i = 0; i < 20'000'000;) {
    PERF_SCOPE("lookups");
    for (const unsigned end = i + 4; i < end; ++i) found += keys.count(i * 2654435761U % 5000);
  }
  if (found == 0) _exit(1);
}

void ping_pong() {
  int there[2];
  int back[2];
  if (pipe(there) != 0 || pipe(back) != 0) _exit(1);
  const auto play = [](int from, int to, bool serves) {
    char ball = 0;
    if (serves && write(to, &ball, 1) != 1) _exit(1);
    for (int i = 0; i < 50'000; ++i) {
      PERF_SCOPE("turn");
      if (read(from, &ball, 1) != 1 || write(to, &ball, 1) != 1) _exit(1);
    }
  };
  std::thread other(play, there[0], back[1], false);
  play(back[0], there[1], true);
  other.join();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (name == "tiny") small_scopes(10'000'000, 4);
  if (name == "short") small_scopes(10'000'000, 20);
  if (name == "small") small_scopes(5'000'000, 60);
  if (name == "few_small") small_scopes(500'000, 500);
  if (name == "between") work_between_scopes();
  if (name == "hashes") hashes();
  if (name == "sums") sums();
  if (name == "texts") texts();
  if (name == "lookups") lookups();
  if (name == "ping_pong") ping_pong();
  for (int i = 0; name == "threads" && i < 3000; ++i) std::thread(small_scopes, 10, 100).join();
}
