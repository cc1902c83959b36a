// Empties the samplers' rings into a batch and the regions. One caller at a time.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sdk/kernel/ring.h"
#include "sdk/probes/regions.h"
#include "sdk/sample/batch.h"
#include "sdk/sample/thread_sampler.h"
#include "sdk/sample/tick_queue.h"

namespace perfscope::sample {

class Reader {
 public:
  // The layout is the one that has the probes, if there are any.
  Reader(const Layout& layout, symbols::Modules& modules)
      : has_probes_(!layout.triggers.empty()),
        builder_(modules),
        queue_(builder_, modules),
        regions_(layout.probes, layout.events) {}

  // Reads every sampler, and says whether some ring is filling fast.
  bool read_all() { return read_rings(false); }

  // The same, and it leaves no tick waiting for its names.
  void read_all_for_writing();

  // Some thread has run with no sampler, and may have mapped code.
  void note_unobserved_thread() { queue_.doubt(); }

  // Reads what is left of a sampler that will write no more. If its thread has ended, the regions
  // that are still open count as unpaired.
  void finish(ThreadSampler& sampler);
  void finish_all();

  // The same, for one that the registry has given up and that is about to be closed.
  void forget(ThreadSampler& sampler);

  // The ids of the host's threads whose creation the rings have told of since the last call.
  std::vector<int> take_new_threads() { return std::exchange(new_threads_, {}); }

  // At least this many of them began with no sampler.
  std::uint64_t unannounced_threads() const { return unannounced_threads_; }

  // Whether records, which may have told of threads, were lost since the last call.
  bool take_loss() { return std::exchange(has_loss_, false); }

  // Whether some thread was refused the kernel, which the layout sees.
  bool has_lost_kernel() const { return has_lost_kernel_; }

  // How long the rings of the last read_all() can wait for the next.
  std::uint64_t longest_rest_ns() const { return longest_rest_ns_; }

  BatchBuilder& builder() { return builder_; }

  // The regions, and what was lost and what it all cost.
  void write(Snapshot& snapshot);

 private:
  // What is known of one sampler's records so far.
  struct Track {
    kernel::Values at_last_sample;
    probes::OpenRegions open;
    std::uint64_t switches = 0;
    std::uint64_t hits = 0;          // The triggers' own count, as of the last record.
    std::uint64_t last_tick_ns = 0;  // The thread's clock at the last tick, read or lost.
    std::uint64_t lost_records = 0;  // Of any kind, since the last sample.
    std::uint64_t own_ns = 0;        // What ticks and hits have cost the thread so far.
    std::uint64_t ticks_ns = 0;      // The ticks' part of that.
    std::size_t watch = 0;           // Its place in `watches_`.
    unsigned ticks = 0;
    bool has_last_tick = false;  // The sampler is muted, and its losses have been counted.
    bool had_first_tick = false;
    bool has_gap = false;   // Counts since the last tick are not to be trusted.
    bool was_full = false;  // Records may have been lost that the kernel has not yet owned up to.
  };

  // All that is looked at while a ring is quiet. These lie side by side, since a process may have
  // thousands of idle threads.
  struct Watch {
    kernel::Ring ring;
    ThreadSampler* sampler;
    std::uint64_t rest_ns;
  };

  Track& track_of(ThreadSampler& sampler);
  void watch_new_samplers();
  bool read_rings(bool is_urgent);
  bool read(ThreadSampler& sampler);
  void take_other(ThreadSampler& sampler, Track& track);
  void count_loss(const ThreadSampler& sampler, Track& track, std::uint64_t hits,
                  std::uint64_t ticks);
  void count_last_loss(ThreadSampler& sampler, Track& track);
  void charge(const ThreadSampler& sampler, Track& track, const std::uint64_t* counts,
              std::uint64_t size);
  void take_sample(ThreadSampler& sampler, Track& track, std::uint32_t innermost);
  void take_tick(ThreadSampler& sampler, Track& track, std::size_t chain,
                 std::optional<std::uint32_t> path);

  const bool has_probes_;
  BatchBuilder builder_;
  TickQueue queue_;
  probes::Regions regions_;
  std::unordered_map<const ThreadSampler*, Track> tracks_;
  std::vector<Watch> watches_;
  std::vector<int> new_threads_;
  std::uint64_t created_threads_ = 0;
  std::uint64_t unannounced_threads_ = 0;
  bool has_unobserved_threads_ = false;
  bool has_loss_ = false;
  bool has_lost_kernel_ = false;
  std::uint64_t longest_rest_ns_ = 0;
  std::uint64_t lost_ = 0;
  std::uint64_t own_ns_ = 0;  // What the open interval's ticks and hits have cost the threads.
  kernel::Record record_;
  kernel::Values now_;
};

}  // namespace perfscope::sample
