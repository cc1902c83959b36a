#include "sdk/record/tracing/shelving.h"

#include "sdk/record/tracing/tags.h"

namespace perfscope::record {
namespace {

// A scope around `main` or a worker's loop must not hide the calls in it. This errs towards yes, as
// the collector decides again when it knows all threads' calls.
bool may_be_outermost(const Node& node, std::uint64_t start) {
  constexpr std::uint64_t kLoopNs = 1'000'000'000;
  constexpr unsigned kMostLoops = 16;
  unsigned loops = 0;
  for (const Node* outer = node.parent; !outer->is_root() && outer->kind != NodeKind::kTask;
       outer = outer->parent) {
    const bool is_loop = node.calls() + 1 >= 2 * outer->calls() ||
                         base::Clock::to_ns(start - outer->start()) > kLoopNs;
    if (!is_loop || ++loops > kMostLoops) return false;
  }
  return true;
}

// Null if a cell is missing that cannot be done without.
Cell* copy_trace(Thread& thread, const Node& node, const Cell& call, const CellList& cells) {
  const unsigned events = thread.plan().event_count;
  Cell* first = take_cell(thread, Need::kLongCall);
  if (first == nullptr) return nullptr;
  first->copy(call, events);
  CellList copies;
  for (const Cell* cell = cells.first; cell != nullptr; cell = cell->next) {
    first->flags |= cell->flags & trace::kIncomplete;
    first->calls += trace::unsettled_calls(*cell);
    if (Cell* copy = cell->kind != CellKind::kSum ? take_cell(thread, Need::kLongCall) : nullptr) {
      copy->copy(*cell, events);
      copy->clear(trace::kUnsettled);
      copies.append(CellList::of(*copy));
    }
  }
  if (node.kind != NodeKind::kSpan) copy_recent(thread, node, copies);
  if (copies.size > tables.cells_per_trace) copies = thin_cells(thread, copies.first);
  copies.prepend(CellList::of(*first));
  if (!first->has(trace::kIncomplete)) return first;
  free_cells(thread, copies);
  return nullptr;
}

}  // namespace

void offer_trace(Thread& thread, const Node& node, const Cell& call, const CellList& cells,
                 bool is_slowest) {
  if (thread.is_scratch || !traces_are_on()) return;
  const bool is_over = call.ns > node.tracing.slow_ns;
  trace::Shelf* shelf = &thread.published.slow_traces;
  trace::Shelf::Place* place = is_over ? shelf->place_for(call.ns) : nullptr;
  if (is_over) thread.published.slow_calls.add(1);
  if (place == nullptr && is_slowest && may_be_outermost(node, call.start.get())) {
    shelf = &thread.published.slowest_traces;
    place = shelf->place_for(call.ns, node.path);
  }
  Cell* first = place != nullptr ? copy_trace(thread, node, call, cells) : nullptr;
  if (first == nullptr) return;
  if (is_over) first->flags |= trace::kOverThreshold;
  free_cells(thread, CellList::from(shelf->put(*place, *first)));
}

Cell* copy_tag(Thread& thread, unsigned place, std::uint64_t ns) {
  Cell* cell = take_cell(thread, Need::kLongCall);
  if (cell == nullptr) {
    thread.drop(Drop::kTags);
    return nullptr;
  }
  const TagRing& ring = *thread.tags;
  cell->describe(CellKind::kTag, ring.nodes[place]->path, ring.calls[place], ns);
  cell->tag() = ring.tags[place];
  return cell;
}

void copy_recent(Thread& thread, const Node& node, CellList& cells) {
  const std::uint64_t start = node.start();
  const bool has_room = is_allowed(Need::kShortCall);
  const TagRing* ring = thread.tags;
  for (unsigned place = 0; ring != nullptr && ring->latest_call >= start && place < TagRing::kSize;
       ++place) {
    const bool is_own = ring->calls[place] == start;
    if (!is_own && (ring->calls[place] < start || !has_room)) continue;
    if (Cell* cell = copy_tag(thread, place, is_own ? UINT64_MAX : RecentCalls::kMediumNs)) {
      cells.append(CellList::of(*cell));
    }
  }
  if (!has_room) return;
  thread.recent.for_each_since(
      start, node.hot.calls_before, [&](const RecentCall& call, std::uint64_t children_ns) {
        const bool is_wanted =
            call.ns >= RecentCalls::kMediumNs || cells.size < tables.cells_per_trace;
        Cell* cell = is_wanted ? take_cell(thread, Need::kShortCall) : nullptr;
        if (cell == nullptr) return false;
        cell->describe(CellKind::kScope, call.node->path, call.start, call.ns);
        cell->children_ns = children_ns;
        cell->thread.set(static_cast<std::uint32_t>(thread.tid));
        cells.append(CellList::of(*cell));
        return true;
      });
}

}  // namespace perfscope::record
