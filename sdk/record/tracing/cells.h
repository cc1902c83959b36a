// A thread's use of the pool of cells, within the limit on memory for traces.
#pragma once

#include <cstdint>

#include "sdk/record/edge.h"
#include "sdk/record/memory.h"
#include "sdk/record/thread.h"
#include "sdk/trace/lists.h"

namespace perfscope::record {

using trace::Cell;
using trace::CellKind;
using trace::CellList;

// When cells run short, the first of these is refused first.
enum class Need {
  kShortCall,
  kLongCall,  // Also a task or a tag.
  kSpan,      // These have a limit of their own.
};

inline bool is_allowed(Need need) {
  constexpr std::int64_t kCellsPerSpan = 5;
  if (need == Need::kSpan) return true;
  const std::int64_t most = process->thread_states.load(std::memory_order_relaxed) *
                                (tables.cells_per_thread + 2 * trace::kBatchSize) +
                            process->open_spans.load(std::memory_order_relaxed) * kCellsPerSpan;
  return process->cells.lent() < (need == Need::kShortCall ? most / 4 * 3 : most);
}

inline void free_cells(Thread& thread, const CellList& cells) {
  thread.cells.give(cells, process->cells);
}

// Gives whether the thread has a cell now. `outside_edge` is its innermost node; null in an edge.
bool restock(Thread& thread, Need need, Node* outside_edge);

PERFSCOPE_ALWAYS_INLINE Cell* take_cell(Thread& thread, Need need, Node* outside_edge = nullptr) {
  if (PERFSCOPE_UNLIKELY(thread.cells.is_empty()) && !restock(thread, need, outside_edge)) {
    return nullptr;
  }
  return &thread.cells.take();
}

// Thinning waits until a list is twice as long as it may be, which spreads its cost.
inline bool is_crowded(std::uint32_t size) { return size > 2 * tables.cells_per_trace; }

// These two run inside an edge.
CellList thin_cells(Thread& thread, Cell* first);
void thin_inbox(Thread& thread, trace::Ticket holder);

// Pushes the cells, or frees them if the holder's call has ended.
PERFSCOPE_ALWAYS_INLINE void push_cells(Thread& thread, trace::Ticket holder, const CellList& cells,
                                        Node* outside_edge = nullptr) {
  const std::uint32_t size = holder.cell() != nullptr ? holder.push(cells) : 0;
  if (size == 0) return free_cells(thread, cells);
  if (!is_crowded(size)) return;
  if (outside_edge == nullptr) return thin_inbox(thread, holder);
  chore_at_edge(thread, *outside_edge, [&] { thin_inbox(thread, holder); });
}

}  // namespace perfscope::record
