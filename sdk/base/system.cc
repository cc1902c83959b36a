#include "sdk/base/system.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "sdk/base/text.h"

namespace perfscope::base {
namespace {

// Hands each piece of the file to `take` until it returns false. Fails if it cannot be read.
template <typename Take>
bool read_pieces(const char* path, char* buffer, std::size_t size, Take take) {
  const long fd = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return false;
  long got = 0;
  do {
    got = system_call(SYS_read, fd, buffer, size);
  } while (got > 0 && take(std::string_view(buffer, static_cast<std::size_t>(got))));
  system_call(SYS_close, fd);
  return got >= 0;
}

}  // namespace

const char* sysfs_root = "/sys";

std::string describe_errno(int error) {
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 32)
  if (const char* name = strerrorname_np(error)) {
    return std::string(name) + " (" + strerrordesc_np(error) + ")";
  }
#endif
  return "error " + std::to_string(error);
}

std::string_view read_into(const char* path, char* buffer, std::size_t size) {
  std::string_view text;
  read_pieces(path, buffer, size, [&](std::string_view piece) {
    text = piece;
    return false;
  });
  return trim(text);
}

std::optional<std::string> read_file(const std::string& path) {
  constexpr std::size_t kLargest = 1 << 20;
  std::string text;
  char buffer[1024];
  const auto take = [&](std::string_view piece) { return text.append(piece).size() < kLargest; };
  if (!read_pieces(path.c_str(), buffer, sizeof buffer, take)) return std::nullopt;
  return std::string(trim(text));
}

std::string_view process_status(std::size_t field, char (&buffer)[1024]) {
  std::string_view rest = read_into("/proc/self/stat", buffer, sizeof buffer);
  rest = trim(rest.substr(rest.rfind(')') + 1));
  for (; field > 0; --field) rest = cut(rest, ' ').after.value_or("");
  return cut(rest, ' ').before;
}

unsigned usable_cpus() {
  std::uint64_t mask[128] = {};  // The most that a kernel can be built for.
  system_call(SYS_sched_getaffinity, getpid(), sizeof mask, mask);
  int count = 0;
  for (const std::uint64_t word : mask) count += __builtin_popcountll(word);
  return static_cast<unsigned>(std::max(count, 1));
}

std::vector<std::string> list_folder(const std::string& path) {
  const KeepErrno keep_errno;
  std::vector<std::string> names;
  if (DIR* folder = opendir(path.c_str())) {
    while (const dirent* entry = readdir(folder)) {
      if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
    closedir(folder);
  }
  std::sort(names.begin(), names.end());
  return names;
}

bool can_list_threads() {
  char pid[32];
  const long size = system_call(SYS_readlinkat, AT_FDCWD, "/proc/self", pid, sizeof pid);
  return size > 0 && parse_unsigned({pid, static_cast<std::size_t>(size)}, 10) == getpid();
}

std::vector<int> list_threads() {
  std::vector<int> threads;
  if (!can_list_threads()) return threads;
  for (const std::string& name : list_folder("/proc/self/task")) {
    if (const auto tid = parse_unsigned(name, 10)) threads.push_back(static_cast<int>(*tid));
  }
  std::sort(threads.begin(), threads.end());
  return threads;
}

}  // namespace perfscope::base
