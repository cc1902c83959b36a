#include "sdk/sinks/text_report.h"

#include <perfscope/sinks.h>

#include "sdk/sinks/notes.h"

namespace perfscope {
namespace sinks {

std::string text_report(const Snapshot& snapshot, const TextOptions& options) {
  Page page(options.colour, options.width);
  std::string title = describe(snapshot);
  if (!options.source.empty()) title += (title.empty() ? "" : " · ") + options.source;
  page.note({"perfscope  ", Style::kBold}, title);

  const model::Tree tree = model::make_tree(snapshot, options.sort);
  if (!tree.empty()) {
    write_scope_table(page, tree, options);
  } else if (snapshot.samples.empty()) {
    page.gap();
    page.note({}, "No scope was entered.");
  }
  write_open_scopes(page, snapshot);
  write_slowest_calls(page, snapshot);
  write_hottest_functions(page, snapshot);
  write_process_and_system(page, snapshot);

  page.gap();
  for (const Note& note : notes_on(snapshot)) {
    page.note({note.topic + ": ", note.warning ? Style::kWarning : Style::kDim}, note.text,
              note.warning ? Style::kPlain : Style::kDim);
  }
  return page.text();
}

}  // namespace sinks

std::string to_text(const Snapshot& snapshot) { return sinks::text_report(snapshot); }

}  // namespace perfscope
