// Arithmetic that stops at the limit of its type, and never wraps.
#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

namespace perfscope::model {

// Returns false if the true sum does not fit. `into` is then the nearest value that does. A signed
// sum stays at a limit that it has reached, so that it cannot pass for an exact one later.
template <typename Integer>
bool add_saturating(Integer& into, Integer amount) {
  using Limits = std::numeric_limits<Integer>;
  if constexpr (Limits::is_signed) {
    const auto is_limit = [](Integer n) { return n == Limits::max() || n == Limits::min(); };
    if (is_limit(amount)) into = amount;
    if (is_limit(into)) return false;
  }
  if (!__builtin_add_overflow(into, amount, &into)) return true;
  into = amount > 0 ? Limits::max() : Limits::min();
  return false;
}

// The difference, or 0 where `amount` is the larger.
template <typename Unsigned>
constexpr Unsigned sub_saturating(Unsigned from, Unsigned amount) {
  static_assert(std::is_unsigned_v<Unsigned>);
  return from - std::min(from, amount);
}

}  // namespace perfscope::model
