#include "sdk/sinks/text_report.h"

#include <perfscope/sinks.h>

#include "sdk/model/net.h"
#include "sdk/model/traces.h"
#include "sdk/sinks/notes.h"
#include "sdk/sinks/traces/trace_outliers.h"
#include "sdk/sinks/traces/trace_text.h"

namespace perfscope::sinks {
namespace {

void add_worst_trace(text::Page& page, const Snapshot& recorded) {
  constexpr std::size_t kMostCalls = 4;
  const Trace* trace = outstanding_trace(recorded);
  if (trace == nullptr) return;
  page.gap();
  page.note({"worst trace: ", text::Style::kBold}, heading_of(*trace));
  if (!trace->calls.empty()) page.table(waterfall(*trace, kMostCalls));
  page.note({"cause: ", text::Style::kWarning}, closing_sentence(*trace, recorded));
}

}  // namespace

std::string text_report(const Snapshot& recorded, const TextOptions& options) {
  const Snapshot snapshot = model::net_of(model::without_traces(recorded));
  text::Page page(options.colour, options.width);
  page.note({"perfscope  ", text::Style::kBold}, describe(snapshot, options.source));

  const model::Tree tree = model::make_tree(snapshot, options.sort);
  if (!tree.empty()) {
    page.table(scope_table(tree, options));
  } else if (snapshot.samples.empty()) {
    page.gap();
    page.note({}, snapshot.suspended_scopes.empty() ? "No scope was entered."
                                                    : "Every scope was left out.");
  }
  for (const text::Table& table : side_tables(snapshot, options)) page.table(table);
  if (!options.flat) add_worst_trace(page, recorded);

  page.gap();
  for (const Note& note : notes_on(snapshot)) {
    page.note({note.topic + ": ", note.warning ? text::Style::kWarning : text::Style::kDim},
              note.text, note.warning ? text::Style::kPlain : text::Style::kDim);
  }
  return page.text();
}

}  // namespace perfscope::sinks

PERFSCOPE_NAMESPACE_BEGIN

std::string to_text(const Snapshot& snapshot) { return sinks::text_report(snapshot); }

PERFSCOPE_NAMESPACE_END
