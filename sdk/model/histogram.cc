#include "sdk/model/histogram.h"

#include <algorithm>
#include <cmath>

#include "sdk/model/saturating.h"
#include "sdk/model/sorted.h"

namespace perfscope {
namespace model {
namespace {

constexpr auto kIsBelow = [](const Bucket& a, const Bucket& b) { return a.lower_ns < b.lower_ns; };

}  // namespace

void add_to_histogram(std::vector<Bucket>& histogram, std::uint64_t ns, std::uint64_t count) {
  if (count == 0) return;
  const Bucket bucket{bucket_floor(ns), count};
  const auto place = std::lower_bound(histogram.begin(), histogram.end(), bucket, kIsBelow);
  if (place != histogram.end() && place->lower_ns == bucket.lower_ns) {
    add_saturating(place->count, count);
  } else {
    histogram.insert(place, bucket);
  }
}

void merge_histogram(std::vector<Bucket>& into, const std::vector<Bucket>& from) {
  merge_sorted(into, from, kIsBelow,
               [](Bucket& a, const Bucket& b) { add_saturating(a.count, b.count); });
}

}  // namespace model

std::uint64_t WallTime::percentile(double quantile) const {
  std::uint64_t calls = 0;
  for (const Bucket& bucket : histogram) model::add_saturating(calls, bucket.count);
  if (calls == 0) return 0;

  // Nearest rank. The slack keeps 0.07 * 100, which is a little over 7, from becoming rank 8.
  const double rank = std::ceil(quantile * static_cast<double>(calls) * (1 - 1e-12));
  std::uint64_t seen = 0;
  auto bucket = histogram.begin();
  for (; bucket + 1 != histogram.end(); ++bucket) {
    model::add_saturating(seen, bucket->count);
    if (static_cast<double>(seen) >= rank) break;
  }
  const std::uint64_t lower = bucket->lower_ns;
  const std::uint64_t middle = lower + (model::bucket_ceiling(lower) - lower) / 2;
  return min <= max ? std::clamp(middle, min, max) : middle;
}

}  // namespace perfscope
