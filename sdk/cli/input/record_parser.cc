#include "sdk/cli/input/record_parser.h"

#include <optional>
#include <utility>

#include "sdk/cli/input/record_schema.h"
#include "sdk/cli/input/survey.h"
#include "sdk/model/fields.h"
#include "sdk/model/merge.h"
#include "sdk/text/escape.h"
#include "sdk/text/width.h"

namespace perfscope::cli {
namespace {

bool starts_as_the_sink_writes(std::string_view text) {
  static const std::string start = R"({"format":")" + std::string(model::kFormat) + '"';
  return text.substr(0, start.size()) == start;
}

// Stops at the first field that cannot be right, so then its size is not the object's.
Parsed parse_as_ours(std::string_view text, Snapshot& record) {
  JsonReader json(text);
  record = {};
  std::optional<std::string> problem = read_record(json, record);
  if (json.fault()) return {Outcome::kNotJson, json.position()};
  if (problem) return {Outcome::kInvalidRecord, json.position(), std::move(*problem)};
  model::normalize(record);
  return {Outcome::kRecord, json.position()};
}

}  // namespace

Parsed parse_record(std::string_view text, Snapshot& record) {
  // A whole record, as the sink wrote it, is gone through only once.
  if (starts_as_the_sink_writes(text)) {
    if (Parsed parsed = parse_as_ours(text, record); parsed.outcome == Outcome::kRecord) {
      return parsed;
    }
  }
  Survey survey = survey_json(text);
  if (survey.fault) {
    const Outcome outcome = survey.fault->is_too_deep ? Outcome::kTooDeep : Outcome::kNotJson;
    return {outcome, survey.size, "", "", !survey.cuts.empty()};
  }
  if (survey.format.rfind(kRecordMark.substr(1), 0) != 0) {
    return {Outcome::kOtherJson, survey.size, "", std::move(survey.wrapper)};
  }
  if (survey.format != model::kFormat) {
    return {Outcome::kLaterFormat, survey.size, text::shorten(text::printable(survey.format), 40)};
  }
  Parsed parsed = parse_as_ours(text, record);
  parsed.size = survey.size;
  return parsed;
}

}  // namespace perfscope::cli
