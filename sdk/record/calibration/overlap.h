// How much of a scope's price the CPU hides behind the program's own work.
//
// While a program waits for its own results, the CPU runs our instructions for free. So a scope
// adds anything from its whole price to almost nothing, and only the running program can tell
// which. A trial (trial.h) times its calls as they run, and then its own code alone. The difference
// is what the scopes cost.
//
// That is a lower bound. With no scopes, the CPU might have filled those waits with the program's
// next steps, and nothing that runs with scopes in place can tell if it would. So reports give the
// whole price too.
#pragma once

#include <array>

#include "sdk/record/calibration/costs.h"
#include "sdk/record/calibration/trial.h"

namespace perfscope::record {

// The laps of a program that waits for a known time in each part of a lap.
struct KnownLaps {
  Laps laps;
  double wait_ticks = 0;
};

// The price among the calls of a trial. It is `whole` unless they repeat well enough to tell.
CallPrice price_among(const TrialResult& trial, const KnownLaps& known, const CallPrice& whole);

// An interrupt can spoil a trial, so the price to believe is the middle one of the last three.
class LatestPrices {
 public:
  CallPrice middle_with(const CallPrice& price);

 private:
  std::array<CallPrice, 3> prices_;
  unsigned count_ = 0;
};

}  // namespace perfscope::record
