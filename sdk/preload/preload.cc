// libperfscope_preload.so: the library, for a program that was built without it. If the program
// has a copy after all, this one stays off and only tells that one of new threads and processes.
#include <pty.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "sdk/base/note.h"
#include "sdk/preload/wrap.h"
#include "sdk/runtime/observation.h"

namespace perfscope {
namespace {

// Set at load. Threads that other libraries' constructors create earlier are found later.
std::atomic<preload::ThreadHook> hook{perfscope_thread_hook};

using preload::find_next;
using PauseHook = void(bool pause);
using ProcessHook = void(base::ProcessEvent);

// That of the copy that records. It is found at load, as a child cannot take the loader's lock.
std::atomic<ProcessHook*> process_hook{nullptr};

void tell_of_process(base::ProcessEvent event) {
  if (ProcessHook* tell = process_hook) tell(event);
}

// Calls a function that gives 0 in a new process. A fork handler would run too early: the
// allocator's own, or that of the program's copy, may be yet to come.
template <typename Function, typename... Arguments>
int call_and_observe_child(const char* name, std::atomic<Function*>& next, Arguments... arguments) {
  const int result = find_next(name, next)(arguments...);
  if (result == 0) tell_of_process(base::ProcessEvent::kForked);
  return result;
}

// These two may be called in a signal handler, so they are found at load.
std::atomic<pid_t (*)()> next_fork{nullptr};
std::atomic<void (*)(int)> next_exit{nullptr};

[[noreturn]] void finish_and_exit(int status) {
  tell_of_process(base::ProcessEvent::kExiting);
  if (const auto next = next_exit.load()) next(status);
  while (true) syscall(SYS_exit_group, status);
}

bool is_in_this_module(void* address) {
  Dl_info own{};
  Dl_info other{};
  return dladdr(&hook, &own) != 0 && dladdr(address, &other) != 0 &&
         own.dli_fbase == other.dli_fbase;
}

// Some namespaces are open only to a process of one thread, which the program has every right to
// think it is. So a refusal is tried again, with the library's threads out of the way.
int call_alone_if_refused(long number, int first, int second) {
  const auto call = [&] { return static_cast<int>(syscall(number, first, second)); };
  const int result = call();
  if (result == 0 || (errno != EINVAL && errno != EUSERS)) return result;
  std::array<PauseHook*, 16> copies{};
  std::size_t count = 0;
  base::for_each_copy<PauseHook, base::Note::kPauseHook>([&](PauseHook* copy) {
    if (count < copies.size()) copies[count++] = copy;
  });
  for (std::size_t i = 0; i < count; ++i) copies[i](true);
  const int again = call();
  for (std::size_t i = 0; i < count; ++i) copies[i](false);  // They keep errno.
  return again;
}

}  // namespace

bool runtime::is_spare_copy() {
  bool found = false;
  base::for_each_copy<bool(bool), base::Note::kThreadHook>([&](preload::ThreadHook copy) {
    if (found || is_in_this_module(reinterpret_cast<void*>(copy))) return;
    hook = copy;
    found = true;
  });
  base::for_each_copy<ProcessHook, base::Note::kProcessHook>([&](ProcessHook* copy) {
    const bool is_own = is_in_this_module(reinterpret_cast<void*>(copy));
    if (process_hook == nullptr && is_own != found) process_hook = copy;
  });
  tell_of_process(base::ProcessEvent::kUnloading);  // So that the copy knows that it will be told.
  find_next("fork", next_fork);
  find_next("_exit", next_exit);
  return found;
}

}  // namespace perfscope

extern "C" PERFSCOPE_API int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                            void* (*routine)(void*), void* argument) noexcept {
  return perfscope::preload::create_thread(thread, attributes,
                                           {perfscope::hook, routine, argument});
}

extern "C" PERFSCOPE_API int unshare(int flags) noexcept {
  return perfscope::call_alone_if_refused(SYS_unshare, flags, 0);
}

extern "C" PERFSCOPE_API int setns(int fd, int type) noexcept {
  return perfscope::call_alone_if_refused(SYS_setns, fd, type);
}

extern "C" PERFSCOPE_API pid_t fork() noexcept {
  return perfscope::call_and_observe_child("fork", perfscope::next_fork);
}

extern "C" PERFSCOPE_API int daemon(int keeps_folder, int keeps_streams) noexcept {
  static std::atomic<int (*)(int, int)> next{nullptr};
  return perfscope::call_and_observe_child("daemon", next, keeps_folder, keeps_streams);
}

extern "C" PERFSCOPE_API int forkpty(int* master, char* name, const termios* modes,
                                     const winsize* size) noexcept {
  static std::atomic<int (*)(int*, char*, const termios*, const winsize*)> next{nullptr};
  return perfscope::call_and_observe_child("forkpty", next, master, name, modes, size);
}

extern "C" PERFSCOPE_API int dlclose(void* module) noexcept {
  static std::atomic<int (*)(void*)> next{nullptr};
  perfscope::tell_of_process(perfscope::base::ProcessEvent::kUnloading);
  const int result = perfscope::preload::find_next("dlclose", next)(module);
  perfscope::tell_of_process(perfscope::base::ProcessEvent::kUnloading);
  return result;
}

extern "C" PERFSCOPE_API void _exit(int status) { perfscope::finish_and_exit(status); }

extern "C" PERFSCOPE_API void _Exit(int status) noexcept { perfscope::finish_and_exit(status); }
