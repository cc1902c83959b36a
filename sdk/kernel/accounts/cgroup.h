// How CPU limits have held the process back, from the cpu.stat files of cgroup v1 or v2.
// Nothing here allocates or changes errno.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace perfscope::kernel {

// The totals of the process's cgroup and of those above it, since any of them may have the limit.
// All zeros is a reading of no cgroup.
class CgroupReading {
 public:
  static CgroupReading now();

  // `membership` is the text of /proc/self/cgroup.
  static CgroupReading of(std::string_view membership);

  // The growth of the level that was throttled longest. Absent if none has a limit, or if the
  // process has been moved to another cgroup.
  std::optional<Throttling> since(const CgroupReading& earlier) const;

 private:
  static constexpr unsigned kLevels = 16;

  std::uint64_t cgroup_ = 0;  // A hash of its path.
  unsigned limited_ = 0;      // A bit for each level, from the process's own upwards.
  Throttling levels_[kLevels];
};

}  // namespace perfscope::kernel
