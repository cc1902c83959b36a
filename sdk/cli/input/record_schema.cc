#include "sdk/cli/input/record_schema.h"

#include <cstdint>
#include <utility>

#include "sdk/cli/input/json_values.h"
#include "sdk/model/fields.h"
#include "sdk/model/histogram.h"

namespace perfscope::cli {
namespace {

constexpr std::size_t kLongestPath = 4096;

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

// What an object had of a struct's entries. A null counts as nothing.
template <typename Owner>
struct Found {
  static constexpr std::uint64_t bit_of(std::string_view key) {
    std::uint64_t bit = 0;
    model::find_entry<Owner>(
        key, [&](const auto& /*entry*/, std::size_t index) { bit = std::uint64_t{1} << index; });
    return bit;
  }

  std::uint64_t keys = 0;  // A bit for each entry.
  std::uint64_t values = 0;
  std::uint64_t counted_ns = 0;  // The one derived value that says more than the fields.
};

[[noreturn]] void refuse_missing(std::string_view key) {
  throw Invalid{"." + std::string(key), "is missing"};
}

// After a struct's fields are read, complete() checks them and fills in what was left out.

template <typename T>
void complete(const Found<T>& /*found*/, T& /*part*/) {}

template <typename T>
void complete_pmu_time(const Found<T>& found, T& count) {
  constexpr std::uint64_t kEnabled = Found<T>::bit_of("enabled_ns");
  constexpr std::uint64_t kRunning = Found<T>::bit_of("running_ns");
  if ((found.values & kEnabled) == 0) {
    count.running_ns = count.enabled_ns = found.counted_ns;
  } else if ((found.values & kRunning) == 0) {
    refuse_missing("running_ns");
  }
}
void complete(const Found<Counter>& found, Counter& counter) { complete_pmu_time(found, counter); }
void complete(const Found<Total>& found, Total& total) { complete_pmu_time(found, total); }

void complete(const Found<WallTime>& found, WallTime& wall) {
  constexpr std::uint64_t kMin = Found<WallTime>::bit_of("min");
  constexpr std::uint64_t kMax = Found<WallTime>::bit_of("max");
  tidy(wall.histogram);
  if (wall.histogram.empty()) return;
  if ((found.values & kMin) == 0) wall.min = wall.histogram.front().lower_ns;
  if ((found.values & kMax) == 0) wall.max = model::bucket_ceiling(wall.histogram.back().lower_ns);
}

void complete(const Found<ScopeRow>& /*found*/, ScopeRow& row) {
  expect(!row.path.empty() && row.path.size() <= kLongestPath,
         "has an empty or absurdly long path");
}

void complete(const Found<Sample>& /*found*/, Sample& sample) {
  expect(sample.path.size() <= kLongestPath && sample.stack.size() <= kLongestPath,
         "has an absurdly long path or stack");
}

template <typename Call>
void check_traced_call(const Call& call, std::uint64_t start_ns) {
  expect(!call.path.empty() && call.path.size() <= kLongestPath,
         "has an empty or absurdly long path");
  expect(start_ns <= INT64_MAX && call.wall_ns <= INT64_MAX, "has an impossible time");
}
void complete(const Found<TraceCall>& /*found*/, TraceCall& call) {
  check_traced_call(call, call.start_ns);
}
void complete(const Found<Trace>& /*found*/, Trace& trace) {
  check_traced_call(trace, trace.start_unix_ns);
}

template <typename Entry, typename Owner>
void get_entry(JsonReader& json, const Entry& entry, Owner& owner, Found<Owner>& found) {
  if constexpr (model::kIsDerived<Entry>) {
    if (entry.key != "counted_ns") return json.skip_value();
    get(json, found.counted_ns);
  } else if constexpr (Entry::kSpelling == model::Spelling::kStatus) {
    std::string status;
    get(json, status);
    owner.*entry.member = status == "ok";
  } else if constexpr (Entry::kSpelling == model::Spelling::kTotals) {
    ByName<Total> totals;
    get(json, totals);
    for (const auto& [name, total] : totals) (owner.*entry.member)[name] = total.total;
  } else {
    get(json, owner.*entry.member);
  }
}

// The value is passed over if its key has come before, or if it is null.
template <typename Entry, typename Owner>
void get_member(JsonReader& json, const Entry& entry, std::size_t index, Owner& owner,
                Found<Owner>& found) {
  const std::uint64_t bit = std::uint64_t{1} << index;
  if ((std::exchange(found.keys, found.keys | bit) & bit) != 0 ||
      json.peek() == JsonReader::Kind::kNull) {
    return json.skip_value();
  }
  found.values |= bit;
  try {
    get_entry(json, entry, owner, found);
  } catch (Invalid& invalid) {
    add_name(invalid, entry.key);
    throw;
  }
}

// Those that come in the order in which the sink writes them.
template <std::size_t kIndex = 0, typename Owner, typename ComesNext>
[[gnu::always_inline]] inline void get_usual_members(JsonReader& json, const ComesNext& comes_next,
                                                     Owner& owner, Found<Owner>& found) {
  if constexpr (kIndex < model::kEntryCount<Owner>) {
    constexpr std::string_view kKey = std::get<kIndex>(model::kFields<Owner>).key;
    if (comes_next(kKey)) {
      get_member(json, std::get<kIndex>(model::kFields<Owner>), kIndex, owner, found);
    }
    get_usual_members<kIndex + 1>(json, comes_next, owner, found);
  }
}

template <typename Owner>
void check_required(const Found<Owner>& found) {
  std::uint64_t bit = 1;
  model::for_each_entry<Owner>([&](const auto& entry) {
    if constexpr (!model::kIsDerived<std::decay_t<decltype(entry)>>) {
      const bool is_required = entry.presence == model::Presence::kRequired;
      if (is_required && (found.values & bit) == 0) refuse_missing(entry.key);
    }
    bit <<= 1;
  });
}

template <typename T>
void get_struct(JsonReader& json, T& value) {
  static_assert(model::kEntryCount<T> <= 64, "Found has too few bits");
  expect(json.peek() == JsonReader::Kind::kObject, "is not an object");
  Found<T> found;
  json.read_object(
      [&](const auto& comes_next) { get_usual_members(json, comes_next, value, found); },
      [&](std::string_view key) {
        const bool is_known = model::find_entry<T>(key, [&](const auto& entry, std::size_t index) {
          get_member(json, entry, index, value, found);
        });
        if (!is_known) json.skip_value();
      });
  check_required(found);
  complete(found, value);
}

}  // namespace

template <>
void get(JsonReader& json, Bucket& bucket) {
  expect(json.peek() == JsonReader::Kind::kArray, "is not a pair");
  std::size_t size = 0;
  json.read_array([&] {
    if (++size > 2) return json.skip_value();
    get(json, size == 1 ? bucket.lower_ns : bucket.count);
  });
  expect(size >= 2, "is not a pair");
}

template <>
void get(JsonReader& json, ScopeKind& kind) {
  expect(json.peek() == JsonReader::Kind::kString, "is not a string");
  const std::string_view name = json.read_string();
  for (const ScopeKind known : {ScopeKind::kScope, ScopeKind::kProbe, ScopeKind::kOverflow}) {
    kind = known;
    if (name == text::kind_name(known)) return;
  }
  refuse_value("is none of scope, probe and overflow");
}

template <typename T>
void get(JsonReader& json, T& value) {
  get_struct(json, value);
}

std::optional<std::string> read_record(JsonReader& json, Snapshot& record) {
  try {
    get(json, record);
    return std::nullopt;
  } catch (const Invalid& invalid) {
    return invalid.where.substr(1) + " " + invalid.fault;
  }
}

}  // namespace perfscope::cli
