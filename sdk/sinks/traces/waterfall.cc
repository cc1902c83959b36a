// A trace as a table, with a bar for each call on a common time line.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "sdk/sinks/report_tables.h"
#include "sdk/sinks/traces/trace_text.h"
#include "sdk/sinks/traces/trace_tree.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"
#include "sdk/text/width.h"

namespace perfscope::sinks {
namespace {

using model::real;

constexpr int kBarColumns = 24;

// Calls are numbered as in the trace, and the whole call comes after them.
class Waterfall {
 public:
  Waterfall(const Trace& trace, std::size_t most_calls)
      : trace_(trace), whole_(whole_call(trace)), nodes_(trace.calls.size() + 1) {
    const std::vector<std::size_t> parents = parents_of(trace);
    for (std::size_t i = 0; i < root(); ++i) {
      nodes_[i].parent = std::min(parents[i], root());
      nodes_[nodes_[i].parent].children.push_back(i);
    }
    for (std::size_t i = root(); i-- > 0;) nodes_[nodes_[i].parent].calls += nodes_[i].calls;
    choose(most_calls);
  }

  text::Table table() && {
    // A stack of its own, since a trace can be deeper than the thread's.
    struct Step {
      std::size_t node;
      std::size_t depth;
      bool is_rest;
    };
    for (std::vector<Step> steps{{root(), 0, false}}; !steps.empty();) {
      const auto [node, depth, is_rest] = steps.back();
      steps.pop_back();
      if (is_rest) {
        add_rest(node, depth);
        continue;
      }
      add_call(node, depth);
      steps.push_back({node, depth + 1, true});
      const std::vector<std::size_t>& children = nodes_[node].children;
      for (auto child = children.rbegin(); child != children.rend(); ++child) {
        if (nodes_[*child].is_shown) steps.push_back({*child, depth + 1, false});
      }
    }
    text::ColumnGroup columns{std::move(start_), std::move(wall_), std::move(bar_)};
    for (const auto& [event, title] : {std::pair{model::kTaskClock, "cpu"},
                                       {model::kRunQueueWait, "run-queue"},
                                       {"page-faults", "faults"}}) {
      add_counter(columns, event, title);
    }
    return {"call", std::move(labels_), {std::move(columns)}};
  }

 private:
  struct Node {
    std::size_t parent = 0;
    std::vector<std::size_t> children;
    std::uint64_t calls = 1;  // With its descendants.
    bool is_shown = false;
  };

  std::size_t root() const { return trace_.calls.size(); }
  const TraceCall& call(std::size_t node) const {
    return node == root() ? whole_ : trace_.calls[node];
  }

  // The longest calls, with their ancestors. Unless all fit, a few stand for many short ones alike.
  void choose(std::size_t most) {
    constexpr int kMostAlike = 3;
    std::vector<std::size_t> order(root());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return call(a).wall_ns > call(b).wall_ns;
    });
    nodes_[root()].is_shown = true;
    std::map<Path, int> alike;
    std::size_t shown = 0;
    for (const std::size_t i : order) {
      if (shown >= most) break;
      const bool is_short = call(i).wall_ns < trace_.wall_ns / 20;
      if (++alike[call(i).path] > kMostAlike && is_short && order.size() > most) continue;
      for (std::size_t up = i; !nodes_[up].is_shown; up = nodes_[up].parent, ++shown) {
        nodes_[up].is_shown = true;
      }
    }
  }

  double column_of(std::uint64_t ns) const {
    return std::min(real(ns) / std::max(real(trace_.wall_ns), 1.0), 1.0) * kBarColumns;
  }

  // A span is hollow where no thread worked for it.
  std::string bar_of(const TraceCall& call) const {
    const double begin = column_of(call.start_ns);
    const double end = column_of(call.start_ns + call.wall_ns);
    if (std::lround(begin) == std::lround(end) || end - begin < 0.5) {
      return std::string(std::min(static_cast<std::size_t>(begin), std::size_t{kBarColumns - 1}),
                         ' ') +
             "▏";
    }
    std::string bar(static_cast<std::size_t>(std::lround(begin)), ' ');
    for (long column = std::lround(begin); column < std::lround(end); ++column) {
      const auto left = static_cast<double>(column);
      double attended = call.span ? 0 : 1;
      for (auto task = trace_.tasks.begin(); attended < 0.5 && task != trace_.tasks.end(); ++task) {
        const double overlap = std::min(column_of(task->start_ns + task->wall_ns), left + 1) -
                               std::max(column_of(task->start_ns), left);
        if (overlap > 0 && lies_within(task->path, call.path)) attended += overlap;
      }
      bar += attended >= 0.5 ? "█" : "░";
    }
    return bar;
  }

  static text::Cell duration_cell(std::uint64_t ns) {
    return figure_cell({real(ns)}, model::Unit::kNanoseconds);
  }

  void add_call(std::size_t node, std::size_t depth) {
    const TraceCall& shown = call(node);
    std::string label = shown.path.empty() ? "" : text::display_name(shown.path.back());
    if (node != root()) {
      if (!shown.tags.empty()) label += " " + display_tags(shown.tags);
      if (!shown.span && shown.tid != thread_above(node)) {
        label += fmt::format(" [thread {}]", shown.tid);
      }
    }
    labels_.push_back({std::move(label), depth});
    start_.cells.push_back(duration_cell(shown.start_ns));
    wall_.cells.push_back(duration_cell(shown.wall_ns));
    bar_.cells.push_back({bar_of(shown), text::Style::kBar});
    rows_.push_back(&shown);
  }

  std::int64_t thread_above(std::size_t node) const {
    const TraceCall& parent = call(nodes_[node].parent);
    return parent.span ? trace_.tid : parent.tid;
  }

  // The children that are not shown, and those that the trace does not list.
  void add_rest(std::size_t node, std::size_t depth) {
    std::uint64_t calls = 0;
    std::uint64_t ns = call(node).omitted_ns;
    for (const std::size_t child : nodes_[node].children) {
      if (nodes_[child].is_shown) continue;
      calls += nodes_[child].calls;
      ns += call(child).wall_ns;
    }
    // The trace counts those only as a whole.
    const bool has_all_omitted = call(node).omitted_ns == trace_.omitted.wall_ns &&
                                 (trace_.omitted.wall_ns > 0 || node == root());
    if (has_all_omitted) calls += trace_.omitted.calls;
    if (calls == 0 && ns == 0) return;
    const bool is_counted = has_all_omitted || call(node).omitted_ns == 0;
    labels_.push_back({"… " + (is_counted ? text::plural(calls, "more call") : "more calls"), depth,
                       text::Style::kDim});
    start_.cells.emplace_back();
    wall_.cells.push_back(duration_cell(ns));
    bar_.cells.emplace_back();
    rows_.push_back(nullptr);
  }

  void add_counter(text::ColumnGroup& columns, std::string_view event, const char* title) const {
    text::Column column{title};
    bool any = false;
    for (const TraceCall* row : rows_) {
      text::Cell& cell = column.cells.emplace_back(row != nullptr ? absent_cell() : text::Cell());
      const auto count = row != nullptr ? model::count_of_call(*row, event) : std::nullopt;
      if (!count) continue;
      cell = figure_cell(*count, model::unit_of(event));
      any = any || cell.value > 0;
    }
    if (any) columns.push_back(std::move(column));
  }

  const Trace& trace_;
  const TraceCall whole_;
  std::vector<Node> nodes_;
  std::vector<const TraceCall*> rows_;  // Null for a row that sums several calls.
  std::vector<text::Label> labels_;
  text::Column start_{"start"};
  text::Column wall_{"wall"};
  text::Column bar_{"", {}, true};
};

}  // namespace

text::Table waterfall(const Trace& trace, std::size_t most_calls) {
  return Waterfall(trace, most_calls).table();
}

}  // namespace perfscope::sinks
