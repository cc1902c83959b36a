// Loads, runs and unloads two plug-ins in turn. It does not link the library itself.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "tests/support/scenario.h"

using namespace perfscope::test;

int main(int argc, char** argv) {
  require(argc == 4, "usage: plugin_host FIRST SECOND ROUNDS");
  std::atomic<void (*)()> job{nullptr};
  std::atomic<bool> done{false};
  // This thread has scopes in the first plug-in, and outlives them all.
  std::thread survivor([&] {
    while (job == nullptr) sleep_us(100);
    job.load()();
    job = nullptr;
    while (!done) sleep_us(1000);
  });

  long memory = 0;
  int same_address = 0;
  void* last = nullptr;
  for (int round = 0, rounds = std::atoi(argv[3]); round < rounds; ++round) {
    void* plugin = dlopen(argv[1 + round % 2], RTLD_NOW);
    require(plugin != nullptr, dlerror());
    void* entry = dlsym(plugin, "run_plugin");
    same_address += entry == last;
    last = entry;
    reinterpret_cast<void (*)()>(entry)();
    if (round == 0) job = reinterpret_cast<void (*)()>(entry);
    while (job != nullptr) sleep_us(100);
    dlclose(plugin);
    if (round == 10) memory = resident_kib();
  }
  done = true;
  survivor.join();
  fact("growth_kib", resident_kib() - memory);
  fact("same_address", same_address);
  return 0;
}
