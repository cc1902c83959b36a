// The drills of sdk/record/calibration/drills.h.
#pragma once

#include "sdk/record/calibration/drills.h"

namespace perfscope::runtime {

const record::Drills& drills();

}  // namespace perfscope::runtime
