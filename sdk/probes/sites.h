// From a code point, as the user wrote it, to the instructions that stand for it.
#pragma once

#include <perfscope/status.h>

#include <cstdint>
#include <string>
#include <vector>

#include "sdk/config/probe_spec.h"
#include "sdk/probes/instruction.h"
#include "sdk/symbols/modules.h"

namespace perfscope::probes {

struct Site {
  std::uint64_t address = 0;  // In this process.
  std::string file;
  std::uint64_t file_offset = 0;
  Replay replay = Replay::kOther;
  bool is_certain = true;  // An instruction is known to begin here, so it is safe to patch.
  bool is_shared = false;  // A return of a tail call's target, which may have other callers too.
};

struct Located {
  std::uint64_t function = 0;  // Where the function begins in this process, or 0.
  std::vector<Site> sites;
};

// `point` is a kCode or a kReturn. A return is never caught by changing the return address, which
// would make a C++ exception abort: its sites are the return instructions themselves.
Status locate(const config::Point& point, const symbols::Modules& modules, Located& located);

}  // namespace perfscope::probes
