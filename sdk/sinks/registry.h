// The built-in sinks, by the names that PERFSCOPE_SINKS gives them.
#pragma once

#include <perfscope/sink.h>
#include <perfscope/status.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace perfscope::sinks {

std::vector<std::string_view> sink_kinds();

struct SinkSpec {
  std::string kind;
  std::string path;        // Empty for stderr.
  bool whole_run = false;  // No interval is set, so the text sink shows the run so far.
};

// Touches no file. A relative path is taken from the folder that is current now.
Status make_sink(const SinkSpec& spec, std::unique_ptr<Sink>* sink);

}  // namespace perfscope::sinks
