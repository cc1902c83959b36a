#include "sdk/trace/lists.h"

#include <utility>

namespace perfscope::trace {
namespace {

// The time of the holder's own children in a cell.
std::uint64_t direct_ns(const Cell& cell) {
  if (!cell.has(kDirect)) return 0;
  return cell.kind == CellKind::kSpan ? cell.ns : cell.children_ns;
}

// An event is known for the sum only if it is for every part.
void add_counts(Cell& sum, const Cell& part, unsigned event_count) {
  if (!part.has(kHasCounts)) return;
  sum.flags |= part.flags & kEstimated;
  if (!sum.has(kHasCounts)) {
    sum.flags |= kHasCounts;
    return sum.counts().copy(part.counts(), event_count);
  }
  sum.counts().events &= part.counts().events;
  for (unsigned e = 0; e < event_count; ++e) sum.counts().values[e] += part.counts().values[e];
}

void turn_into_sum(Cell& cell) {
  cell.calls = unsettled_calls(cell);
  cell.children_ns = direct_ns(cell);
  cell.kind = CellKind::kSum;
}

void add_to_sum(Cell& sum, const Cell& part, unsigned event_count) {
  sum.calls += unsettled_calls(part);
  sum.children_ns = direct_ns(sum) + direct_ns(part);
  sum.flags |= part.flags & (kDirect | kIncomplete);
  add_counts(sum, part, event_count);
}

bool is_holders_tag(const Cell& cell) { return cell.kind == CellKind::kTag && cell.has(kDirect); }

unsigned octave_of(const Cell& cell) {
  return static_cast<unsigned>(63 - __builtin_clzll(cell.ns | 1));
}

}  // namespace

CellList settle(Cell& call, Cell* first, TagSet& tags, unsigned event_count) {
  CellList list{first, nullptr, 0};
  for (Cell* cell = first; cell != nullptr; cell = cell->next) {
    list.last = cell;
    ++list.size;
    if (is_holders_tag(*cell)) {
      cell->describe(CellKind::kTag, call.path.get(), call.start.get(), call.ns);
      tags.add(cell->tag());
    } else if (cell->has(kUnsettled)) {
      call.children_ns += direct_ns(*cell);
      cell->clear(kDirect);
      if (call.kind != CellKind::kSpan) continue;
      call.calls += unsettled_calls(*cell);
      call.flags |= cell->flags & kIncomplete;
      add_counts(call, *cell, event_count);
      cell->clear(kUnsettled);
    }
  }
  return list;
}

Thinned thin(Cell* first, std::uint32_t most, unsigned event_count) {
  const auto competes = [](const Cell& cell) {
    return cell.kind != CellKind::kSum && !is_holders_tag(cell);
  };
  std::uint32_t in_octave[64] = {};
  for (const Cell* cell = first; cell != nullptr; cell = cell->next) {
    if (competes(*cell)) ++in_octave[octave_of(*cell)];
  }
  // All cells above this octave are kept, and in it as many as there is room for.
  unsigned lowest = 63;
  std::uint32_t room = most;
  while (lowest > 0 && in_octave[lowest] <= room) room -= in_octave[lowest--];

  Thinned result;
  TagSet tags;
  Cell* sum = nullptr;
  while (first != nullptr) {
    Cell& cell = *std::exchange(first, first->next);
    bool is_kept = is_holders_tag(cell) && tags.add(cell.tag());
    if (competes(cell) && octave_of(cell) >= lowest) {
      is_kept = octave_of(cell) > lowest || room > 0;
      if (is_kept && octave_of(cell) == lowest) --room;
    }
    if (!is_kept && cell.has(kUnsettled) && sum == nullptr) {
      turn_into_sum(*(sum = &cell));
      is_kept = true;
    } else if (!is_kept && cell.has(kUnsettled)) {
      add_to_sum(*sum, cell, event_count);
    }
    (is_kept ? result.kept : result.surplus).append(CellList::of(cell));
  }
  result.refused_tags = tags.refused();
  return result;
}

}  // namespace perfscope::trace
