#include "sdk/collect/collector.h"

#include <algorithm>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/collect/details.h"
#include "sdk/collect/identity.h"
#include "sdk/collect/observer.h"
#include "sdk/collect/scale.h"
#include "sdk/collect/suspensions.h"
#include "sdk/model/merge.h"
#include "sdk/model/suspended.h"
#include "sdk/model/traces.h"
#include "sdk/record/registry.h"

namespace perfscope::collect {

using base::Clock;
using model::Drop;

Collector::Collector(Observer* (*observer)())
    : observer_(observer), header_(identify_process()), ledger_(*record::tables.plan) {
  header_.start_unix_ns = Moment::now().unix_ns_at(record::process->start_ticks);
  cgroup_ = record::process->cgroup_at_start;
}

void Collector::harvest_all(const Moment& now, bool with_traces) {
  ledger_.forget_open_calls();
  harvest_open_spans(now, ledger_);
  for (record::Thread* thread = record::unlist_surplus_states(); thread != nullptr;) {
    harvest(*thread, cursors_[thread], now, ledger_, extras_);
    traces_.take(*thread, cursors_[thread]);
    cursors_.erase(thread);
    record::Thread* next = thread->next_spare;
    record::release_thread_state(*thread);
    thread = next;
  }
  for (record::Thread* thread : record::list_thread_states()) {
    harvest(*thread, cursors_[thread], now, ledger_, extras_);
    if (with_traces) traces_.take(*thread, cursors_[thread]);
  }
  traces_.decode(now);
  for (std::size_t kind = 0; kind < record::kDropKinds; ++kind) {
    extras_.drops[kind] += record::process->drops[kind].exchange(0);
  }
}

void Collector::take_news(bool with_traces) {
  const std::uint64_t cpu_before = base::kernel_ns(CLOCK_THREAD_CPUTIME_ID);
  Clock::check();
  if (const std::uint64_t ns = base::kernel_ns(CLOCK_MONOTONIC);
      ns - clock_checked_ns_ > 1'000'000'000) {
    clock_checked_ns_ = ns;
    Clock::check_source();
  }
  const Moment now = Moment::now();
  harvest_all(now, with_traces);

  Snapshot piece = header_;
  piece.end_unix_ns = std::max(now.unix_ns, piece.start_unix_ns);
  piece.scopes = spare_rows_.take();
  ledger_.write(piece);
  piece.suspended_scopes = take_suspended_scopes();
  for (std::size_t kind = 0; kind < record::kDropKinds; ++kind) {
    const auto cause = static_cast<Drop>(kind);
    if (extras_.drops[kind] != 0 || cause == Drop::kPaths || cause == Drop::kUnbalanced) {
      piece.dropped.emplace(model::cause_of(cause).key, extras_.drops[kind]);
    }
  }
  piece.overhead_ns = static_cast<std::uint64_t>(std::max(extras_.overhead_ns, 0.0));
  piece.hidden_overhead_ns = static_cast<std::uint64_t>(std::max(extras_.hidden_overhead_ns, 0.0));
  const std::uint64_t process_cpu_ns = base::kernel_ns(CLOCK_PROCESS_CPUTIME_ID);
  piece.cpu_ns = process_cpu_ns - taken_cpu_ns_;
  const kernel::CgroupReading cgroup = kernel::CgroupReading::now();
  piece.throttling = cgroup.since(std::exchange(cgroup_, cgroup));
  if (Observer* observer = observer_()) observer->write(piece);
  apply_scales(ledger_.plan(), piece);
  model::normalize(piece);
  extras_ = {std::min(extras_.overhead_ns, 0.0), 0, {}};
  taken_cpu_ns_ = process_cpu_ns;
  header_.start_unix_ns = piece.end_unix_ns;
  open_.add(std::move(piece));
  add_overhead(base::kernel_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
}

void Collector::add_traces(Snapshot& interval) const {
  traces_.write(interval);
  apply_scales(ledger_.plan(), interval.traces);
  model::leave_out_suspended(interval);
  for (Trace& trace : interval.traces) model::keep_available_counters(trace, interval);
}

std::shared_ptr<Snapshot> Collector::close_interval() {
  take_news(true);
  Snapshot interval = open_.take();
  ++header_.seq;
  add_traces(interval);
  traces_.start_interval();
  std::vector<Trace> traces = std::exchange(interval.traces, {});
  closed_.add(interval);
  interval.traces = std::move(traces);
  if (Observer* observer = observer_()) observer->close_interval(interval, names_of);
  return spare_rows_.share(std::move(interval));
}

Snapshot Collector::open_interval() {
  take_news(true);
  Snapshot interval = open_.get();
  add_traces(interval);
  if (Observer* observer = observer_()) {
    observer->add_samples(interval, sample::Period::kOpenInterval, names_of);
  }
  return interval;
}

Snapshot Collector::totals() {
  take_news(false);
  Snapshot sum = closed_.get();
  model::append_interval(sum, open_.get());
  if (Observer* observer = observer_()) {
    observer->add_samples(sum, sample::Period::kWholeRun, names_of);
  }
  return sum;
}

}  // namespace perfscope::collect
