#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "sdk/cli/formats/formats.h"
#include "sdk/model/net.h"
#include "sdk/model/traces.h"
#include "sdk/sinks/functions.h"
#include "sdk/text/escape.h"

namespace perfscope::cli {
namespace {

// A spreadsheet runs a cell that starts with one of these, quoted or not. An apostrophe in front
// makes it text; one that was there already gets another, so that names stay different.
std::string text_cell(std::string_view printable) {
  const bool risky = printable.find_first_of("=+-@' ") == 0;
  std::string cell = risky ? "\"'" : "\"";
  for (const char byte : printable) cell.append(byte == '"' ? 2 : 1, byte);
  return cell + '"';
}

std::string real_cell(double value) { return fmt::format("{:.10g}", value); }

struct Row {
  std::string fixed;
  std::map<std::string, std::string> counters;  // The cells whose columns vary, by title.
};

constexpr std::string_view kFixedTitles =
    "path,kind,thread,depth,calls,open,bytes,items,total_ns,self_ns,min_ns,p50_ns,p90_ns,p99_ns,"
    "max_ns";

Row make_row(const model::TreeNode& node, const Stats& stats, const std::string& thread) {
  const WallTime& wall = stats.wall_ns;
  Row row;
  row.fixed =
      fmt::format("{},{},{},{},{},{},{},{},{},{},", text_cell(text::join_path(node.row->path)),
                  text::kind_name(node.row->kind), thread, node.depth, stats.calls, stats.open,
                  stats.bytes, stats.items, wall.total, wall.self);
  row.fixed += wall.histogram.empty()
                   ? ",,,,"
                   : fmt::format("{},{},{},{},{}", wall.min, wall.percentile(0.5),
                                 wall.percentile(0.9), wall.percentile(0.99), wall.max);
  if (stats.untimed > 0) row.counters["untimed"] = std::to_string(stats.untimed);
  if (stats.own_ns) {
    row.counters["own_total_ns"] = std::to_string(stats.own_ns->total);
    row.counters["own_self_ns"] = std::to_string(stats.own_ns->self);
  }
  if (const auto& source = node.row->source) {
    row.counters["source_file"] = text_cell(text::printable(source->file));
    row.counters["source_line"] = std::to_string(source->line);
    row.counters["source_function"] = text_cell(text::printable(source->function));
  }
  std::string others;
  for (const SourceLocation& other : node.row->other_sources) {
    others += others.empty() ? "" : "; ";
    others += text::printable(other.function) + " at " + file_and_line(other.file, other.line);
  }
  if (!others.empty()) row.counters["source_others"] = text_cell(others);
  for (const auto& [event, counter] : stats.counters) {
    row.counters[event + " eligible"] = std::to_string(counter.eligible);
    row.counters[event + " coverage"] = real_cell(counter.coverage());
    if (!counter.total) continue;
    row.counters[event] = std::to_string(*counter.total);
    row.counters[event + " self"] = std::to_string(std::max<std::int64_t>(counter.self, 0));
  }
  for (const model::Metric& metric : model::derived_metrics(stats)) {
    row.counters[metric.key] = real_cell(metric.figure.value);
  }
  return row;
}

std::string write_rows(std::string_view fixed_titles, const std::vector<Row>& rows) {
  std::map<std::string, std::string> columns;
  for (const Row& row : rows) columns.insert(row.counters.begin(), row.counters.end());

  std::string csv(fixed_titles);
  for (const auto& column : columns) csv += ',' + text_cell(text::printable(column.first));
  csv += "\r\n";
  for (const Row& row : rows) {
    csv += row.fixed;
    for (const auto& column : columns) {
      csv += ',';
      const auto cell = row.counters.find(column.first);
      if (cell != row.counters.end()) csv += cell->second;
    }
    csv += "\r\n";
  }
  return csv;
}

}  // namespace

std::string csv_report(const Snapshot& snapshot, const model::SortKey& order, bool threads) {
  const Snapshot net = model::net_of(model::without_traces(snapshot));  // For the order alone.
  std::vector<Row> rows;
  for (model::TreeNode node : model::make_tree(net, order)) {
    if (node.row->path.empty()) continue;
    node.row = &snapshot.scopes[static_cast<std::size_t>(node.row - net.scopes.data())];
    rows.push_back(make_row(node, *node.row, ""));
    if (!threads) continue;
    for (const ThreadRow& thread : node.row->threads) {
      rows.push_back(make_row(node, thread, text_cell(text::display_name(thread.name))));
    }
  }
  return write_rows(kFixedTitles, rows);
}

std::string function_csv_report(const Snapshot& snapshot) {
  const std::vector<sinks::FunctionGroup> groups = sinks::sum_by_function(snapshot);
  double all = 0;
  for (const sinks::FunctionGroup& group : groups) all += model::real(group.cpu_ns);
  const auto share = [&](std::uint64_t ns) {
    return real_cell(model::real(ns) / std::max(all, 1.0));
  };
  const auto most = [](const ByName<std::uint64_t>& values) {
    return values.empty() ? "" : text_cell(text::printable(sinks::heaviest(values)->first));
  };
  std::vector<Row> rows;
  for (const sinks::FunctionGroup& group : groups) {
    const std::string& program = group.program.empty() ? snapshot.program : group.program;
    for (const sinks::FunctionRow& function : group.functions) {
      Row& row = rows.emplace_back();
      row.fixed = fmt::format(
          "{},{},{},{},{},{},{},{},{},{},{}", text_cell(text::printable(program)),
          text_cell(text::join_path(group.path)), text_cell(text::printable(function.name)),
          text_cell(text::printable(function.module)), function.samples, function.self_ns,
          function.total_ns, share(function.self_ns), share(function.total_ns),
          most(function.callers), most(function.lines));
      for (const auto& [event, count] : function.counters) {
        if (event != model::kTaskClock) row.counters[event + " self"] = std::to_string(count);
      }
    }
  }
  return write_rows(
      "program,path,function,module,samples,self_ns,total_ns,self_share,total_share,called_from,"
      "hottest_line",
      rows);
}

}  // namespace perfscope::cli
