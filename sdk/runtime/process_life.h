// The process's load and exit, which reach the library by themselves.
#pragma once

namespace perfscope::runtime {

// The static constructors of a program's shared libraries run before its own, and so before those
// of the copy of this library that it links. These load it for them, and do nothing later on. A
// scope may be inside an allocator or a signal handler, and then has to go without.
void load_early();
void load_early_for_scope();

// Has the sinks from code take their last interval before the static objects that exist now end.
// Needs a StateLock.
void finish_code_sinks_at_exit();

}  // namespace perfscope::runtime
