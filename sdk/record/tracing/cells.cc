#include "sdk/record/tracing/cells.h"

namespace perfscope::record {

bool restock(Thread& thread, Need need, Node* outside_edge) {
  if (!is_allowed(need)) return false;
  free_cells(thread, process->cells.take_batch());
  if (!thread.cells.is_empty()) return true;
  // Traces leave half of the library's memory to paths.
  if (need == Need::kSpan
          ? !has_any_memory()
          : process->memory.load(std::memory_order_relaxed) > tables.rules->max_memory / 2) {
    return false;
  }
  const auto grow = [&] {
    const OwnFaults own_faults(thread);
    use_memory(trace::Pool::kChunkBytes);
    free_cells(thread, process->cells.grow(Cell::size(thread.plan().event_count)));
  };
  outside_edge != nullptr ? chore_at_edge(thread, *outside_edge, grow) : grow();
  return !thread.cells.is_empty();
}

CellList thin_cells(Thread& thread, Cell* first) {
  const trace::Thinned thinned =
      trace::thin(first, tables.cells_per_trace, thread.plan().event_count);
  free_cells(thread, thinned.surplus);
  thread.drop(Drop::kTags, thinned.refused_tags);
  return thinned.kept;
}

void thin_inbox(Thread& thread, trace::Ticket holder) {
  Cell* first = holder.borrow();
  if (first == nullptr) return;
  const CellList kept = thin_cells(thread, first);
  if (!holder.put_back(kept)) free_cells(thread, kept);
}

}  // namespace perfscope::record
