// logfmt: a line for each scope and each trace of an interval, one for the interval, and one for
// each event that is not fully available, when that is news.
#include <fmt/core.h>
#include <perfscope/sinks.h>

#include <deque>
#include <utility>
#include <vector>

#include "sdk/model/derived.h"
#include "sdk/model/saturating.h"
#include "sdk/model/topdown.h"
#include "sdk/sinks/destination.h"
#include "sdk/sinks/traces/trace_text.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"

PERFSCOPE_NAMESPACE_BEGIN
namespace {

using text::printable;

class LogLine {
 public:
  LogLine(std::string_view about, const Snapshot& interval) {
    add("time", text::format_time(interval.end_unix_ns));
    add("perfscope", about);
  }

  // `value` must be printable.
  void add(std::string_view key, std::string_view value) {
    if (!text_.empty()) text_ += ' ';
    text_ += printable(key, " =\"") + '=';
    if (!value.empty() && value.find_first_of(" =\"\\") == value.npos) {
      text_ += value;
      return;
    }
    text_ += '"';
    for (const char byte : value) {
      if (byte == '"' || byte == '\\') text_ += '\\';
      text_ += byte;
    }
    text_ += '"';
  }

  void add(std::string_view key, std::uint64_t value) { add(key, std::to_string(value)); }

  void add_unless_zero(std::string_view key, std::uint64_t value) {
    if (value != 0) add(key, value);
  }

  void add_tags(const std::string& prefix, const ByName<std::string>& tags) {
    for (const auto& [key, value] : tags) add(prefix + key, printable(value));
  }

  // Ends with whose line it is, so that what differs between lines comes first.
  std::string finish(const Snapshot& interval) && {
    add("program", printable(interval.program));
    add("pid", std::to_string(interval.pid));
    add("host", printable(interval.host));
    add("run", printable(interval.run));
    add("seq", interval.seq);
    add_tags("label.", interval.labels);
    return std::move(text_);
  }

 private:
  std::string text_;
};

void add_stats(LogLine& line, const Stats& stats) {
  line.add("calls", stats.calls);
  line.add_unless_zero("open", stats.open);
  line.add_unless_zero("oldest_open_ns", stats.oldest_open_ns);
  if (const WallTime& wall = stats.wall_ns; stats.calls > 0) {
    line.add_unless_zero("untimed", stats.untimed);
    line.add("total_ns", wall.total);
    line.add("self_ns", wall.self);
    if (stats.own_ns) {
      line.add("own_total_ns", stats.own_ns->total);
      line.add("own_self_ns", stats.own_ns->self);
    }
    line.add("p50_ns", wall.percentile(0.5));
    line.add("p90_ns", wall.percentile(0.9));
    line.add("p99_ns", wall.percentile(0.99));
    line.add("max_ns", wall.max);
    if (stats.slowest) line.add_tags("slowest.", stats.slowest->tags);
  }
  line.add_unless_zero("bytes", stats.bytes);
  line.add_unless_zero("items", stats.items);
  for (const auto& [event, counter] : stats.counters) {
    if (counter.total) line.add(event, *counter.total);
    if (counter.coverage() < 1) {
      line.add(event + ".coverage", fmt::format("{:.6g}", counter.coverage()));
    }
    if (model::is_partial(stats, counter)) line.add(event + ".eligible", counter.eligible);
  }
  for (const model::Metric& metric : model::derived_metrics(stats)) {
    const double value = metric.figure.value;
    line.add(metric.key,
             value < 1000 ? fmt::format("{:.4g}", value) : fmt::format("{:.0f}", value));
  }
  for (const model::Topdown& topdown : model::topdown_of(stats)) {
    const model::TopdownCategory& largest = model::kTopdownCategories[topdown.largest()];
    line.add("topdown" + topdown.modifier, fmt::format("{}: {}", largest.key, largest.meaning));
  }
}

void add_scope_lines(std::vector<std::string>& lines, const Snapshot& interval) {
  for (const ScopeRow& row : interval.scopes) {
    const std::string path = text::join_path(row.path);
    const auto add_line = [&](const Stats& stats, const std::string* thread) {
      LogLine line(thread != nullptr ? "thread" : "scope", interval);
      line.add("scope", path);
      if (row.kind != ScopeKind::kScope) line.add("kind", text::kind_name(row.kind));
      if (thread != nullptr) line.add("thread", printable(*thread));
      add_stats(line, stats);
      lines.push_back(std::move(line).finish(interval));
    };
    add_line(row, nullptr);
    for (const ThreadRow& thread : row.threads) add_line(thread, &thread.name);
  }
}

void add_trace_lines(std::vector<std::string>& lines, const Snapshot& interval) {
  for (const Trace& trace : interval.traces) {
    LogLine line("trace", interval);
    line.add("scope", text::join_path(trace.path));
    line.add_tags("tag.", trace.tags);
    line.add("wall_ns", trace.wall_ns);
    line.add("cause", sinks::closing_sentence(trace, interval));
    line.add("began", text::format_time(trace.start_unix_ns));
    line.add("tid", std::to_string(trace.tid));
    for (const auto& [event, count] : trace.counters) {
      line.add(event, count);
      if (model::is_estimate(trace, event)) line.add(event + ".estimated", "true");
    }
    lines.push_back(std::move(line).finish(interval));
  }
}

void add_interval_line(std::vector<std::string>& lines, const Snapshot& interval) {
  LogLine line("interval", interval);
  bool worth_a_line = !interval.scopes.empty() || interval.process;
  line.add("duration_ns", model::sub_saturating(interval.end_unix_ns, interval.start_unix_ns));
  line.add("overhead_ns", interval.overhead_ns);
  line.add_unless_zero("hidden_overhead_ns", interval.hidden_overhead_ns);
  line.add_unless_zero("cpu_ns", interval.cpu_ns);
  if (const auto& throttling = interval.throttling) {
    line.add("limit_periods", throttling->periods);
    line.add("throttled_periods", throttling->throttled_periods);
    line.add("throttled_ns", throttling->throttled_ns);
    worth_a_line = worth_a_line || throttling->throttled_periods > 0;
  }
  for (const auto& [cause, count] : interval.dropped) {
    line.add_unless_zero("dropped." + cause, count);
    worth_a_line = worth_a_line || count > 0;
  }
  const auto add_totals = [&](const std::string& prefix, const ByName<Total>& totals) {
    for (const auto& [event, total] : totals) {
      line.add(prefix + event, total.total);
      if (!model::is_scaled(total)) continue;
      line.add(prefix + event + ".coverage", fmt::format("{:.6g}", model::coverage_of(total)));
    }
  };
  if (interval.process) add_totals("process.", interval.process->counters);
  if (interval.system) add_totals("system.", interval.system->counters);
  if (worth_a_line) lines.push_back(std::move(line).finish(interval));
}

// Turns intervals into lines, and remembers which gaps in the events have been reported.
class LogFormat {
 public:
  std::vector<std::string> lines_for(const Snapshot& interval) const {
    std::vector<std::string> lines;
    for (const auto& [event, status] : interval.events) {
      if (!is_news(interval, event, status)) continue;
      LogLine line("event", interval);
      line.add("event", printable(event));
      line.add("status", status.available ? "ok" : "unavailable");
      line.add("reason", printable(status.reason));
      line.add("remedy", printable(status.remedy));
      lines.push_back(std::move(line).finish(interval));
    }
    add_scope_lines(lines, interval);
    add_trace_lines(lines, interval);
    add_interval_line(lines, interval);
    return lines;
  }

  void mark_delivered(const Snapshot& interval) {
    run_ = interval.run;
    reported_ = interval.events;
  }

  bool is_same_run(const Snapshot& interval) const { return interval.run == run_; }

 private:
  bool is_news(const Snapshot& interval, const std::string& event, const EventStatus& now) const {
    const auto before = reported_.find(event);
    if (!is_same_run(interval) || before == reported_.end()) {
      return !now.available || !now.reason.empty();
    }
    return before->second.available != now.available || before->second.reason != now.reason;
  }

  std::string run_;
  ByName<EventStatus> reported_;
};

std::string join_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).append("\n");
  return text;
}

class FileLogSink final : public Sink {
 public:
  explicit FileLogSink(const std::string& path) : destination_(path) {}

  Status write(const Snapshot& interval) override {
    Status status = destination_.append(join_lines(format_.lines_for(interval)));
    if (status.ok()) format_.mark_delivered(interval);
    return status;
  }

  std::string name() const override { return destination_.sink_name("log"); }

 private:
  sinks::Destination destination_;
  LogFormat format_;
};

class CallbackLogSink final : public Sink {
 public:
  explicit CallbackLogSink(LogCallback callback) : callback_(std::move(callback)) {}

  // An exception that leaves here makes the interval come again, which is right only while none of
  // its lines has been taken. After that, the rest wait for the next write.
  Status write(const Snapshot& interval) override {
    if (!format_.is_same_run(interval)) waiting_.clear();  // They are the parent's to deliver.
    deliver_waiting();
    std::vector<std::string> lines = format_.lines_for(interval);
    if (lines.empty()) return {};
    callback_(lines.front());
    format_.mark_delivered(interval);
    waiting_.assign(lines.begin() + 1, lines.end());
    try {
      deliver_waiting();
    } catch (const std::exception&) {
      if (interval.final) deliver_waiting();  // There is no next write, so try once more now.
    }
    return {};
  }

  std::string name() const override { return "log"; }

 private:
  void deliver_waiting() {
    for (; !waiting_.empty(); waiting_.pop_front()) callback_(waiting_.front());
  }

  LogCallback callback_;
  LogFormat format_;
  std::deque<std::string> waiting_;
};

}  // namespace

std::string to_log(const Snapshot& snapshot) { return join_lines(LogFormat().lines_for(snapshot)); }

std::unique_ptr<Sink> log_sink(const std::string& path) {
  return std::make_unique<FileLogSink>(path);
}

std::unique_ptr<Sink> log_sink(LogCallback callback) {
  if (!callback) return nullptr;
  return std::make_unique<CallbackLogSink>(std::move(callback));
}

PERFSCOPE_NAMESPACE_END
