#include "sdk/collect/details.h"

#include <algorithm>
#include <cstring>

#include "sdk/model/merge.h"
#include "sdk/record/names/sources.h"
#include "sdk/record/process.h"

namespace perfscope::collect {
namespace {

std::string text_of(const char* bytes, std::size_t size, std::size_t most) {
  if (size <= most) return {bytes, size};
  // The last character may be a part of one.
  constexpr std::size_t kLongestCharacter = 4;
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(bytes[i]); };
  size = most - 1;
  while (size > most - kLongestCharacter && (byte(size) & 0xc0) == 0x80) --size;
  return std::string(bytes, byte(size) >= 0xc0 ? size : most) + "…";
}

std::string value_of(const trace::Tag& tag) {
  if (tag.type == trace::TagValue::Type::kText) {
    return text_of(tag.value_bytes, tag.value_size, trace::Tag::kValueBytes);
  }
  std::uint64_t number = 0;
  std::memcpy(&number, tag.value_bytes, sizeof number);
  return tag.type == trace::TagValue::Type::kSigned
             ? std::to_string(static_cast<std::int64_t>(number))
             : std::to_string(number);
}

}  // namespace

Path names_of(std::uint32_t path) {
  Path names(record::path_depth(path));
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const record::PathStep step = record::path_step(path);
    *name = step.name == record::kOverflowKey ? model::kOverflowName
                                              : record::tables.names.text(step.name);
    path = step.parent;
  }
  return names;
}

std::string thread_name_of(std::uint32_t number) {
  return std::string(number != 0 ? record::tables.thread_names.text(number) : model::kOverflowName);
}

SourceLocation location_of(std::uint32_t source) {
  const record::SourceNumbers numbers = record::numbers_of(source);
  const record::Interner& texts = record::tables.source_texts;
  return {std::string(texts.text(numbers.file)), numbers.line,
          std::string(texts.text(numbers.function))};
}

std::optional<std::uint64_t> count_of(const trace::Counts& counts, unsigned event) {
  if ((counts.events >> event & 1) == 0) return std::nullopt;
  return static_cast<std::uint64_t>(std::max<std::int64_t>(counts.values[event], 0));
}

ByName<std::uint64_t> counters_of(const kernel::Plan& plan, const trace::Counts& counts) {
  ByName<std::uint64_t> counters;
  for (unsigned e = 0; e < plan.event_count; ++e) {
    const std::optional<std::uint64_t> count = count_of(counts, e);
    if (count) counters.emplace(plan.events[e].event->name, *count);
  }
  return counters;
}

std::vector<std::string> read_events_of(const kernel::Plan& plan, const trace::Counts& counts) {
  std::vector<std::string> names;
  for (unsigned e = 0; e < plan.event_count; ++e) {
    const kernel::PlannedEvent& planned = plan.events[e];
    if (!planned.every_call && count_of(counts, e)) names.push_back(planned.event->name);
  }
  return names;
}

void add_tag(ByName<std::string>& tags, const trace::Tag& tag) {
  if (tags.size() == trace::TagSet::kMost) return;
  tags.emplace(text_of(tag.key_bytes, tag.key_size, trace::Tag::kKeyBytes), value_of(tag));
}

std::string count_name_of(const kernel::Plan& plan, std::uint32_t index) {
  const std::string name(record::tables.counts.text(index + 1));
  const bool is_taken =
      &model::quantity_of(name) != &model::kOtherEvent || name.empty() ||
      std::any_of(plan.events, plan.events + plan.event_count,
                  [&](const kernel::PlannedEvent& event) { return event.event->name == name; });
  return is_taken ? "program:" + name : name;
}

}  // namespace perfscope::collect
