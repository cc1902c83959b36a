// What being observed costs a thread on this machine. The kernel does that work on the thread's own
// time and keeps no account of it, so each kind is timed once and then multiplied by its count.
#pragma once

#include "sdk/sample/layout.h"

namespace perfscope::sample {

// Takes a millisecond or two, on the calling thread, which must have no probes yet.
Costs measure_costs(const Layout& layout, const symbols::Modules& modules);

}  // namespace perfscope::sample
