// The ELF note that marks each module with a copy of the library in it. It survives stripping.
// Its value is the distance from itself to that copy's perfscope_thread_hook().
#pragma once

#include <elf.h>

#include <cstddef>
#include <optional>
#include <string_view>

namespace perfscope::base {

// The place of the note's value, if it is among `notes`.
inline std::optional<std::size_t> find_library_note(std::string_view notes) {
  constexpr struct {
    Elf64_Nhdr header;
    char name[12];
  } kStart{{sizeof "perfscope", sizeof(Elf64_Sword), 1}, "perfscope"};
  const std::size_t at = notes.find({reinterpret_cast<const char*>(&kStart), sizeof kStart});
  if (at == std::string_view::npos) return std::nullopt;
  return at + sizeof kStart;
}

}  // namespace perfscope::base
