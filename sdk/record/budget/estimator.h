// From the calls that were read to a total for all calls of a path.
//
// Every call is first booked with what the path's earlier calls lead us to expect, m. A call that
// is read, with probability 1/k, then adds k times its surprise:
//
//   booked = m + k (x - m)   if it is read, and m if not
//
// Whatever m is, the expected value of that is the call's true count x. But the closer m is, the
// smaller the error: calls that all do the same come out exact however few are read, where plain
// k x would be off by 1/sqrt(readings). Each reading adds k (k - 1) (x - m)^2 to the variance.
//
// Long calls stay out of the draw. Each is booked once with its own count, and does not move m.
#pragma once

#include <algorithm>
#include <cstdint>

namespace perfscope::record {

// m has this many bits of fraction.
inline constexpr unsigned kExpectedBits = 8;

// What `calls` unread calls are booked with. Negative `calls` take that much back.
inline std::int64_t expected_count(std::int64_t expected, std::int64_t calls) {
  __extension__ using Wide = __int128;
  return static_cast<std::int64_t>((Wide{expected} * calls + (1 << kExpectedBits) / 2) >>
                                   kExpectedBits);
}

// A call that was read with weight k, and the unread calls before it.
inline std::int64_t estimate(std::int64_t expected, std::int64_t unread, std::int64_t weight,
                             std::int64_t count) {
  return expected_count(expected, unread + 1 - weight) + weight * count;
}

inline double added_variance(std::int64_t expected, std::int64_t weight, std::int64_t count) {
  const double surprise =
      static_cast<double>(count) - static_cast<double>(expected) / (1 << kExpectedBits);
  return static_cast<double>(weight) * static_cast<double>(weight - 1) * surprise * surprise;
}

// The first readings are taken as they are, since a path's first call is often unlike the rest.
inline constexpr unsigned kFirstReadings = 2;

// After those, m follows the readings, but is never more than twice the last. So where most calls
// count nothing it stays at 0, and one costly call does not blur the thousands after it.
inline std::int64_t next_expected(std::int64_t expected, std::int64_t count,
                                  bool is_first = false) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 40;
  const std::int64_t last = std::clamp<std::int64_t>(count, 0, kLargest) << kExpectedBits;
  return is_first ? last : std::min(last - (last - expected) * 3 / 4, 2 * last);
}

}  // namespace perfscope::record
