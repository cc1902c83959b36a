#include "sdk/base/diagnostics.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>

#include <algorithm>

#include "sdk/base/system.h"

namespace perfscope::base {
namespace {

constexpr int kWriteSignals[] = {SIGPIPE, SIGXFSZ};

// A real stderr survives exec. With close-on-exec, descriptor 2 is some file of the host's.
bool stderr_is_ready() {
  if (system_call(SYS_fcntl, STDERR_FILENO, F_GETFD) != 0) return false;
  pollfd descriptor{STDERR_FILENO, POLLOUT, 0};
  timespec patience{0, 100'000'000};
  return system_call(SYS_ppoll, &descriptor, 1, &patience, nullptr, 0) == 1;
}

bool is_control(char c) { return static_cast<unsigned char>(c) < ' '; }

}  // namespace

QuietWrites::QuietWrites() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kWriteSignals) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, &mask_before_);
  sigpending(&pending_before_);
}

QuietWrites::~QuietWrites() {
  for (const int signal : kWriteSignals) {
    if (sigismember(&pending_before_, signal) == 1) continue;  // That one is the host's.
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    const timespec no_wait{};
    system_call(SYS_rt_sigtimedwait, &only, nullptr, &no_wait, _NSIG / 8);
  }
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void warn_raw(std::string_view text) {
  constexpr std::string_view kPrefix = "perfscope: ";
  char line[2048];
  text = text.substr(0, sizeof line - kPrefix.size() - 1);
  char* end = std::copy(kPrefix.begin(), kPrefix.end(), line);
  end = std::replace_copy_if(text.begin(), text.end(), end, is_control, ' ');
  *end++ = '\n';
  if (!stderr_is_ready()) return;
  const QuietWrites quiet;
  system_call(SYS_write, STDERR_FILENO, line, end - line);
}

}  // namespace perfscope::base
