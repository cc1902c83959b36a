#include "sdk/text/page.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "sdk/model/saturating.h"
#include "sdk/text/escape.h"
#include "sdk/text/names.h"
#include "sdk/text/width.h"

namespace perfscope::text {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kLeastNameWidth = 24;
constexpr std::size_t kWidestTitle = 40;

std::size_t width_of(const Column& column) {
  std::size_t widest = std::min(display_width(column.title), kWidestTitle);
  for (const Cell& cell : column.cells) widest = std::max(widest, display_width(cell.text));
  return widest;
}

std::size_t width_of(const ColumnGroup& group) {
  std::size_t width = 0;
  for (const Column& column : group) width += kGap + width_of(column);
  return width;
}

// Deep rows stop moving right, and say their depth.
std::string indentation(std::size_t depth, std::size_t name_width) {
  const std::size_t deepest = name_width / 4;
  if (depth <= deepest) return std::string(2 * depth, ' ');
  return fmt::format("{:>{}}› ", depth + 1, 2 * deepest);
}

// Indents and shortens the labels. Different ones that come out alike get a fingerprint.
std::vector<std::string> fit_labels(const std::vector<Label>& labels, std::size_t width) {
  std::vector<std::string> names;
  std::map<std::string, std::pair<const Label*, bool>> first_and_clash;
  const auto fit = [width](const Label& label, const std::string& suffix) {
    const std::string indent = indentation(label.depth, width);
    const std::size_t room = model::sub_saturating(width, display_width(indent) + suffix.size());
    return indent + shorten_name(label.text, room) + suffix;
  };
  for (const Label& label : labels) {
    names.push_back(fit(label, ""));
    auto& [first, clash] = first_and_clash.try_emplace(names.back(), &label, false).first->second;
    clash = clash || first->text != label.text;
  }
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!first_and_clash[names[i]].second) continue;
    names[i] = fit(labels[i], "#" + fingerprint(labels[i].text).substr(0, 5));
  }
  return names;
}

}  // namespace

void Page::table(const Table& table) {
  const auto& [title, labels, groups, footnotes] = table;
  std::size_t wanted = display_width(title);
  for (const Label& label : labels) {
    wanted = std::max(
        {wanted, 2 * label.depth + display_width(label.text), std::min(4 * label.depth, width_)});
  }
  const std::size_t beside_first = model::sub_saturating(width_, width_of(groups.front()));
  const std::size_t name_width = std::min(wanted, std::max(beside_first, kLeastNameWidth));

  std::vector<const Column*> columns;
  std::size_t used = name_width;
  const auto make_room = [&](std::size_t needed) {
    if (columns.empty() || used + needed <= width_) return;
    block(table, name_width, columns);
    columns.clear();
    used = std::min(name_width, kLeastNameWidth);  // The names have been shown at length once.
  };
  for (const ColumnGroup& group : groups) {
    make_room(width_of(group));
    for (const Column& column : group) {
      make_room(kGap + width_of(column));
      columns.push_back(&column);
      used += kGap + width_of(column);
    }
  }
  block(table, name_width, columns);
  gap();
  for (const Footnote& footnote : footnotes) {
    note({footnote.mark + " ", Style::kDim}, footnote.text, Style::kDim);
  }
}

void Page::block(const Table& table, std::size_t widest_name,
                 const std::vector<const Column*>& columns) {
  std::vector<std::size_t> widths;
  std::size_t full_width = 0;
  for (const Column* column : columns) full_width += kGap + widths.emplace_back(width_of(*column));
  const std::size_t name_width = std::min(widest_name, model::sub_saturating(width_, full_width));
  const std::vector<std::string> names = fit_labels(table.labels, name_width);
  full_width += name_width;

  gap();
  put_cell(shorten(table.title, name_width), Style::kBold, name_width, true);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    text_.append(kGap, ' ');
    put_cell(shorten(columns[i]->title, widths[i]), Style::kBold, widths[i], columns[i]->left);
  }
  end_line();
  std::string rule;
  for (std::size_t i = 0; i < full_width; ++i) rule += "─";
  put(rule, Style::kDim);
  end_line();
  for (std::size_t row = 0; row < names.size(); ++row) {
    put_cell(names[row], table.labels[row].style, name_width, true);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Cell& cell = columns[i]->cells[row];
      text_.append(kGap, ' ');
      put_cell(cell.text, cell.style, widths[i], columns[i]->left);
    }
    end_line();
  }
}

void Page::note(const Cell& lead, std::string_view text, Style style) {
  const std::string head = shorten(lead.text, width_ / 3);
  const std::size_t indent = display_width(head);
  put(head, lead.style);
  while (true) {
    std::size_t size = prefix_that_fits(text, width_ - indent);
    const std::size_t space = text.rfind(' ', size);
    if (size < text.size() && space != text.npos && space > 0) size = space;
    put(text.substr(0, size), style);
    end_line();
    text.remove_prefix(std::min(text.find_first_not_of(' ', size), text.size()));
    if (text.empty()) return;
    text_.append(indent, ' ');
  }
}

void Page::gap() {
  if (text_.size() >= 2 && text_[text_.size() - 2] != '\n') text_ += '\n';
}

void Page::put(std::string_view text, Style style) {
  constexpr std::string_view kCodes[] = {"", "1", "2", "36", "33", "31", "32"};
  if (!colour_ || style == Style::kPlain || text.empty()) {
    text_ += text;
  } else {
    text_ += fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<int>(style)], text);
  }
}

void Page::put_cell(std::string_view text, Style style, std::size_t width, bool left) {
  const std::size_t padding = model::sub_saturating(width, display_width(text));
  if (!left) text_.append(padding, ' ');
  put(text, style);
  if (left) text_.append(padding, ' ');
}

void Page::end_line() {
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

bool wants_colour(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb") && isatty(descriptor) == 1;
}

}  // namespace perfscope::text
