// Scopes before main and after it, and inside the program's own allocator.
#include <perfscope/perfscope.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>

namespace {

struct Global {
  Global() { PERF_SCOPE("global constructor"); }
  ~Global() { PERF_SCOPE("global destructor"); }
} global;

std::mutex heap_lock;
std::atomic<long> allocations{0};

}  // namespace

// The scope is inside the lock, so the library deadlocks if it allocates.
void* operator new(std::size_t size) {
  const std::lock_guard lock(heap_lock);
  PERF_SCOPE("operator new");
  ++allocations;
  return std::malloc(size == 0 ? 1 : size);
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return ::operator new(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  static std::mutex lock;
  const std::lock_guard held(lock);
  PERF_SCOPE("malloc");
  return __libc_malloc(size);
}
#endif

int main() {
  std::atexit([] { PERF_SCOPE("atexit"); });
  const auto allocate = [] {
    for (int i = 0; i < 1000; ++i) ::operator delete(::operator new(32));
  };
  std::thread first_scope_in_the_allocator(allocate);
  first_scope_in_the_allocator.join();
  {
    PERF_SCOPE("main");
    allocate();
  }
  perfscope::flush();
  std::printf("allocations=%ld\n", allocations.load());
  return 0;
}
