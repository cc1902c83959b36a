// Turns probes into the events that fire at their points.
#pragma once

#include <vector>

#include "sdk/config/probe_spec.h"
#include "sdk/probes/probe.h"
#include "sdk/symbols/modules.h"

namespace perfscope::probes {

// Gives each of the set's probes all of its triggers, or none and a problem. User code takes
// execute breakpoints, which need no privilege, while the CPU has any left; after that, uprobes.
// `members` is the number of other events in their group.
void add_triggers(ProbeSet& set, const std::vector<config::ProbeSpec>& specs,
                  const symbols::Modules& modules, std::size_t members);

}  // namespace perfscope::probes
