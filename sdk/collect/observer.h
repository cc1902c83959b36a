// All that needs no macro: sampling, probes, and the totals of the process and the machine.
//
// It has one thread, which empties the rings, finds new threads and follows the CPUs. An observer
// is never destroyed, and a forked child makes its own.
#pragma once

#include <perfscope/snapshot.h>
#include <perfscope/status.h>
#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "sdk/sample/overhead.h"
#include "sdk/sample/profile.h"
#include "sdk/sample/rate.h"
#include "sdk/sample/reader.h"
#include "sdk/sample/thread_finder.h"
#include "sdk/totals/process_counters.h"
#include "sdk/totals/system_counters.h"

namespace perfscope::collect {

class Observer {
 public:
  // Opens a sampler on every thread that exists. It keeps no reference to the settings or the plan.
  // Holding the earlier observer keeps leak checkers from reporting it.
  Observer(const config::ObserveConfig& settings, const kernel::Plan& plan,
           sample::Counters counters, Observer* earlier);

  // What was asked for and cannot be had, other than the machine's totals.
  std::vector<Status> problems();

  // These take one caller at a time. What was observed until stop() can still be written.
  // discard() also closes the samplers, so no scope may have begun.
  void change_rate(const config::ObserveConfig& settings, const kernel::Plan& plan,
                   sample::Counters counters);
  // Without privilege perf_event delivers no tick from the kernel, but a timer's signal comes as
  // the system call returns. So this turns to the signal, if there is one and most time goes there.
  void follow_kernel_share(const config::ObserveConfig& settings, const kernel::Plan& plan);
  bool has_sampled() const { return has_sampled_; }
  void stop();
  void discard();

  // Ends or restarts its thread, as the library's threads are paused or not. Meanwhile rings fill.
  Status follow_pause();

  // Moves what is new to `piece`, whose events are filled in; but for the samples, which it keeps.
  void write(Snapshot& piece);

  // These give a sum of pieces the samples up to the last write(), and its traces theirs.
  void add_samples(Snapshot& sum, sample::Period period, sample::NamePath name_path);
  void close_interval(Snapshot& interval, sample::NamePath name_path);

 private:
  void start_thread();
  void end_thread();
  void run();
  void tick(std::uint64_t number);
  void close_ended_samplers();
  void start_watching();
  void set_rate(const sample::Layout* layout, unsigned hz);
  void name_samples(sample::Batch batch);
  void spell_samples(Snapshot& sum, sample::Period period, sample::NamePath name_path);
  Status shortfall(const sample::Layout& layout) const;
  void write_probes(Snapshot& snapshot);

  [[maybe_unused]] Observer* earlier_;
  const std::uint64_t cpu_at_start_ns_;  // Of the thread that makes the observer.
  symbols::Modules modules_;
  const sample::Layout layout_;  // The first, which has the probes.
  // Those of later rates, by the rate and the signal. Samplers and samples point to them.
  std::map<std::tuple<unsigned, int, bool, sample::Counters>, sample::Layout> later_layouts_;
  std::optional<pthread_t> thread_;
  std::atomic<bool> leaving_{false};  // Tells the thread to end.
  bool is_needed_ = false;            // Whether there is to be a thread.
  bool has_stopped_ = false;
  bool has_sampled_ = false;
  std::uint64_t ticks_ = 0;  // The thread's own.

  // Naming takes long, so it has a lock of its own, which is taken before the other.
  std::mutex profile_mutex_;
  sample::Profile profile_;

  std::mutex mutex_;  // Guards what follows, and the reader's side of the registry.
  sample::Reader reader_;
  sample::ThreadFinder finder_;
  sample::Rate rate_;
  sample::Overhead overhead_;
  std::optional<totals::ProcessCounters> process_;
  std::optional<totals::SystemCounters> system_;
  Status failure_;  // Why there is no thread.
};

}  // namespace perfscope::collect
