#include "sdk/runtime/exporter.h"

#include <atomic>
#include <memory>

#include "sdk/base/diagnostics.h"
#include "sdk/base/own_threads.h"

namespace perfscope::runtime {
namespace {

using collect::Delivery;

constexpr std::chrono::seconds kBetweenReadsOfFile{1};  // Where there is no interval.

// `spec` has been checked.
std::unique_ptr<Sink> make_sink(const config::SinkSpec& spec, TextSpan span) {
  if (spec.kind == "text") return text_sink(spec.path, span);
  if (spec.kind == "jsonl") return jsonl_sink(spec.path);
  return spec.kind == "log" ? log_sink(spec.path) : prometheus_sink(spec.path);
}

Status flusher_status(bool has_thread) {
  return has_thread ? Status() : base::explain_missing_thread("there are no periodic intervals");
}

}  // namespace

SinkId next_sink_id() {
  static std::atomic<std::uint64_t> last{0};
  return SinkId{++last};
}

Exporter::Exporter(Source source, Exporter* inherited)
    : source_(source),
      inherited_(inherited),
      flusher_(
          "perfscope-flush",
          [this] {
            if (has_interval_ && source_.has_started()) offer(Closing::kInterval);
            source_.follow_file();
          },
          [this] { let_process_end(); }) {}

// The host's threads have ended. When ours have too, the C library runs the exit handlers.
void Exporter::let_process_end() {
  const bool is_sure = base::host_threads() != base::HostThreads::kUnknown;
  if (!is_sure) {
    base::warn_raw(
        "the main thread has ended and /proc is missing, so periodic intervals stop, lest they "
        "keep the process alive; mount /proc, or call flush()");
  }
  if (!delivery_.end_threads(timeout()) && is_sure) base::exit_for_host();
}

std::chrono::nanoseconds Exporter::timeout() {
  const std::lock_guard lock(mutex_);
  return timeout_;
}

Status Exporter::apply(const config::ExportSettings& settings, bool or_text) {
  {
    const std::lock_guard lock(mutex_);
    if (finished_) return {};
    labels_ = settings.labels;
    timeout_ = settings.timeout;
  }
  const bool periodic = settings.interval.count() != 0;
  std::vector<config::SinkSpec> wanted = settings.sinks;
  if (wanted.empty() && or_text) wanted.push_back({"text", ""});

  // A sink that stays keeps its state.
  auto old = std::exchange(named_sinks_, {});
  for (const config::SinkSpec& spec : wanted) {
    const std::string name = spec.text();
    const TextSpan span =
        !periodic && spec.kind == "text" ? TextSpan::kWholeRun : TextSpan::kInterval;
    if (auto kept = old.extract({name, span})) {
      named_sinks_.insert(std::move(kept));
    } else {
      const SinkId id = named_sinks_[{name, span}] = next_sink_id();
      delivery_.add(id, make_sink(spec, span), name, Delivery::Origin::kSettings);
    }
  }
  for (const auto& [key, id] : old) delivery_.remove(id, false);

  delivery_.set_periodic(periodic);
  has_interval_ = periodic;
  std::chrono::nanoseconds period = settings.interval;
  if (!periodic && source_.has_file()) period = kBetweenReadsOfFile;
  return flusher_status(
      flusher_.set_period(source_.needs_flusher() ? period : std::chrono::nanoseconds()));
}

Status Exporter::follow_pause() {
  delivery_.follow_pause();
  return flusher_status(flusher_.follow_pause());
}

// With the mutex held.
collect::Collector& Exporter::collector() {
  if (!collector_) collector_.emplace(source_.observer);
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
  const auto interval = only_code ? std::make_shared<Snapshot>(collector().open_interval())
                                  : collector().close_interval();
  interval->labels = labels_;
  interval->final = closing != Closing::kInterval;
  finished_ = closing == Closing::kAll;
  return delivery_.offer(interval, only_code);
}

Status Exporter::close(Closing closing) {
  const Delivery::Tickets tickets = offer(closing);
  return delivery_.wait(tickets, timeout());
}

Status Exporter::flush() { return close(Closing::kInterval); }

Status Exporter::finish() { return close(Closing::kAll); }

void Exporter::finish_code_sinks() {
  if (delivery_.has(Delivery::Origin::kCode)) close(Closing::kCodeSinks);
}

}  // namespace perfscope::runtime
