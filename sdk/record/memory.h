// The limit on the library's memory, over all threads.
//
// Whatever makes something that lasts also counts what the collector and the sinks will need for
// it. Near the limit, new paths go to overflow entries; the rest is kept for those entries
// themselves.
#pragma once

#include <cstddef>

#include "sdk/record/process.h"

namespace perfscope::record {

inline bool has_memory_for_paths() {
  return process->memory.load(std::memory_order_relaxed) < tables.rules->max_memory / 8 * 7;
}

inline bool has_any_memory() {
  return process->memory.load(std::memory_order_relaxed) < tables.rules->max_memory;
}

inline void use_memory(std::size_t bytes) {
  process->memory.fetch_add(bytes, std::memory_order_relaxed);
}
inline void free_memory(std::size_t bytes) {
  process->memory.fetch_sub(bytes, std::memory_order_relaxed);
}

// The collector's cursor in a node.
inline std::size_t cursor_bytes(const kernel::Plan& plan) {
  return 192 + std::size_t{32} * plan.slot_count;
}

// A row is held as an account, in the running totals, in an interval, and as a sink's text.
std::size_t row_bytes(std::uint32_t path);

}  // namespace perfscope::record
