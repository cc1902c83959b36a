// The events behind `topdown` on this machine.
#pragma once

#include <perfscope/status.h>

#include <optional>
#include <string_view>
#include <vector>

#include "sdk/kernel/events/event.h"
#include "sdk/model/topdown.h"

namespace perfscope::kernel {

// This CPU's row of the table or, with the reason in `problem`, null. It goes by sysfs.
const model::TopdownCpu* find_topdown_cpu(Status& problem);

// Resolves a lower-case "topdown", or the name of one of its inputs, with any modifier. Gives
// nothing for any other name.
std::optional<std::vector<Event>> parse_topdown(std::string_view name);

}  // namespace perfscope::kernel
