// Hints to the compiler, and the one kind of atomic that the recording side uses.
#pragma once

#include <atomic>

#define PERFSCOPE_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define PERFSCOPE_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
#define PERFSCOPE_ALWAYS_INLINE [[gnu::always_inline]] inline

// A function that its callers know nothing of, as if it were in another library.
#if defined(__clang__)
#define PERFSCOPE_OPAQUE [[gnu::noinline]]
#else
#define PERFSCOPE_OPAQUE [[gnu::noipa]]
#endif

// A thread-local with no constructor. It must not be "initial-exec": see static_tls.h.
#define PERFSCOPE_THREAD_LOCAL __attribute__((visibility("hidden"))) __thread

namespace perfscope::base {

// Keeps the compiler from moving memory accesses across; a signal handler sees them in order.
PERFSCOPE_ALWAYS_INLINE void compiler_fence() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

// A word with one writer at a time and any number of readers. Every operation is a plain load or
// store: there is never a locked instruction.
template <typename T>
class Shared {
 public:
  constexpr Shared() = default;
  constexpr explicit Shared(T value) : value_(value) {}

#if defined(__aarch64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
  // The same instructions; but for an atomic, GCC spends one more on working out the address.
  PERFSCOPE_ALWAYS_INLINE T get() const { return static_cast<const volatile T&>(value_); }
  PERFSCOPE_ALWAYS_INLINE void set(T value) { static_cast<volatile T&>(value_) = value; }
#else
  PERFSCOPE_ALWAYS_INLINE T get() const { return __atomic_load_n(&value_, __ATOMIC_RELAXED); }
  PERFSCOPE_ALWAYS_INLINE void set(T value) { __atomic_store_n(&value_, value, __ATOMIC_RELAXED); }
#endif
  PERFSCOPE_ALWAYS_INLINE void add(T amount) { set(get() + amount); }

  // A reader that acquires a published value also sees all that was written before it.
  PERFSCOPE_ALWAYS_INLINE T acquire() const { return __atomic_load_n(&value_, __ATOMIC_ACQUIRE); }
  PERFSCOPE_ALWAYS_INLINE void publish(T value) {
    __atomic_store_n(&value_, value, __ATOMIC_RELEASE);
  }

 private:
  T value_{};  // Not a std::atomic, so that a struct of these can be a constant.
};

}  // namespace perfscope::base
