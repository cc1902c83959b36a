// What a call site and an open scope hold. Valid as C and as C++; nothing here is for direct use.
#ifndef PERFSCOPE_INTERNAL_TOKEN_H_
#define PERFSCOPE_INTERNAL_TOKEN_H_

#include <stdint.h>

// Where a call site stands.
struct perfscope_source {
  const char* file;
  const char* function;  // As the compiler spells it.
  uint32_t line;
  uint32_t kind;  // One of these:
};
#define PERFSCOPE_INTERNAL_PLAIN 0U
#define PERFSCOPE_INTERNAL_METHOD 1U  // The scope is named after the function and its class.
#define PERFSCOPE_INTERNAL_HOT 2U

// The library copies what it needs of a site, and keeps no pointer to it.
struct perfscope_site {
  uint64_t numbers;  // Of its name and of its source; 0 until its first call.
  struct perfscope_source source;
};
// Its `numbers` once it has seen that recording is off for good. The macros then make no call.
#define PERFSCOPE_INTERNAL_STOPPED UINT64_MAX

// The number of a PERF_COUNT's name, 0 until its first call.
struct perfscope_count_site {
  uint32_t number;
};

// A path, and one call of it if `call` is set. That call has ended once `serial` no longer fits it.
struct perfscope_context {
  uint32_t path;
  uint32_t serial;
  void* call;
};

// Names one call: a path of one thread in one process, and the moment that it was entered.
// `node` is 0 if there is nothing to end.
struct perfscope_token {
  uintptr_t node;
  uint64_t start;
};

// Where the current function keeps its return address. It shows when a longjmp has left the
// function.
#if defined(__x86_64__) && !defined(__clang__)
#define PERFSCOPE_INTERNAL_FRAME_BASE() __builtin_dwarf_cfa()  // Needs no frame pointer.
#define PERFSCOPE_INTERNAL_FRAME_STEP (-1)
#else
#define PERFSCOPE_INTERNAL_FRAME_BASE() __builtin_frame_address(0)
#define PERFSCOPE_INTERNAL_FRAME_STEP 1
#endif
#ifdef __cplusplus
#define PERFSCOPE_INTERNAL_FRAME() \
  (static_cast<void**>(PERFSCOPE_INTERNAL_FRAME_BASE()) + PERFSCOPE_INTERNAL_FRAME_STEP)
#else
#define PERFSCOPE_INTERNAL_FRAME() \
  ((void**)PERFSCOPE_INTERNAL_FRAME_BASE() + PERFSCOPE_INTERNAL_FRAME_STEP)
#endif

#define PERFSCOPE_INTERNAL_PASTE(a, b) a##b
#define PERFSCOPE_INTERNAL_JOIN(a, b) PERFSCOPE_INTERNAL_PASTE(a, b)
#define PERFSCOPE_INTERNAL_VARIABLE PERFSCOPE_INTERNAL_JOIN(perfscope_scope_, __COUNTER__)

#endif  // PERFSCOPE_INTERNAL_TOKEN_H_
