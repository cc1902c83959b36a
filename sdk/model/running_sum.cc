#include "sdk/model/running_sum.h"

#include <utility>

#include "sdk/model/merge.h"

namespace perfscope::model {
namespace {

// A histogram is left out, since the grid bounds its size.
std::size_t count_elements(const Snapshot& snapshot) {
  std::size_t size = 1 + snapshot.scopes.size() + snapshot.samples.size() + snapshot.traces.size();
  for (const ScopeRow& row : snapshot.scopes) size += row.threads.size();
  return size + (snapshot.system ? snapshot.system->cpus.size() : 0);
}

bool is_like_size(std::size_t earlier, std::size_t later) { return earlier <= 2 * later; }

}  // namespace

void RunningSum::add(Snapshot&& next) {
  const std::size_t size = count_elements(next);
  partials_.push_back({std::move(next), size});
  merge_like_sizes();
}

void RunningSum::add(const Snapshot& next) {
  if (parts_ == Of::kRuns || empty() ||
      !is_like_size(partials_.back().size, count_elements(next))) {
    return add(Snapshot(next));
  }
  Partial& last = partials_.back();
  append_interval(last.sum, next);
  last.size = count_elements(last.sum);
  merge_like_sizes();
}

Snapshot RunningSum::take() {
  while (partials_.size() > 1) merge_last_two();
  return empty() ? Snapshot() : std::move(std::exchange(partials_, {}).front().sum);
}

void RunningSum::merge_like_sizes() {
  while (partials_.size() > 1 && is_like_size(partials_.end()[-2].size, partials_.back().size)) {
    merge_last_two();
  }
}

void RunningSum::merge_last_two() {
  Snapshot later = std::move(partials_.back().sum);
  partials_.pop_back();
  Partial& earlier = partials_.back();
  if (parts_ == Of::kIntervals) {
    append_interval(earlier.sum, std::move(later));
  } else {
    merge_run(earlier.sum, std::move(later));
  }
  earlier.size = count_elements(earlier.sum);
}

}  // namespace perfscope::model
