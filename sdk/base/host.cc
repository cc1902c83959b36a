#include "sdk/base/host.h"

#include <sys/prctl.h>

#include <csignal>
#include <memory>
#include <utility>

#include "sdk/base/diagnostics.h"

namespace perfscope::base {
namespace {

struct Launch {
  const char* name;
  std::function<void()> body;
};

void* run_thread(void* argument) {
  inside_library = true;
  const std::unique_ptr<Launch> launch(static_cast<Launch*>(argument));
  prctl(PR_SET_NAME, launch->name);
  try {
    launch->body();
  } catch (const std::exception& error) {
    warn_raw(error.what());
  }
  return nullptr;
}

}  // namespace

PERFSCOPE_THREAD_LOCAL bool inside_library = false;

std::optional<pthread_t> start_thread(const char* name, std::function<void()> body) {
  auto launch = std::make_unique<Launch>(Launch{name, std::move(body)});
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // The new thread inherits the mask.
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, run_thread, launch.get());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) return std::nullopt;
  static_cast<void>(launch.release());  // NOLINT(bugprone-unused-return-value): the thread's now.
  return thread;
}

}  // namespace perfscope::base
