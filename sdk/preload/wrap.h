// Creates a thread that opens its counters before it runs any of the host's code.
#pragma once

#include <dlfcn.h>
#include <perfscope/internal/thread_hook.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

// A sanitizer's own pthread_create, and the one in a static program's glibc.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] decltype(pthread_create) __interceptor_pthread_create;
[[gnu::weak, gnu::visibility("default")]] decltype(pthread_create) __pthread_create;
}

namespace perfscope::preload {

using ThreadHook = bool (*)(bool in_new_thread);

struct Launch {
  ThreadHook hook;
  void* (*routine)(void*);
  void* argument;
};

// It has nothing to clean up, so that pthread_exit and cancellation pass through it.
inline void* run_launch(void* memory) {
  const Launch launch = *static_cast<Launch*>(memory);
  std::free(memory);
  launch.hook(true);
  return launch.routine(launch.argument);
}

// The C library's function of that name. Any thread finds the same.
template <typename Function>
Function* find_next(const char* name, std::atomic<Function*>& next) {
  if (next == nullptr) next = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  return next;
}

using Create = int (*)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);

inline Create next_create() {
  if (__interceptor_pthread_create != nullptr) return __interceptor_pthread_create;
  if (__pthread_create != nullptr) return __pthread_create;
  static std::atomic<Create> next{nullptr};
  return find_next("pthread_create", next);
}

inline int create_thread(pthread_t* thread, const pthread_attr_t* attributes,
                         const Launch& launch) {
  const Create create = next_create();
  if (create == nullptr) return ENOSYS;
  auto* copy = static_cast<Launch*>(launch.hook(false) ? std::malloc(sizeof launch) : nullptr);
  if (copy == nullptr) return create(thread, attributes, launch.routine, launch.argument);
  *copy = launch;
  const int error = create(thread, attributes, run_launch, copy);
  if (error != 0) std::free(copy);
  return error;
}

}  // namespace perfscope::preload
