// The open interval: what has been taken from the threads and not yet flushed.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sdk/kernel/plan.h"
#include "sdk/record/process.h"

namespace perfscope::collect {

// One event in one account. The sums are signed: an estimate can step back.
struct EventSums {
  std::int64_t total = 0;
  std::int64_t self = 0;
  std::int64_t propagated = 0;
  std::uint64_t eligible = 0;
  std::uint64_t measured = 0;
  std::uint64_t tasks = 0;
  std::uint64_t tasks_measured = 0;

  // Hardware events: the CPU time of the calls that were read, and the part lost to multiplexing.
  std::int64_t enabled_ns = 0;
  std::int64_t lost_ns = 0;
  std::int64_t self_enabled_ns = 0;
  std::int64_t self_lost_ns = 0;
};

// One path, for all threads of one name.
struct Account {
  bool active = false;  // Otherwise it holds only what an earlier interval carried over.
  std::uint64_t calls = 0;
  std::uint64_t open = 0;
  std::uint64_t oldest_open_ns = 0;
  std::uint64_t work[2] = {};
  std::int64_t total_ns = 0;
  std::int64_t self_ns = 0;
  std::int64_t lent_ns = 0;
  std::uint64_t shortest_long_ns = 0;  // 0 if no call was long.
  std::vector<Bucket> histogram;
  std::vector<EventSums> events;  // By the plan's index.
  std::optional<SlowestCall> slowest;
};

// What has been taken from one thread's histograms: for each node, its buckets that are not empty,
// ascending, each packed with its count as Node::pending is. Most of a histogram's rows is zeros.
using SeenBuckets = std::vector<std::vector<std::uint64_t>>;

class Ledger {
 public:
  explicit Ledger(const kernel::Plan& plan);

  // Creates the account if need be, and marks it active.
  Account& account(std::uint32_t path, std::uint32_t thread_name);

  SeenBuckets& seen_buckets(const record::Thread& thread) { return seen_buckets_[&thread]; }
  void forget(const record::Thread& thread) { seen_buckets_.erase(&thread); }

  // Before a harvest counts the open calls anew.
  void forget_open_calls();

  // Notes that a hardware event has counted something, and so is real.
  void note_moved(unsigned event) { moved_ |= kernel::EventMask{1} << event; }

  // Fills in the snapshot's scopes and events. With `close`, takes them out of the ledger. What a
  // row cannot show, such as a negative estimate, stays for the next interval, so sums stay exact.
  void write(Snapshot& snapshot, bool close);

 private:
  Stats stats_of(Account& account);
  EventStatus status_of(unsigned event);

  const kernel::Plan& plan_;
  std::unordered_map<std::uint64_t, Account> accounts_;
  std::unordered_map<const record::Thread*, SeenBuckets> seen_buckets_;
  std::unordered_map<unsigned, EventStatus> refusals_;  // Explaining one reads files.
  kernel::EventMask moved_ = 0;
  kernel::EventMask scheduled_ = 0;  // Hardware events that have been seen on the PMU,
  kernel::EventMask starved_ = 0;    // and those that have been seen waiting for it.
};

// The names of path number `path`.
Path names_of(std::uint32_t path);

std::string thread_name_of(std::uint32_t number);

}  // namespace perfscope::collect
