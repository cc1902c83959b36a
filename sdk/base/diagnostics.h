// The library's own lines on stderr.
#pragma once

#include <perfscope/status.h>

#include <csignal>
#include <string_view>

namespace perfscope::base {

// While it lives, a write by this thread fails with EPIPE or EFBIG instead of raising a signal.
class QuietWrites {
 public:
  QuietWrites();
  QuietWrites(const QuietWrites&) = delete;
  QuietWrites& operator=(const QuietWrites&) = delete;
  ~QuietWrites();

 private:
  sigset_t mask_before_{};
  sigset_t pending_before_{};
};

// Writes "perfscope: TEXT" as one line. Rather than block, it drops the line. Allocates nothing.
void warn_raw(std::string_view text);

inline void warn(const Status& problem) { warn_raw(problem.message()); }

}  // namespace perfscope::base
