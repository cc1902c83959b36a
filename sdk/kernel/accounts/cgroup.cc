#include "sdk/kernel/accounts/cgroup.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/model/saturating.h"

namespace perfscope::kernel {
namespace {

// Takes what comes before the next separator off `rest`.
std::string_view take_item(std::string_view& rest, char separator) {
  const std::string_view item = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(item.size() + 1, rest.size()));
  return item;
}

struct Cgroup {
  std::string_view path;
  bool is_v1 = false;

  // The file's text, or nothing.
  template <std::size_t kSize>
  std::string_view read(std::string_view file, char (&buffer)[kSize]) const {
    const auto name = fmt::format_to_n(buffer, kSize - 1, "{}/fs/cgroup{}{}/{}", base::sysfs_root,
                                       is_v1 ? "/cpu" : "", path, file);
    if (name.size >= kSize) return {};
    *name.out = '\0';
    return base::read_into(buffer, buffer, kSize);  // The name is done with once it is open.
  }
};

// Lines are "NUMBER:CONTROLLERS:PATH". Where both versions are mounted, v1 has the controller.
std::optional<Cgroup> find_cpu_cgroup(std::string_view membership) {
  std::optional<Cgroup> found;
  while (!membership.empty()) {
    std::string_view line = take_item(membership, '\n');
    const bool is_v2 = take_item(line, ':') == "0";
    std::string_view controllers = take_item(line, ':');
    if (is_v2) found = Cgroup{line, false};
    while (!controllers.empty()) {
      if (take_item(controllers, ',') == "cpu") return Cgroup{line, true};
    }
  }
  return found;
}

Throttling parse_cpu_stat(std::string_view text) {
  Throttling totals;
  while (!text.empty()) {
    std::string_view line = take_item(text, '\n');
    const std::string_view key = take_item(line, ' ');
    const std::uint64_t value = base::parse_unsigned(line, 10).value_or(0);
    if (key == "nr_periods") totals.periods = value;
    if (key == "nr_throttled") totals.throttled_periods = value;
    if (key == "throttled_time") totals.throttled_ns = value;
    if (key == "throttled_usec") totals.throttled_ns = value * 1000;
  }
  return totals;
}

}  // namespace

CgroupReading CgroupReading::now() {
  char membership[4096];
  return of(base::read_into("/proc/self/cgroup", membership, sizeof membership));
}

// A container may see its own cgroup at the top of the mount, under a path that is the host's. The
// walk upwards then finds nothing until it gets there.
CgroupReading CgroupReading::of(std::string_view membership) {
  CgroupReading reading;
  std::optional<Cgroup> cgroup = find_cpu_cgroup(membership);
  // ".." leads out of the cgroup namespace, where the files are not ours.
  if (!cgroup || !base::starts_with(cgroup->path, "/") || base::starts_with(cgroup->path, "/..")) {
    return reading;
  }
  reading.cgroup_ = std::hash<std::string_view>()(cgroup->path);
  if (cgroup->path == "/") cgroup->path = {};
  for (unsigned level = 0; level < kLevels; ++level) {
    char buffer[1024];
    const std::string_view quota =
        cgroup->read(cgroup->is_v1 ? "cpu.cfs_quota_us" : "cpu.max", buffer);
    if (base::parse_unsigned(base::cut(quota, ' ').before, 10)) {  // Not "-1" or "max".
      const std::string_view text = cgroup->read("cpu.stat", buffer);
      if (!text.empty()) reading.limited_ |= 1U << level;
      reading.levels_[level] = parse_cpu_stat(text);
    }
    if (cgroup->path.empty()) break;
    cgroup->path = cgroup->path.substr(0, cgroup->path.rfind('/'));
  }
  return reading;
}

std::optional<Throttling> CgroupReading::since(const CgroupReading& earlier) const {
  if (cgroup_ != earlier.cgroup_) return std::nullopt;
  std::optional<Throttling> worst;
  for (unsigned level = 0; level < kLevels; ++level) {
    // A limit that has just come may have been there before, with counts that are not ours.
    if (((limited_ & earlier.limited_) >> level & 1) == 0) continue;
    const Throttling& now = levels_[level];
    const Throttling& then = earlier.levels_[level];
    const Throttling growth{model::sub_saturating(now.periods, then.periods),
                            model::sub_saturating(now.throttled_periods, then.throttled_periods),
                            model::sub_saturating(now.throttled_ns, then.throttled_ns)};
    if (!worst || growth.throttled_ns > worst->throttled_ns) worst = growth;
  }
  return worst;
}

}  // namespace perfscope::kernel
