#include "sdk/runtime/drills.h"

#include <perfscope/internal/entry.h>
#include <perfscope/propagate.h>
#include <perfscope/span.h>

#include <string_view>

namespace perfscope::runtime {
namespace {

using internal::BlockScope;
using record::NameSize;

template <std::uint32_t kKey>
struct KnownSite {
  PERFSCOPE_ALWAYS_INLINE void operator()() const {
    static internal::Site site{kKey, {}};
    const BlockScope scope(site, "");
  }
};

struct NewSite {
  PERFSCOPE_ALWAYS_INLINE void operator()() const {
    internal::Site site{0, {}};
    const BlockScope scope(site, name);
  }
  NewSite() { record::drill_name().copy(name, sizeof name - 1); }
  char name[16] = {};
};

template <NameSize kSize>
struct RunTimeName {
  PERFSCOPE_ALWAYS_INLINE void operator()() const { const BlockScope scope(name); }
  std::string_view name = record::drill_name(kSize);
};

struct EmptyTask {
  PERFSCOPE_ALWAYS_INLINE void operator()() const { const Task task{Context()}; }
};

struct OneByte {
  PERFSCOPE_ALWAYS_INLINE void operator()() const { internal::add_bytes(1); }
};

struct OneCount {
  PERFSCOPE_ALWAYS_INLINE void operator()() const {
    static internal::CountSite site{1};
    internal::add_count(site, "", 1);
  }
};

struct OneTag {
  PERFSCOPE_ALWAYS_INLINE void operator()() const { internal::add_tag("id", "a usual value"); }
};

struct EmptySpan {
  PERFSCOPE_ALWAYS_INLINE void operator()() const { const Span span(name, CallContext()); }
  std::string_view name = record::drill_name();
};

PERFSCOPE_ALWAYS_INLINE void wait_on(volatile std::uint64_t& state) {
  std::uint64_t value = state;
#pragma GCC unroll 16
  for (unsigned step = 0; step < 16; ++step) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
  state = value;
}

void waits(unsigned count) {
  volatile std::uint64_t state = 1;
  for (; count != 0; --count) wait_on(state);
}

void scopes_among_waits(unsigned count) {
  static internal::Site site{record::kPlainDrillKey, {}};
  volatile std::uint64_t state = 1;
  for (; count != 0; --count) {
    wait_on(state);
    const BlockScope scope(site, "");
    wait_on(state);
  }
}

template <typename Body, bool kTwice>
void repeat(unsigned rounds) {
  const Body body{};
#pragma GCC unroll 1
  for (; rounds != 0; --rounds) {
    body();
    if (kTwice) body();
  }
}

template <typename Body>
constexpr record::Drill kDrill{repeat<Body, false>, repeat<Body, true>};

}  // namespace

const record::Drills& drills() {
  static constexpr record::Drills kDrills{
      kDrill<KnownSite<record::kPlainDrillKey>>,
      kDrill<KnownSite<record::kCollidingDrillKey>>,
      kDrill<KnownSite<record::kSilenced>>,
      kDrill<NewSite>,
      kDrill<RunTimeName<NameSize::kShort>>,
      kDrill<RunTimeName<NameSize::kLong>>,
      kDrill<RunTimeName<NameSize::kLonger>>,
      kDrill<EmptyTask>,
      kDrill<OneByte>,
      kDrill<OneCount>,
      kDrill<OneTag>,
      kDrill<EmptySpan>,
      waits,
      scopes_among_waits,
  };
  return kDrills;
}

}  // namespace perfscope::runtime
