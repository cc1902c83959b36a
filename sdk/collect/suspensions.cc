#include "sdk/collect/suspensions.h"

#include "sdk/record/names/sources.h"
#include "sdk/record/repair.h"

namespace perfscope::collect {
namespace {

void silence_later_scopes(const record::SourceNumbers& suspended) {
  for (std::uint32_t source = record::tables.sources.size(); source > 0; --source) {
    const record::SourceNumbers other = record::numbers_of(source);
    if (other.has_body_of(suspended) && other.line >= suspended.line) {
      record::note_suspended(other.name, 0);
    }
  }
}

}  // namespace

ByName<std::uint64_t> take_suspended_scopes() {
  ByName<std::uint64_t> scopes;
  if (record::tables.suspended_names[0] == 0) return scopes;
  for (std::uint32_t source = record::tables.sources.size(); source > 0; --source) {
    if (record::tables.sources.tag(source) != 0) silence_later_scopes(record::numbers_of(source));
  }
  for (std::size_t i = 0; i < record::kMostSuspendedNames; ++i) {
    const std::uint32_t name = record::tables.suspended_names[i];
    if (name == 0) break;
    scopes.emplace(record::tables.names.text(name),
                   record::process->suspended_calls[i].exchange(0));
  }
  return scopes;
}

}  // namespace perfscope::collect
