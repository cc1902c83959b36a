#include "sdk/sinks/registry.h"

#include <perfscope/sinks.h>

#include "sdk/sinks/escape.h"

namespace perfscope::sinks {

std::vector<std::string_view> sink_kinds() { return {"text", "jsonl", "log", "prometheus"}; }

Status make_sink(const SinkSpec& spec, std::unique_ptr<Sink>* sink) {
  if (spec.kind == "text") {
    *sink = text_sink(spec.path, spec.whole_run ? TextSpan::kWholeRun : TextSpan::kInterval);
  } else if (spec.kind == "jsonl") {
    *sink = jsonl_sink(spec.path);
  } else if (spec.kind == "log") {
    *sink = log_sink(spec.path);
  } else if (spec.kind == "prometheus") {
    if (spec.path.empty()) {
      return Status::error("the prometheus sink needs a file",
                           "write prometheus:FOLDER/app.prom, in node_exporter's textfile folder");
    }
    *sink = prometheus_sink(spec.path);
  } else {
    return Status::error("there is no sink called '" + printable(spec.kind) + "'",
                         "use text, jsonl, log or prometheus");
  }
  return {};
}

}  // namespace perfscope::sinks
