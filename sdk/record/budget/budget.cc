#include "sdk/record/budget/budget.h"

#include <algorithm>
#include <cmath>

#include "sdk/base/clock.h"
#include "sdk/kernel/plan.h"

namespace perfscope::record {
namespace {

using base::Clock;

constexpr std::uint64_t kGrantNs = 5'000'000;
constexpr std::uint64_t kSavingsNs = 400'000;
constexpr std::uint64_t kGrantLifeNs = 500'000'000;
constexpr std::uint64_t kLongestLongCallNs = 1'000'000;
constexpr double kMaxWeight = 1 << 24;

// A system call slows the code after it by about its own time again, as measured among SQLite
// queries. No timer around the call can see that.
constexpr double kSystemCallMarkup = 2;

// A path that has not been read for this many spacings starts afresh.
constexpr double kOverdueSpacings = 8;

double since(std::uint64_t then, std::uint64_t now) {
  return now > then ? static_cast<double>(now - then) : 0;
}

}  // namespace

void Budget::start(double share, Price price, std::uint64_t now, std::uint64_t seed) {
  *this = {};
  off_ = std::isinf(share);
  share_ = std::max(share, 1e-9);
  credit_ = grant_ = static_cast<double>(Clock::to_ticks(kGrantNs));
  grant_life_ = static_cast<double>(Clock::to_ticks(kGrantLifeNs));
  usual_cost_ = static_cast<double>(std::max<std::uint64_t>(price.ticks, 1));
  markup_ = price.enters_kernel ? kSystemCallMarkup : 1;
  // Where readings are dear, "long" starts later, so that they add at most about 2% to such a call.
  long_ticks_ = std::clamp(50 * price.ticks, Clock::to_ticks(kernel::kShortestLongCallNs),
                           Clock::to_ticks(kLongestLongCallNs));
  started_at_ = earned_at_ = now;
  random_ = seed;
  // Takes libm's page faults now, not in a scope.
  random_ += draw(2 + static_cast<std::uint32_t>(std::exp2(std::min(share_, 1.0))));
}

// The grant fades slowly at first, so that a short program has nearly all of it.
double Budget::savings_limit(std::uint64_t now) const {
  const double age = since(started_at_, now) / grant_life_;
  return grant_ * std::max(1 - age * age, static_cast<double>(kSavingsNs) / kGrantNs);
}

void Budget::earn(std::uint64_t now) {
  const double limit = savings_limit(now);
  credit_ = std::min(credit_ + since(earned_at_, now) * share_, limit);
  earned_at_ = now;
  if (credit_ >= limit) thinning_ = false;
}

void Budget::charge(std::uint64_t ticks, std::uint64_t now) {
  // Far above the usual, the thread was interrupted; that is not the reading's doing.
  const double cost =
      ticks == 0 ? usual_cost_ : std::min(static_cast<double>(ticks), 8 * usual_cost_);
  usual_cost_ += (cost - usual_cost_) / 16;
  earn(own_time(now));
  credit_ = std::max(credit_ - (thinning_ ? markup_ * cost : cost), -grant_);
  if (credit_ <= 0) thinning_ = has_thinned_ = true;
}

void Budget::charge_chore(std::uint64_t ticks) {
  if (!thinning_) return;
  const double cost = std::min(static_cast<double>(ticks), 8 * usual_cost_);
  // At this debt readings are down to a quarter of the share, which keeps the estimates useful.
  credit_ = std::max(credit_ - cost, std::min(credit_, -0.4 * grant_));
}

bool Budget::is_overdue(const SamplingState& sampling, std::uint64_t now) const {
  now = own_time(now);
  // An idle spell refills the savings, however long the spacing was.
  return !thinning_ || since(earned_at_, now) * share_ + credit_ >= savings_limit(now) ||
         since(sampling.planned_at, now) > kOverdueSpacings * spacing_;
}

// With n busy paths, one reading of each every n * cost / share spends the budget exactly. Savings
// shorten that and debts lengthen it, by up to 32 times, which corrects whatever n gets wrong.
double Budget::spacing(SamplingState& sampling, std::uint64_t now) {
  if (since(round_start_, now) > 4 * spacing_) {
    ++round_;
    round_start_ = now;
    busy_before_ = busy_now_;
    busy_now_ = 0;
  }
  if (sampling.round != round_) {
    sampling.round = round_;
    ++busy_now_;
  }
  const double busy = std::max({busy_now_, busy_before_, 1U});
  spacing_ = busy * markup_ * usual_cost_ / share_ * std::exp2(-5 * credit_ / grant_);
  return spacing_;
}

std::uint32_t Budget::plan(SamplingState& sampling, std::uint32_t calls, std::uint64_t now) {
  now = own_time(now);
  const double elapsed = since(sampling.planned_at, now);
  sampling.planned_at = now;
  earn(now);
  if (!thinning_) {
    sampling.calls = sampling.ticks = 0;
    return sampling.read_next();
  }
  const double target = spacing(sampling, now);
  if (elapsed > kOverdueSpacings * target) sampling.calls = sampling.ticks = 0;
  sampling.calls = sampling.calls * 0.75F + static_cast<float>(calls);
  sampling.ticks =
      sampling.ticks * 0.75F + static_cast<float>(std::min(elapsed, kOverdueSpacings * target));

  // The calls expected in one spacing; but never more than were seen lately, so a burst of a few
  // calls cannot earn a path a huge weight.
  const double seen = sampling.calls;
  const double expected = target * seen / std::max<double>(sampling.ticks, 1);
  sampling.weight =
      static_cast<std::uint32_t>(std::clamp(std::min(expected, seen) + 0.5, 1.0, kMaxWeight));
  sampling.drawn = draw(sampling.weight);
  return sampling.drawn;
}

// The number of trials up to the first success, at 1/weight each.
std::uint32_t Budget::draw(std::uint32_t weight) {
  if (weight == 1) return 1;
  std::uint64_t bits = random_ += 0x9e3779b97f4a7c15;  // SplitMix64.
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  const double uniform = static_cast<double>(((bits ^ bits >> 31) >> 11) + 1) * 0x1p-53;  // (0, 1]
  return 1 + static_cast<std::uint32_t>(std::log(uniform) / std::log(1 - 1.0 / weight));
}

}  // namespace perfscope::record
