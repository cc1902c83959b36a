#include "sdk/record/calibration/overlap.h"

#include <algorithm>
#include <bitset>
#include <cstdlib>

namespace perfscope::record {
namespace {

using Part = std::uint16_t Lap::*;
constexpr Part kParts[] = {&Lap::to_ends, &Lap::to_beginning};

int length_of(const Lap& lap) { return lap.to_ends + lap.to_beginning; }

// A program's laps, without the rare long ones.
class UsualLaps {
 public:
  explicit UsualLaps(const Laps& laps) : laps_(laps) {
    std::array<int, kLaps> lengths{};
    std::transform(laps.begin(), laps.end(), lengths.begin(), length_of);
    std::nth_element(lengths.begin(), lengths.begin() + kLaps * 7 / 8, lengths.end());
    longest_kind_ = lengths[kLaps * 7 / 8];
  }

  // The length of the longest lap that comes often.
  int longest_kind() const { return longest_kind_; }

  // A median would not do, since some clocks step by as much as half a scope.
  double mean(Part part) const {
    double sum = 0;
    double count = 0;
    for (const Lap& lap : laps_) {
      sum += is_usual(lap) ? lap.*part : 0;
      count += is_usual(lap) ? 1 : 0;
    }
    return sum / count;
  }

  // Branches that are hard to predict cost more between fences, which would pass for hidden time.
  // They also keep the laps from repeating.
  bool repeat(int jitter) const {
    constexpr unsigned kLongestPeriod = 8;
    for (unsigned period = 1; period <= kLongestPeriod; ++period) {
      unsigned unlike = 0;
      for (unsigned i = period; i < kLaps; ++i) {
        unlike += differ(laps_[i - period], laps_[i], jitter) ? 1 : 0;
      }
      if (unlike <= 2) return true;
    }
    return false;
  }

 private:
  bool is_usual(const Lap& lap) const { return length_of(lap) <= 2 * longest_kind_; }

  bool differ(const Lap& a, const Lap& b, int jitter) const {
    return is_usual(a) && is_usual(b) &&
           std::any_of(std::begin(kParts), std::end(kParts), [&](Part part) {
             return std::abs(a.*part - b.*part) > jitter + a.*part / 32;
           });
  }

  const Laps& laps_;
  int longest_kind_;
};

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

// The mean of those that have no rare long call, interrupt or edge in them, which would add `more`.
double usual_block(const TrialResult& trial, double more) {
  const double limit = *std::min_element(trial.blocks.begin(), trial.blocks.end()) + more;
  double sum = 0;
  double count = 0;
  for (const std::uint32_t ticks : trial.blocks) {
    sum += ticks <= limit ? ticks : 0;
    count += ticks <= limit ? 1 : 0;
  }
  return sum / count;
}

}  // namespace

CallPrice price_among(const TrialResult& trial, const KnownLaps& known, const CallPrice& whole) {
  const UsualLaps laps(trial.laps);
  if (!laps.repeat(jitter_of(known.laps))) return whole;

  // What two fenced readings add to the time between them.
  const UsualLaps waits(known.laps);
  const double fences =
      (waits.mean(&Lap::to_ends) + waits.mean(&Lap::to_beginning)) / 2 - known.wait_ticks;
  constexpr double kTick = 1 << kTimeBits;
  const auto program_time = [&](Part part) {
    const double ticks = laps.mean(part) - fences;
    // Less than this cannot be told from our own way to the fence.
    return ticks > known.wait_ticks / 2 ? ticks * kTick : 0;
  };
  const double inside = program_time(&Lap::to_ends);
  const double program = inside + program_time(&Lap::to_beginning);
  const double cost =
      (usual_block(trial, laps.longest_kind()) - fences) / kBlockCalls * kTick - program;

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
