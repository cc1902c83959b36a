// The perfscope/1 format, whose fields are declared in sdk/model/fields.h.
#include <perfscope/sinks.h>

#include "sdk/model/fields.h"
#include "sdk/sinks/destination.h"
#include "sdk/text/escape.h"
#include "sdk/text/json_writer.h"

PERFSCOPE_NAMESPACE_BEGIN
namespace {

using model::Spelling;

// Spells the parts of a Snapshot as JSON.
class RecordWriter {
 public:
  std::string line(const Snapshot& record) && {
    constexpr std::size_t kUsualRowBytes = 1200;
    json_.reserve(kUsualRowBytes * record.scopes.size());
    put(record);
    return std::move(json_.take() += '\n');
  }

 private:
  void put(std::uint64_t value) { json_.number(value); }
  void put(std::int64_t value) { json_.signed_number(value); }
  void put(int value) { json_.signed_number(value); }
  void put(double value) { json_.real(value); }
  void put(bool value) { json_.boolean(value); }
  void put(std::string_view value) { json_.bytes(value); }
  void put(const std::string& value) { json_.bytes(value); }
  void put(ScopeKind kind) { json_.text(text::kind_name(kind)); }
  void put(const Bucket& bucket) {
    json_.begin_array().number(bucket.lower_ns).number(bucket.count).end_array();
  }

  template <typename T>
  void put(const std::vector<T>& values) {
    json_.begin_array();
    for (const T& value : values) put(value);
    json_.end_array();
  }

  template <typename T>
  void put(const ByName<T>& values) {
    json_.begin_object();
    for (const auto& [name, value] : values) {
      json_.key(name);
      put(value);
    }
    json_.end_object();
  }

  template <typename Owner>
  void put(const Owner& owner) {
    json_.begin_object();
    model::for_each_entry<Owner>([&](const auto& entry) { this->put_entry(entry, owner); });
    json_.end_object();
  }

  template <typename T>
  void put_field(std::string_view key, const T& value) {
    json_.plain_key(key);
    put(value);
  }

  template <typename T>
  void put_field(std::string_view key, const std::optional<T>& value) {
    if (value) put_field(key, *value);
  }

  template <typename Entry, typename Owner>
  void put_entry(const Entry& entry, const Owner& owner) {
    if constexpr (model::kIsDerived<Entry>) {
      put_field(entry.key, entry.compute(owner));
    } else if (!entry.is_written(owner)) {
      return;
    } else if constexpr (Entry::kSpelling == Spelling::kStatus) {
      json_.key(entry.key).text(owner.*entry.member ? "ok" : "unavailable");
    } else if constexpr (Entry::kSpelling == Spelling::kTotals) {
      json_.key(entry.key).begin_object();
      for (const auto& [name, total] : owner.*entry.member) {
        json_.key(name);
        put(Total{total});
      }
      json_.end_object();
    } else {
      put_field(entry.key, owner.*entry.member);
    }
  }

  text::JsonWriter json_;
};

class JsonlSink final : public Sink {
 public:
  explicit JsonlSink(const std::string& path) : destination_(path) {}

  Status write(const Snapshot& interval) override {
    return destination_.append(to_jsonl(interval));
  }
  std::string name() const override { return destination_.sink_name("jsonl"); }

 private:
  sinks::Destination destination_;
};

}  // namespace

std::string to_jsonl(const Snapshot& snapshot) {
  // Readers may count on these two causes. Only a snapshot that was made by hand lacks them.
  if (snapshot.dropped.count("paths") != 0 && snapshot.dropped.count("unbalanced") != 0) {
    return RecordWriter().line(snapshot);
  }
  Snapshot whole = snapshot;
  whole.dropped.insert({{"paths", 0}, {"unbalanced", 0}});
  return RecordWriter().line(whole);
}

std::unique_ptr<Sink> jsonl_sink(const std::string& path) {
  return std::make_unique<JsonlSink>(path);
}

PERFSCOPE_NAMESPACE_END
