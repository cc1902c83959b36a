// The orderings that plain loads and stores cannot give.
#pragma once

namespace perfscope::base {

// Other CPUs see this thread's earlier stores before it makes any later load. It is spelt out since
// compilers make a locked instruction of the standard fence, which ThreadSanitizer also refuses.
inline void store_load_fence() {
#if defined(__x86_64__)
  asm volatile("mfence" : : : "memory");
#else
  asm volatile("dmb ish" : : : "memory");
#endif
}

// No later instruction begins until all earlier ones are done.
inline void execution_fence() {
#if defined(__x86_64__)
  asm volatile("lfence" : : : "memory");
#else
  asm volatile("isb" : : : "memory");
#endif
}

}  // namespace perfscope::base
