// pprof's profile.proto. It has few enough fields to encode them here.
#include <zlib.h>

#include <limits>
#include <map>
#include <new>
#include <utility>

#include "sdk/cli/formats/formats.h"
#include "sdk/model/saturating.h"
#include "sdk/sinks/notes.h"
#include "sdk/text/escape.h"

namespace perfscope::cli {
namespace {

enum ProfileField {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kComment = 13,
  kDefaultSampleType = 14,
};
enum ValueTypeField { kType = 1, kUnit = 2 };
enum SampleField { kLocationIds = 1, kValues = 2 };
enum MappingField { kMappingFile = 5, kBuildId = 6, kHasFunctions = 7 };
enum LocationField { kMappingId = 2, kLine = 4 };
constexpr int kId = 1;  // Of a mapping, a location or a function, and a line's function.
enum FunctionField { kFunctionName = 2, kFunctionFile = 4 };
constexpr int kLineNumber = 2;

class Message {
 public:
  Message& varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
    return *this;
  }
  Message& number(int field, std::uint64_t value) { return tag(field, 0).varint(value); }
  Message& text(int field, std::string_view value) {
    tag(field, 2).varint(value.size()).bytes_ += value;
    return *this;
  }
  Message& nested(int field, const Message& value) { return text(field, value.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  Message& tag(int field, int wire_type) {
    return varint(static_cast<std::uint64_t>(field << 3 | wire_type));
  }

  std::string bytes_;
};

// Repeated fields may be interleaved, so each string and function is written when first used.
class Profile {
 public:
  Profile() { string(""); }

  Message& message() { return message_; }

  std::uint64_t string(const std::string& text) {
    const auto [place, is_new] = strings_.try_emplace(text, strings_.size());
    if (is_new) message_.text(kStringTable, text);
    return place->second;
  }

  // The first names are those of `scopes`, and the last those of `frames`, which has its leaf
  // first.
  void add_sample(const std::vector<std::string>& from_root, const std::vector<Frame>& scopes,
                  const std::vector<Frame>& frames, const Message& values) {
    Message locations;
    Lines lines;  // A location is a real function and those that are inlined into it there.
    for (std::size_t i = 0; i < from_root.size(); ++i) {
      const Frame none;
      const std::size_t depth = from_root.size() - 1 - i;
      const Frame& frame = i < frames.size()       ? frames[i]
                           : depth < scopes.size() ? scopes[depth]
                                                   : none;
      lines.emplace_back(function(from_root[depth], frame.file), frame.line);
      if (!frame.inlined || i + 1 == frames.size()) {
        locations.varint(location(std::exchange(lines, {})));
      }
    }
    message_.nested(kSample, Message().nested(kLocationIds, locations).nested(kValues, values));
  }

 private:
  using Lines = std::vector<std::pair<std::uint64_t, std::uint64_t>>;  // Each with its function.

  // A function with no system_name is one that pprof does not try to demangle or shorten.
  std::uint64_t function(const std::string& name, const std::string& file) {
    const auto [place, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
    if (is_new) {
      Message entry;
      entry.number(kId, place->second).number(kFunctionName, string(name));
      message_.nested(kFunction, entry.number(kFunctionFile, string(text::printable(file))));
    }
    return place->second;
  }

  std::uint64_t location(const Lines& lines) {
    const auto [place, is_new] = locations_.try_emplace(lines, locations_.size() + 1);
    if (is_new) {
      Message entry;
      entry.number(kId, place->second).number(kMappingId, 1);
      for (const auto& [function_id, line] : lines) {
        entry.nested(kLine, Message().number(kId, function_id).number(kLineNumber, line));
      }
      message_.nested(kLocation, entry);
    }
    return place->second;
  }

  Message message_;
  std::map<std::string, std::uint64_t> strings_;
  std::map<std::pair<std::string, std::string>, std::uint64_t> functions_;
  std::map<Lines, std::uint64_t> locations_;
};

std::string gzip(std::string bytes) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{};
  if (bytes.size() > std::numeric_limits<int>::max() ||
      deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);  // With deflateBound's room it cannot fail.
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

// The file and line of each scope of a path, where they are known.
std::vector<Frame> places_of(const Path& path, const Snapshot& snapshot) {
  std::vector<Frame> places;
  Path prefix;
  for (const std::string& name : path) {
    prefix.push_back(name);
    const ScopeRow* row = snapshot.find(prefix);
    Frame& place = places.emplace_back();
    if (row == nullptr || !row->source) continue;
    place.file = row->source->file;
    place.line = row->source->line;
  }
  return places;
}

std::string unit_name(const Measure& measure) {
  if (measure.source == Measure::Source::kBytes) return "bytes";
  return measure.unit() == model::Unit::kNanoseconds ? "nanoseconds" : "count";
}

}  // namespace

std::string pprof_report(const Snapshot& snapshot, const std::vector<Measure>& measures,
                         std::size_t shown) {
  Profile profile;
  Message& message = profile.message();
  const auto string = [&](std::string_view text) { return profile.string(text::printable(text)); };
  for (const Measure& measure : measures) {
    Message type;
    type.number(kType, string(measure.name));
    type.number(kUnit, string(unit_name(measure)));
    message.nested(kSampleType, type);
  }
  message.number(kDefaultSampleType, string(measures[shown].name));
  Message mapping;
  mapping.number(kId, 1).number(kHasFunctions, 1).number(kMappingFile, string(snapshot.program));
  message.nested(kMapping, mapping.number(kBuildId, string(snapshot.build_id)));
  message.number(kTimeNanos, snapshot.start_unix_ns);
  message.number(kDurationNanos,
                 model::sub_saturating(snapshot.end_unix_ns, snapshot.start_unix_ns));
  message.number(kComment, profile.string(sinks::describe(snapshot)));
  for (const sinks::Note& note : sinks::notes_on(snapshot)) {
    message.number(kComment, profile.string(note.topic + ": " + note.text));
  }

  for (const ScopeRow& row : snapshot.scopes) {
    Message values;
    for (const Measure& measure : measures) values.varint(measure.self(row).value_or(0));
    profile.add_sample(stack_names(row.path, row.kind),
                       places_of(row.kind == ScopeKind::kProbe ? Path() : row.path, snapshot), {},
                       values);
  }
  for (const Sample& sample : snapshot.samples) {
    Message values;
    for (const Measure& measure : measures) values.varint(measure.of(sample).value_or(0));
    profile.add_sample(stack_names(sample), places_of(sample.path, snapshot), sample.stack, values);
  }
  return gzip(message.bytes());
}

}  // namespace perfscope::cli
