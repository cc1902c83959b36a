// The tables that follow the scopes, each only where there is something to show.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sdk/sinks/report_tables.h"
#include "sdk/sinks/traces/trace_text.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"
#include "sdk/text/width.h"

namespace perfscope::sinks {
namespace {

using model::real;
using model::Unit;
using text::Cell;
using text::Column;
using text::ColumnGroup;
using text::Label;
using text::Table;

constexpr std::size_t kOpenRows = 20;
constexpr std::size_t kSlowestRows = 5;

Cell count_cell(std::uint64_t count, Unit unit = Unit::kCount) {
  return figure_cell({real(count)}, unit);
}

Cell optional_cell(const std::optional<model::Figure>& figure, Unit unit) {
  return figure ? figure_cell(*figure, unit) : absent_cell();
}

Label path_label(const Path& path, ScopeKind kind = ScopeKind::kScope) {
  return {text::display_path(path, kind)};
}

// The indexes of the largest nonzero `scores`, largest first.
std::vector<std::size_t> largest(const std::vector<std::uint64_t>& scores, std::size_t limit) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] > 0) order.push_back(i);
  }
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  order.resize(std::min(order.size(), limit));
  return order;
}

Cell total_cell(const ByName<Total>& totals, const std::string& event) {
  const auto found = totals.find(event);
  if (found == totals.end()) return absent_cell();
  const Total& total = found->second;
  return figure_cell({real(total.total), model::is_scaled(total)}, model::unit_of(event));
}

Table open_scopes(const Snapshot& snapshot) {
  std::vector<std::uint64_t> ages;
  ages.reserve(snapshot.scopes.size());
  for (const ScopeRow& row : snapshot.scopes) {
    ages.push_back(row.open > 0 ? std::max<std::uint64_t>(row.oldest_open_ns, 1) : 0);
  }
  const std::vector<std::size_t> open = largest(ages, ages.size());
  if (open.empty()) return {};
  std::vector<Label> labels;
  ColumnGroup columns{{"threads"}, {"oldest call"}};
  for (std::size_t i = 0; i < std::min(open.size(), kOpenRows); ++i) {
    const ScopeRow& row = snapshot.scopes[open[i]];
    labels.push_back(path_label(row.path, row.kind));
    columns[0].cells.push_back(count_cell(row.open));
    columns[1].cells.push_back(row.oldest_open_ns > 0
                                   ? count_cell(row.oldest_open_ns, Unit::kNanoseconds)
                                   : absent_cell());
  }
  Table table{"still open", labels, {columns}};
  if (open.size() > kOpenRows) {
    table.footnotes.push_back({"…", fmt::format("{} more", open.size() - kOpenRows)});
  }
  return table;
}

// Only outliers are worth a line: calls that took over twice their scope's median.
Table slowest_calls(const Snapshot& snapshot) {
  std::vector<std::uint64_t> excess;
  excess.reserve(snapshot.scopes.size());
  for (const ScopeRow& row : snapshot.scopes) {
    const std::uint64_t median = row.wall_ns.percentile(0.5);
    const bool outlier = row.slowest && row.slowest->wall_ns / 2 > median;
    excess.push_back(outlier ? row.slowest->wall_ns - median : 0);
  }
  const std::vector<std::size_t> slowest = largest(excess, kSlowestRows);
  if (slowest.empty()) return {};

  std::vector<Label> labels;
  std::vector<text::Footnote> footnotes;  // An id is of use only whole, so tags get no column.
  Column wall{"wall"};
  Column when{"began (UTC)", {}, true};
  Column thread{"thread", {}, true};
  for (const std::size_t i : slowest) {
    const ScopeRow& row = snapshot.scopes[i];
    const SlowestCall& call = *row.slowest;
    labels.push_back(path_label(row.path, row.kind));
    if (!call.tags.empty()) {
      const std::string mark = fmt::format("[{}]", footnotes.size() + 1);
      labels.back().text += " " + mark;
      footnotes.push_back({mark, display_tags(call.tags)});
    }
    wall.cells.push_back(count_cell(call.wall_ns, Unit::kNanoseconds));
    when.cells.push_back({text::format_time(call.start_unix_ns).substr(11, 12)});
    thread.cells.push_back({call.thread.empty() ? std::to_string(call.tid)
                                                : text::shorten(text::printable(call.thread), 15)});
  }
  ColumnGroup columns{wall};
  for (const model::Quantity& quantity : model::kQuantities) {
    if (!quantity.with_slowest) continue;
    const std::string_view event = quantity.name;
    Column column{event_title(event)};
    bool any = false;
    for (const std::size_t i : slowest) {
      const auto count = model::count_of_call(*snapshot.scopes[i].slowest, event);
      any = any || count;
      column.cells.push_back(optional_cell(count, model::unit_of(event)));
    }
    if (any) columns.push_back(std::move(column));
  }
  columns.push_back(std::move(when));
  columns.push_back(std::move(thread));
  return {"slowest call of", labels, {columns}, footnotes};
}

Table process_and_system(const Snapshot& snapshot) {
  const ByName<Total> none;
  const ByName<Total>& process = snapshot.process ? snapshot.process->counters : none;
  const ByName<Total>& system =
      snapshot.system && snapshot.system->available ? snapshot.system->counters : none;
  ByName<Total> events = process;
  events.insert(system.begin(), system.end());
  if (events.empty()) return {};

  std::vector<Label> labels;
  ColumnGroup columns{{"process"}, {"in scopes"}, {"machine"}, {"other processes"}};
  for (const auto& [event, total] : events) {
    labels.push_back({text::printable(event)});
    columns[0].cells.push_back(total_cell(process, event));
    columns[1].cells.push_back(
        optional_cell(model::share_in_scopes(snapshot, event), Unit::kShare));
    columns[2].cells.push_back(total_cell(system, event));
    columns[3].cells.push_back(
        optional_cell(model::share_of_others(snapshot, event), Unit::kShare));
  }
  if (system.empty()) columns.resize(2);
  return {"beyond the scopes", labels, {columns}};
}

}  // namespace

std::vector<Table> side_tables(const Snapshot& snapshot, const TableOptions& options) {
  std::vector<Table> tables{open_scopes(snapshot), slowest_calls(snapshot),
                            function_table(snapshot, options), process_and_system(snapshot)};
  const auto is_empty = [](const Table& table) { return table.labels.empty(); };
  tables.erase(std::remove_if(tables.begin(), tables.end(), is_empty), tables.end());
  return tables;
}

}  // namespace perfscope::sinks
