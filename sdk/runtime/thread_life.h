// A thread's coming and going.
#pragma once

namespace perfscope::runtime {

// Once, at load. Fails if the process has no thread key left.
bool watch_thread_exits();

// Gives the calling thread its state, starting the library if need be. If it cannot have any just
// now, the result is false and, with `for_scope`, a dropped call is counted.
bool attach(bool for_scope) noexcept;

}  // namespace perfscope::runtime
