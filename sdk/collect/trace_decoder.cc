#include "sdk/collect/trace_decoder.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "sdk/base/clock.h"
#include "sdk/collect/details.h"
#include "sdk/model/saturating.h"

namespace perfscope::collect {
namespace {

using trace::Cell;
using trace::CellKind;

bool lies_in(std::uint32_t path, std::uint32_t outer) {
  while (record::path_depth(path) > record::path_depth(outer)) {
    path = record::path_step(path).parent;
  }
  return path == outer;
}

class TraceDecoder {
 public:
  explicit TraceDecoder(const Cell& first) : first_(first) {
    for (const Cell* cell = first.next; cell != nullptr; cell = cell->next) {
      if (cell->kind == CellKind::kSum || !lies_in(cell->path.get(), first.path.get())) continue;
      if (cell->kind == CellKind::kTag) {
        add_tag(tags_[key_of(*cell)], cell->tag());
      } else {
        (cell->kind == CellKind::kTask ? tasks_ : calls_).push_back(cell);
      }
    }
    // A span that was measured elsewhere may have begun before its parent.
    const auto order = [&](const Cell* cell) {
      return std::tuple(start_ns(*cell), record::path_depth(cell->path.get()), ~cell->ns);
    };
    const auto is_earlier = [&](const Cell* a, const Cell* b) { return order(a) < order(b); };
    std::sort(calls_.begin(), calls_.end(), is_earlier);
    std::sort(tasks_.begin(), tasks_.end(), is_earlier);
  }

  Trace run(const Moment& now) {
    TraceCall root = call_of(first_);
    Trace trace;
    trace.path = std::move(root.path);
    trace.start_unix_ns = now.unix_ns_at(first_.start.get());
    trace.wall_ns = root.wall_ns;
    trace.tid = root.tid;
    trace.tags = std::move(root.tags);
    trace.counters = std::move(root.counters);
    trace.estimated = std::move(root.estimated);
    trace.span = root.span;
    for (const Cell* cell : calls_) trace.calls.push_back(call_of(*cell));
    for (const Cell* cell : tasks_) trace.tasks.push_back(call_of(*cell));
    if (first_.calls > calls_.size()) add_omitted(trace);
    return trace;
  }

 private:
  using Key = std::pair<std::uint64_t, std::uint32_t>;
  static Key key_of(const Cell& cell) { return {cell.start.get(), cell.path.get()}; }

  std::uint64_t start_ns(const Cell& cell) const {
    return base::Clock::to_ns(model::sub_saturating(cell.start.get(), first_.start.get()));
  }

  TraceCall call_of(const Cell& cell) const {
    TraceCall call;
    call.path = names_of(cell.path.get());
    call.tid = cell.thread.get();
    call.start_ns = start_ns(cell);
    call.wall_ns = cell.ns;
    call.span = cell.kind == CellKind::kSpan;
    if (cell.has(trace::kHasCounts)) {
      call.counters = counters_of(*record::tables.plan, cell.counts());
    }
    if (cell.has(trace::kEstimated)) {
      call.estimated = read_events_of(*record::tables.plan, cell.counts());
    }
    if (const auto tags = tags_.find(key_of(cell)); tags != tags_.end()) call.tags = tags->second;
    return call;
  }

  // Of the calls before it, the last that has its parent's path and holds its start: one of its own
  // thread if there is any. The traced call is number 0.
  std::size_t parent_of(std::size_t index) const {
    const Cell& cell = *calls_[index];
    const std::uint32_t path = record::path_step(cell.path.get()).parent;
    std::size_t found = path == first_.path.get() ? 0 : kNoParent;
    for (std::size_t i = index; found != 0 && i-- > 0;) {
      const Cell& other = *calls_[i];
      if (other.path.get() != path || start_ns(other) + other.ns < start_ns(cell)) continue;
      if (other.kind == CellKind::kScope && other.thread.get() == cell.thread.get()) return i + 1;
      if (found == kNoParent) found = i + 1;
    }
    return found;
  }

  // Each call knows the time of all its children. What the listed ones leave of it is the others'.
  void add_omitted(Trace& trace) const {
    std::vector<std::uint64_t> unlisted_ns{first_.children_ns};
    for (const Cell* cell : calls_) unlisted_ns.push_back(cell->children_ns);
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      if (const std::size_t parent = parent_of(i); parent != kNoParent) {
        unlisted_ns[parent] -= std::min(unlisted_ns[parent], calls_[i]->ns);
      }
    }
    trace.omitted = {first_.calls - calls_.size(), unlisted_ns[0]};
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      trace.omitted.wall_ns += trace.calls[i].omitted_ns = unlisted_ns[i + 1];
    }
  }

  static constexpr std::size_t kNoParent = SIZE_MAX;

  const Cell& first_;
  std::vector<const Cell*> calls_;
  std::vector<const Cell*> tasks_;
  std::map<Key, ByName<std::string>> tags_;
};

}  // namespace

Trace decode_trace(const Cell& first, const Moment& now) { return TraceDecoder(first).run(now); }

}  // namespace perfscope::collect
