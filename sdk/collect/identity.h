// Who is being measured.
#pragma once

#include <perfscope/snapshot.h>

namespace perfscope::collect {

// A snapshot with only the process's identity in it, under a new run id.
Snapshot identify_process();

}  // namespace perfscope::collect
