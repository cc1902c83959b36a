// The profile of `perfscope report -o FILE.html`. Its table is the terminal's, and the flame graph
// takes its figures from that table.
#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "sdk/cli/formats/formats.h"
#include "sdk/cli/formats/html.h"
#include "sdk/model/histogram.h"
#include "sdk/model/net.h"
#include "sdk/sinks/functions.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"

namespace perfscope::cli {
namespace {

using text::JsonWriter;

struct NumberedColumn {
  std::size_t number;
  const text::Column* column;
};

template <typename Wanted>
std::optional<NumberedColumn> find_column(const text::Table& table, Wanted wanted) {
  std::size_t number = 0;
  for (const text::ColumnGroup& group : table.groups) {
    for (const text::Column& column : group) {
      if (wanted(column)) return NumberedColumn{number, &column};
      ++number;
    }
  }
  return std::nullopt;
}

// The figure that a row has of a measure other than time: as in the table, but only its own in a
// flat view, whose rows overlap.
std::optional<model::Figure> figure_of(const ScopeRow& row, const Measure& measure, bool flat) {
  const bool of_event = measure.source == Measure::Source::kEvent;
  const auto count = of_event && !flat ? row.total(measure.event) : measure.self(row);
  if (!count || row.path.empty()) return std::nullopt;
  return model::Figure{model::real(*count),
                       of_event && model::is_estimate(row.counters.at(measure.event))};
}

// A measure's figures, as a column of the table or as texts, and the widths of its frames.
void put_scope_measure(JsonWriter& json, const Measure& measure, const model::Tree& tree,
                       const text::Table& table, bool flat) {
  using Source = Measure::Source;
  const bool of_time = measure.source == Source::kWallTime;
  const bool of_event = measure.source == Source::kEvent;
  const std::string title = of_time    ? (flat ? "self" : "total")
                            : of_event ? sinks::event_title(measure.event)
                                       : measure.name;
  const auto figures = find_column(table, [&](const auto& one) { return one.title == title; });
  if (figures && !(flat && of_event)) {
    json.key("column").number(figures->number);
  } else {
    json.key("texts").begin_array();
    for (const model::TreeNode& node : tree) {
      const auto figure = figure_of(*node.row, measure, flat);
      json.text(figure ? text::format_figure(*figure, measure.unit()) : "-");
    }
    json.end_array();
  }

  const auto shares = find_column(table, [](const text::Column& one) {
    return std::any_of(one.cells.begin(), one.cells.end(),
                       [](const text::Cell& cell) { return cell.style == text::Style::kBar; });
  });
  if (of_time && shares) json.key("shareColumn").number(shares->number);
  json.key("kind").text(of_time ? "time" : of_event && !flat ? "total" : "own");

  // A probe's region overlaps the scopes, so it has no place beside them.
  const bool has_scopes = std::any_of(tree.begin(), tree.end(), [](const model::TreeNode& node) {
    return node.row->kind != ScopeKind::kProbe;
  });
  json.key("widths").begin_array();
  for (std::size_t i = 0; i < tree.size(); ++i) {
    if (tree[i].row->kind == ScopeKind::kProbe && has_scopes) {
      json.null();
    } else if (of_time) {
      json.real(shares ? shares->column->cells[i].value.value_or(0) : 0);
    } else {
      json.real(figure_of(*tree[i].row, measure, flat).value_or(model::Figure{}).value);
    }
  }
  json.end_array();
}

void put_measures(JsonWriter& json, const std::vector<Measure>& measures, const Snapshot& snapshot,
                  const model::Tree& tree, const text::Table& table, bool flat) {
  json.key("measures").begin_array();
  for (const Measure& measure : measures) {
    json.begin_object().key("name").text(text::printable(measure.name));
    json.key("time").boolean(measure.unit() == model::Unit::kNanoseconds);
    if (measure.is_sampled()) {
      json.key("kind").text("sampled").key("widths").begin_array();
      for (const Sample& sample : snapshot.samples) json.number(measure.of(sample).value_or(0));
      json.end_array();
    } else {
      put_scope_measure(json, measure, tree, table, flat);
    }
    json.end_object();
  }
  json.end_array();
}

void put_slowest(JsonWriter& json, const SlowestCall& call) {
  json.begin_object().key("wall").number(call.wall_ns);
  json.key("began").text(text::format_time(call.start_unix_ns));
  json.key("thread").text(call.thread.empty() ? std::to_string(call.tid)
                                              : text::printable(call.thread));
  html::put_counters(json.key("counters"), call);
  html::put_tags(json.key("tags"), call.tags);
  json.end_object();
}

void put_sources(JsonWriter& json, const ScopeRow& row) {
  json.begin_array();
  for (const SourceLocation& source : sources_of(row)) {
    json.begin_array().text(file_and_line(source.file, source.line));
    json.text(text::printable(source.function)).end_array();
  }
  json.end_array();
}

// In the order of the table's rows.
void put_scopes(JsonWriter& json, const model::Tree& tree, const Timeline& timeline) {
  const bool has_course = timeline.intervals() > 1;
  if (has_course) {
    json.key("edges").begin_array();
    for (const std::uint64_t ns : timeline.edges()) json.real(model::real(ns) / 1e6);
    json.end_array();
  }
  json.key("scopes").begin_array();
  for (const model::TreeNode& node : tree) {
    const ScopeRow& row = *node.row;
    json.begin_object().key("self").number(row.wall_ns.self).key("percentiles").begin_array();
    for (const double quantile : {0.5, 0.9, 0.99}) json.number(row.wall_ns.percentile(quantile));
    json.end_array().key("histogram").begin_array();
    for (const Bucket& bucket : row.wall_ns.histogram) {
      json.begin_array().number(bucket.lower_ns).number(model::bucket_ceiling(bucket.lower_ns));
      json.number(bucket.count).end_array();
    }
    json.end_array().key("course").begin_array();
    for (const auto& step : has_course ? timeline.course(row) : std::vector<Timeline::Step>()) {
      json.begin_array().number(step.first_cell).number(step.end_cell);
      json.real(step.calls_per_second).number(step.mean_ns).number(step.max_ns).end_array();
    }
    json.end_array();
    if (row.slowest) put_slowest(json.key("slowest"), *row.slowest);
    if (row.source) put_sources(json.key("sources"), row);
    json.end_object();
  }
  json.end_array();
}

class Functions {
 public:
  // Writes the numbers of a sample's functions, outermost first.
  void put_frames(JsonWriter& json, const Sample& sample, std::uint64_t cpu_ns) {
    const std::vector<Frame> none{{"(no stack)", ""}};
    const std::vector<Frame>& stack = sample.stack.empty() ? none : sample.stack;
    const auto leaf = std::find_if(stack.begin(), stack.end() - 1,
                                   [](const Frame& frame) { return !frame.inlined; });
    json.begin_array();
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      const bool inlined = frame->inlined && frame != stack.rbegin();
      const std::size_t number = keys_.number({text::frame_name(*frame), frame->module, inlined});
      json.number(number);
      lines_.resize(keys_.items().size());
      if (frame->line == 0) continue;
      lines_[number][file_and_line(frame->file, frame->line)] += &*frame == &*leaf ? cpu_ns : 0;
    }
    json.end_array();
  }

  void put(JsonWriter& json) const {
    json.begin_array();
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      const auto& [name, module, inlined] = *keys_.items()[i];
      json.begin_object().key("name").text(text::display_name(name));
      json.key("module").text(text::printable(module));
      if (const auto* hottest = sinks::heaviest(lines_[i])) json.key("line").text(hottest->first);
      if (inlined) json.key("inlined").boolean(true);
      json.end_object();
    }
    json.end_array();
  }

 private:
  html::Numbering<std::tuple<std::string, std::string, bool>> keys_;
  std::vector<ByName<std::uint64_t>> lines_;  // Each function's own CPU time, by line.
};

void put_stacks(JsonWriter& json, const Snapshot& snapshot) {
  html::Numbering<std::string> names;
  Functions functions;
  json.key("stacks").begin_array();
  for (const Sample& sample : snapshot.samples) {
    json.begin_object().key("scopes").begin_array();
    for (std::string& name : stack_names(sample.path, ScopeKind::kScope)) {
      json.number(names.number(std::move(name)));
    }
    const std::uint64_t cpu_ns = sinks::cpu_ns_of(sample, snapshot);
    functions.put_frames(json.end_array().key("frames"), sample, cpu_ns);
    json.key("count").number(sample.count).key("weight").number(cpu_ns);
    if (sample.cut) json.key("cut").boolean(true);
    if (!sample.program.empty()) json.key("program").text(text::printable(sample.program));
    json.end_object();
  }
  json.end_array().key("names").begin_array();
  for (const std::string* name : names.items()) json.text(*name);
  functions.put(json.end_array().key("functions"));
}

}  // namespace

std::string html_report(const Snapshot& recorded, Snapshot shown, const Timeline& timeline,
                        const sinks::TextOptions& options, const std::string& metric) {
  const Snapshot snapshot = model::net_of(std::move(shown));
  const std::vector<Measure> measures = measures_of(snapshot);
  const model::Tree tree = model::make_tree(snapshot, options.sort);
  const text::Table table = sinks::scope_table(tree, {0, false, options.flat});
  Snapshot identity;
  identity.pid = snapshot.pid;
  identity.host = snapshot.host;
  identity.labels = snapshot.labels;
  identity.start_unix_ns = snapshot.start_unix_ns;
  identity.end_unix_ns = snapshot.end_unix_ns;

  JsonWriter json;
  html::put_heading(json.begin_object(),
                    snapshot.program.empty() ? "Merged profile" : text::printable(snapshot.program),
                    sinks::describe(identity, options.source), sinks::notes_on(snapshot));
  json.key("shown").number(find_measure(measures, metric, snapshot));
  json.key("flat").boolean(options.flat);
  html::put_table(json.key("table"), table);
  put_measures(json, measures, snapshot, tree, table, options.flat);
  put_scopes(json, tree, timeline);
  put_stacks(json, snapshot);
  html::put_traces(json, recorded);
  json.key("sideTables").begin_array();
  for (const text::Table& side : sinks::side_tables(snapshot, options)) html::put_table(json, side);
  return html::page(json.end_array().end_object().take());
}

}  // namespace perfscope::cli
