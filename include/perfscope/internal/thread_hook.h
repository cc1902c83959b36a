// What the wrapper of pthread_create in perfscope::threads needs of the library.
#ifndef PERFSCOPE_INTERNAL_THREAD_HOOK_H_
#define PERFSCOPE_INTERNAL_THREAD_HOOK_H_

#include <perfscope/internal/export.h>

// A thread's creator calls it with false, and learns whether new threads are observed. If so, the
// new thread calls it with true.
extern "C" PERFSCOPE_API bool perfscope_thread_hook(bool in_new_thread) noexcept;

#endif  // PERFSCOPE_INTERNAL_THREAD_HOOK_H_
