#include "sdk/model/merge.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include "sdk/model/dropped.h"
#include "sdk/model/fields.h"
#include "sdk/model/histogram.h"
#include "sdk/model/program_counts.h"
#include "sdk/model/saturating.h"
#include "sdk/model/sorted.h"
#include "sdk/model/suspended.h"
#include "sdk/model/traces.h"

namespace perfscope::model {
namespace {

// The sort key of each part of a Snapshot that comes in a list.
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
    return std::tie(a.offset, a.module, a.name, a.line, a.file, a.inlined) <
           std::tie(b.offset, b.module, b.name, b.line, b.file, b.inlined);
  }
  bool operator()(const Sample& a, const Sample& b) const {
    if (a.path != b.path) return a.path < b.path;
    if (a.program != b.program) return a.program < b.program;
    if (a.cut != b.cut) return b.cut;
    return std::lexicographical_compare(a.stack.begin(), a.stack.end(), b.stack.begin(),
                                        b.stack.end(), *this);
  }
};

// Adds one part of a Snapshot to another. A struct goes by its table of fields, and has an add() of
// its own only for the fields that the table calls special.
struct Adder {
  bool saturated = false;  // Some sum did not fit.

  void add(std::uint64_t& into, std::uint64_t from) { saturated |= !add_saturating(into, from); }
  void add(std::int64_t& into, std::int64_t from) { saturated |= !add_saturating(into, from); }
  void add(double& into, double from) { into += from; }

  void add(std::vector<Bucket>& into, const std::vector<Bucket>& from) {
    merge_histogram(into, from);
  }

  void add(WallTime& into, const WallTime& from) {
    if (has_calls(from)) into.min = has_calls(into) ? std::min(into.min, from.min) : from.min;
    add_fields(into, from);
  }

  void add(SlowestCall& into, const SlowestCall& from) {
    if (from.wall_ns > into.wall_ns) into = from;
  }

  void add(ScopeRow& into, const ScopeRow& from) {
    add_fields(into, from);
    if (from.source) add_source(into, *from.source);
    for (const SourceLocation& source : from.other_sources) add_source(into, source);
  }

  // An event that was counted at any time stays available, for its counts are in the sum.
  void add(EventStatus& into, const EventStatus& from) {
    if (from.available || !into.available) into = from;
  }

  void add(SystemTotals& into, const SystemTotals& from) {
    if (!from.available) return;
    into.available = true;
    into.reason = from.reason;
    into.remedy = from.remedy;
    add_fields(into, from);
  }

  template <typename T>
  void add(ByName<T>& into, const ByName<T>& from) {
    auto place = into.begin();  // Both mostly have the same names.
    for (const auto& [name, value] : from) {
      if (place == into.end() || place->first != name) place = into.try_emplace(name).first;
      add((place++)->second, value);
    }
  }

  template <typename T>
  void add(std::vector<T>& into, const std::vector<T>& from) {
    add_list(into, from);
  }

  template <typename T, typename From>
  void add_list(std::vector<T>& into, From& from) {
    merge_sorted(into, from, Order{}, [this](T& a, const T& b) { this->add(a, b); });
  }

  template <typename T>
  void add(std::optional<T>& into, const std::optional<T>& from) {
    if (!into) {
      into = from;
    } else if (from) {
      add(*into, *from);
    }
  }

  template <typename T>
  void add(T& into, const T& from) {
    add_fields(into, from);
  }

  template <typename Owner>
  void add_fields(Owner& into, const Owner& from) {
    for_each_field<Owner>([&](const auto& field) {
      this->merge<std::decay_t<decltype(field)>::kMerge>(into.*field.member, from.*field.member);
    });
  }

  template <Merge kHow, typename T>
  void merge([[maybe_unused]] T& into, [[maybe_unused]] const T& from) {
    if constexpr (kHow == Merge::kSum) add(into, from);
    if constexpr (kHow == Merge::kMax) into = std::max(into, from);
    if constexpr (kHow == Merge::kMin) into = std::min(into, from);
    if constexpr (kHow == Merge::kAll) into = into && from;
    if constexpr (kHow == Merge::kLatest) into = from.empty() ? into : from;
    if constexpr (kHow == Merge::kCommon) keep_common(into, from);
  }

  template <typename T>
  void keep_common(T& into, const T& from) {
    if (into != from) into = T{};
  }

  void keep_common(ByName<std::string>& into, const ByName<std::string>& from) {
    for (auto entry = into.begin(); entry != into.end();) {
      const auto same = from.find(entry->first);
      const bool shared = same != from.end() && same->second == entry->second;
      entry = shared ? std::next(entry) : into.erase(entry);
    }
  }
};

bool is_blank(const Snapshot& snapshot) {
  return snapshot.run.empty() && snapshot.end_unix_ns == 0 && snapshot.scopes.empty() &&
         snapshot.events.empty() && snapshot.dropped.empty() && snapshot.samples.empty();
}

void note_saturation(Snapshot& snapshot, const Adder& adder) {
  if (!adder.saturated) return;
  add_saturating(snapshot.dropped[std::string(cause_of(Drop::kSaturated).key)], std::uint64_t{1});
}

// Unless `from` is const, its long lists are taken out of it, so that nothing in them is copied.
template <typename From>
void add_snapshot(Snapshot& into, From& from) {
  const bool has_other_counts = program_counts(into) != program_counts(from);
  Adder adder;
  if constexpr (!std::is_const_v<From>) {
    adder.add_list(into.scopes, from.scopes);
    adder.add_list(into.samples, from.samples);
    from.scopes.clear();
    from.samples.clear();
  }
  adder.add(into, std::as_const(from));
  if (has_other_counts) complete_program_counts(into);
  std::move(from.traces.begin(), from.traces.end(), std::back_inserter(into.traces));
  if (!from.traces.empty()) keep_slowest_traces(into.traces, kMostTraces);
  leave_out_suspended(into);
  note_saturation(into, adder);
}

template <typename Next>
void add_interval(Snapshot& into, Next&& next) {
  if (is_blank(into)) {
    into = std::forward<Next>(next);
    return;
  }
  for (ScopeRow& row : into.scopes) {
    if (row.open == 0) continue;
    row.open = row.oldest_open_ns = 0;
    for (ThreadRow& thread : row.threads) thread.open = thread.oldest_open_ns = 0;
  }
  add_snapshot(into, next);
  into.final = next.final;
  into.labels = next.labels;
}

// For a sum that will have no one program. A snapshot that has one has none in its samples, so they
// stay in order.
void name_program(Snapshot& snapshot) {
  for (Sample& sample : snapshot.samples) {
    if (sample.program.empty()) sample.program = snapshot.program;
  }
}

template <typename T>
void sort_and_combine(std::vector<T>& elements, Adder& adder) {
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
      adder.add(sorted.back(), *element);
    } else {
      sorted.push_back(std::move(*element));
    }
  }
  elements = std::move(sorted);
}

}  // namespace

void add_source(ScopeRow& row, const SourceLocation& source) {
  constexpr std::size_t kMostOthers = 7;
  // A line moves from build to build, and the instances of a template share theirs.
  const auto is_same = [&](const SourceLocation& known) {
    return known.function == source.function ||
           (known.line == source.line && known.file == source.file);
  };
  std::vector<SourceLocation>& others = row.other_sources;
  if (!row.source) {
    row.source = source;
  } else if (!is_same(*row.source) && others.size() < kMostOthers &&
             std::none_of(others.begin(), others.end(), is_same)) {
    others.push_back(source);
  }
}

void merge_total(Total& into, const Total& from) { Adder().add(into, from); }

void merge_stats(Stats& into, const Stats& from) { Adder().add(into, from); }

void append_interval(Snapshot& into, const Snapshot& next) { add_interval(into, next); }

void append_interval(Snapshot& into, Snapshot&& next) { add_interval(into, std::move(next)); }

void merge_run(Snapshot& into, Snapshot other) {
  if (is_blank(into)) {
    into = std::move(other);
  } else {
    if (into.program != other.program) {
      name_program(into);
      name_program(other);
    }
    add_snapshot(into, other);
  }
}

void normalize(Snapshot& snapshot) {
  Adder adder;
  for (ScopeRow& row : snapshot.scopes) sort_and_combine(row.threads, adder);
  sort_and_combine(snapshot.scopes, adder);
  sort_and_combine(snapshot.samples, adder);
  if (snapshot.system) sort_and_combine(snapshot.system->cpus, adder);
  leave_out_suspended(snapshot);
  complete_program_counts(snapshot);
  keep_slowest_traces(snapshot.traces, kMostTraces);
  note_saturation(snapshot, adder);
}

}  // namespace perfscope::model
