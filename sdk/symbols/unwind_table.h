// A module's .eh_frame: where each function begins, and how to find its caller. libdw decodes the
// rules, which are then kept by address. One caller at a time.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sdk/symbols/dwarf_expression.h"
#include "sdk/symbols/elf_file.h"

namespace perfscope::symbols {

// How to get from one instruction's frame to its caller's.
struct UnwindRule {
  struct Saved {
    unsigned number;
    Expression where;
  };

  Expression frame_address;
  std::vector<Saved> registers;  // Those that the function has changed.
  unsigned return_register = 0;
  bool is_outermost = false;  // A program's or a thread's start, which has no caller.
  bool is_signal = false;     // Its "caller" was interrupted, and has made no call.
  // The frame pointer points to the caller's frame pointer, and the return address follows that.
  bool has_frame_record = false;

  // Makes `state` the caller's. Fails, and changes nothing, if that takes more than is in `stack`.
  bool apply(Registers& state, const StackCopy& stack) const;
};

// Addresses are the file's own.
class UnwindTable {
 public:
  // Copies the table, so the file may go.
  explicit UnwindTable(const ElfFile& file);

  // Whether there is a table, and libdw to read it.
  bool has_rules() const { return cfi_ != nullptr; }

  // Null if the table has none. It is valid until the next call.
  const UnwindRule* rule_at(std::uint64_t address);

  // The start of the function, or of its cold part. This needs no libdw.
  std::optional<std::uint64_t> function_at(std::uint64_t address) const;

 private:
  // A section's place in the module and in `image_`.
  struct Part {
    std::uint64_t address = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  void copy_sections(const ElfFile& file);
  std::optional<std::int64_t> number_at(const Part& part, std::uint64_t address) const;

  std::string image_;  // An ELF file with nothing but the two parts.
  Part index_;
  Part frames_;
  std::unique_ptr<void, int (*)(void*)> elf_{nullptr, nullptr};
  std::unique_ptr<void, int (*)(void*)> cfi_{nullptr, nullptr};
  // Thousands of addresses share a few hundred rules, which so stay in the CPU's cache.
  std::map<std::vector<std::uint64_t>, UnwindRule> rules_;  // By their contents.
  std::unordered_map<std::uint64_t, const UnwindRule*> by_address_;
};

}  // namespace perfscope::symbols
