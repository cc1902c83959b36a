#include "sdk/cli/record_parser.h"

#include <fmt/core.h>

// RapidJSON 1.1 adds to a null pointer to learn that its stack is empty, which only Clang reports.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#include <rapidjson/internal/stack.h>
#pragma clang attribute pop
#endif
#include <rapidjson/document.h>

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "sdk/model/histogram.h"
#include "sdk/model/merge.h"
#include "sdk/sinks/escape.h"

namespace perfscope::cli {
namespace {

using Json = rapidjson::Value;

constexpr std::size_t kLongestPath = 4096;

// A field that cannot be right. Each level that it passes through adds its own name.
struct Invalid {
  std::string where;
  const char* fault;
};

void expect(bool condition, const char* fault) {
  if (!condition) throw Invalid{{}, fault};
}

std::string_view view(const Json& json) { return {json.GetString(), json.GetStringLength()}; }

// Some tools, such as jq 1.6, rewrite large integers with an exponent.
template <typename Integer>
void get_integer(const Json& json, Integer& value, const char* fault) {
  if (json.Is<Integer>()) {
    value = json.Get<Integer>();
    return;
  }
  expect(json.IsDouble(), fault);
  const double real = json.GetDouble();
  expect(real == std::floor(real) &&
             real >= static_cast<double>(std::numeric_limits<Integer>::min()) &&
             real < static_cast<double>(std::numeric_limits<Integer>::max()),
         fault);
  value = static_cast<Integer>(real);
}

void get(const Json& json, std::uint64_t& value) {
  get_integer(json, value, "is not a whole number from 0 up");
}
void get(const Json& json, std::int64_t& value) {
  get_integer(json, value, "is not a whole number");
}
void get(const Json& json, int& value) { get_integer(json, value, "is not a small whole number"); }

void get(const Json& json, bool& value) {
  expect(json.IsBool(), "is not true or false");
  value = json.GetBool();
}

void get(const Json& json, std::string& value) {
  expect(json.IsString(), "is not a string");
  value = sinks::unescape(view(json));
}

void get(const Json& json, Bucket& bucket);
void get(const Json& json, WallTime& wall);
void get(const Json& json, Counter& counter);
void get(const Json& json, Total& total);
void get(const Json& json, SlowestCall& call);
void get(const Json& json, ThreadRow& row);
void get(const Json& json, ScopeRow& row);
void get(const Json& json, EventStatus& status);
void get(const Json& json, Frame& frame);
void get(const Json& json, Sample& sample);
void get(const Json& json, SamplingTotals& sampling);
void get(const Json& json, ProcessTotals& process);
void get(const Json& json, CpuTotals& cpu);
void get(const Json& json, SystemTotals& system);

template <typename T>
void get(const Json& json, std::optional<T>& value) {
  get(json, value.emplace());
}

template <typename T>
void get(const Json& json, std::vector<T>& values) {
  expect(json.IsArray(), "is not an array");
  try {
    for (const Json& element : json.GetArray()) get(element, values.emplace_back());
  } catch (Invalid& invalid) {
    invalid.where.insert(0, fmt::format("[{}]", values.size() - 1));
    throw;
  }
}

void add_name(Invalid& invalid, std::string_view name) {
  invalid.where.insert(0, "." + sinks::shorten(sinks::printable(name), 40));
}

template <typename T>
void get(const Json& json, ByName<T>& values) {
  expect(json.IsObject(), "is not an object");
  for (auto member = json.MemberBegin(); member != json.MemberEnd(); ++member) {
    try {
      const auto [place, is_new] = values.try_emplace(sinks::unescape(view(member->name)));
      expect(is_new, "is there twice");
      get(member->value, place->second);
    } catch (Invalid& invalid) {
      add_name(invalid, view(member->name));
      throw;
    }
  }
}

class Fields {
 public:
  explicit Fields(const Json& json) : json_(json) { expect(json.IsObject(), "is not an object"); }

  const Json* find(std::string_view name) const {
    for (auto member = json_.MemberBegin(); member != json_.MemberEnd(); ++member) {
      if (view(member->name) == name) return member->value.IsNull() ? nullptr : &member->value;
    }
    return nullptr;
  }

  template <typename T>
  bool optional(std::string_view name, T& value) const {
    const Json* json = find(name);
    if (json == nullptr) return false;
    try {
      get(*json, value);
    } catch (Invalid& invalid) {
      add_name(invalid, name);
      throw;
    }
    return true;
  }

  template <typename T>
  void required(std::string_view name, T& value) const {
    if (!optional(name, value)) throw Invalid{"." + std::string(name), "is missing"};
  }

  bool says_ok() const {
    std::string status;
    required("status", status);
    return status == "ok";
  }

  template <typename T>
  void reason(T& part) const {
    optional("reason", part.reason);
    optional("remedy", part.remedy);
  }

  template <typename T>
  void pmu_time(T& count) const {
    if (optional("enabled_ns", count.enabled_ns)) {
      required("running_ns", count.running_ns);
    } else if (optional("counted_ns", count.enabled_ns)) {
      count.running_ns = count.enabled_ns;
    }
  }

 private:
  const Json& json_;
};

void get(const Json& json, Bucket& bucket) {
  expect(json.IsArray() && json.Size() >= 2, "is not a pair");
  get(json[0], bucket.lower_ns);
  get(json[1], bucket.count);
}

// Puts buckets on the grid and in order, as merging needs them.
void tidy(std::vector<Bucket>& histogram) {
  bool is_tidy = true;
  for (std::size_t i = 0; i < histogram.size(); ++i) {
    const auto [lower, count] = histogram[i];
    is_tidy = is_tidy && count > 0 && model::bucket_floor(lower) == lower &&
              (i == 0 || histogram[i - 1].lower_ns < lower);
  }
  if (is_tidy) return;
  for (const Bucket& bucket : std::exchange(histogram, {})) {
    model::add_to_histogram(histogram, bucket.lower_ns, bucket.count);
  }
}

void get(const Json& json, WallTime& wall) {
  const Fields fields(json);
  fields.required("total", wall.total);
  fields.required("self", wall.self);
  fields.optional("histogram", wall.histogram);
  tidy(wall.histogram);
  if (!wall.histogram.empty()) {
    wall.min = wall.histogram.front().lower_ns;
    wall.max = model::bucket_ceiling(wall.histogram.back().lower_ns);
  }
  fields.optional("min", wall.min);
  fields.optional("max", wall.max);
}

void get(const Json& json, Counter& counter) {
  const Fields fields(json);
  fields.optional("total", counter.total);
  fields.optional("self", counter.self);
  fields.required("eligible", counter.eligible);
  fields.required("measured", counter.measured);
  fields.pmu_time(counter);
  fields.optional("propagated", counter.propagated);
  fields.optional("tasks", counter.tasks);
  fields.optional("tasks_measured", counter.tasks_measured);
}

void get(const Json& json, Total& total) {
  const Fields fields(json);
  fields.required("total", total.total);
  fields.pmu_time(total);
}

void get(const Json& json, SlowestCall& call) {
  const Fields fields(json);
  fields.optional("start_unix_ns", call.start_unix_ns);
  fields.required("wall_ns", call.wall_ns);
  fields.optional("tid", call.tid);
  fields.optional("thread", call.thread);
  fields.optional("counters", call.counters);
}

void get_stats(const Fields& fields, Stats& stats) {
  fields.required("calls", stats.calls);
  fields.optional("open", stats.open);
  fields.optional("oldest_open_ns", stats.oldest_open_ns);
  fields.optional("bytes", stats.bytes);
  fields.optional("items", stats.items);
  fields.optional("lent_ns", stats.lent_ns);
  fields.required("wall_ns", stats.wall_ns);
  fields.optional("counters", stats.counters);
  fields.optional("slowest", stats.slowest);
}

void get(const Json& json, ThreadRow& row) {
  const Fields fields(json);
  fields.required("name", row.name);
  get_stats(fields, row);
}

void get(const Json& json, ScopeRow& row) {
  const Fields fields(json);
  fields.required("path", row.path);
  expect(!row.path.empty() && row.path.size() <= kLongestPath,
         "has an empty or absurdly long path");
  std::string kind = "scope";
  fields.optional("kind", kind);
  if (kind == sinks::kind_name(ScopeKind::kProbe)) {
    row.kind = ScopeKind::kProbe;
  } else if (kind == sinks::kind_name(ScopeKind::kOverflow)) {
    row.kind = ScopeKind::kOverflow;
  } else {
    expect(kind == "scope", "has a kind other than scope, probe or overflow");
  }
  get_stats(fields, row);
  fields.optional("threads", row.threads);
}

void get(const Json& json, EventStatus& status) {
  const Fields fields(json);
  status.available = fields.says_ok();
  fields.optional("via", status.via);
  fields.reason(status);
}

void get(const Json& json, Frame& frame) {
  const Fields fields(json);
  fields.optional("name", frame.name);
  fields.optional("module", frame.module);
  fields.optional("offset", frame.offset);
}

void get(const Json& json, Sample& sample) {
  const Fields fields(json);
  fields.optional("path", sample.path);
  fields.optional("stack", sample.stack);
  expect(sample.path.size() <= kLongestPath && sample.stack.size() <= kLongestPath,
         "has an absurdly long path or stack");
  fields.required("count", sample.count);
  ByName<Total> totals;
  fields.optional("counters", totals);
  for (const auto& [event, total] : totals) sample.counters[event] = total.total;
}

void get(const Json& json, SamplingTotals& sampling) {
  const Fields fields(json);
  fields.optional("hz", sampling.hz);
  fields.optional("unsampled_ns", sampling.unsampled_ns);
  fields.optional("kernel", sampling.kernel);
  fields.reason(sampling);
}

void get(const Json& json, ProcessTotals& process) {
  Fields(json).optional("counters", process.counters);
}

void get(const Json& json, CpuTotals& cpu) {
  const Fields fields(json);
  fields.required("cpu", cpu.cpu);
  fields.optional("counters", cpu.counters);
}

void get(const Json& json, SystemTotals& system) {
  const Fields fields(json);
  system.available = fields.says_ok();
  fields.reason(system);
  fields.optional("counters", system.counters);
  fields.optional("cpus", system.cpus);
}

void get_snapshot(const Fields& fields, Snapshot& record) {
  fields.optional("run", record.run);
  fields.optional("pid", record.pid);
  fields.optional("program", record.program);
  fields.optional("build_id", record.build_id);
  fields.optional("host", record.host);
  fields.optional("labels", record.labels);
  fields.optional("seq", record.seq);
  fields.optional("final", record.final);
  fields.optional("start_unix_ns", record.start_unix_ns);
  fields.optional("end_unix_ns", record.end_unix_ns);
  fields.optional("overhead_ns", record.overhead_ns);
  fields.optional("events", record.events);
  fields.required("scopes", record.scopes);
  fields.optional("dropped", record.dropped);
  fields.optional("samples", record.samples);
  fields.optional("sampling", record.sampling);
  fields.optional("process", record.process);
  fields.optional("system", record.system);
  model::normalize(record);
}

// A document that stops the parser, which is recursive, before it can overflow the stack.
class ShallowDocument : public rapidjson::Document {
 public:
  bool StartObject() { return ++depth_ <= kDeepestNesting && GenericDocument::StartObject(); }
  bool StartArray() { return ++depth_ <= kDeepestNesting && GenericDocument::StartArray(); }
  bool EndObject(rapidjson::SizeType size) { return --depth_, GenericDocument::EndObject(size); }
  bool EndArray(rapidjson::SizeType size) { return --depth_, GenericDocument::EndArray(size); }

  Parsed parse(const char* text) {
    rapidjson::StringStream stream(text);
    rapidjson::ParseResult result;
    auto fill = [&](rapidjson::Document&) {
      result = rapidjson::Reader().Parse<rapidjson::kParseStopWhenDoneFlag>(stream, *this);
      return !result.IsError();
    };
    Populate(fill);
    if (depth_ > kDeepestNesting) return {Outcome::kTooDeep};
    if (result.IsError()) return {Outcome::kNotJson, std::max(result.Offset(), stream.Tell())};
    return {Outcome::kOtherJson, stream.Tell()};
  }

 private:
  int depth_ = 0;
};

}  // namespace

Parsed parse_record(const char* text, Snapshot& record) {
  ShallowDocument document;
  Parsed parsed = document.parse(text);
  if (parsed.outcome != Outcome::kOtherJson || !document.IsObject()) return parsed;

  const Fields fields(document);
  const Json* format = fields.find("format");
  if (format == nullptr || !format->IsString() || view(*format).rfind("perfscope/", 0) != 0) {
    return parsed;
  }
  if (view(*format) != "perfscope/1") {
    return {Outcome::kLaterFormat, parsed.size,
            sinks::shorten(sinks::printable(view(*format)), 40)};
  }
  try {
    record = {};
    get_snapshot(fields, record);
    return {Outcome::kRecord, parsed.size};
  } catch (const Invalid& invalid) {
    return {Outcome::kInvalidRecord, parsed.size, invalid.where.substr(1) + " " + invalid.fault};
  }
}

}  // namespace perfscope::cli
