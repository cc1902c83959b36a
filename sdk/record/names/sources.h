// Where scopes stand in the program's source. A place is known by a number, and 0 is none.
//
// A site's word holds that number beside its name's key. So the fast path's one comparison also
// notices when a node is entered from another site than the last time.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "sdk/base/function_name.h"
#include "sdk/record/memory.h"
#include "sdk/record/names/filter.h"
#include "sdk/record/node.h"

namespace perfscope::record {

struct SourceNumbers {
  bool has_body_of(const SourceNumbers& other) const {
    return file == other.file && function == other.function && lambdas == other.lambdas;
  }

  std::uint32_t file;
  std::uint32_t line;
  std::uint32_t function;
  std::uint32_t lambdas;
  std::uint32_t name;  // The scope's key.
};

inline std::uint32_t add_source(const perfscope_source& source, const base::FunctionName& function,
                                std::uint32_t name) {
  if (source.file == nullptr || !has_memory_for_paths()) return 0;
  const auto add = [](std::string_view text) {
    return tables.source_texts.add(process->writer, text);
  };
  const SourceNumbers numbers{add(source.file), source.line, add(function.qualified()),
                              function.lambdas(), name & ~kSilenced};
  if (numbers.file == 0 || numbers.function == 0) return 0;
  return tables.sources.add(process->writer,
                            {reinterpret_cast<const char*>(&numbers), sizeof numbers});
}

inline SourceNumbers numbers_of(std::uint32_t source) {
  SourceNumbers numbers{};
  std::memcpy(&numbers, tables.sources.text(source).data(), sizeof numbers);
  return numbers;
}

inline void note_source(Node& node, std::uint32_t source) {
  set_source(node, source);
  if (node.kind != NodeKind::kScope) return;
  for (Shared<std::uint32_t>& known : node.published.sources) {
    if (known.get() == 0) known.publish(source);
    if (known.get() == source) return;
  }
}

}  // namespace perfscope::record
