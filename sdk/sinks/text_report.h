// The report that people read: the `text` sink and `perfscope report` both print this.
#pragma once

#include <perfscope/snapshot.h>

#include <cstddef>
#include <string>

#include "sdk/model/derived.h"
#include "sdk/model/tree.h"
#include "sdk/sinks/page.h"

namespace perfscope::sinks {

struct TextOptions {
  bool colour = false;
  std::size_t width = kPageWidth;
  model::SortKey sort;         // By time, if empty.
  std::size_t max_rows = 500;  // The lightest paths beyond this are only counted. 0: no limit.
  bool threads = true;         // Show the rows by thread, where there are any.
  bool flat = false;           // The rows overlap, so shares are of self time.
  std::string source;          // What the snapshot was merged from.
};

std::string text_report(const Snapshot& snapshot, const TextOptions& options = {});

// The parts of it.
void write_scope_table(Page& page, const model::Tree& tree, const TextOptions& options);
void write_open_scopes(Page& page, const Snapshot& snapshot);
void write_slowest_calls(Page& page, const Snapshot& snapshot);
void write_hottest_functions(Page& page, const Snapshot& snapshot);
void write_process_and_system(Page& page, const Snapshot& snapshot);

// A figure in a table. Durations are padded so that their digits line up.
Cell figure_cell(model::Figure figure, model::Unit unit);
inline Cell absent_cell() { return {"-", Style::kDim}; }

// A share as a percentage and a bar.
std::string share_bar(double share);

// The title of an event's column.
std::string event_title(std::string_view event);

}  // namespace perfscope::sinks
