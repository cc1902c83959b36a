#include "sdk/totals/process_counters.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "sdk/base/system.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/kernel/perf_api.h"
#include "sdk/model/merge.h"

namespace perfscope::totals {
namespace {

using kernel::Source;

// Sets `inherit_thread`, which the headers of older kernels have no name for.
perf_event_attr for_threads_only(perf_event_attr attr) {
  constexpr std::size_t kFlags = offsetof(perf_event_attr, read_format) + sizeof attr.read_format;
  constexpr unsigned kBit = 35;
  reinterpret_cast<unsigned char*>(&attr)[kFlags + kBit / 8] |= 1U << kBit % 8;
  return attr;
}

std::uint64_t accounted(Source source) {
  return static_cast<std::uint64_t>(kernel::read_process_accounts()[source]);
}

}  // namespace

ProcessCounters::ProcessCounters(std::vector<CountedEvent> events) {
  const std::vector<int> threads = base::list_threads();
  for (CountedEvent& counted : events) {
    Entry& entry = entries_.emplace_back(Entry{std::move(counted), 0, {}, {}});
    if (!entry.has_room) {
      entry.problem = explain_no_room();
    } else if (entry.event.source == Source::kPerf) {
      open(entry, threads);
    } else {
      entry.booked = accounted(entry.event.source);
    }
  }
}

void ProcessCounters::open(Entry& entry, const std::vector<int>& threads) {
  if (threads.empty()) {
    entry.problem = Status::error("/proc/self/task cannot be read", "mount /proc");
  }
  for (const int tid : threads) {
    for (const kernel::Encoding& encoding : entry.event.encodings) {
      perf_event_attr attr = kernel::make_attr(encoding);
      attr.inherit = true;
      FreeCounter& counter = entry.counters.emplace_back();
      int error = counter.open(for_threads_only(attr), tid, -1);
      // Before Linux 5.13, child processes are counted too.
      if (error == EINVAL) error = counter.open(attr, tid, -1);
      if (error == 0 || error == ESRCH) continue;
      entry.problem = kernel::explain_open_error(error, &entry.event);
      for (FreeCounter& opened : entry.counters) opened.close();
      return;
    }
  }
}

void ProcessCounters::write_counted(Entry& entry, ByName<Total>& totals) {
  for (FreeCounter& counter : entry.counters) {
    if (!counter.is_open() || counter.update() != FreeCounter::Progress::kGone) continue;
    // This interval's count went with the descriptor. The next one's will be whole again.
    for (FreeCounter& other : entry.counters) other.close();
    entry.counters.clear();
    open(entry, base::list_threads());
    entry.has_gap = true;
    break;
  }
  Total news;
  for (FreeCounter& counter : entry.counters) model::merge_total(news, counter.take());
  news.enabled_ns /= entry.event.encodings.size();  // Lanes are enabled together and run in turn.
  model::merge_total(entry.sum, news);
  entry.proven = entry.proven || news.total != 0;
  const std::optional<Total> total = take_scaled(entry.sum);
  if (total && entry.problem.ok() && !entry.has_gap && entry.proven) {
    totals[entry.event.name] = *total;
  }
}

void ProcessCounters::write(Snapshot& snapshot) {
  ByName<Total>& totals = snapshot.process.emplace().counters;
  for (Entry& entry : entries_) {
    if (entry.event.source != Source::kPerf) {
      const std::uint64_t now = std::max(accounted(entry.event.source), entry.booked);
      totals[entry.event.name].total = now - entry.booked;
      entry.booked = now;
      continue;
    }
    write_counted(entry, totals);
    const Status problem = entry.has_gap ? kernel::closed_by_host() : entry.problem;
    entry.has_gap = false;
    EventStatus& status = snapshot.events[entry.event.name];
    if (problem.ok() || !status.reason.empty()) continue;
    status.reason = "it has no total for the process: " + problem.cause();
    status.remedy = problem.remedy();
  }
}

void ProcessCounters::close() {
  for (Entry& entry : entries_) {
    for (FreeCounter& counter : entry.counters) counter.finish();
  }
}

}  // namespace perfscope::totals
