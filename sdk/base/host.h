// Manners towards the host program, for everything off the scope path.
#pragma once

#include <pthread.h>

#include <functional>
#include <optional>

#include "sdk/base/compiler.h"
#include "sdk/base/system.h"

namespace perfscope::base {

// Whether this thread is doing the library's own work, and so may hold its locks.
extern PERFSCOPE_THREAD_LOCAL bool inside_library;

// Marks the library's own work. Meanwhile the thread cannot be cancelled, and it gets its errno
// back.
class LibraryWork {
 public:
  LibraryWork() {
    inside_library = true;
    compiler_fence();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  LibraryWork(const LibraryWork&) = delete;
  LibraryWork& operator=(const LibraryWork&) = delete;
  ~LibraryWork() {
    pthread_setcancelstate(cancel_state_, nullptr);
    compiler_fence();
    inside_library = was_inside_;
  }

 private:
  KeepErrno keep_errno_;
  bool was_inside_ = inside_library;
  int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

// Starts a joinable thread of the library's own, with every signal blocked, or fails with nullopt.
// `name` is "perfscope-" and up to 5 bytes. An exception ends the thread and nothing else.
std::optional<pthread_t> start_thread(const char* name, std::function<void()> body);

// Whether the main thread has called pthread_exit. The process then ends with its last thread.
bool has_main_thread_ended();

// If, besides, only the library's threads are left, they would keep it alive for ever. Then this
// exits, as the host's last thread would have; once, however many of them call it.
void exit_if_host_has_ended();

// Whether thread `tid` of this process is one of the library's, of any copy of it.
bool is_library_thread(int tid);

}  // namespace perfscope::base
