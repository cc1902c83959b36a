// The slow traces of the HTML report.
#include <fmt/core.h>

#include <utility>

#include "sdk/cli/formats/formats.h"
#include "sdk/cli/formats/html.h"
#include "sdk/model/quantities.h"
#include "sdk/sinks/traces/trace_text.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"

namespace perfscope::cli::html {
namespace {

// `Call` is a Trace or a TraceCall.
template <typename Call>
void put_call(text::JsonWriter& json, const Call& call, std::uint64_t start_ns,
              Numbering<Path>& paths) {
  json.begin_object().key("path").number(paths.number(call.path));
  json.key("tid").signed_number(call.tid).key("start").number(start_ns);
  json.key("wall").number(call.wall_ns);
  if (call.span) json.key("span").boolean(true);
  if (!call.tags.empty()) put_tags(json.key("tags"), call.tags);
  if (!call.counters.empty()) put_counters(json.key("counters"), call);
  for (const auto& [key, event] :
       {std::pair{"cpu", model::kTaskClock}, {"queued", model::kRunQueueWait}}) {
    const auto counter = call.counters.find(event);
    if (counter != call.counters.end()) json.key(key).number(counter->second);
  }
  json.end_object();
}

void put_leaves(text::JsonWriter& json, const std::vector<Sample>& samples) {
  std::map<std::string, std::uint64_t> counts;
  for (const Sample& sample : samples) {
    if (!sample.stack.empty()) counts[text::frame_name(sample.stack[0])] += sample.count;
  }
  json.begin_array();
  for (const auto& [name, count] : counts) {
    json.begin_array().text(text::display_name(name)).number(count).end_array();
  }
  json.end_array();
}

}  // namespace

void put_traces(text::JsonWriter& json, const Snapshot& recorded) {
  Numbering<Path> paths;
  json.key("traces").begin_array();
  for (const Trace& trace : recorded.traces) {
    json.begin_object().key("id").text(
        fmt::format("{}-{}-{}", trace.tid, trace.start_unix_ns, trace.wall_ns));
    json.key("began").text(text::format_time(trace.start_unix_ns));
    json.key("pid").signed_number(trace.pid);
    json.key("sentence").text(sinks::closing_sentence(trace, recorded));
    json.key("omittedCalls").number(trace.omitted.calls);
    json.key("omittedNs").number(trace.omitted.wall_ns);
    put_call(json.key("root"), trace, 0, paths);
    json.key("calls").begin_array();
    for (const TraceCall& call : trace.calls) put_call(json, call, call.start_ns, paths);
    json.end_array().key("tasks").begin_array();
    for (const TraceCall& task : trace.tasks) put_call(json, task, task.start_ns, paths);
    put_leaves(json.end_array().key("samples"), trace.samples);
    json.end_object();
  }
  json.end_array().key("tracePaths").begin_array();
  for (const Path* path : paths.items()) {
    json.begin_array();
    for (const std::string& name : stack_names(*path, ScopeKind::kScope)) json.text(name);
    json.end_array();
  }
  json.end_array();
}

}  // namespace perfscope::cli::html
