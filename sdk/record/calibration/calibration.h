// Keeps a thread's costs true of the running machine: when they are measured, and who shares them.
// calibrator.h does the measuring.
//
// Instructions are the same every time, and are measured once for all threads of a kind. Time is
// not: it moves with the CPU's frequency, with its other hardware thread, and with the program's
// code (see overlap.h). So a busy thread takes the price of a scope again every so often.
#pragma once

#include "sdk/record/thread.h"

namespace perfscope::record {

bool are_costs_due(const Thread& thread);

// Takes a thread that is claimed, or not yet attached.
void update_costs(Thread& thread);

}  // namespace perfscope::record
