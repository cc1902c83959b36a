#include "sdk/record/calibration/overlap.h"

#include <algorithm>
#include <bitset>
#include <cstdlib>

namespace perfscope::record {
namespace {

using Part = std::uint16_t Lap::*;
constexpr Part kParts[] = {&Lap::to_ends, &Lap::to_beginning};

// A median would not do, since some clocks step by as much as half a scope.
double mean_of(const Laps& laps, Part part) {
  double sum = 0;
  for (const Lap& lap : laps) sum += lap.*part;
  return sum / kLaps;
}

// How far apart the laps of one code can be, by the steps of the clock and by chance. One lap that
// was disturbed makes two differences, which are left out.
int jitter_of(const Laps& laps) {
  std::array<int, kLaps - 1> steps{};
  for (unsigned i = 0; i < steps.size(); ++i) {
    for (const Part part : kParts) {
      steps[i] = std::max(steps[i], std::abs(laps[i + 1].*part - laps[i].*part));
    }
  }
  std::nth_element(steps.begin(), steps.end() - 3, steps.end());
  return steps[steps.size() - 3];
}

// Branches that are hard to predict cost more between fences, which would pass for hidden time.
// They also keep the laps from repeating.
bool repeats(const Laps& laps, int jitter) {
  constexpr unsigned kLongestPeriod = 8;
  for (unsigned period = 1; period <= kLongestPeriod; ++period) {
    unsigned unlike = 0;
    for (unsigned i = period; i < kLaps; ++i) {
      unlike += std::any_of(std::begin(kParts), std::end(kParts), [&](Part part) {
        return std::abs(laps[i].*part - laps[i - period].*part) > jitter + laps[i].*part / 32;
      });
    }
    if (unlike <= 2) return true;
  }
  return false;
}

// Less than half a wait cannot be told from our own way to the fence.
double program_ticks(const Laps& laps, const KnownLaps& known, Part part) {
  const double known_part =
      (mean_of(known.laps, &Lap::to_ends) + mean_of(known.laps, &Lap::to_beginning)) / 2;
  const double ticks = mean_of(laps, part) - known_part + known.wait_ticks;
  return ticks > known.wait_ticks / 2 ? ticks : 0;
}

}  // namespace

CallPrice price_among(const TrialResult& trial, const KnownLaps& known, const CallPrice& whole) {
  if (!repeats(trial.laps, jitter_of(known.laps))) return whole;
  constexpr double kTick = 1 << kTimeBits;
  const double inside = program_ticks(trial.laps, known, &Lap::to_ends) * kTick;
  const double program = inside + program_ticks(trial.laps, known, &Lap::to_beginning) * kTick;
  const double cost = static_cast<double>(trial.open_ticks) / kOpenCalls * kTick - program;

  const auto total = static_cast<double>(whole.total);
  const double untimed = static_cast<double>(std::bitset<kLaps>(trial.untimed).count()) / kLaps;
  const double most = total + untimed * (static_cast<double>(whole.untimed) - total);
  // Far below zero, the program overlaps its own steps even with scopes, and the fences stopped it.
  if (cost >= most || cost < -total / 8 || program <= 0) return whole;

  const double paid = std::max(cost, 0.0) / most;
  CallPrice price = whole.scaled_to(static_cast<std::uint64_t>(paid * total));
  const double hidden_inside = (1 - paid) * total * inside / program;
  price.inside = static_cast<std::uint64_t>(std::clamp(
      static_cast<double>(whole.inside) - hidden_inside, 0.0, static_cast<double>(price.total)));
  return price;
}

CallPrice LatestPrices::middle_with(const CallPrice& price) {
  prices_[count_++ % prices_.size()] = price;
  if (count_ < prices_.size()) return price;
  const auto is_less = [](const CallPrice& a, const CallPrice& b) { return a.total < b.total; };
  const auto [low, high] = std::minmax(prices_[0], prices_[1], is_less);
  return std::clamp(prices_[2], low, high, is_less);
}

}  // namespace perfscope::record
