// Pairs the probes' hits into regions, thread by thread, and sums the regions up.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "sdk/observe/layout.h"

namespace perfscope::observe {

struct OpenRegion {
  Values start;
  Values nested;  // What the same probe's regions inside this one have booked.
  std::uint64_t stack_pointer = 0;
};

// One thread's, for each probe, outermost first.
using OpenRegions = std::vector<std::deque<OpenRegion>>;

class Regions {
 public:
  explicit Regions(const Layout& layout) : layout_(layout), sums_(layout.probes.size()) {}

  void hit(const Trigger& trigger, OpenRegions& open, const Values& now,
           std::uint64_t stack_pointer, int tid);

  // The thread has ended, or hits were lost: its open regions will never be closed.
  void abandon(OpenRegions& open);

  // The probe whose region was entered last, or kernel::kNone.
  static std::uint32_t innermost(const OpenRegions& open);

  // `open` has every thread's. With `close`, the sums are taken out.
  void write(Snapshot& snapshot, const std::vector<const OpenRegions*>& open, bool close);

 private:
  struct Sums {
    Stats stats;
    Values values;
  };

  void start(unsigned probe, std::deque<OpenRegion>& open, const Values& now,
             std::uint64_t stack_pointer);
  void book(unsigned probe, std::deque<OpenRegion>& open, const Values& now, int tid);
  void drop_innermost(std::deque<OpenRegion>& open);
  ScopeRow row_of(unsigned probe) const;

  const Layout& layout_;
  std::vector<Sums> sums_;
  std::uint64_t unpaired_ = 0;
};

}  // namespace perfscope::observe
