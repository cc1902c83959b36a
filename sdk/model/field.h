// What a row of the table in fields.h can say about one field of a record.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace perfscope::model {

// What becomes of a field when two records are merged.
enum class Merge {
  kSum,      // Numbers add up. Structs, maps and sorted lists merge part by part.
  kMax,      // The larger.
  kMin,      // The smaller.
  kAll,      // True if it is true in both.
  kLatest,   // The second record's value, unless that is empty.
  kCommon,   // What both records agree on.
  kKey,      // It tells which parts belong together, and so is the same in both.
  kSpecial,  // It depends on other fields: see the struct's own add() in merge.cc.
};

enum class Presence {
  kRequired,  // Always written. A record without it is damaged.
  kAlways,    // Always written, but a reader does without it, as it must for a newer field.
  kIfSet,     // Left out when it is zero or empty.
};

// How the value is spelt, where its type alone does not tell.
enum class Spelling {
  kPlain,
  kStatus,  // A bool, as "ok" or "unavailable".
  kTotals,  // Plain numbers by name, each as an object with a "total".
};

// Zero, empty or absent.
template <typename T>
bool is_unset(const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    return value == T{};
  } else {
    return value.empty();
  }
}
template <typename T>
bool is_unset(const std::optional<T>& value) {
  return !value;
}

template <typename Owner, typename T, Merge kHow, Spelling kAs>
struct Field {
  static constexpr Merge kMerge = kHow;
  static constexpr Spelling kSpelling = kAs;

  std::string_view key;
  T Owner::*member;
  Presence presence;
  bool (*condition)(const Owner&) = nullptr;

  // The field is written only where this holds.
  constexpr Field only_if(bool (*holds)(const Owner&)) const {
    return {key, member, presence, holds};
  }

  bool is_written(const Owner& owner) const {
    if constexpr (!std::is_aggregate_v<T>) {  // A struct that may be left out is a std::optional.
      if (presence == Presence::kIfSet && is_unset(owner.*member)) return false;
    }
    return condition == nullptr || condition(owner);
  }
};

template <Merge kHow, Spelling kAs = Spelling::kPlain, typename Owner, typename T>
constexpr Field<Owner, T, kHow, kAs> field(std::string_view key, T Owner::*member,
                                           Presence presence = Presence::kIfSet) {
  return {key, member, presence};
}

// A value that follows from the fields. It is written for the reader's convenience, unless it is an
// empty std::optional, and is neither read back nor merged.
template <typename Compute>
struct Derived {
  std::string_view key;
  Compute compute;
};

template <typename Compute>
constexpr Derived<Compute> derived(std::string_view key, Compute compute) {
  return {key, compute};
}

template <typename Entry>
inline constexpr bool kIsDerived = false;
template <typename Compute>
inline constexpr bool kIsDerived<Derived<Compute>> = true;

// Specialised for each struct of a record, as a tuple of Fields and Deriveds.
template <typename Owner>
inline constexpr std::tuple<> kFields{};

template <typename Owner>
inline constexpr std::size_t kEntryCount =
    std::tuple_size_v<std::decay_t<decltype(kFields<Owner>)>>;

// Calls `visit` with each entry, in the order of writing.
template <typename Owner, typename Visit>
void for_each_entry(Visit visit) {
  static_assert(kEntryCount<Owner> != 0, "this struct has no table in fields.h");
  std::apply([&](const auto&... entries) { (visit(entries), ...); }, kFields<Owner>);
}

// Calls `visit(entry, index)` for the entry with this key. Gives false if there is none.
template <typename Owner, typename Visit>
constexpr bool find_entry(std::string_view key, Visit visit) {
  std::size_t index = 0;
  const auto try_entry = [&](const auto& entry) {
    const bool is_it = entry.key == key;  // The visit may end the key's life.
    if (is_it) visit(entry, index);
    ++index;
    return is_it;
  };
  return std::apply([&](const auto&... entries) { return (try_entry(entries) || ...); },
                    kFields<Owner>);
}

// As for_each_entry(), but without the Deriveds.
template <typename Owner, typename Visit>
void for_each_field(Visit visit) {
  for_each_entry<Owner>([&](const auto& entry) {
    if constexpr (!kIsDerived<std::decay_t<decltype(entry)>>) visit(entry);
  });
}

}  // namespace perfscope::model
