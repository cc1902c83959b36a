// System calls that leave the host alone: they keep errno and are no cancellation points.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfscope::base {

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// The result, or minus the error number.
template <typename... Args>
long system_call(long number, Args... args) {
  const KeepErrno keep_errno;
  const long result = syscall(number, args...);
  return result == -1 ? -errno : result;
}

// "EACCES (Permission denied)", in any locale.
std::string describe_errno(int error);

// The start of a file, trimmed, in `buffer`; empty if it cannot be read. Allocates nothing.
std::string_view read_into(const char* path, char* buffer, std::size_t size);

// A whole small file, trimmed.
std::optional<std::string> read_file(const std::string& path);

// The names in a folder, sorted, without hidden ones.
std::vector<std::string> list_folder(const std::string& path);

// Whether /proc is there, and numbers threads as this process does. It may be missing after a
// chroot, or belong to another PID namespace.
bool can_list_threads();

inline int this_tid() { return static_cast<int>(system_call(SYS_gettid)); }

// Whether the kernel still knows of this thread of the process.
inline bool is_thread_alive(int tid) { return system_call(SYS_tgkill, getpid(), tid, 0) != -ESRCH; }

// The ids of the process's threads, ascending; none unless can_list_threads().
std::vector<int> list_threads();

// A field of /proc/self/stat, counted from the state; empty without /proc. Allocates nothing.
std::string_view process_status(std::size_t field, char (&buffer)[1024]);

// How many CPUs the main thread may run on; at least 1. Allocates nothing.
unsigned usable_cpus();

// Where sysfs is mounted. Tests point it at a tree of their own before the library starts.
extern const char* sysfs_root;

}  // namespace perfscope::base
