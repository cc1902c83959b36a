// perfscope::threads: linked into a program, it has each new thread observed from its first
// instruction, and so also those that end before they could be found.
#include <threads.h>

#include "sdk/preload/wrap.h"

// The linker is asked for this name, since nothing of a program's own may refer to pthread_create.
// Its value makes a static link keep glibc's code for creating threads.
extern "C" const auto perfscope_wraps_threads = thrd_create;

extern "C" PERFSCOPE_API int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                            void* (*routine)(void*), void* argument) noexcept {
  return perfscope::preload::create_thread(thread, attributes,
                                           {perfscope_thread_hook, routine, argument});
}
