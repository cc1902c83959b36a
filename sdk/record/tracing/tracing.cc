#include "sdk/record/tracing/tracing.h"

#include <algorithm>
#include <utility>

#include "sdk/record/call.h"
#include "sdk/record/tracing/shelving.h"
#include "sdk/record/tracing/tags.h"

namespace perfscope::record {
namespace {

// From the thread's `counts`, which go by slot, to a cell's, which go by event.
void describe_call(const Thread& thread, const Node& node, std::uint64_t ns, bool was_read,
                   Cell& call) {
  call.describe(node.kind == NodeKind::kTask ? CellKind::kTask : CellKind::kScope, node.path,
                node.start(), ns);
  call.flags = trace::kHasCounts;
  if (was_read && (node.hot.slow_flags & kReading) == 0) call.flags |= trace::kEstimated;
  call.thread.set(static_cast<std::uint32_t>(thread.tid));
  call.children_ns = node.open_children_ns();
  call.calls = thread.recent.count() - node.hot.calls_before;

  const kernel::Plan& plan = thread.plan();
  trace::Counts& counts = call.counts();
  counts.events = 0;
  for (unsigned e = 0; e < plan.event_count; ++e) {
    const kernel::PlannedEvent& event = plan.events[e];
    counts.values[e] = 0;
    if ((node.tree->events >> e & 1) == 0 || !(event.every_call || was_read)) continue;
    if (event.is_scaled && thread.counts[plan.groups[event.group].lost_slot()] != 0) continue;
    counts.events |= kernel::EventMask{1} << e;
    counts.values[e] = thread.counts[event.slot + (event.every_call ? plan.slot_count : 0)];
  }
}

// Ends the holder of a scope's call, whose cells then join the node's.
void close_holder(Thread& thread, Node& scope, Cell& call, trace::TagSet& tags) {
  const trace::Ticket holder = std::exchange(scope.tracing.holder, {});
  if (holder.cell() == nullptr) return;
  CellList& cells = scope.tracing.cells;
  cells.prepend(trace::settle(call, holder.close(), tags, thread.plan().event_count));
  Cell& cell = *holder.cell();
  if (!cell.has(trace::kIncomplete)) return free_cells(thread, CellList::of(cell));
  cell.kind = CellKind::kSum;  // An empty one, to carry the news outwards.
  cell.flags |= trace::kUnsettled;
  cells.prepend(CellList::of(cell));
}

void give_to_parent(Thread& thread, const Node& node, const CellList& cells) {
  Node& parent = *node.parent;
  if (cells.first == nullptr) return;
  if (parent.is_root() || (node.kind == NodeKind::kTask && parent.path != node.path)) {
    return free_cells(thread, cells);
  }
  CellList& list = parent.tracing.cells;
  list.prepend(cells);
  if (is_crowded(list.size)) list = thin_cells(thread, list.first);
  parent.set_slow_flag(kTraced);
}

// Moves the open call's tags from the ring to cells.
void move_tags(Thread& thread, Node& node, const Cell& call, std::uint8_t flags, CellList& cells) {
  for_each_tag_place(node, [&](unsigned place) {
    if (Cell* cell = copy_tag(thread, place, call.ns)) {
      cell->flags = flags;
      cells.prepend(CellList::of(*cell));
    }
    thread.tags->calls[place] = 0;
  });
  node.tracing.tagged_call = 0;
}

void hand_over(Thread& thread, Node& task, const Cell& call, CellList cells) {
  const trace::Ticket holder = task.tracing.holder;
  Cell* stretch = holder.is_open() ? take_cell(thread, Need::kLongCall) : nullptr;
  if (stretch == nullptr) {
    holder.mark_incomplete();
    return free_cells(thread, cells);
  }
  stretch->copy(call, thread.plan().event_count);
  stretch->flags |= trace::kDirect | trace::kUnsettled;
  if (task.parent->path == task.path) stretch->children_ns = 0;  // See commit_call().
  move_tags(thread, task, call, trace::kDirect, cells);
  if (traces_are_on()) copy_recent(thread, task, cells);
  cells.prepend(CellList::of(*stretch));
  push_cells(thread, holder, cells);
}

void keep_as_slowest(Thread& thread, Node& node, std::uint32_t search, const Cell& call,
                     const trace::TagSet& tags) {
  node.cold.slowest_search = search;
  node.cold.slowest_ns = call.ns;
  SlowestRecord& record = node.slowest(thread.plan(), search);
  if (tags.size() > 0 && record.tag_room.get() == nullptr && has_any_memory()) {
    const OwnFaults own_faults(thread);
    record.tag_room.publish(
        thread.make_array<SlowestRecord::Word>(trace::TagSet::kMost * SlowestRecord::kTagWords));
  }
  const bool has_counts = call.has(trace::kHasCounts) && !call.has(trace::kIncomplete);
  record.write({node.calls() + 1, call.start.get(), call.ns, thread.name, thread.tid,
                call.has(trace::kEstimated)},
               has_counts ? &call.counts() : nullptr, tags, thread.plan().event_count);
}

}  // namespace

void make_holder(Thread& thread, Node& scope) noexcept {
  thread.charge(Route::kTag, scope);
  Cell* cell = take_cell(thread, Need::kLongCall, &scope);
  if (cell == nullptr) return;
  cell->describe(CellKind::kScope, scope.path, scope.start(), 0);
  scope.tracing.holder = trace::Ticket::open(*cell);
  scope.set_slow_flag(kTraced);
}

bool follow_slow_rules(Node& node) {
  const config::SlowRules* rules = slow_rules.acquire();
  if (std::exchange(node.tracing.rules, rules) == rules) return false;
  const bool has_name = node.kind != NodeKind::kTask && node.path != 0 && !is_overflow(node.path);
  if (has_name) {
    node.tracing.slow_ns = rules->threshold_ns(tables.names.text(path_step(node.path).name));
  }
  return true;
}

bool trace_call(Thread& thread, Node& node, const Outcome& outcome) {
  const bool is_task = node.kind == NodeKind::kTask;
  const bool is_corrected = (node.hot.slow_flags & kCorrected) != 0;
  const bool wants_cell =
      !is_task && !node.parent->is_root() && !thread.is_scratch && traces_are_on() &&
      (outcome.is_long || ((outcome.was_read || is_corrected) && is_allowed(Need::kShortCall)));
  if (!wants_cell && !outcome.is_slowest && outcome.ns <= node.tracing.slow_ns &&
      (node.hot.slow_flags & kTraced) == 0) {
    return false;
  }

  trace::WholeCell whole;
  Cell& call = whole.cell;
  describe_call(thread, node, outcome.ns, outcome.was_read, call);
  trace::TagSet tags;
  for_each_tag_place(node, [&](unsigned place) { tags.add(thread.tags->tags[place]); });
  if (!is_task) close_holder(thread, node, call, tags);
  thread.drop(Drop::kTags, tags.refused());
  if (outcome.is_slowest) keep_as_slowest(thread, node, outcome.search, call, tags);

  CellList cells = std::exchange(node.tracing.cells, {});
  if (is_task && node.tracing.holder.cell() != nullptr) {
    hand_over(thread, node, call, cells);
    return false;
  }
  if (!is_task) offer_trace(thread, node, call, cells, outcome.is_slowest);
  Cell* cell = wants_cell ? take_cell(thread, Need::kLongCall) : nullptr;
  if (cell != nullptr) {
    cell->copy(call, thread.plan().event_count);
    move_tags(thread, node, call, 0, cells);
    cells.prepend(CellList::of(*cell));
  }
  give_to_parent(thread, node, cells);
  return cell != nullptr;
}

void trace_span(Thread& thread, Node& node, const Cell& span, const CellList& cells,
                const trace::TagSet& tags) {
  follow_slow_rules(node);
  const std::uint32_t search = node.requests.search.acquire();
  const bool is_slowest = node.is_slowest(span.ns, search);
  if (is_slowest) keep_as_slowest(thread, node, search, span, tags);
  offer_trace(thread, node, span, cells, is_slowest);
}

void hand_over_early(Thread& thread, Node& task, Node& innermost, std::uint64_t now) {
  const kernel::Plan& plan = thread.plan();
  const std::uint64_t ns = now > task.start() ? base::Clock::to_ns(now - task.start()) : 0;
  std::int64_t* amounts = thread.counts + plan.slot_count;
  std::fill_n(thread.counts, plan.slot_count + plan.corrections.size, 0);
  auto cpu_ns = static_cast<std::int64_t>(ns);
  CellList cells;
  for (Node* node = &innermost; node != task.parent; node = node->parent) {
    for (unsigned i = 0; i < plan.corrections.size; ++i) {
      amounts[i] += node->corrections(plan)[i].open;
    }
    cpu_ns -= node->lent.open;
    cells.append(std::exchange(node->tracing.cells, {}));
  }
  std::int64_t& off_cpu_ns = amounts[kernel::kOffCpuCorrection];
  off_cpu_ns =
      std::max<std::int64_t>(cpu_ns - off_cpu_ns, 0);  // A call's place holds its CPU time.

  trace::WholeCell whole;
  describe_call(thread, task, ns, false, whole.cell);
  hand_over(thread, task, whole.cell, cells);
}

void abandon_trace(Thread& thread, Node& node) {
  if (node.kind == NodeKind::kTask) {
    if (node.tracing.holder.cell() != nullptr) node.tracing.holder.mark_incomplete();
    forget_recent_calls(thread, node);
  } else {
    trace::WholeCell whole;
    whole.cell.describe(CellKind::kScope, node.path, node.start(), 0);
    trace::TagSet tags;
    close_holder(thread, node, whole.cell, tags);
  }
  give_to_parent(thread, node, std::exchange(node.tracing.cells, {}));
}

}  // namespace perfscope::record
