// perfscope slow: the slowest calls, what happened inside them, and why they took so long.
#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <utility>

#include "sdk/base/text.h"
#include "sdk/cli/commands/command.h"
#include "sdk/cli/input/input.h"
#include "sdk/cli/input/merger.h"
#include "sdk/cli/input/selection.h"
#include "sdk/cli/shell/console.h"
#include "sdk/cli/shell/failure.h"
#include "sdk/cli/shell/values.h"
#include "sdk/model/traces.h"
#include "sdk/sinks/notes.h"
#include "sdk/sinks/traces/trace_outliers.h"
#include "sdk/sinks/traces/trace_text.h"
#include "sdk/sinks/traces/trace_tree.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"

namespace perfscope::cli {
namespace {

constexpr const char* kSlowExamples = R"(Examples:
  perfscope slow app.jsonl
  perfscope slow app.jsonl --tag id=42
  perfscope slow web*.jsonl --since 15m --filter request --top 10

Each interval keeps the slowest call of each outermost scope. To keep more:
  PERFSCOPE_SLOW='request>10ms' PERFSCOPE_SINKS=jsonl:app.jsonl ./app)";

struct TagCondition {
  std::string key;
  std::string glob;

  bool is_met_by(const ByName<std::string>& tags) const {
    const auto tag = tags.find(key);
    return tag != tags.end() &&
           (tag->second == glob || fnmatch(glob.c_str(), tag->second.c_str(), 0) == 0);
  }

  bool is_met_by(const Trace& trace) const {
    return is_met_by(trace.tags) ||
           std::any_of(trace.calls.begin(), trace.calls.end(),
                       [&](const TraceCall& call) { return is_met_by(call.tags); });
  }
};

// The root's counts that the waterfall has no column for.
std::string other_counts(const Trace& trace) {
  std::vector<std::string> counts;
  for (const auto& [event, count] : trace.counters) {
    const model::Unit unit = model::unit_of(event);
    if (count == 0 || unit != model::Unit::kCount || event == "page-faults") continue;
    counts.push_back(text::printable(event) + " " +
                     text::format_figure(*model::count_of_call(trace, event), unit));
  }
  return base::join(counts, ", ");
}

std::string sampled_functions(const Trace& trace) {
  constexpr std::size_t kMost = 3;
  std::map<std::string, double> hits;
  for (const Sample& sample : trace.samples) {
    if (!sample.stack.empty()) hits[text::frame_name(sample.stack[0])] += model::real(sample.count);
  }
  std::multimap<double, std::string, std::greater<>> by_hits;
  for (const auto& [function, count] : hits) by_hits.emplace(count, function);
  std::vector<std::string> functions;
  for (auto hit = by_hits.begin(); hit != by_hits.end() && functions.size() < kMost; ++hit) {
    functions.push_back(text::format_count(hit->first) + " in " + text::printable(hit->second));
  }
  return base::join(functions, ", ");
}

class Slow final : public Command {
 public:
  Usage usage() override {
    std::vector<Option> options{
        {"FILE", "", "jsonl logs, plain or gzip; - is stdin", &files_},
        {"--top", "N", "Show this many traces (5)", &top_},
        {"--tag", "KEY=GLOB", "Keep traces in which a call has this tag. Repeatable", &tags_},
        {"--calls", "N", "Show up to this many calls of each trace (20)", &calls_}};
    selection_.add_options(options);
    return {"slow", "Show what happened inside the slowest calls, and name the cause", options,
            kSlowExamples};
  }

  int run() override {
    const std::size_t top = parse_count("--top", top_);
    const std::size_t calls = parse_count("--calls", calls_);
    for (const std::string& tag : tags_) {
      const auto [key, glob] = base::cut(tag, '=');
      if (!glob) {
        throw Failure("--tag " + in_quotes(tag) + " has no '='", "write it like --tag id=42");
      }
      conditions_.push_back({std::string(key), std::string(*glob)});
    }
    selection_.prepare();

    Merger merger = read(top);
    const std::string source = merger.describe();
    const Snapshot profile = std::move(merger).finish();
    std::vector<const Trace*> traces = in_order(profile);
    traces.resize(std::min(traces.size(), top));

    text::Page page = stdout_page();
    page.note({"perfscope slow  ", text::Style::kBold},
              fmt::format("{} of {} · {}", traces.size(), text::plural(matching_, "trace"),
                          sinks::describe(profile, source)));
    for (const Trace* trace : traces) {
      page.gap();
      page.note({"trace: ", text::Style::kBold}, sinks::heading_of(*trace), text::Style::kBold);
      page.table(sinks::waterfall(*trace, calls));
      for (const auto& [lead, words] : {std::pair{"counts: ", other_counts(*trace)},
                                        {"samples: ", sampled_functions(*trace)}}) {
        if (!words.empty()) page.note({lead, text::Style::kDim}, words, text::Style::kDim);
      }
      page.note({"cause: ", text::Style::kWarning}, sinks::closing_sentence(*trace, profile));
    }
    write_result("", page.text());
    return 0;
  }

 private:
  // A merge would keep only the slowest traces, so they are chosen before it.
  Merger read(std::size_t top) {
    Merger merger;
    std::uint64_t selected = 0;
    read_records(files_, [&](Snapshot& record) {
      if (!selection_.apply(record, Selection::Filtered::kTracesOnly)) return;
      for (Trace& trace : std::exchange(record.traces, {})) {
        ++selected;
        if (std::any_of(conditions_.begin(), conditions_.end(),
                        [&](const TagCondition& tag) { return !tag.is_met_by(trace); })) {
          continue;
        }
        ++matching_;
        std::vector<Trace>& alike = by_path_[trace.path];
        alike.push_back(std::move(trace));
        if (alike.size() / 2 > top) model::keep_slowest_traces(alike, top);
      }
      record.samples.clear();
      merger.add(std::move(record));
    });
    selection_.require_a_match();
    if (selected == 0) {
      throw Failure("there is no trace of those scopes",
                    "record with a threshold, as in PERFSCOPE_SLOW='request>10ms'");
    }
    if (matching_ == 0) {
      throw Failure((selected == 1 ? "the one trace does not have"
                                   : "none of " + text::plural(selected, "trace") + " has") +
                        " the tag " + in_quotes(base::join(tags_, " ")),
                    "a call is kept only if it was its interval's slowest, or over a threshold "
                    "such as PERFSCOPE_SLOW='request>10ms'");
    }
    return merger;
  }

  // Slowest first. A scope round main() or a worker's loop is only long, and comes last.
  std::vector<const Trace*> in_order(const Snapshot& profile) const {
    std::vector<const Trace*> traces;
    std::vector<const Trace*> wrappers;
    for (auto entry = by_path_.begin(); entry != by_path_.end(); ++entry) {
      const auto next = std::next(entry);
      const bool wraps = next != by_path_.end() && sinks::lies_within(next->first, entry->first);
      for (const Trace& trace : entry->second) {
        const std::optional<double> usual = sinks::usual_ns(trace, profile);
        const bool is_unusual = usual && model::real(trace.wall_ns) > 2 * *usual;
        (wraps && !is_unusual && trace.tags.empty() ? wrappers : traces).push_back(&trace);
      }
    }
    for (std::vector<const Trace*>* list : {&traces, &wrappers}) {
      std::stable_sort(list->begin(), list->end(),
                       [](const Trace* a, const Trace* b) { return a->wall_ns > b->wall_ns; });
    }
    traces.insert(traces.end(), wrappers.begin(), wrappers.end());
    return traces;
  }

  std::vector<std::string> files_;
  std::vector<std::string> tags_;
  std::string top_ = "5";
  std::string calls_ = "20";
  Selection selection_;
  std::vector<TagCondition> conditions_;
  std::map<Path, std::vector<Trace>> by_path_;
  std::uint64_t matching_ = 0;
};

}  // namespace

std::unique_ptr<Command> slow_command() { return std::make_unique<Slow>(); }

}  // namespace perfscope::cli
