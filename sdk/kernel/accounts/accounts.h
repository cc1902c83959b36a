// The accounts that the kernel keeps of every thread and process, with no perf_event.
// Nothing here allocates or changes errno.
#pragma once

#include <cstdint>

#include "sdk/model/quantities.h"

namespace perfscope::kernel {

using model::Source;

// A value for each source.
class Accounts {
 public:
  std::int64_t& operator[](Source source) { return values_[static_cast<std::size_t>(source)]; }
  std::int64_t operator[](Source source) const { return values_[static_cast<std::size_t>(source)]; }

 private:
  std::int64_t values_[model::kSourceCount] = {};
};

// The calling thread's totals, but for its clock, which takes a system call of its own.
bool read_thread_accounts(Accounts& accounts);

// The whole process's totals, its CPU time included.
Accounts read_process_accounts();

}  // namespace perfscope::kernel
