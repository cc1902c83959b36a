#include "sdk/totals/counter.h"

#include <algorithm>

#include "sdk/model/derived.h"
#include "sdk/model/merge.h"

namespace perfscope::totals {

int FreeCounter::open(perf_event_attr attr, int tid, int cpu) {
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  last_ = {};
  return handle_.open(attr, nullptr, tid, cpu);
}

FreeCounter::Progress FreeCounter::update() {
  std::uint64_t words[3];
  if (handle_.read(words, sizeof words) != sizeof words) {
    close();
    return Progress::kGone;
  }
  const auto advance = [](std::uint64_t& last, std::uint64_t now) {
    const std::uint64_t delta = std::max(now, last) - last;
    last += delta;
    return delta;
  };
  const Total news{advance(last_.total, words[0]), advance(last_.enabled_ns, words[1]),
                   advance(last_.running_ns, words[2])};
  model::merge_total(sum_, news);
  return news.enabled_ns > 0 ? Progress::kCounting : Progress::kStill;
}

void FreeCounter::finish() {
  if (is_open()) update();
  close();
}

std::optional<Total> take_scaled(Total& sum) {
  if (sum.running_ns == 0) return std::nullopt;
  return model::scale(std::exchange(sum, {}));
}

}  // namespace perfscope::totals
