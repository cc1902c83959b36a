// Scopes that end in unusual ways, and more of them than the limits allow.
#include <perfscope/perfscope.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/support/scenario.h"

using namespace perfscope::test;

namespace {

std::jmp_buf landing;

[[gnu::noinline]] void jump_from_depth(int depth) {
  volatile char padding[3000] = {};
  PERF_SCOPE("left");
  PERF_BYTES(100 + padding[0]);
  { PERF_SCOPE("finished"); }
  if (depth > 0) jump_from_depth(depth - 1);
  if (depth == 0) std::longjmp(landing, 1);
}

[[gnu::noinline]] void later() { PERF_SCOPE("later"); }

// Its scope lies deeper in the stack than those that were left.
[[gnu::noinline]] void later_and_deeper() {
  volatile char padding[20'000];
  padding[0] = 0;
  later();
  padding[1] = padding[0];
}

[[gnu::noinline]] void jump_and_land(int depth, void (*then)()) {
  if (setjmp(landing) == 0) jump_from_depth(depth);
  then();
  asm volatile("");
}

void pong(int depth);

[[gnu::noinline]] void ping(int depth, bool mutual) {
  PERF_SCOPE("ping");
  if (depth == 1) sleep_us(20'000);
  if (depth > 1) mutual ? pong(depth - 1) : ping(depth - 1, false);
}

[[gnu::noinline]] void pong(int depth) {
  PERF_SCOPE("pong");
  if (depth == 1) sleep_us(20'000);
  if (depth > 1) ping(depth - 1, true);
}

class Fibre {
 public:
  explicit Fibre(void (*body)()) {
    getcontext(&own_);
    own_.uc_stack = {stack_, 0, kStack};
    own_.uc_link = &caller_;
    makecontext(&own_, body, 0);
  }
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  ~Fibre() { munmap(stack_, kStack); }

  void resume() { swapcontext(&caller_, &(running = this)->own_); }
  static void suspend() { swapcontext(&running->own_, &running->caller_); }

 private:
  static constexpr std::size_t kStack = 256 << 10;
  static inline Fibre* running = nullptr;

  void* stack_ = mmap(nullptr, kStack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ucontext_t own_{};
  ucontext_t caller_{};
};

void suspending() {
  PERF_SCOPE("fibre");
  Fibre::suspend();
}

}  // namespace

SCENARIO(exception) {
  PERF_SCOPE("outer");
  try {
    PERF_SCOPE("a");
    PERF_SCOPE("b");
    throw std::runtime_error("");
  } catch (const std::runtime_error&) {
    later();
  }
}

SCENARIO(cancellation) {
  static std::atomic<bool> inside{false};
  const auto body = [](void*) -> void* {
    PERF_SCOPE("cancelled");
    inside = true;
    int state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    while (inside) sleep_us(100);
    pthread_setcancelstate(state, nullptr);
    later();  // A cancellation is pending, and none of this may act on it.
    perfscope::flush();
    later();
    pthread_testcancel();
    return nullptr;
  };
  pthread_t thread{};
  pthread_create(&thread, nullptr, body, nullptr);
  while (!inside) sleep_us(100);
  pthread_cancel(thread);
  inside = false;
  void* result = nullptr;
  pthread_join(thread, &result);
  require(result == PTHREAD_CANCELED, "the thread was cancelled");
}

SCENARIO(longjmp) {
  const auto jumps = [](int) {
    PERF_SCOPE("outer");
    for (int i = 0; i < 10; ++i) {
      if (argument(0) == "sibling") jump_and_land(2, later);
      if (argument(0) == "deeper") jump_and_land(2, later_and_deeper);
      if (argument(0) == "again") jump_and_land(0, [] {});
    }
  };
  jumps(0);
  on_threads(1, jumps);
  later();
}

SCENARIO(out_of_order) {
  perfscope::Scope first("first");
  perfscope::Scope second("second");
  first.end();
  later();
  second.end();
  later();
}

SCENARIO(ended_on_another_thread) {
  for (int i = 0; i < 10; ++i) {
    std::optional<perfscope::Scope> scope("travelling");
    on_threads(1, [&](int) {
      std::optional<perfscope::Scope> own;
      if (i % 2 == 0) own.emplace("travelling");
      scope.reset();
    });
    later();
  }
}

SCENARIO(fibres) {
  PERF_SCOPE("scheduler");
  {
    Fibre whole([] { later(); });
    whole.resume();
  }
  Fibre moving(suspending);
  moving.resume();
  on_threads(1, [&](int) { moving.resume(); });
  { PERF_SCOPE("after a move"); }
  Fibre first(suspending);
  Fibre second(suspending);
  for (Fibre* fibre : {&first, &second, &first, &second}) fibre->resume();
  Fibre(suspending).resume();  // Its stack is unmapped with the scope still open.
  PERF_SCOPE("after a free");
}

SCENARIO(toggling) {
  std::atomic<int> running{8};
  std::thread toggler([&] {
    for (bool on = false; running > 0; on = !on) {
      perfscope::set_enabled(on);
      sleep_us(1000);
    }
  });
  on_threads(8, [&](int) {
    for (const double start = monotonic_ns(); monotonic_ns() - start < 500e6;) {
      PERF_SCOPE("outer");
      PERF_BYTES(1);
      for (int i = 0; i < 20; ++i) {
        PERF_SCOPE("inner");
        PERF_BYTES(1000);
        PERF_ITEMS(1);
      }
      PERF_BYTES(1);
    }
    --running;
  });
  toggler.join();
}

// Scopes are never on for as long as a calibration takes.
SCENARIO(toggling_fast) {
  std::signal(SIGALRM, [](int) {
    static std::atomic<unsigned> flips{0};
    perfscope::set_enabled(++flips % 2 == 0);
  });
  const itimerval period{{0, 100}, {0, 100}};
  require(setitimer(ITIMER_REAL, &period, nullptr) == 0, "setitimer");
  for (int i = 0; i < 100'000; ++i) {
    PERF_SCOPE("step");
    for (const double start = monotonic_ns(); monotonic_ns() - start < 2000;) continue;
  }
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
}

SCENARIO(switched_off_inside_a_scope) {
  PERF_SCOPE("outer");
  perfscope::set_enabled(false);
  later();
  PERF_BYTES(1);
  {
    PERF_SCOPE("skipped");
    perfscope::set_enabled(true);
    PERF_BYTES(1000);
  }
  later();
  perfscope::set_enabled(false);
}

SCENARIO(recursion) {
  const auto body = [](void*) -> void* {
    ping(static_cast<int>(number(0)), argument(1) == "mutual");
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 20);
  pthread_t thread{};
  pthread_create(&thread, &attributes, body, nullptr);
  pthread_join(thread, nullptr);
}

SCENARIO(many_names) {
  PERF_SCOPE("outer");
  const long before = resident_kib();
  for (long i = 0, count = number(0); i < count; ++i) {
    PERF_SCOPE_DYNAMIC("user-" + std::to_string(i));
    PERF_BYTES(1);
  }
  fact("growth_kib", resident_kib() - before);
}

SCENARIO(huge_name) {
  for (const char letter : {'x', 'y'}) {
    PERF_SCOPE_DYNAMIC(std::string(1 << 20, letter));
  }
  PERF_SCOPE("(overflow)");
}

// The handler's stack lies above the frames of the scopes that it interrupts.
SCENARIO(handler_on_its_own_stack) {
  char stack[64 << 10];
  const stack_t alternate{stack, 0, sizeof stack};
  struct sigaction action {};
  action.sa_handler = [](int) { PERF_SCOPE("handler"); };
  action.sa_flags = SA_ONSTACK;
  require(sigaltstack(&alternate, nullptr) == 0 && sigaction(SIGUSR1, &action, nullptr) == 0,
          "the handler");
  void (*volatile interrupted)() = [] {
    PERF_SCOPE("interrupted");
    raise(SIGUSR1);
  };
  interrupted();
  const stack_t none{nullptr, SS_DISABLE, 0};
  sigaltstack(&none, nullptr);
}
