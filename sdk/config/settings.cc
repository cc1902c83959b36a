#include "sdk/config/settings.h"

#include <algorithm>
#include <set>

#include "sdk/base/path_pattern.h"
#include "sdk/base/text.h"
#include "sdk/config/sample_signal.h"

namespace perfscope::config {
namespace {

using base::quote;
using std::chrono::nanoseconds;

constexpr double kUsualBudget = 0.01;
constexpr std::chrono::seconds kUsualTimeout{5};
constexpr std::chrono::milliseconds kShortestDuration{1};
constexpr std::chrono::hours kLongestDuration{24 * 365};

Status about_item(const char* variable, std::string_view item, const Status& problem) {
  return Status::error(variable + (": " + quote(item)) + ": " + problem.cause(), problem.remedy());
}

SinkSpec parse_sink(std::string_view item) {
  const auto [kind, path] = base::cut(item, ':');
  return {base::lower(kind), std::string(path.value_or(""))};
}

Status check_sink(const SinkSpec& spec) {
  const std::vector<std::string> kinds{"text", "jsonl", "log", "prometheus"};
  if (std::find(kinds.begin(), kinds.end(), spec.kind) == kinds.end()) {
    return Status::error("there is no such sink", base::suggest(spec.kind, kinds));
  }
  if (spec.kind == "prometheus" && spec.path.empty()) {
    return Status::error("the prometheus sink needs a file",
                         "write prometheus:FOLDER/app.prom, in node_exporter's textfile folder");
  }
  return {};
}

std::vector<std::string> valid_sinks(const std::vector<std::string>& items,
                                     std::vector<Status>& problems) {
  std::vector<std::string> valid;
  for (const std::string& item : items) {
    if (base::trim(item).empty()) continue;
    SinkSpec spec = parse_sink(item);
    if (const Status status = check_sink(spec); !status.ok()) {
      problems.push_back(about_item("PERFSCOPE_SINKS", item, status));
      continue;
    }
    // The host may change its folder before the sink is made, or made again in a child.
    spec.path = base::absolute_pattern(spec.path);
    const std::string text = spec.text();
    if (std::find(valid.begin(), valid.end(), text) == valid.end()) valid.push_back(text);
  }
  return valid;
}

std::vector<std::string> valid_probes(const std::vector<std::string>& items,
                                      std::vector<Status>& problems) {
  std::vector<std::string> valid;
  std::set<std::string> names;
  for (const std::string& item : items) {
    if (base::trim(item).empty()) continue;
    ProbeSpec spec;
    Status status = parse_probe(item, spec);
    if (status.ok() && !names.insert(spec.name).second) {
      status = Status::error("an earlier probe has that name", "give each its own");
    }
    if (status.ok()) {
      valid.push_back(spec.text);
    } else {
      problems.push_back(about_item("PERFSCOPE_PROBES", item, status));
    }
  }
  return valid;
}

std::vector<std::string> valid_slow_rules(const std::vector<std::string>& lists,
                                          std::vector<Status>& problems) {
  std::vector<std::string> valid;
  for (std::string& item : base::split(base::join(lists, ","), ',')) {
    if (const Status status = SlowRules().add(item); status.ok()) {
      valid.push_back(std::move(item));
    } else {
      problems.push_back(about_item("PERFSCOPE_SLOW", item, status));
    }
  }
  return valid;
}

void check_duration(const char* name, std::optional<nanoseconds>& duration, bool may_be_zero,
                    std::vector<Status>& problems) {
  if (!duration || (may_be_zero && duration->count() == 0)) return;
  if (*duration >= kShortestDuration && *duration <= kLongestDuration) return;
  problems.push_back(Status::error(std::string(name) + ": " +
                                       quote(std::to_string(duration->count()) + "ns") +
                                       " is out of range",
                                   "give a duration from '1ms' to '8760h'"));
  duration.reset();
}

template <typename T>
void take(std::optional<T>& into, const std::optional<T>& from) {
  if (from) into = from;
}

void take(std::vector<std::string>& into, const std::vector<std::string>& from) {
  if (!from.empty()) into = from;
}

std::size_t limit(const Options& options, std::optional<std::size_t> Limits::*member) {
  const auto* field = std::find_if(std::begin(kLimitFields), std::end(kLimitFields),
                                   [&](const LimitField& other) { return other.member == member; });
  return (options.limits.*member).value_or(field->usual);
}

}  // namespace

void remove_invalid(Options& options, std::vector<Status>& problems) {
  if (options.budget && *options.budget != kBudgetOff &&
      !(*options.budget >= 0 && *options.budget <= 1)) {
    problems.push_back(Status::error("PERFSCOPE_BUDGET: the share is out of range",
                                     "give one from 0 to 1, or kBudgetOff"));
    options.budget.reset();
  }
  for (const LimitField& field : kLimitFields) {
    std::optional<std::size_t>& value = options.limits.*field.member;
    if (!value || (*value >= 1 && *value <= field.most)) continue;
    problems.push_back(
        Status::error("PERFSCOPE_LIMITS: " + quote(field.name + ("=" + std::to_string(*value))) +
                          " is out of range",
                      "give a number from 1 to " + std::to_string(field.most)));
    value.reset();
  }
  if (options.sample_hz > kMaxSampleHz) {
    problems.push_back(
        Status::error("PERFSCOPE_SAMPLE_HZ: the rate is out of range",
                      "give one from 1 to " + std::to_string(kMaxSampleHz) + ", or 0"));
    options.sample_hz.reset();
  }
  if (const int signal = options.sample_signal.value_or(0); signal != 0 && !can_sample_by(signal)) {
    problems.push_back(Status::error(
        "PERFSCOPE_SAMPLE_SIGNAL: " + std::to_string(signal) + " is not a signal to sample by",
        kSampleSignalAdvice));
    options.sample_signal.reset();
  }
  options.probes = valid_probes(options.probes, problems);
  options.slow = valid_slow_rules(options.slow, problems);
  check_duration("PERFSCOPE_INTERVAL", options.interval, true, problems);
  check_duration("PERFSCOPE_TIMEOUT", options.timeout, false, problems);
  options.sinks = valid_sinks(options.sinks, problems);
  if (options.labels.erase("") != 0) {
    problems.push_back(Status::error("PERFSCOPE_LABELS: a label has no key", "give it one"));
  }
}

Options overlay(Options base, const Options& top) {
  take(base.enabled, top.enabled);
  take(base.events, top.events);
  take(base.budget, top.budget);
  take(base.timing, top.timing);
  take(base.read, top.read);
  take(base.filter, top.filter);
  take(base.per_thread, top.per_thread);
  for (const LimitField& field : kLimitFields) {
    take(base.limits.*field.member, top.limits.*field.member);
  }
  take(base.sample_hz, top.sample_hz);
  take(base.sample_signal, top.sample_signal);
  take(base.probes, top.probes);
  take(base.system, top.system);
  take(base.sinks, top.sinks);
  take(base.slow, top.slow);
  take(base.interval, top.interval);
  take(base.timeout, top.timeout);
  for (const auto& [key, value] : top.labels) base.labels[key] = value;
  return base;
}

FixedSettings::FixedSettings(const Options& options)
    : enabled(options.enabled.value_or(true)),
      events(options.events.empty() ? std::vector<std::string>{"default"} : options.events),
      read(options.read.value_or(ReadMethod::kAuto)),
      descriptors(limit(options, &Limits::descriptors)),
      locked_pages(limit(options, &Limits::locked_pages)) {
  observe.hz = options.sample_hz.value_or(0);
  observe.signal = options.sample_signal.value_or(0);
  observe.locked_pages = locked_pages;
  for (const std::string& probe : options.probes) {
    parse_probe(probe, observe.probes.emplace_back());
  }
  observe.system = options.system.value_or(false);
  rules.budget = options.budget.value_or(kUsualBudget);
  rules.max_paths = limit(options, &Limits::paths);
  rules.max_memory = limit(options, &Limits::memory);
  rules.max_depth = limit(options, &Limits::depth);
  rules.max_name_bytes = limit(options, &Limits::name_bytes);
  rules.max_spans = limit(options, &Limits::spans);
  rules.max_traces = limit(options, &Limits::traces);
  rules.trace_memory = limit(options, &Limits::trace_memory);
  rules.all_are_hot = options.timing == TimingMode::kBudget;
  rules.per_thread = options.per_thread.value_or(false);
}

std::vector<std::string> FixedSettings::differences(const FixedSettings& other) const {
  const RecordConfig& theirs = other.rules;
  const std::pair<const char*, bool> checks[] = {
      {"PERFSCOPE", enabled == other.enabled},
      {"PERFSCOPE_BUDGET", rules.budget == theirs.budget},
      {"PERFSCOPE_TIMING", rules.all_are_hot == theirs.all_are_hot},
      {"PERFSCOPE_READ", read == other.read},
      {"PERFSCOPE_PER_THREAD", rules.per_thread == theirs.per_thread},
      {"PERFSCOPE_LIMITS",
       rules.max_paths == theirs.max_paths && rules.max_memory == theirs.max_memory &&
           rules.max_depth == theirs.max_depth && rules.max_name_bytes == theirs.max_name_bytes &&
           rules.max_spans == theirs.max_spans && rules.max_traces == theirs.max_traces &&
           rules.trace_memory == theirs.trace_memory && descriptors == other.descriptors &&
           locked_pages == other.locked_pages},
      {"PERFSCOPE_PROBES", observe.probes == other.observe.probes},
      {"PERFSCOPE_SYSTEM", observe.system == other.observe.system},
  };
  std::vector<std::string> names;
  for (const auto& [name, same] : checks) {
    if (!same) names.emplace_back(name);
  }
  return names;
}

ExportSettings::ExportSettings(const Options& options)
    : interval(options.interval.value_or(nanoseconds(0))),
      timeout(options.timeout.value_or(kUsualTimeout)),
      labels(options.labels.begin(), options.labels.end()),
      filter(options.filter) {
  for (const std::string& item : options.sinks) sinks.push_back(parse_sink(item));
  for (const std::string& item : options.slow) static_cast<void>(slow.add(item));
}

}  // namespace perfscope::config
