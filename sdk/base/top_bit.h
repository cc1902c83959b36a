// The position of a value's highest set bit, by the quickest instruction that the CPU has.
#pragma once

#include <cstdint>

#include "sdk/base/compiler.h"

namespace perfscope::base {

#if defined(__x86_64__)

// BSR, which a portable build gets, is microcoded on AMD CPUs and took a third of a scope's own
// time. A CPU with no LZCNT runs that instruction as BSR, and the two results differ by XOR 63; so
// one trial tells what to XOR with.
class TopBit {
 public:
  void calibrate() { flip_ = scan(1); }
  PERFSCOPE_ALWAYS_INLINE unsigned operator()(std::uint64_t value) const {
    return scan(value) ^ flip_;
  }

 private:
  PERFSCOPE_ALWAYS_INLINE static unsigned scan(std::uint64_t value) {
    asm("lzcnt %0, %0" : "+r"(value) : : "cc");
    return static_cast<unsigned>(value);
  }

  unsigned flip_ = 0;
};

#else

struct TopBit {
  void calibrate() {}
  PERFSCOPE_ALWAYS_INLINE unsigned operator()(std::uint64_t value) const {
    return static_cast<unsigned>(63 - __builtin_clzll(value));
  }
};

#endif

}  // namespace perfscope::base
