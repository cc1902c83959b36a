// A cell: one item of a trace. Cells all have one size and are passed on in lists, so a trace grows
// and moves between threads with no copy, lock or malloc.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "sdk/base/compiler.h"
#include "sdk/trace/tag.h"

namespace perfscope::trace {

using base::Shared;

// What was measured for one call. Only the values of the plan's events take memory.
struct Counts {
  static constexpr unsigned kMostEvents = 48;

  void copy(const Counts& other, unsigned event_count) {
    events = other.events;
    std::copy_n(other.values, event_count, values);
  }

  std::uint64_t events;  // A bit for each of `values` that is known.
  std::int64_t values[kMostEvents];
};

enum class CellKind : std::uint8_t {
  kScope,
  kSpan,
  kTask,
  kSum,  // Of spans and tasks that had to make room.
  kTag,  // It has the `start` and `path` of its call, and goes by that call's `ns`.
};

// Whether it has Counts.
inline constexpr std::uint8_t kHasCounts = 1;
// It was pushed right to the holder whose list it is in. Such a tag has no call's address yet.
inline constexpr std::uint8_t kDirect = 2;
// Its calls and counts are not in those of any call in the list, as they come from elsewhere.
inline constexpr std::uint8_t kUnsettled = 4;
// Something inside it has gone uncounted.
inline constexpr std::uint8_t kIncomplete = 8;
// Of a kept trace's first cell.
inline constexpr std::uint8_t kOverThreshold = 16;
// Those of its counts that take a reading are estimates: the first reading was a checkpoint's.
inline constexpr std::uint8_t kEstimated = 32;

// A cell belongs to one thread at a time. But a stale context and the collector may look at any
// cell, and so the fields that they read are Shared.
struct alignas(64) Cell {
  std::atomic<std::uint64_t> inbox;  // See holder.h. 0 in any other cell.
  Shared<std::uint64_t> start;       // In ticks.
  Cell* next;
  std::uint64_t ns;
  std::uint64_t children_ns;
  std::uint64_t calls;  // Inside it, at any depth.
  Shared<std::uint32_t> path;
  Shared<std::uint32_t> serial;
  Shared<std::uint32_t> thread;  // Its id; in an open span, the number of its name.
  CellKind kind;
  std::uint8_t flags;

  // One of these lies behind the cell.
  Counts& counts() { return *reinterpret_cast<Counts*>(this + 1); }
  Tag& tag() { return *reinterpret_cast<Tag*>(this + 1); }
  const Counts& counts() const { return const_cast<Cell*>(this)->counts(); }
  const Tag& tag() const { return const_cast<Cell*>(this)->tag(); }

  static std::size_t size(unsigned event_count) {
    const std::size_t behind = std::max(sizeof(Tag), (event_count + 1) * sizeof(std::int64_t));
    return (2 * sizeof(Cell) - 1 + behind) / sizeof(Cell) * sizeof(Cell);
  }

  bool has(std::uint8_t flag) const { return (flags & flag) != 0; }
  void clear(std::uint8_t flag) { flags &= static_cast<std::uint8_t>(~flag); }

  void describe(CellKind of_kind, std::uint32_t of_path, std::uint64_t from, std::uint64_t for_ns) {
    kind = of_kind;
    flags = 0;
    path.set(of_path);
    start.set(from);
    ns = for_ns;
    children_ns = calls = 0;
  }

  void copy(const Cell& other, unsigned event_count) {
    describe(other.kind, other.path.get(), other.start.get(), other.ns);
    flags = other.flags;
    children_ns = other.children_ns;
    calls = other.calls;
    thread.set(other.thread.get());
    if (kind == CellKind::kTag) tag() = other.tag();
    if (has(kHasCounts)) counts().copy(other.counts(), event_count);
  }
};

// A cell for the stack.
struct WholeCell {
  Cell cell;
  Counts counts;
};

// Newer cells come first, so a call comes before its children. The last cell's `next` is null.
struct CellList {
  Cell* first = nullptr;
  Cell* last = nullptr;
  std::uint32_t size = 0;

  static CellList of(Cell& cell) {
    cell.next = nullptr;
    return {&cell, &cell, 1};
  }

  // Walks the cells to their end.
  static CellList from(Cell* first) {
    CellList list{first, nullptr, 0};
    for (Cell* cell = first; cell != nullptr; cell = cell->next) {
      list.last = cell;
      ++list.size;
    }
    return list;
  }

  void append(const CellList& older) {
    if (older.first == nullptr) return;
    (first != nullptr ? last->next : first) = older.first;
    last = older.last;
    size += older.size;
  }
  void prepend(CellList newer) {
    newer.append(*this);
    *this = newer;
  }
};

}  // namespace perfscope::trace
