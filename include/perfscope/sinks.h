// The built-in sinks, for add_sink(), and each one's format as a function of a Snapshot.
//
//   perfscope::add_sink(perfscope::jsonl_sink("/var/log/app/profile.jsonl"));
//   perfscope::add_sink(perfscope::log_sink([](std::string_view line) { spdlog::info(line); }));
//   response.body = perfscope::to_prometheus(perfscope::snapshot());
//
// An empty path means stderr. In a path, %p is the pid at the time of writing, and a relative path
// starts from the folder that is current when the sink is made. No file is touched before the
// first interval, and none is held open between intervals. All of these are thread-safe.
#ifndef PERFSCOPE_SINKS_H_
#define PERFSCOPE_SINKS_H_

#include <perfscope/internal/export.h>
#include <perfscope/sink.h>
#include <perfscope/snapshot.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace perfscope {

// What each of a text sink's reports covers.
enum class TextSpan { kInterval, kWholeRun };

// The table, for people.
PERFSCOPE_API std::unique_ptr<Sink> text_sink(const std::string& path = {},
                                              TextSpan span = TextSpan::kInterval);
PERFSCOPE_API std::string to_text(const Snapshot& snapshot);

// One line of JSON for each interval, with all that it holds. `perfscope report` reads this.
PERFSCOPE_API std::unique_ptr<Sink> jsonl_sink(const std::string& path = {});
PERFSCOPE_API std::string to_jsonl(const Snapshot& snapshot);

}  // namespace perfscope

#endif  // PERFSCOPE_SINKS_H_
