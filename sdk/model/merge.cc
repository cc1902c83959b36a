#include "sdk/model/merge.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "sdk/model/histogram.h"
#include "sdk/model/sorted.h"

namespace perfscope::model {
namespace {

// `Order` and `add` give each part of a Snapshot its sort key and its sum.
struct Order {
  bool operator()(const ScopeRow& a, const ScopeRow& b) const {
    for (std::size_t i = 0; i < a.path.size() && i < b.path.size(); ++i) {
      if (const int order = a.path[i].compare(b.path[i])) return order < 0;
    }
    return std::pair(a.path.size(), a.kind) < std::pair(b.path.size(), b.kind);
  }
  bool operator()(const ThreadRow& a, const ThreadRow& b) const { return a.name < b.name; }
  bool operator()(const CpuTotals& a, const CpuTotals& b) const { return a.cpu < b.cpu; }
  bool operator()(const Frame& a, const Frame& b) const {
    return std::tie(a.offset, a.module, a.name) < std::tie(b.offset, b.module, b.name);
  }
  bool operator()(const Sample& a, const Sample& b) const {
    if (a.path != b.path) return a.path < b.path;
    return std::lexicographical_compare(a.stack.begin(), a.stack.end(), b.stack.begin(),
                                        b.stack.end(), *this);
  }
};

void add(std::uint64_t& into, std::uint64_t from) { into += from; }

void add(Total& into, const Total& from) { merge_total(into, from); }

void add(Counter& into, const Counter& from) {
  if (from.total) into.total = into.total.value_or(0) + *from.total;
  __builtin_add_overflow(into.self, from.self, &into.self);  // Wraps, as the unsigned sums do.
  into.eligible += from.eligible;
  into.measured += from.measured;
  into.enabled_ns += from.enabled_ns;
  into.running_ns += from.running_ns;
  into.propagated += from.propagated;
  into.tasks += from.tasks;
  into.tasks_measured += from.tasks_measured;
}

template <typename T>
void add(ByName<T>& into, const ByName<T>& from) {
  for (const auto& [name, value] : from) add(into[name], value);
}

void add(ThreadRow& into, const ThreadRow& from) { merge_stats(into, from); }

void add(CpuTotals& into, const CpuTotals& from) { add(into.counters, from.counters); }

void add(Sample& into, const Sample& from) {
  into.count += from.count;
  add(into.counters, from.counters);
}

void add(ScopeRow& into, const ScopeRow& from);

template <typename T>
void add(std::vector<T>& into, const std::vector<T>& from) {
  merge_sorted(into, from, Order{}, [](T& a, const T& b) { add(a, b); });
}

void add(ScopeRow& into, const ScopeRow& from) {
  merge_stats(into, from);
  add(into.threads, from.threads);
}

void add(ProcessTotals& into, const ProcessTotals& from) { add(into.counters, from.counters); }

void add(SamplingTotals& into, const SamplingTotals& from) {
  into.hz = std::max(into.hz, from.hz);
  into.unsampled_ns += from.unsampled_ns;
  into.kernel = into.kernel && from.kernel;
  if (!from.reason.empty()) std::tie(into.reason, into.remedy) = std::tie(from.reason, from.remedy);
}

void add(SystemTotals& into, const SystemTotals& from) {
  if (!from.available) return;
  into.available = true;
  into.reason = from.reason;
  into.remedy = from.remedy;
  add(into.counters, from.counters);
  add(into.cpus, from.cpus);
}

template <typename T>
void add(std::optional<T>& into, const std::optional<T>& from) {
  if (!into) {
    into = from;
  } else if (from) {
    add(*into, *from);
  }
}

void add_measurements(Snapshot& into, const Snapshot& from) {
  into.start_unix_ns = std::min(into.start_unix_ns, from.start_unix_ns);
  into.end_unix_ns = std::max(into.end_unix_ns, from.end_unix_ns);
  into.overhead_ns += from.overhead_ns;
  add(into.scopes, from.scopes);
  add(into.dropped, from.dropped);
  add(into.samples, from.samples);
  add(into.sampling, from.sampling);
  add(into.process, from.process);
  add(into.system, from.system);
}

bool is_blank(const Snapshot& snapshot) {
  return snapshot.run.empty() && snapshot.end_unix_ns == 0 && snapshot.scopes.empty() &&
         snapshot.events.empty() && snapshot.dropped.empty() && snapshot.samples.empty();
}

// An event that was counted at any time stays available, for its counts are in the sum.
void merge_events(ByName<EventStatus>& into, const ByName<EventStatus>& from) {
  for (const auto& [name, status] : from) {
    EventStatus& known = into[name];
    if (status.available || !known.available) known = status;
  }
}

template <typename T>
void keep_if_equal(T& into, const T& other) {
  if (into != other) into = T{};
}

template <typename T>
void sort_and_combine(std::vector<T>& elements) {
  const auto is_out_of_order = [](const T& a, const T& b) { return !Order{}(a, b); };
  if (std::adjacent_find(elements.begin(), elements.end(), is_out_of_order) == elements.end()) {
    return;
  }
  std::vector<T*> order;  // Rows are large, so each is moved only once.
  order.reserve(elements.size());
  for (T& element : elements) order.push_back(&element);
  std::stable_sort(order.begin(), order.end(),
                   [](const T* a, const T* b) { return Order{}(*a, *b); });
  std::vector<T> sorted;
  sorted.reserve(elements.size());
  for (T* element : order) {
    if (!sorted.empty() && is_out_of_order(sorted.back(), *element)) {
      add(sorted.back(), *element);
    } else {
      sorted.push_back(std::move(*element));
    }
  }
  elements = std::move(sorted);
}

}  // namespace

void merge_total(Total& into, const Total& from) {
  into.total += from.total;
  into.enabled_ns += from.enabled_ns;
  into.running_ns += from.running_ns;
}

void merge_stats(Stats& into, const Stats& from) {
  WallTime& wall = into.wall_ns;
  if (from.calls > 0) {
    wall.min = into.calls > 0 ? std::min(wall.min, from.wall_ns.min) : from.wall_ns.min;
    wall.max = std::max(wall.max, from.wall_ns.max);
  }
  wall.total += from.wall_ns.total;
  wall.self += from.wall_ns.self;
  merge_histogram(wall.histogram, from.wall_ns.histogram);
  into.calls += from.calls;
  into.open += from.open;
  into.oldest_open_ns = std::max(into.oldest_open_ns, from.oldest_open_ns);
  into.bytes += from.bytes;
  into.items += from.items;
  into.lent_ns += from.lent_ns;
  add(into.counters, from.counters);
  if (from.slowest && (!into.slowest || from.slowest->wall_ns > into.slowest->wall_ns)) {
    into.slowest = from.slowest;
  }
}

void append_interval(Snapshot& into, const Snapshot& next) {
  if (is_blank(into)) {
    into = next;
    return;
  }
  for (ScopeRow& row : into.scopes) {
    if (row.open == 0) continue;
    row.open = row.oldest_open_ns = 0;
    for (ThreadRow& thread : row.threads) thread.open = thread.oldest_open_ns = 0;
  }
  into.seq = next.seq;
  into.final = next.final;
  into.labels = next.labels;
  merge_events(into.events, next.events);
  add_measurements(into, next);
}

void merge_run(Snapshot& into, const Snapshot& other) {
  if (is_blank(into)) {
    into = other;
    return;
  }
  keep_if_equal(into.run, other.run);
  keep_if_equal(into.pid, other.pid);
  keep_if_equal(into.program, other.program);
  keep_if_equal(into.build_id, other.build_id);
  keep_if_equal(into.host, other.host);
  for (auto label = into.labels.begin(); label != into.labels.end();) {
    const auto same = other.labels.find(label->first);
    const bool shared = same != other.labels.end() && same->second == label->second;
    label = shared ? std::next(label) : into.labels.erase(label);
  }
  into.seq = std::max(into.seq, other.seq);
  into.final = into.final && other.final;
  merge_events(into.events, other.events);
  add_measurements(into, other);
}

void normalize(Snapshot& snapshot) {
  for (ScopeRow& row : snapshot.scopes) sort_and_combine(row.threads);
  sort_and_combine(snapshot.scopes);
  sort_and_combine(snapshot.samples);
  if (snapshot.system) sort_and_combine(snapshot.system->cpus);
}

}  // namespace perfscope::model
