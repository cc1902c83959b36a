// Turns probes into the events that fire at their points.
#pragma once

#include <vector>

#include "sdk/observe/layout.h"

namespace perfscope::observe {

// Gives each of the layout's probes all of its triggers, or none and a problem. User code takes
// execute breakpoints, which need no privilege, while the CPU has any left; after that, uprobes.
void add_triggers(Layout& layout, const std::vector<ProbeSpec>& specs, const Modules& modules);

}  // namespace perfscope::observe
