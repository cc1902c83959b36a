#include "sdk/sample/thread_finder.h"

#include <algorithm>

#include "sdk/base/own_threads.h"
#include "sdk/base/system.h"
#include "sdk/sample/sampler_registry.h"

namespace perfscope::sample {
namespace {

constexpr unsigned kTicksPerThoroughListing = 10;

// Listing takes microseconds for each thread, so listings are a tick further apart for each this
// many. The rings tell of nearly all new threads sooner.
constexpr std::size_t kThreadsPerTickOfDelay = 16;

}  // namespace

void ThreadFinder::find(const std::vector<int>& threads, Search search) {
  const bool thorough = search != Search::kQuick;
  if (!registry::is_open()) return;
  is_blind_ = is_blind_ || (threads.empty() && !base::can_list_threads());
  if (thorough) passed_over_.clear();  // What one of them lacked may be there by now.
  std::vector<int> sampled;
  for (ThreadSampler* sampler = registry::first(); sampler != nullptr; sampler = sampler->next) {
    if (registry::is_current(*sampler)) sampled.push_back(sampler->tid);
    if (sampler->has_ended.get()) continue;
    if (!std::binary_search(threads.begin(), threads.end(), sampler->tid)) {
      // It may only be newer than the list.
      if (!base::is_thread_alive(sampler->tid)) registry::end(*sampler);
    } else if (!sampler->layout->triggers.empty() && !sampler->is_replaced &&
               (thorough || sampler->tid == getpid()) &&
               sampler->handles[sampler->size - 1].is_stale()) {
      reader_.finish(*sampler);
      registry::replace(*sampler);
      has_lost_triggers_ = true;
    }
  }
  std::sort(sampled.begin(), sampled.end());
  for (const int tid : threads) {
    if (std::binary_search(sampled.begin(), sampled.end(), tid)) continue;
    if (!passed_over_.insert(tid).second || base::is_library_thread(tid)) continue;
    if (search != Search::kFirst && !base::is_library_thread(tid, true)) {
      reader_.note_unobserved_thread();
    }
    // After a failure the rest would fail too. They get their turn.
    if (!registry::add_other_thread(tid)) break;
  }
}

void ThreadFinder::find_all() {
  find(base::list_threads(), Search::kFirst);
  if (!base::is_library_thread(base::this_tid())) registry::add_this_thread();
}

std::optional<std::vector<int>> ThreadFinder::list_if_due(std::uint64_t tick) const {
  if (!registry::is_open() || tick < next_listing_) return std::nullopt;
  return base::list_threads();
}

void ThreadFinder::find_new(std::uint64_t tick, const std::optional<std::vector<int>>& listing) {
  if (listing) {
    const bool thorough = tick >= next_thorough_listing_;
    next_listing_ = tick + 1 + listing->size() / kThreadsPerTickOfDelay;
    if (thorough) next_thorough_listing_ = tick + kTicksPerThoroughListing;
    find(*listing, thorough ? Search::kThorough : Search::kQuick);
  }
  for (const int tid : reader_.take_new_threads()) {
    // The id of one that has ended may be another process's by now.
    if (base::is_thread_alive(tid) && !registry::add_other_thread(tid)) break;
  }
  if (reader_.take_loss()) next_listing_ = 0;
}

}  // namespace perfscope::sample
