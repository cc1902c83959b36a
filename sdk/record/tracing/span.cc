#include "sdk/record/tracing/span.h"

#include <perfscope/span.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "sdk/model/saturating.h"
#include "sdk/record/calibration/drills.h"
#include "sdk/record/scope.h"
#include "sdk/record/tracing/tracing.h"
#include "sdk/record/tree.h"

namespace perfscope::record {

// The paths of a thread's latest spans, by the address of their name. That is usually a literal, so
// this saves hashing it.
struct SpanPaths {
  struct Entry {
    std::string_view name;  // The table of names has these bytes.
    PathStep step;
    std::uint32_t path;
  };

  Entry& entry_for(std::string_view name, std::uint32_t parent) {
    return entries[(reinterpret_cast<std::uintptr_t>(name.data()) + parent) * 0x9e3779b97f4a7c15 >>
                   58];
  }

  Entry entries[64];
};

namespace {

constexpr std::uint32_t kNotRecorded = ~0U;

std::uint32_t overflow_span_path(Thread& thread, Node& innermost, PathStep step) {
  std::uint32_t path =
      is_overflow(step.parent) ? step.parent : find_path({step.parent, kOverflowKey});
  if (path == 0 && has_any_memory()) {
    work_at_edge(thread, &innermost, [&](Node& same) {
      path = add_overflow_path(step.parent);
      return &same;
    });
  }
  path != 0 ? count_overflow(thread, step) : thread.drop(Drop::kNoMemory);
  return path != 0 ? path : kNotRecorded;
}

// The drill's span has the empty path, which no report shows.
[[gnu::noinline]] std::uint32_t look_up_span(Thread& thread, Node& innermost, std::string_view name,
                                             std::uint32_t parent) {
  if (thread.is_scratch && name != drill_name()) {
    count_drop(Drop::kReentrant);
    return kNotRecorded;
  }
  charge_look_up(thread, innermost, name);
  PathStep step{parent, find_name(name)};
  std::uint32_t path = tables.names.has(step.name) ? find_path(step) : 0;
  if (step.name == 0 || (path == 0 && fits_limits(step)) || thread.span_paths == nullptr) {
    work_at_edge(thread, &innermost, [&](Node& same) {
      if (thread.span_paths == nullptr) thread.span_paths = thread.make_array<SpanPaths>(1);
      if (step.name == 0) step.name = add_name(name);
      if (!thread.is_scratch && fits_limits(step)) path = add_path(step, path_depth(parent) + 1);
      return &same;
    });
  }
  if ((step.name & kSilenced) != 0) return kNotRecorded;
  if (path == 0 && !thread.is_scratch) return overflow_span_path(thread, innermost, step);
  if (thread.span_paths != nullptr) {
    thread.span_paths->entry_for(name, parent) = {tables.names.text(step.name), step, path};
  }
  return path;
}

PERFSCOPE_ALWAYS_INLINE std::uint32_t span_path(Thread& thread, Node& innermost,
                                                std::string_view name, std::uint32_t parent) {
  if (thread.span_paths != nullptr) {
    const SpanPaths::Entry& known = thread.span_paths->entry_for(name, parent);
    if (known.step.parent == parent && known.step.name != 0 && known.name == name &&
        tables.names.tag(known.step.name) == 0) {
      return known.path;
    }
  }
  return look_up_span(thread, innermost, name, parent);
}

// In steps that are small beside the limit, so that threads seldom write the shared word.
PERFSCOPE_ALWAYS_INLINE void count_open_spans(Thread& thread, std::int64_t change) {
  thread.open_spans += change;
  const auto step =
      static_cast<std::int64_t>(std::min<std::size_t>(tables.rules->max_spans / 1024, 64));
  if (PERFSCOPE_UNLIKELY(std::abs(thread.open_spans) > step)) {
    process->open_spans.fetch_add(std::exchange(thread.open_spans, 0), std::memory_order_relaxed);
  }
}

PERFSCOPE_ALWAYS_INLINE Node* task_of(const Cell& span, Node& innermost) {
  for (Node* node = &innermost; !node->is_root(); node = node->parent) {
    if (node->tracing.holder.cell() == &span && node->tracing.holder.is_open()) return node;
  }
  return nullptr;
}

// A clock that has run on while the machine slept is given up by then.
bool is_believable(std::uint64_t ticks) {
  base::Clock::check();
  return base::Clock::uses_cpu_ticks() || ticks <= base::Clock::age();
}

struct EndedSpan {
  Cell& cell;
  CellList cells;
  const trace::TagSet& tags;
  std::uint64_t ticks;  // 0 if it was measured elsewhere.
};

// A path's first span on this thread, a slow one, or the first of its length.
[[gnu::noinline]] void book_at_edge(Thread& thread, Node& innermost, const EndedSpan& span) {
  constexpr std::uint64_t kCheckedNs = 1'000'000;
  const std::uint32_t path = span.cell.path.get();
  if (thread.is_scratch && path != 0) return count_drop(Drop::kReentrant);
  chore_at_edge(thread, innermost, [&] {
    if (span.cell.ns > kCheckedNs && !is_believable(span.ticks)) {
      span.cell.flags |= trace::kIncomplete;
      return thread.drop(Drop::kBadClock);
    }
    Node* node = find_child(*thread.tree->root, kSpanKey | path);
    if (node == nullptr && has_any_memory()) {
      const OwnFaults own_faults(thread);
      node = make_child(thread, *thread.tree->root, kSpanKey | path, path);
    }
    const Duration call =
        node != nullptr ? place_in_histogram(thread, *node, span.cell.ns) : Duration{};
    if (call.row == nullptr) return thread.drop(Drop::kNoMemory);
    trace_span(thread, *node, span.cell, span.cells, span.tags);
    commit_call(thread, *node, CallKind::kSpan, call);
  });
}

PERFSCOPE_ALWAYS_INLINE void book_span(Thread& thread, Node& innermost, const EndedSpan& span) {
  const std::uint64_t ns = span.cell.ns;
  Node* node = find_likely_child(*thread.tree->root, kSpanKey | span.cell.path.get());
  const unsigned bucket = model::bucket_index(ns, thread.top_bit(ns | model::kBucketsPerRow));
  Row* row = node != nullptr ? node->row(bucket / model::kBucketsPerRow) : nullptr;
  if (PERFSCOPE_UNLIKELY(row == nullptr || node->is_slowest(ns, node->requests.search.get()) ||
                         ns > node->tracing.slow_ns || !has_slow_rules_in_force(*node))) {
    // The copy keeps it off the stack otherwise.
    return book_at_edge(thread, innermost, EndedSpan(span));
  }
  commit_call(thread, *node, CallKind::kSpan, {ns, bucket, row});
}

// No drill knows its cost, so it is measured if a call around it has counts to protect.
[[gnu::noinline]] CellList settle_span(Thread& thread, Node& innermost, Cell& span, Cell* first,
                                       trace::TagSet& tags) {
  CellList cells;
  const auto settle = [&] { cells = trace::settle(span, first, tags, thread.plan().event_count); };
  if (innermost.is_root() || !thread.counters.has_groups()) {
    settle();
  } else if (thread.has_blind_edges) {
    const std::uint64_t start = start_timing_work(thread);
    settle();
    charge_time_since(thread, start);
  } else {
    chore_at_edge(thread, innermost, settle);
  }
  thread.drop(Drop::kTags, tags.refused());
  return cells;
}

PERFSCOPE_ALWAYS_INLINE void close_span(Thread& thread, Node& innermost, trace::Ticket span,
                                        trace::Ticket parent, std::uint64_t ticks) {
  Cell& cell = *span.cell();
  trace::TagSet tags;
  CellList cells;
  if (Cell* first = span.close()) {
    cells = settle_span(thread, innermost, cell, first, tags);
  }
  thread.charge(Route::kSpan, innermost);
  count_open_spans(thread, -1);
  cell.thread.set(static_cast<std::uint32_t>(thread.tid));
  book_span(thread, innermost, {cell, cells, tags, ticks});

  cell.flags |= trace::kDirect | trace::kUnsettled;
  cells.prepend(CellList::of(cell));
  if (parent.cell() != nullptr) thread.charge(Route::kTag, innermost);
  push_cells(thread, parent, cells, &innermost);
}

[[gnu::noinline]] void end_inside_task(Thread& thread, Node& task, Node& innermost,
                                       std::uint64_t now) {
  chore_at_edge(thread, innermost, [&] { hand_over_early(thread, task, innermost, now); });
}

// One that began before a fork is the parent's business.
bool is_ours(trace::Ticket span) {
  return span.is_open() &&
         process->start_ticks.load(std::memory_order_relaxed) - 1 < span.cell()->start.get();
}

}  // namespace

perfscope_context begin_span(Thread& thread, Node& innermost, std::string_view name,
                             perfscope_context parent) noexcept {
  thread.charge(Route::kSpan, innermost);
  const std::uint32_t path = span_path(thread, innermost, name, parent.path);
  if (PERFSCOPE_UNLIKELY(path == kNotRecorded)) return parent;
  const bool has_room = process->open_spans.load(std::memory_order_relaxed) + thread.open_spans <
                        static_cast<std::int64_t>(tables.rules->max_spans);
  Cell* cell = has_room ? take_cell(thread, Need::kSpan, &innermost) : nullptr;
  if (PERFSCOPE_UNLIKELY(cell == nullptr)) {
    thread.drop(Drop::kSpans);
    return parent;
  }
  count_open_spans(thread, 1);
  cell->thread.set(thread.tree->thread_name.get());
  cell->describe(CellKind::kSpan, path, thread.now(), 0);
  return context_of(path, trace::Ticket::open(*cell));
}

void end_span(Thread& thread, Node& innermost, perfscope_context span,
              perfscope_context parent) noexcept {
  const std::uint64_t now = thread.now();
  const trace::Ticket ticket = ticket_of(span);
  if (PERFSCOPE_UNLIKELY(!is_ours(ticket))) return;
  Cell& cell = *ticket.cell();
  if (Node* task = task_of(cell, innermost); PERFSCOPE_UNLIKELY(task != nullptr)) {
    end_inside_task(thread, *task, innermost, now);
  }
  // Two CPUs' clocks may differ by a little.
  const std::uint64_t ticks = model::sub_saturating(now, cell.start.get());
  cell.ns = base::Clock::to_ns(ticks);
  close_span(thread, innermost, ticket, ticket_of(parent), ticks);
}

void record_span(Thread& thread, Node& innermost, std::string_view name, std::uint64_t ns,
                 perfscope_context parent) noexcept {
  const perfscope_context span = begin_span(thread, innermost, name, parent);
  if (!internal::is_recorded(span, parent)) return;
  Cell& cell = *ticket_of(span).cell();
  cell.start.set(cell.start.get() - std::min(base::Clock::to_ticks(ns), cell.start.get() - 1));
  cell.ns = ns;
  close_span(thread, innermost, ticket_of(span), ticket_of(parent), 0);
}

void tag_span(Thread& thread, Node& innermost, perfscope_context span, std::string_view key,
              const trace::TagValue& value) noexcept {
  thread.charge(Route::kTag, innermost);
  Cell* cell = take_cell(thread, Need::kLongCall, &innermost);
  if (PERFSCOPE_UNLIKELY(cell == nullptr)) return thread.drop(Drop::kTags);
  cell->kind = CellKind::kTag;
  cell->flags = trace::kDirect;
  cell->tag().set(key, value);
  push_cells(thread, ticket_of(span), CellList::of(*cell), &innermost);
}

void discard_span(perfscope_context span) noexcept {
  const trace::Ticket ticket = ticket_of(span);
  if (!is_ours(ticket)) return;
  CellList cells = CellList::from(ticket.close());
  cells.prepend(CellList::of(*ticket.cell()));
  trace::give_back(cells, process->cells);
  --process->open_spans;
}

}  // namespace perfscope::record
