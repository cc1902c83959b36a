#include "sdk/runtime/exporter.h"

#include <algorithm>
#include <atomic>
#include <memory>

#include "sdk/runtime/life.h"

namespace perfscope::runtime {
namespace {

using collect::Delivery;

bool is_same(const sinks::SinkSpec& a, const sinks::SinkSpec& b) {
  return a.kind == b.kind && a.path == b.path && a.whole_run == b.whole_run;
}

}  // namespace

SinkId next_sink_id() {
  static std::atomic<std::uint64_t> last{0};
  return SinkId{++last};
}

Exporter::Exporter(Exporter* inherited)
    : inherited_(inherited), flusher_("perfscope-flush", [this] {
        if (has_something_to_flush()) offer(Closing::kInterval);
      }) {}

Status Exporter::apply(const config::ExportSettings& settings, bool or_text) {
  {
    const std::lock_guard lock(mutex_);
    if (finished_) return {};
    labels_ = settings.labels;
    timeout_ = settings.timeout;
  }
  const bool periodic = settings.interval.count() != 0;
  std::vector<sinks::SinkSpec> wanted = settings.sinks;
  if (wanted.empty() && or_text) wanted.push_back({"text", ""});

  // A sink that stays keeps its state.
  auto old = std::exchange(named_sinks_, {});
  for (sinks::SinkSpec& spec : wanted) {
    spec.whole_run = !periodic && spec.kind == "text";
    const auto kept = std::find_if(old.begin(), old.end(),
                                   [&](const auto& named) { return is_same(named.first, spec); });
    if (kept != old.end()) {
      named_sinks_.push_back(*kept);
      old.erase(kept);
    } else if (std::unique_ptr<Sink> sink; sinks::make_sink(spec, &sink).ok()) {
      named_sinks_.emplace_back(spec, next_sink_id());
      delivery_.add(named_sinks_.back().second, std::move(sink),
                    spec.path.empty() ? spec.kind : spec.kind + ":" + spec.path,
                    Delivery::Origin::kSettings);
    }
  }
  for (const auto& [spec, id] : old) delivery_.remove(id, false);

  delivery_.set_periodic(periodic);
  if (flusher_.set_period(settings.interval)) return {};
  return Status::error(
      "the flusher thread could not be started, so there are no periodic intervals",
      "raise the limit on threads (`ulimit -u`), or call flush()");
}

// With the mutex held.
collect::Collector& Exporter::collector() {
  if (!collector_) collector_.emplace(life->observation.observer());
  collector_->add_overhead(delivery_.take_cpu_ns());
  return *collector_;
}

Snapshot Exporter::totals() {
  const std::lock_guard lock(mutex_);
  Snapshot totals = collector().totals();
  totals.labels = labels_;
  return totals;
}

Delivery::Tickets Exporter::offer(Closing closing) {
  const std::lock_guard lock(mutex_);
  if (finished_) return {};
  const bool only_code = closing == Closing::kCodeSinks;
  const auto interval = std::make_shared<Snapshot>(only_code ? collector().open_interval()
                                                             : collector().close_interval());
  interval->labels = labels_;
  interval->final = closing != Closing::kInterval;
  finished_ = closing == Closing::kAll;
  return delivery_.offer(interval, only_code);
}

Status Exporter::close(Closing closing) {
  const Delivery::Tickets tickets = offer(closing);
  std::unique_lock lock(mutex_);
  const std::chrono::nanoseconds timeout = timeout_;
  lock.unlock();
  return delivery_.wait(tickets, timeout);
}

Status Exporter::flush() { return close(Closing::kInterval); }

Status Exporter::finish() { return close(Closing::kAll); }

void Exporter::finish_code_sinks() {
  if (delivery_.has(Delivery::Origin::kCode)) close(Closing::kCodeSinks);
}

}  // namespace perfscope::runtime
