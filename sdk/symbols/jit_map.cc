#include "sdk/symbols/jit_map.h"

#include <sys/stat.h>
#include <unistd.h>

#include "sdk/base/clock.h"
#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/symbols/file_version.h"

namespace perfscope::symbols {
namespace {

constexpr std::size_t kMostFunctions = 1 << 18;
constexpr std::size_t kLongestJitName = 256;

// By CLOCK_REALTIME, and a little early, as file times are coarse; 0 if it is unknown.
std::uint64_t process_start_ns() {
  constexpr std::size_t kStartTime = 19;
  constexpr std::uint64_t kMarginNs = 20'000'000;
  char buffer[1024];
  const auto ticks = base::parse_unsigned(base::process_status(kStartTime, buffer), 10);
  if (!ticks) return 0;
  const auto tick_ns = static_cast<std::uint64_t>(1'000'000'000 / sysconf(_SC_CLK_TCK));
  return base::kernel_ns(CLOCK_REALTIME) - base::kernel_ns(CLOCK_BOOTTIME) + *ticks * tick_ns -
         kMarginNs;
}

}  // namespace

void JitMap::refresh() {
  constexpr std::uint64_t kPiece = 1 << 20;
  const base::KeepErrno keep_errno;
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || (status.st_uid != geteuid() && status.st_uid != 0)) {
    return;
  }
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (size < read_bytes_) read_bytes_ = 0;  // It has been written anew.
  if (size == read_bytes_) return;
  const FileVersion file(path);
  if (lines_ == 0 && file.changed_ns() < process_start_ns()) return;
  // If it grows meanwhile it is another version, and the next refresh goes on.
  while (const std::size_t used = add_lines(file.read(read_bytes_, kPiece))) read_bytes_ += used;
}

std::size_t JitMap::add_lines(std::string_view text) {
  const std::size_t length = text.rfind('\n') + 1;
  for (const std::string& line : base::split(text.substr(0, length), '\n')) {
    const auto [start, rest] = base::cut(line, ' ');
    const auto [size, name] = base::cut(rest.value_or(""), ' ');
    const std::uint64_t begin = base::parse_unsigned(start, 16).value_or(0);
    const std::uint64_t end = begin + base::parse_unsigned(size, 16).value_or(0);
    if (begin == 0 || end <= begin || !name) continue;
    auto at = by_end_.upper_bound(begin);
    while (at != by_end_.end() && at->second.begin < end) at = by_end_.erase(at);
    if (by_end_.size() == kMostFunctions) continue;
    by_end_.emplace_hint(at, end,
                         Function{begin, ++lines_, std::string(name->substr(0, kLongestJitName))});
  }
  return length;
}

const JitMap::Function* JitMap::find(std::uint64_t address) const {
  const auto found = by_end_.upper_bound(address);
  return found != by_end_.end() && found->second.begin <= address ? &found->second : nullptr;
}

}  // namespace perfscope::symbols
