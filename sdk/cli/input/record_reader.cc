#include "sdk/cli/input/record_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "sdk/cli/input/survey.h"
#include "sdk/cli/shell/failure.h"
#include "sdk/model/saturating.h"

namespace perfscope::cli {
namespace {

constexpr std::uint64_t kMostWarnings = 10;

// Space, the bytes of a byte order mark, and what `jq --slurp` or `jq --seq` puts between records.
constexpr std::string_view kFiller = " \t\r\f\xEF\xBB\xBF[],\x1E";

std::uint64_t count_lines(std::string_view text) {
  std::uint64_t lines = 0;
  for (std::size_t at = text.find('\n'); at != text.npos; at = text.find('\n', at + 1)) ++lines;
  return lines;
}

// containerd and CRI-O store a long line in parts, each after "TIME STREAM P ".
constexpr std::string_view kPartialMarks[] = {" stdout P ", " stderr P "};

bool is_partial_line(std::string_view prefix) {
  return prefix == kPartialMarks[0] || prefix == kPartialMarks[1];
}

}  // namespace

RecordReader::RecordReader(std::string name, ByteSource source, WarningHandler warn,
                           std::size_t chunk)
    : name_(std::move(name)), source_(std::move(source)), warn_(std::move(warn)), chunk_(chunk) {}

// Every brace is tried as the start of a record. One that fails costs only as much as was valid
// JSON after it, and the limit on nesting bounds how often a byte is read again.
bool RecordReader::next(Snapshot& record) {
  while (find_brace()) {
    const Parsed parsed = parse_here(record);
    const std::string_view text = rest().substr(0, parsed.size);
    switch (parsed.outcome) {
      case Outcome::kRecord:
        record_line_ = line_;
        pass_record(parsed.size);
        return true;
      case Outcome::kOtherJson:
        if (!parsed.wrapper.empty()) {
          note_wrapped("inside other JSON",
                       fmt::format("unwrap them, as in `jq -j '{}' FILE | perfscope report -`",
                                   parsed.wrapper));
        }
        pass_text(parsed.size);
        break;
      case Outcome::kInvalidRecord:
        report_damage("skipped a record: " + parsed.problem);
        pass_record(parsed.size);
        break;
      case Outcome::kNotJson:
        // The error may lie in the next line's record, which this one swallowed as a value.
        if (text.substr(0, text.find("\n{")).find(kRecordMark) != text.npos &&
            line_ > explained_line_) {
          if (is_partial_line(prefix_)) {
            note_wrapped("split over the lines of a container runtime's log",
                         "read it with `kubectl logs` or `crictl logs`, which join them");
          }
          report_damage("skipped a record that is cut short or damaged");
          explained_line_ = line_ + lines_cut_ + std::max<std::uint64_t>(count_lines(text), 1) - 1;
        }
        pass_text(1);
        break;
      case Outcome::kLaterFormat:
        throw Failure(fmt::format("{}: the record's format is {}, but this command reads only "
                                  "perfscope/1",
                                  place(line_), parsed.problem),
                      "use the perfscope command of the release that wrote it");
      case Outcome::kTooDeep:
        throw Failure(fmt::format("{}: JSON is nested more than {} deep, as no record is",
                                  place(line_), JsonReader::kDeepestNesting),
                      "remove that line");
    }
  }
  report_totals();
  return false;
}

std::string RecordReader::place(std::uint64_t line) const {
  return fmt::format("{}:{}", name_, line);
}

// At least doubles what is left, so that parsing a long record again and again stays linear.
bool RecordReader::read_more() {
  if (at_end_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  if (kept >= kLongestRecord) {
    throw Failure(
        fmt::format("{}: a record is longer than {} MiB", place(line_), kLongestRecord >> 20),
        "remove that line, and record fewer paths or shorter intervals");
  }
  const std::size_t wanted = std::min(std::max(chunk_, kept), kLongestRecord - kept);
  buffer_.resize(kept + wanted);
  const std::size_t got = source_(buffer_.data() + kept, wanted);
  buffer_.resize(kept + got);
  at_end_ = got < wanted;
  return got > 0;
}

bool RecordReader::find_brace() {
  do {
    pass_text(std::min(rest().find('{'), rest().size()));
  } while (rest().empty() && read_more());
  return !rest().empty();
}

Parsed RecordReader::parse_here(Snapshot& record) {
  while (true) {
    Parsed parsed = parse_record(rest(), record);
    const bool wants_more =
        parsed.outcome == Outcome::kNotJson && parsed.size + kLongestToken >= rest().size();
    if (!wants_more || at_end_) return parsed;
    if (rest().size() >= chunk_ && parsed.has_cuts) drop_unknown_text();
    read_more();
  }
}

// The last bytes stay, for they may be the start of another record that a damaged one runs into.
void RecordReader::drop_unknown_text() {
  constexpr std::size_t kTail = 64;
  const std::string_view text = rest();
  if (text.size() < 2 * kTail || text.find(kRecordMark, text.size() - 2 * kTail) != text.npos) {
    return;
  }
  char& end = buffer_[buffer_.size() - kTail];
  const char kept = std::exchange(end, '\0');
  const std::vector<Cut> cuts = survey_json(text.substr(0, text.size() - kTail)).cuts;
  end = kept;

  std::string shorter;
  std::size_t done = 0;
  for (const Cut& cut : cuts) {
    shorter.append(text.substr(done, cut.start - done)).append(cut.replacement);
    lines_cut_ += count_lines(text.substr(cut.start, cut.size));
    done = cut.start + cut.size;
  }
  shorter.append(text.substr(done));
  buffer_.replace(position_, buffer_.npos, shorter);
}

void RecordReader::pass_text(std::size_t size) {
  std::string_view text = rest().substr(0, size);
  position_ += size;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (line.find_first_not_of(kFiller) != line.npos) note_other_line();
    line_bytes_ += line.size();
    if (line_bytes_ > kLongestOtherLine) {
      throw Failure(fmt::format("{}: a line that is not a record is longer than {} MiB",
                                place(line_), kLongestOtherLine >> 20),
                    "give a file that the jsonl sink wrote, or remove that line");
    }
    if (line.size() == text.size()) {
      prefix_ += line;
      prefix_.erase(0, model::sub_saturating(prefix_.size(), kPartialMarks[0].size()));
      break;
    }
    text.remove_prefix(line.size() + 1);
    ++line_;
    line_bytes_ = 0;
    prefix_.clear();
  }
  line_ += std::exchange(lines_cut_, 0);
}

void RecordReader::pass_record(std::size_t size) {
  line_ += count_lines(rest().substr(0, size)) + std::exchange(lines_cut_, 0);
  position_ += size;
  line_bytes_ = 0;
}

void RecordReader::note_other_line() {
  if (line_ <= explained_line_) {
    line_bytes_ = 0;  // What is left of a damaged record may be as long as a whole one.
    return;
  }
  if (other_lines_ == 0) first_other_ = line_;
  if (std::exchange(last_other_, line_) != line_) ++other_lines_;
}

void RecordReader::note_wrapped(std::string_view how, std::string remedy) {
  if (wrapped_) return;
  wrapped_ = {fmt::format("{}: records are {}", place(line_), how), std::move(remedy)};
}

void RecordReader::report_damage(const std::string& message) {
  if (++damaged_ <= kMostWarnings) warn_(place(line_) + ": " + message);
}

void RecordReader::report_totals() {
  if (const std::uint64_t count = std::exchange(damaged_, 0); count > kMostWarnings) {
    warn_(fmt::format("{}: skipped {} more damaged records", name_, count - kMostWarnings));
  }
  if (const std::uint64_t count = std::exchange(other_lines_, 0); count > 0) {
    warn_(fmt::format("{}: skipped text that is not a record{}", place(first_other_),
                      count > 1 ? fmt::format(", on {} lines in all", count) : ""));
  }
}

}  // namespace perfscope::cli
