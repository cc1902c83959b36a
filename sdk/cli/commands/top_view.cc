#include "sdk/cli/commands/top_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sdk/base/text.h"
#include "sdk/model/saturating.h"
#include "sdk/text/escape.h"
#include "sdk/text/page.h"
#include "sdk/text/width.h"

namespace perfscope::cli {
namespace {

constexpr std::size_t kRoomForPaths = 24;
constexpr std::size_t kLinesAroundRows = 5;  // Heading, notice, column heads, rule and keys.

// Terminals send an arrow as "ESC [ A" or as "ESC O A".
bool is_arrow(const std::string& key, char letter) {
  return key.size() == 3 && key[0] == '\x1b' && key[2] == letter;
}

std::string cut_at_the_end(const std::string& line, std::size_t width) {
  if (text::display_width(line) <= width) return line;
  return line.substr(0, text::prefix_that_fits(line, width - 1)) + "…";
}

// The cause stands at the end of a trace's line, so a long one is broken and not cut.
std::size_t first_line_size(const std::string& line, std::size_t width) {
  const std::size_t fits = text::prefix_that_fits(line, width);
  return fits == line.size() ? fits : std::min(line.rfind(' ', fits), fits);
}

// Leaves out columns from the right, but for `kept`, until the rest fits beside the paths.
void drop_columns(text::ColumnGroup& columns, std::size_t kept, std::size_t width) {
  std::vector<std::size_t> widths;
  std::size_t used = kRoomForPaths;
  for (const text::Column& column : columns) {
    std::size_t widest = text::display_width(column.title);
    for (const auto& cell : column.cells) widest = std::max(widest, text::display_width(cell.text));
    used += widths.emplace_back(widest + 2);
  }
  for (std::size_t i = columns.size(); i-- > 0 && used > width && columns.size() > 1;) {
    if (i == kept) continue;
    used -= widths[i];
    columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace

void TopView::press(const std::string& key) {
  const std::size_t orders = top_columns().size() + 1;
  if (key == "\x04" || (key == "q" && !editing_)) {
    quit_ = true;
  } else if (editing_) {
    edit_filter(key);
  } else if (key == "s" || key == ">" || is_arrow(key, 'C')) {
    sort_ = (sort_ + 1) % orders;
  } else if (key == "S" || key == "<" || is_arrow(key, 'D')) {
    sort_ = (sort_ + orders - 1) % orders;
  } else if (key == "r") {
    reversed_ = !reversed_;
  } else if (key == "/") {
    editing_ = true;
  } else if (key == "\x1b") {
    filter_.clear();
  } else if (key == "p" || key == " ") {
    paused_ = !paused_;
  } else if (is_arrow(key, 'B') || key == "\x1b[6~") {
    first_row_ += is_arrow(key, 'B') ? 1 : page_rows_;
  } else if (is_arrow(key, 'A') || key == "\x1b[5~") {
    first_row_ -= std::min(first_row_, is_arrow(key, 'A') ? 1 : page_rows_);
  }
}

void TopView::edit_filter(const std::string& key) {
  first_row_ = 0;
  if (key == "\n" || key == "\r" || key == "\x1b") editing_ = false;
  if (key == "\x1b" || key == "\x15") {
    filter_.clear();
  } else if (key == "\x7f" || key == "\b") {
    while (!filter_.empty() && (filter_.back() & 0xC0) == 0x80) filter_.pop_back();
    if (!filter_.empty()) filter_.pop_back();
  } else if (text::printable(key) == key) {
    filter_ += key;
  }
}

bool TopView::matches(const std::string& text) const {
  return base::lower(text).find(base::lower(filter_)) != text.npos;
}

// Rows with no value go last, whichever way the column runs.
std::vector<std::size_t> TopView::choose_rows(const text::Table& all) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < all.labels.size(); ++row) {
    if (matches(all.labels[row].text)) rows.push_back(row);
  }
  if (sort_ == all.groups[0].size()) {
    if (reversed_) std::reverse(rows.begin(), rows.end());
    return rows;
  }
  const std::vector<text::Cell>& cells = all.groups[0][sort_].cells;
  std::stable_sort(rows.begin(), rows.end(), [&](std::size_t a, std::size_t b) {
    const auto& x = cells[a].value;
    const auto& y = cells[b].value;
    if (!x || !y) return x && !y;
    return reversed_ ? *x < *y : *x > *y;
  });
  return rows;
}

std::string TopView::rows_text(const text::Table& all, const std::vector<std::size_t>& rows,
                               std::size_t width) const {
  text::Table table{all.title, {}, {{}}};
  text::ColumnGroup& columns = table.groups[0];
  for (const std::size_t row : rows) table.labels.push_back(all.labels[row]);
  for (const text::Column& column : all.groups[0]) {
    columns.push_back({column.title});
    for (const std::size_t row : rows) columns.back().cells.push_back(column.cells[row]);
  }
  const bool by_name = sort_ == columns.size();
  (by_name ? table.title : columns[sort_].title) += reversed_ != by_name ? "▴" : "▾";
  drop_columns(columns, sort_, width);
  text::Page page(colour_, width);
  page.table(table);
  return page.text().substr(0, page.text().size() - 1);  // Without the gap that follows a table.
}

std::string TopView::status_line(std::size_t shown, std::size_t rows) const {
  if (editing_) return "filter: " + filter_ + "▏  Enter keeps it, Esc clears it";
  std::string line = paused_ ? "PAUSED  " : "";
  if (!filter_.empty()) line += "filter: " + filter_ + "  ";
  if (shown < rows) {
    line += fmt::format("↑↓ {}-{} of {}  ", first_row_ + 1, first_row_ + shown, rows);
  }
  return line + "←→ sort  r reverse  / filter  p pause  q quit";
}

std::string TopView::screen(const Moment& moment, Terminal::Size size, const std::string& notice) {
  std::vector<std::size_t> rows = choose_rows(moment.scopes);
  const std::size_t all_rows = rows.size();
  const std::size_t room = size.rows - std::min(size.rows - 1, kLinesAroundRows);

  // Traces get what the rows leave, but at least a third. Two lines go to their title.
  const std::size_t for_traces = std::max(model::sub_saturating(room, all_rows + 1), room / 3);
  std::vector<std::string> traces;
  for (const TraceLine& trace : moment.traces) {
    if (!matches(trace.text)) continue;
    const std::size_t cut = first_line_size(trace.text, size.columns);
    if (traces.size() + (cut < trace.text.size() ? 2 : 1) + 2 > for_traces) break;
    traces.push_back(trace.text.substr(0, cut));
    if (cut < trace.text.size()) traces.push_back("        " + trace.text.substr(cut));
  }
  page_rows_ = room - (traces.empty() ? 0 : traces.size() + 2);
  first_row_ = std::min(first_row_, model::sub_saturating(all_rows, page_rows_));
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(first_row_));
  rows.resize(std::min(rows.size(), page_rows_));

  std::string lines;
  const auto add = [&](const std::string& line) {
    lines += cut_at_the_end(line, size.columns) + '\n';
  };
  add(moment.heading.empty() ? "Waiting for an interval. Is PERFSCOPE_INTERVAL set?"
                             : moment.heading);
  add(text::shorten(notice, size.columns));
  if (!moment.heading.empty()) {
    lines += rows_text(moment.scopes, rows, size.columns);
    if (rows.empty()) add(moment.scopes.labels.empty() ? "No scope ran." : "No path matches.");
  }
  if (!traces.empty()) lines += "\nlatest slow traces (UTC)\n";
  for (const std::string& trace : traces) add(trace);
  const auto used = static_cast<std::size_t>(std::count(lines.begin(), lines.end(), '\n'));
  lines.append(model::sub_saturating(size.rows, used + 1), '\n');
  add(status_line(rows.size(), all_rows));
  return lines;
}

std::string TopView::table(const Moment& moment) const {
  std::string lines = moment.heading + '\n';
  lines += rows_text(moment.scopes, choose_rows(moment.scopes), 2 * text::kPageWidth);
  for (const TraceLine& trace : moment.new_traces) lines += "slow: " + trace.text + '\n';
  return lines + '\n';
}

}  // namespace perfscope::cli
