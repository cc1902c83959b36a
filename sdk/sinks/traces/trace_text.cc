#include "sdk/sinks/traces/trace_text.h"

#include <fmt/core.h>

#include "sdk/model/derived.h"
#include "sdk/sinks/traces/trace_cause.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"
#include "sdk/text/width.h"

namespace perfscope::sinks {
namespace {

std::string_view words_for(Activity activity) {
  constexpr std::string_view kWords[] = {"running", "waiting for a CPU", "blocked", "off the CPU",
                                         "suspended"};
  return kWords[static_cast<std::size_t>(activity)];
}

std::string words_for(const Surplus& surplus) {
  const std::string noun =
      surplus.of == "page-faults" ? "page faults" : text::printable(surplus.of);
  return fmt::format("{} {} against {} on average",
                     text::format_figure({surplus.count, surplus.is_estimate}, model::Unit::kCount),
                     noun, text::format_count(surplus.mean));
}

}  // namespace

std::string display_tags(const ByName<std::string>& tags) {
  std::string words;
  for (const auto& [key, value] : tags) {
    words += (words.empty() ? "" : " ") + text::printable(key, "= ") + "=" + text::printable(value);
  }
  return words;
}

std::string heading_of(const Trace& trace) {
  std::string words = text::display_path(trace.path);
  if (!trace.tags.empty()) words += " · " + display_tags(trace.tags);
  words += " · began " + text::format_time(trace.start_unix_ns);
  if (trace.pid != 0) words += fmt::format(" · pid {}", trace.pid);
  return words + fmt::format(" · thread {}", trace.tid);
}

std::string closing_sentence(const Trace& trace, const Snapshot& recorded) {
  const Cause cause = find_cause(trace, recorded);
  std::string words = text::format_duration(model::real(trace.wall_ns));
  words += cause.usual_ns ? " against a usual " + text::format_duration(*cause.usual_ns)
                          : ", with no other call to compare";
  words += fmt::format(": {} in {}", text::format_duration(cause.place_ns),
                       text::display_path(cause.place));
  if (cause.part == Cause::Part::kBetweenChildren) words += ", between its children";
  if (cause.part == Cause::Part::kAcrossChildren) words += ", spread over its children";
  for (const auto& [activity, ns] : cause.activities) {
    words += activity == cause.activities.front().first ? ", " : " and ";
    words += words_for(activity);
    if (cause.activities.size() > 1) words += " for " + text::format_duration(ns);
  }
  if (!cause.function.empty()) {
    words += ", mostly in " + text::shorten(text::printable(cause.function), 60);
  }
  if (cause.surplus) words += ", with " + words_for(*cause.surplus);
  return words;
}

}  // namespace perfscope::sinks
