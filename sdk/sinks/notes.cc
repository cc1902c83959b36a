#include "sdk/sinks/notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "sdk/model/dropped.h"
#include "sdk/sinks/functions.h"
#include "sdk/text/escape.h"
#include "sdk/text/units.h"

namespace perfscope::sinks {
namespace {

using model::real;

std::string explain(std::string_view cause, std::string_view remedy) {
  if (cause.empty()) cause = "no reason was recorded";
  return text::printable(remedy.empty() ? std::string(cause)
                                        : fmt::format("{}; {}", cause, remedy));
}

void add_events(std::vector<Note>& notes, const Snapshot& snapshot) {
  std::map<std::pair<bool, std::string>, std::string> events_by_cause;
  for (const auto& [event, status] : snapshot.events) {
    if (status.available && status.reason.empty()) continue;
    std::string& events =
        events_by_cause[{status.available, explain(status.reason, status.remedy)}];
    events += (events.empty() ? "" : ", ") + text::printable(event);
  }
  for (const auto& [cause, events] : events_by_cause) {
    notes.push_back({cause.first ? "limited" : "unavailable", events + ": " + cause.second, true});
  }
  for (const auto& [event, status] : snapshot.events) {
    if (status.meaning.empty()) continue;
    notes.push_back({text::printable(event), "on this CPU, " + text::printable(status.meaning)});
  }
  if (const auto& system = snapshot.system; system && !system->reason.empty()) {
    notes.push_back({system->available ? "limited" : "unavailable",
                     "the machine's totals: " + explain(system->reason, system->remedy), true});
  }
}

void add_dropped(std::vector<Note>& notes, const Snapshot& snapshot) {
  ByName<std::uint64_t> unknown = snapshot.dropped;
  for (const model::DropCause& cause : model::kDropCauses) {
    const auto found = unknown.find(cause.key);
    if (found == unknown.end()) continue;
    if (found->second > 0) {
      notes.push_back({"dropped",
                       fmt::format("{} {}", found->second, explain(cause.meaning, cause.remedy)),
                       true});
    }
    unknown.erase(found);
  }
  for (const auto& [key, count] : unknown) {
    if (count > 0) {
      notes.push_back({"dropped", fmt::format("{} ({})", count, text::printable(key)), true});
    }
  }
}

void add_sampling(std::vector<Note>& notes, const Snapshot& snapshot) {
  if (!snapshot.sampling) return;
  const SamplingTotals& sampling = *snapshot.sampling;
  if (!sampling.reason.empty()) {
    notes.push_back({snapshot.samples.empty() ? "unavailable" : "limited",
                     "sampling: " + explain(sampling.reason, sampling.remedy), true});
    if (snapshot.samples.empty()) return;
  }
  double count = 0;
  double cpu_ns = 0;
  double cut_ns = 0;
  for (const Sample& sample : snapshot.samples) {
    count += real(sample.count);
    cpu_ns += real(cpu_ns_of(sample, snapshot));
    if (sample.cut) cut_ns += real(cpu_ns_of(sample, snapshot));
  }
  std::string text = fmt::format("{:.0f} samples at {} Hz, {}", count, sampling.hz,
                                 sampling.kernel ? "kernel included" : "of user mode");
  if (sampling.via == "signal") {
    text = fmt::format("{:.0f} samples by CPU timers and a signal", count);
    if (cpu_ns > 0) text += fmt::format("; the kernel's tick gave {:.0f} Hz", count * 1e9 / cpu_ns);
  }
  if (cut_ns > 0) text += fmt::format("; {} have a cut stack", text::format_share(cut_ns / cpu_ns));
  if (sampling.unsampled_ns > 0) {
    text += fmt::format("; no sample accounts for {} of CPU time",
                        text::format_duration(real(sampling.unsampled_ns)));
  }
  notes.push_back({"sampling", text});
}

void add_throttling(std::vector<Note>& notes, const Snapshot& snapshot) {
  if (!snapshot.throttling || snapshot.throttling->throttled_periods == 0) return;
  const Throttling& throttling = *snapshot.throttling;
  notes.push_back(
      {"throttled",
       fmt::format("the cgroup's CPU limit stopped it in {} of {}, for {} summed over "
                   "CPUs; raise the limit, or run fewer threads",
                   throttling.throttled_periods, text::plural(throttling.periods, "period"),
                   text::format_duration(real(throttling.throttled_ns))),
       true});
}

void add_suspended(std::vector<Note>& notes, const Snapshot& snapshot) {
  if (snapshot.suspended_scopes.empty()) return;
  std::string names;
  for (const auto& entry : snapshot.suspended_scopes) {
    names += (names.empty() ? "" : ", ") + text::display_name(entry.first);
  }
  notes.push_back(
      {"left out",
       names + ": held across a co_await or a switch of fibres, or follows a scope that was, "
               "which makes false paths; use PERF_COROUTINE with PERF_AWAIT at each co_await, "
               "or a perfscope::ResumableSpan",
       true});
}

void add_shared_rows(std::vector<Note>& notes, const Snapshot& snapshot) {
  constexpr std::size_t kMostNames = 3;
  std::set<std::string_view> names;
  for (const ScopeRow& row : snapshot.scopes) {
    if (!row.source || row.other_sources.empty() || !names.insert(row.path.back()).second ||
        names.size() > kMostNames) {
      continue;
    }
    const auto place = [](const SourceLocation& source) {
      return fmt::format("{} ({}:{})", source.function,
                         source.file.substr(source.file.rfind('/') + 1), source.line);
    };
    std::string places = place(*row.source);
    for (const SourceLocation& other : row.other_sources) places += ", " + place(other);
    notes.push_back({"shared", text::display_name(row.path.back()) + " is the sum of " +
                                   text::printable(places) +
                                   "; to tell them apart, use PERF_METHOD() or other names"});
  }
  if (names.size() <= kMostNames) return;
  notes.push_back({"shared", text::plural(names.size() - kMostNames, "more name") +
                                 "; see `other_sources` in jsonl"});
}

void add_overhead(std::vector<Note>& notes, const Snapshot& snapshot) {
  const double overhead = real(snapshot.overhead_ns);
  const auto share = [&](double ns) {
    return text::format_share(std::min(ns / real(snapshot.cpu_ns), 1.0));
  };
  std::string text = fmt::format("about {} of CPU time", text::format_duration(overhead));
  if (snapshot.cpu_ns > 0) {
    text += fmt::format(", {} of all that the process used", share(overhead));
  }
  const auto has_own_time = [](const ScopeRow& row) { return row.own_ns.has_value(); };
  if (!std::all_of(snapshot.scopes.begin(), snapshot.scopes.end(), has_own_time)) {
    text += "; this log does not say where, so the scopes' figures include it";
  } else if (!snapshot.scopes.empty()) {
    text += "; the scopes' figures leave it out";
  }
  if (snapshot.hidden_overhead_ns > snapshot.overhead_ns / 3) {
    const double most = overhead + real(snapshot.hidden_overhead_ns);
    text += "; with what the CPU ran beside the program's own work, it is up to " +
            text::format_duration(most);
    if (snapshot.cpu_ns > 0) text += ", " + share(most);
  }
  notes.push_back({"overhead", text});
}

}  // namespace

std::vector<Note> notes_on(const Snapshot& snapshot) {
  std::vector<Note> notes;
  add_throttling(notes, snapshot);
  add_events(notes, snapshot);
  add_suspended(notes, snapshot);
  add_dropped(notes, snapshot);
  add_shared_rows(notes, snapshot);
  add_sampling(notes, snapshot);
  add_overhead(notes, snapshot);
  return notes;
}

std::string describe(const Snapshot& snapshot, const std::string& source) {
  std::string text;
  const auto add = [&](const std::string& part) {
    if (!part.empty()) text += (text.empty() ? "" : " · ") + part;
  };
  add(text::printable(snapshot.program));
  if (snapshot.pid != 0) add(fmt::format("pid {}", snapshot.pid));
  add(text::printable(snapshot.host));
  if (snapshot.end_unix_ns > snapshot.start_unix_ns) {
    add(fmt::format("{} from {}Z",
                    text::format_duration(real(snapshot.end_unix_ns - snapshot.start_unix_ns)),
                    text::format_time(snapshot.start_unix_ns).substr(0, 19)));
  }
  for (const auto& [key, value] : snapshot.labels) {
    add(text::printable(key, "=") + "=" + text::printable(value));
  }
  add(source);
  return text;
}

}  // namespace perfscope::sinks
