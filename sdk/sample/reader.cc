#include "sdk/sample/reader.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "sdk/base/clock.h"
#include "sdk/base/own_threads.h"
#include "sdk/model/dropped.h"
#include "sdk/model/saturating.h"
#include "sdk/sample/ring_size.h"
#include "sdk/sample/sampler_registry.h"

namespace perfscope::sample {
namespace {

// The words of a sample. After the group's counts comes a tick's Capture, or a trigger's ABI and
// stack pointer.
enum SampleWord : std::size_t { kId, kTime, kGroupSize, kEnabled, kRunning, kCounts };

// The words of a record of newly mapped code.
enum CodeWord : std::size_t { kAddress = 1, kLength, kOffset, kInode = 5, kPath = 8 };

constexpr std::uint64_t kLargestRecord = 2048;
constexpr std::size_t kMostNewThreads = 1 << 16;

// The two ids in a word of a record of a thread's creation or end: its own, then its creator's.
std::pair<int, int> ids_in(std::uint64_t word) {
  return {static_cast<int>(word & UINT32_MAX), static_cast<int>(word >> 32)};
}

std::uint64_t growth(std::uint64_t before, std::uint64_t now) {
  return model::sub_saturating(now, before);
}

std::uint64_t count_hits(const ThreadSampler& sampler, const std::uint64_t* counts,
                         std::uint64_t size) {
  const std::uint64_t end = std::min<std::uint64_t>(sampler.size, size);
  return std::accumulate(counts + std::min<std::uint64_t>(sampler.first_trigger, end), counts + end,
                         std::uint64_t{0});
}

}  // namespace

// It goes by the group's counts, not by its records: a tick or a hit costs about the same if its
// record is lost, or is withheld for having landed in the kernel.
void Reader::charge(const ThreadSampler& sampler, Track& track, const std::uint64_t* counts,
                    std::uint64_t size) {
  const Layout& layout = *sampler.layout;
  if (sampler.samples && !track.has_last_tick) {
    track.ticks_ns = counts[0] / layout.period_ns * layout.costs.tick_ns;
  }
  std::uint64_t own_ns = track.ticks_ns;
  for (unsigned i = sampler.first_trigger; i < std::min<std::uint64_t>(sampler.size, size); ++i) {
    own_ns += counts[i] * layout.costs.hit_ns[i - sampler.first_trigger];
  }
  if (own_ns > track.own_ns) own_ns_ += own_ns - std::exchange(track.own_ns, own_ns);
}

void Reader::take_tick(ThreadSampler& sampler, Track& track, std::size_t chain,
                       std::optional<std::uint32_t> path) {
  const std::vector<std::uint64_t>& words = record_.words;
  const std::uint64_t muted_at_ns = sampler.muted_at_ns.get();
  if (muted_at_ns != 0 && words[kTime] > muted_at_ns) return;
  if (words[kId] == sampler.first_tick_id) {
    track.had_first_tick = true;
  } else if (++track.ticks == 1 && track.had_first_tick &&
             sampler.first_tick_ns > sampler.layout->period_ns / 2) {
    return;  // The extra tick gives a long thread half a sample too many, on average.
  }
  kernel::Values& deltas = track.at_last_sample;
  deltas.resize(now_.size());
  for (std::size_t i = 0; i < now_.size(); ++i) {
    deltas[i] = model::sub_saturating(now_[i], deltas[i]);
  }
  // After a gap, the deltas are mostly those of other code.
  if (std::exchange(track.has_gap, false) || !path) {
    ++lost_;
  } else {
    const Place place{*path, probes::Regions::innermost(track.open)};
    queue_.add_tick({words[kTime], sampler.tid, place, sampler.layout, deltas},
                    parse_capture(&words[chain], words.size() - chain));
  }
  track.at_last_sample = now_;
}

// The kernel's count of lost records takes in those about threads, code and switches too. The
// group's counts tell how many hits and ticks there were to lose.
void Reader::count_loss(const ThreadSampler& sampler, Track& track, std::uint64_t hits,
                        std::uint64_t ticks) {
  if (track.has_last_tick) ticks = 0;
  lost_ += std::min(hits + ticks, std::exchange(track.lost_records, 0));
  track.last_tick_ns += ticks * sampler.layout->period_ns;
  const bool may_lack_switches = sampler.has_lost_kernel || sampler.layout->leader.context_switch;
  if (hits > 0 || may_lack_switches) regions_.abandon(track.open);
  if (hits + ticks > 0 || may_lack_switches) track.has_gap = true;
}

void Reader::take_sample(ThreadSampler& sampler, Track& track, std::uint32_t innermost) {
  const std::vector<std::uint64_t>& words = record_.words;
  if (words.size() <= kCounts || words[kGroupSize] < sampler.first_trigger ||
      words[kGroupSize] >= words.size() - kCounts) {
    ++lost_;
    return;
  }
  const Layout& layout = *sampler.layout;
  charge(sampler, track, &words[kCounts], words[kGroupSize]);
  now_ = {words[kTime], track.own_ns, track.switches, words[kEnabled], words[kRunning]};
  now_.insert(now_.end(), &words[kCounts], &words[kCounts + sampler.first_trigger]);
  if (sampler.has_lost_kernel && layout.switches) now_[*layout.switches] = track.switches;
  unsigned trigger = sampler.first_trigger;
  while (trigger < sampler.size && sampler.handles[trigger].id() != words[kId]) ++trigger;
  const bool is_hit = trigger < sampler.size;
  const bool is_periodic = !is_hit && words[kId] != sampler.first_tick_id;
  const std::uint64_t hits = count_hits(sampler, &words[kCounts], words[kGroupSize]);
  if (track.lost_records != 0) {
    const std::uint64_t ns = growth(track.last_tick_ns + (is_periodic ? layout.period_ns / 2 : 0),
                                    now_[kernel::kTaskClock]);
    count_loss(sampler, track, growth(track.hits + (is_hit ? 1 : 0), hits),
               sampler.samples ? ns / layout.period_ns : 0);
  }
  track.hits = hits;
  if (is_periodic) track.last_tick_ns = now_[kernel::kTaskClock];
  // Asked of every sample, so that the scope log is used up as fast as the ring.
  const std::optional<std::uint32_t> path = sampler.scope_log.path_at(record_.position, innermost);
  if (!is_hit) return take_tick(sampler, track, kCounts + words[kGroupSize], path);
  trigger -= sampler.first_trigger;
  // A region holds the end of its first hit and the beginning of its last, which make one whole.
  now_[kernel::kOwnNs] -= std::min(track.own_ns, layout.costs.hit_ns[trigger]);
  regions_.hit(layout.triggers[trigger], track.open, now_, words.back(), sampler.tid);
}

void Reader::take_other(ThreadSampler& sampler, Track& track) {
  const std::vector<std::uint64_t>& words = record_.words;
  sampler.scope_log.path_at(record_.position, 0);
  if (record_.type == PERF_RECORD_SWITCH) {
    if ((record_.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0) ++track.switches;
  }
  if (words.size() < 2) return;
  if (record_.type == PERF_RECORD_MMAP2 && words.size() > kPath + 2) {
    // The time is the last word but one.
    const auto* path = reinterpret_cast<const char*>(&words[kPath]);
    queue_.add_code(words[words.size() - 2],
                    {words[kAddress],
                     words[kAddress] + words[kLength],
                     words[kOffset],
                     words[kInode],
                     {path, strnlen(path, (words.size() - kPath - 2) * sizeof words[0])}});
  } else if (record_.type == PERF_RECORD_LOST) {
    track.lost_records += words[1];
    has_loss_ = true;
    queue_.doubt();
  } else if (record_.type == PERF_RECORD_EXIT) {
    if (ids_in(words[1]).first == sampler.tid) registry::end(sampler);
  } else if (record_.type == PERF_RECORD_FORK && !sampler.is_replaced &&
             (has_probes_ ? !sampler.layout->triggers.empty() : sampler.muted_at_ns.get() == 0)) {
    // Only one of a thread's samplers is listened to.
    const auto [process, creating_process] = ids_in(words[0]);
    const int tid = ids_in(words[1]).first;
    if (process != creating_process || base::is_library_thread(tid, true)) return;
    ++created_threads_;
    if (new_threads_.size() < kMostNewThreads) new_threads_.push_back(tid);
  }
}

Reader::Track& Reader::track_of(ThreadSampler& sampler) {
  Track& track = tracks_[&sampler];
  if (!sampler.is_read) {
    track.watch = watches_.size();
    const kernel::Ring ring = sampler.ring();
    watches_.push_back({ring, &sampler,
                        sampler.samples
                            ? rest_ns(ring.size(), sampler.stack_bytes, sampler.layout->period_ns)
                            : kLongestRestNs});
    sampler.is_read = true;
    has_lost_kernel_ |= sampler.has_lost_kernel;
  }
  return track;
}

bool Reader::read(ThreadSampler& sampler) {
  kernel::Ring ring = sampler.ring();
  const std::uint64_t head = ring.head();
  const std::uint64_t waiting = head - ring.tail();
  if (waiting == 0) return false;
  // A thread of short scopes is often between two. If it stays so, its records can wait.
  std::optional<std::uint32_t> innermost;
  for (int attempt = 0; attempt < 1000 && !innermost; ++attempt) {
    innermost = registry::innermost_path(sampler);
  }
  const std::uint64_t end = innermost ? head : std::min(head, sampler.scope_log.end());

  Track& track = track_of(sampler);
  while (ring.take(end, record_, sampler.stack_bytes)) {
    if (record_.type == PERF_RECORD_SAMPLE) {
      take_sample(sampler, track, innermost.value_or(0));
    } else {
      take_other(sampler, track);
    }
  }
  track.was_full = waiting + kLargestRecord + sampler.stack_bytes > ring.size();
  // A timer's ring tells of no code.
  if (track.was_full || sampler.layout->signal != 0) queue_.doubt();
  if (track.ticks > 0 || track.had_first_tick) sampler.first_tick.close();
  // Ticks come at a known rate, and hits in bursts.
  return waiting > ring.size() / (sampler.layout->triggers.empty() ? 2 : 8);
}

void Reader::watch_new_samplers() {
  // The newest come first. Taking the oldest first means that an exception leaves no gap.
  std::vector<ThreadSampler*> unread;
  for (ThreadSampler* sampler = registry::first(); sampler != nullptr && !sampler->is_read;
       sampler = sampler->next) {
    unread.push_back(sampler);
  }
  for (; !unread.empty(); unread.pop_back()) track_of(*unread.back());
}

bool Reader::read_rings(bool is_urgent) {
  queue_.begin_pass(base::kernel_ns(CLOCK_MONOTONIC), is_urgent);
  watch_new_samplers();
  bool is_filling = false;
  longest_rest_ns_ = kLongestRestNs;
  for (const Watch& watch : watches_) {
    longest_rest_ns_ = std::min(longest_rest_ns_, watch.rest_ns);
    if (watch.ring.head() != watch.ring.tail()) is_filling |= read(*watch.sampler);
  }
  const std::uint64_t unannounced = growth(registry::announced_threads(), created_threads_);
  if (unannounced > unannounced_threads_) has_unobserved_threads_ = true;
  unannounced_threads_ = std::max(unannounced_threads_, unannounced);
  if (has_unobserved_threads_ || registry::last_failure().error != 0) queue_.doubt();
  if (new_threads_.empty()) has_unobserved_threads_ = false;  // They have been given samplers.
  queue_.end_pass();
  return is_filling;
}

// A doubt that the first pass raises is settled by the second.
void Reader::read_all_for_writing() {
  read_rings(false);
  if (!queue_.is_empty()) read_rings(true);
}

void Reader::finish(ThreadSampler& sampler) {
  watch_new_samplers();
  read(sampler);
  Track& track = track_of(sampler);
  if (std::exchange(track.was_full, false)) track.lost_records = UINT64_MAX;
  if (track.lost_records != 0) count_last_loss(sampler, track);
  track.has_last_tick = sampler.muted_at_ns.get() != 0;
  if (sampler.has_ended.acquire()) regions_.abandon(track.open);
}

void Reader::finish_all() {
  for (ThreadSampler* sampler = registry::first(); sampler != nullptr; sampler = sampler->next) {
    finish(*sampler);
  }
}

// The kernel tells of lost records only with the next one that fits. If there will be none, the
// group's last counts tell how many there were.
void Reader::count_last_loss(ThreadSampler& sampler, Track& track) {
  std::uint64_t words[kernel::kGroupReadHeader + kernel::kMaxLenderSize] = {1};
  std::uint64_t* counts = words + kernel::kGroupReadHeader;
  // Any member's descriptor reads the whole group. With none, the page has the clock as it was
  // when the thread last got a CPU.
  if (sampler.leader().read(words, sizeof words) <= 0 &&
      sampler.handles[sampler.size - 1].read(words, sizeof words) <= 0) {
    counts[0] = __atomic_load_n(&sampler.page()->time_running, __ATOMIC_RELAXED);
  }
  charge(sampler, track, counts, words[0]);
  count_loss(
      sampler, track, growth(track.hits, count_hits(sampler, counts, words[0])),
      sampler.samples ? growth(track.last_tick_ns, counts[0]) / sampler.layout->period_ns : 0);
}

void Reader::forget(ThreadSampler& sampler) {
  try {
    finish(sampler);
  } catch (const std::bad_alloc&) {  // It is closed all the same.
  }
  const auto found = tracks_.find(&sampler);
  if (found == tracks_.end()) return;
  if (sampler.is_read) {
    const std::size_t place = found->second.watch;
    tracks_.at(watches_.back().sampler).watch = place;
    watches_[place] = watches_.back();
    watches_.pop_back();
  }
  tracks_.erase(found);
}

void Reader::write(Snapshot& snapshot) {
  std::vector<const probes::OpenRegions*> open;
  open.reserve(tracks_.size());
  for (const auto& [sampler, track] : tracks_) open.push_back(&track.open);
  regions_.write(snapshot, open);
  if (lost_ != 0 || registry::is_open() || !tracks_.empty()) {
    snapshot.dropped[std::string(model::cause_of(model::Drop::kSamples).key)] += lost_;
  }
  snapshot.overhead_ns += own_ns_;
  lost_ = own_ns_ = 0;
}

}  // namespace perfscope::sample
