#include <perfscope/snapshot.h>

#include <algorithm>
#include <tuple>

namespace perfscope {

double Counter::coverage() const {
  if (eligible + tasks == 0) return 0;
  double share =
      static_cast<double>(measured + tasks_measured) / static_cast<double>(eligible + tasks);
  if (running_ns < enabled_ns) {
    share *= static_cast<double>(running_ns) / static_cast<double>(enabled_ns);
  }
  return std::min(share, 1.0);
}

std::optional<std::uint64_t> Stats::total(std::string_view event) const {
  const auto counter = counters.find(event);
  return counter == counters.end() ? std::nullopt : counter->second.total;
}

const ScopeRow* Snapshot::find(const Path& path, ScopeKind kind) const {
  const auto key = std::tie(path, kind);
  const auto row = std::partition_point(scopes.begin(), scopes.end(), [&](const ScopeRow& other) {
    return std::tie(other.path, other.kind) < key;
  });
  return row != scopes.end() && row->path == path && row->kind == kind ? &*row : nullptr;
}

}  // namespace perfscope
