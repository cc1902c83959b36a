// What the Prometheus text and its sink share.
#pragma once

#include <perfscope/snapshot.h>

namespace perfscope::sinks {

// Whether this is the one row that stands for all the paths beyond the limit.
bool is_rest_row(const ScopeRow& row);

// That row, with nothing in it.
ScopeRow make_rest_row();

}  // namespace perfscope::sinks
