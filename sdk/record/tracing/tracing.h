// The flight recorder, on the thread's side: what a call that ends by the slow path leaves behind.
//
// An open call's descendants are in two places. Those that ended by the fast path are in the
// thread's rings (recent.h). Those that were long or measured have cells, in a list that passes
// outwards as calls end, and that is thinned to the longest when it grows. Work on other threads
// comes by way of a holder: each task hands over its cells, and a copy of its part of the rings.
//
// If a call turns out to be slow, all of that is copied onto a shelf for the collector. Everything
// here takes a claimed thread, and runs inside an edge unless it says otherwise.
#pragma once

#include <cstdint>

#include "sdk/record/thread.h"
#include "sdk/record/tracing/cells.h"
#include "sdk/trace/holder.h"

namespace perfscope::record {

inline trace::Ticket ticket_of(perfscope_context context) {
  return {static_cast<Cell*>(context.call), context.serial};
}

inline perfscope_context context_of(std::uint32_t path, trace::Ticket ticket) {
  return {path, ticket.serial(), ticket.cell()};
}

// Outside an edge: gives the open call of a scope a holder, if there is a cell for one.
void make_holder(Thread& thread, Node& scope) noexcept;

inline bool has_slow_rules_in_force(const Node& node) {
  return node.tracing.rules == slow_rules.get();
}

// Brings the node's threshold up to date, and gives whether it was not.
bool follow_slow_rules(Node& node);

struct Outcome {
  std::uint64_t ns;
  std::uint32_t search;
  bool is_slowest;  // In that search.
  bool is_long;
  bool was_read;
};

// For a scope or a task whose values are in the thread's `counts`. Gives whether it got a cell.
bool trace_call(Thread& thread, Node& node, const Outcome& outcome);

// For a span that has been settled.
void trace_span(Thread& thread, Node& node, const Cell& span, const CellList& cells,
                const trace::TagSet& tags);

// For a span that ends inside its own task: hands over what that has done up to `now`.
void hand_over_early(Thread& thread, Node& task, Node& innermost, std::uint64_t now);

// For a call that is given up, in or outside an edge.
void abandon_trace(Thread& thread, Node& node);

}  // namespace perfscope::record
