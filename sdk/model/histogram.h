// The fixed grid that all latency histograms share, so that any two merge exactly.
//
// Below 32 ns each nanosecond has a bucket. From there each octave has 16 equal buckets, so a
// bucket's middle is within 1/32 of everything in it. The grid is part of the file format.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <vector>

namespace perfscope::model {

inline constexpr unsigned kBucketsPerRow = 16;
inline constexpr unsigned kHistogramRows = 61;

// `top_bit` is the position of the highest bit of `ns | kBucketsPerRow`.
constexpr unsigned bucket_index(std::uint64_t ns, unsigned top_bit) {
  // The top five bits of a value are 16 to 31; each bit shifted out below them adds a row.
  const auto shift = top_bit - 4;
  return shift * kBucketsPerRow + static_cast<unsigned>(ns >> shift);
}

constexpr unsigned bucket_index(std::uint64_t ns) {
  return bucket_index(ns, static_cast<unsigned>(63 - __builtin_clzll(ns | kBucketsPerRow)));
}

constexpr std::uint64_t bucket_lower(unsigned index) {
  if (index < kBucketsPerRow) return index;
  return std::uint64_t{kBucketsPerRow + index % kBucketsPerRow} << (index / kBucketsPerRow - 1);
}

// The smallest and the largest value in the bucket that holds `ns`.
constexpr std::uint64_t bucket_floor(std::uint64_t ns) { return bucket_lower(bucket_index(ns)); }
constexpr std::uint64_t bucket_ceiling(std::uint64_t ns) {
  return bucket_lower(bucket_index(ns) + 1) - 1;  // The last bucket wraps to the largest value.
}

// Adds `count` calls of duration `ns`.
void add_to_histogram(std::vector<Bucket>& histogram, std::uint64_t ns, std::uint64_t count);

void merge_histogram(std::vector<Bucket>& into, const std::vector<Bucket>& from);

}  // namespace perfscope::model
