// What has been taken from the threads, and is not in a snapshot yet.
#pragma once

#include <perfscope/snapshot.h>

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sdk/collect/own_time.h"
#include "sdk/collect/span_times.h"
#include "sdk/kernel/plan.h"
#include "sdk/record/node.h"
#include "sdk/record/process.h"
#include "sdk/trace/cell.h"

namespace perfscope::collect {

// One event in one account. The sums are signed: an estimate can step back.
struct EventSums {
  std::int64_t total = 0;
  std::int64_t self = 0;
  std::int64_t propagated = 0;
  std::int64_t own = 0;
  double variance = 0;
  std::uint64_t eligible = 0;
  std::uint64_t measured = 0;
  std::uint64_t tasks = 0;
  std::uint64_t tasks_measured = 0;

  // Hardware events: the CPU time of the calls that were read, and the part lost to multiplexing.
  std::int64_t enabled_ns = 0;
  std::int64_t lost_ns = 0;
  std::int64_t self_enabled_ns = 0;
  std::int64_t self_lost_ns = 0;

  std::optional<std::uint64_t> in_slowest;  // Its count in the account's slowest call.
};

// One name of PERF_COUNT in one account.
struct CountSums {
  std::uint64_t total = 0;
  std::uint64_t self = 0;
};

// One path, for all threads of one name.
struct Account {
  void set_slowest_counts(const trace::Counts& slowest_counts);

  bool active = false;  // Otherwise it holds only what an earlier interval carried over.
  std::size_t row = 0;  // Its place among the rows, while they are written.
  std::uint64_t calls = 0;
  std::uint64_t open = 0;
  std::uint64_t oldest_open_ns = 0;
  std::uint64_t work[record::kWorkKinds] = {};
  std::int64_t total_ns = 0;
  std::int64_t self_ns = 0;
  std::int64_t lent_ns = 0;
  std::uint64_t untimed = 0;
  std::uint64_t untimed_children = 0;
  std::int64_t untimed_ns = 0;           // The part of `total_ns` that is an estimate.
  std::optional<std::uint64_t> span_ns;  // The part of `total_ns` in spans, if it has any.
  HeldTime::Released own;
  HeldTime::Released tasks_own;
  std::uint64_t shortest_long_ns = 0;  // 0 if no call was long.
  std::vector<Bucket> histogram;
  std::vector<EventSums> events;  // By the plan's index.
  std::vector<CountSums> counts;  // By the number of their name, less 1.
  std::vector<std::uint32_t> sources;
  std::optional<SlowestCall> slowest;  // Its counts are in `events`.
};

class Ledger {
 public:
  explicit Ledger(const kernel::Plan& plan);

  const kernel::Plan& plan() const { return plan_; }

  // Creates the account if need be, and marks it active.
  Account& account(std::uint32_t path, std::uint32_t thread_name);

  SpanTimes& span_times() { return span_times_; }

  // Before a harvest counts the open calls anew.
  void forget_open_calls();

  // Notes that a hardware event has counted something, and so is real.
  void note_moved(unsigned event) { moved_ |= kernel::EventMask{1} << event; }

  // Fills in the snapshot's scopes and events, and takes them out of the ledger. What a row cannot
  // show, such as a negative estimate, stays for the next time, so sums stay exact. Any rows that
  // the snapshot has are replaced, and their memory is used again.
  void write(Snapshot& snapshot);

 private:
  // By thread name, then path. A path's number is higher than its parent's.
  using Accounts = std::map<std::uint64_t, Account>;

  struct ActiveAccount {
    std::uint64_t key;
    Path path;
    Accounts::iterator entry;
  };

  static std::uint64_t parent_key(std::uint64_t key);
  Account& account_at(std::uint64_t key);
  void fit_untimed();
  std::vector<ActiveAccount> list_active();
  std::size_t parent_row(std::uint64_t key) const;
  void write_rows(std::vector<ScopeRow>& rows);
  void take_row(Account& account, std::uint32_t path, const Path& names, ScopeRow& row);
  void take_times(Account& account, std::uint32_t path, Stats& stats);
  void take_events(Account& account, Stats& stats, Stats& spare);
  void take_counts(Account& account, Stats& stats) const;
  EventStatus status_of(unsigned event);

  const kernel::Plan& plan_;
  Accounts accounts_;
  std::vector<unsigned> events_by_name_;  // Indexes into the plan.
  SpanTimes span_times_;
  std::vector<std::string> count_names_;
  std::unordered_map<unsigned, EventStatus> refusals_;  // Explaining one reads files.
  kernel::EventMask moved_ = 0;
  kernel::EventMask scheduled_ = 0;  // Hardware events that have been seen on the PMU,
  kernel::EventMask starved_ = 0;    // and those that have been seen waiting for it.
};

}  // namespace perfscope::collect
