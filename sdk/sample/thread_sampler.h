// One thread's group or timer, opened, and its ring. Nothing here allocates or changes errno.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sdk/kernel/group.h"
#include "sdk/kernel/ring.h"
#include "sdk/record/thread.h"
#include "sdk/sample/layout.h"
#include "sdk/sample/scope_log.h"
#include "sdk/sample/signal_timer.h"

namespace perfscope::sample {

// It lives in memory of its own, which a fork wipes.
struct ThreadSampler {
  struct Failure {
    int error = 0;
    bool at_mmap = false;
    bool needs_lost_privilege = false;  // A member or a trigger does.
  };

  struct Request {
    int tid = 0;
    std::size_t ring_bytes = 0;  // A power of two. It makes do with less.
    bool samples = false;
    bool is_young = false;  // The thread may well end before a whole period has passed.
  };

  // Null, with the reason, if the thread cannot have the whole group.
  static ThreadSampler* open(const Layout& layout, const Request& request, Failure& failure);
  void close();

  kernel::Handle& leader() { return handles[0]; }
  perf_event_mmap_page* page() const;
  kernel::Ring ring() const { return kernel::Ring(page()); }

  // Whether it does more than tick, and so must stay when the rate changes.
  bool has_other_work() const { return is_lent || !layout->triggers.empty(); }
  void stop_ticks();
  void stop();

  const Layout* layout;
  int tid;
  bool samples;
  // Unlike its layout it sees only user mode, and its ring tells of switches.
  bool has_lost_kernel;

  // The leader, the members, then the triggers. A member is held by its page alone, so the host
  // cannot end sampling by closing descriptors.
  kernel::Handle handles[kernel::kMaxLenderSize];
  unsigned first_trigger;
  unsigned size;
  std::uint32_t stack_bytes;
  SignalTimer timer;

  // Ticks once, at a random point of the first period, so that short threads get their fair share.
  kernel::Handle first_tick;
  std::uint64_t first_tick_id;
  std::uint64_t first_tick_ns;

  // The registry's lock guards these.
  ThreadSampler* next;
  ThreadSampler* previous;
  ThreadSampler* next_in_bucket;
  ThreadSampler* next_ended;
  record::Thread* scopes;  // While the thread records scopes and writes the scope log.
  bool is_watched;         // The thread reads its ring's head, so the ring must stay.
  bool is_lent;            // Scopes read its counters, so only the thread's own end can end it.
  bool is_replaced;        // The host has closed its triggers, and another sampler has new ones.
  base::Shared<bool> has_ended;
  base::Shared<std::uint64_t> muted_at_ns;  // When the rate changed. Later ticks do not count.

  bool is_read;  // The reader's own: it knows of this sampler.

  ScopeLog scope_log;
};

}  // namespace perfscope::sample
