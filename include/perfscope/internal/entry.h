// What the macros expand to. Nothing here is for direct use.
#ifndef PERFSCOPE_INTERNAL_ENTRY_H_
#define PERFSCOPE_INTERNAL_ENTRY_H_

#include <perfscope/internal/export.h>
#include <perfscope/internal/token.h>

#include <cstdint>
#include <string_view>
#include <type_traits>

PERFSCOPE_NAMESPACE_BEGIN
namespace internal {

using Token = perfscope_token;
using Site = perfscope_site;
using CountSite = perfscope_count_site;

// Text, or an integer.
class TagValue {
 public:
  enum class Type : std::uint8_t { kText, kSigned, kUnsigned };

  // NOLINTBEGIN(google-explicit-constructor)
  TagValue(const char* text) : text_(text != nullptr ? text : "") {}
  template <typename T, std::enable_if_t<std::is_class_v<T>, int> = 0>
  TagValue(const T& text) : text_(text) {}
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  TagValue(T number)
      : number_(static_cast<std::uint64_t>(number)),
        type_(std::is_signed_v<T> ? Type::kSigned : Type::kUnsigned) {}
  // NOLINTEND(google-explicit-constructor)

  Type type() const { return type_; }
  std::string_view text() const { return text_; }
  std::uint64_t number() const { return number_; }

 private:
  std::string_view text_;
  std::uint64_t number_ = 0;
  Type type_ = Type::kText;
};

// `frame` is PERFSCOPE_INTERNAL_FRAME() if the token lives in the caller's frame, else null.
PERFSCOPE_API void enter(Token& token, Site& site, const char* name, void* const* frame) noexcept;
PERFSCOPE_API void enter(Token& token, std::string_view name, void* const* frame) noexcept;
PERFSCOPE_API void leave(Token& token) noexcept;
PERFSCOPE_API void add_bytes(std::uint64_t bytes) noexcept;
PERFSCOPE_API void add_items(std::uint64_t items) noexcept;
PERFSCOPE_API void add_count(CountSite& site, const char* name, std::uint64_t amount) noexcept;
PERFSCOPE_API void add_tag(std::string_view key, const TagValue& value) noexcept;

// One site for each lambda type. Internal linkage keeps it from becoming a "unique" symbol, which
// would be shared between modules and would stop a plug-in from being unloaded.
template <typename Lambda>
[[gnu::always_inline]] static inline Site& site_of(Lambda source) noexcept {
  constexpr perfscope_source kSource = source();
  static Site site{0, kSource};
  return site;
}
template <typename Lambda>
[[gnu::always_inline]] static inline CountSite& count_site_of(Lambda /*tag*/) noexcept {
  static CountSite site;
  return site;
}

class BlockScope {
 public:
  [[gnu::always_inline]] BlockScope(Site& site, const char* name) noexcept {
    if (__atomic_load_n(&site.numbers, __ATOMIC_RELAXED) == PERFSCOPE_INTERNAL_STOPPED) {
      token_.node = 0;
    } else {
      enter(token_, site, name, PERFSCOPE_INTERNAL_FRAME());
    }
  }
  [[gnu::always_inline]] explicit BlockScope(std::string_view name) noexcept {
    enter(token_, name, PERFSCOPE_INTERNAL_FRAME());
  }
  BlockScope(const BlockScope&) = delete;
  BlockScope& operator=(const BlockScope&) = delete;
  [[gnu::always_inline]] ~BlockScope() {
    if (token_.node != 0) leave(token_);
  }

 private:
  Token token_;
};

}  // namespace internal
PERFSCOPE_NAMESPACE_END

#endif  // PERFSCOPE_INTERNAL_ENTRY_H_
