#include "sdk/sample/rate.h"

#include <algorithm>

#include "sdk/base/clock.h"
#include "sdk/config/sample_signal.h"
#include "sdk/sample/sampler_registry.h"
#include "sdk/sample/shortfall.h"
#include "sdk/sample/signal_timer.h"

namespace perfscope::sample {

Rate::Rate() : outside_samples_ns_(base::kernel_ns(CLOCK_PROCESS_CPUTIME_ID)) {}

void Rate::set(const Layout* layout, unsigned hz) {
  layout_ = layout;
  signal_loss_ = {};
  if (layout == nullptr) return;
  if (!totals_) totals_.emplace();
  if (layout->signal != 0) {  // No faster than the kernel ticks, rounded.
    hz = std::min(hz, static_cast<unsigned>((2'000'000'000 / base::kernel_tick_ns() + 1) / 2));
  }
  totals_->hz = hz;
  totals_->kernel = layout->sees_kernel;
  totals_->via = layout->signal != 0 ? "signal" : "";
}

void Rate::check_signal() {
  const int signal = layout_ != nullptr ? layout_->signal : 0;
  if (signal == 0 || !signal_loss_.ok() || has_signal(signal)) return;
  registry::change_ticks(nullptr);
  signal_loss_ =
      Status::error("sampling has stopped, as the program took over " + config::signal_name(signal),
                    kOtherSignalAdvice);
}

void Rate::add_unsampled(std::uint64_t sampled_ns) {
  const std::uint64_t known = outside_samples_ns_ + sampled_ns;
  const std::uint64_t unsampled =
      std::max(base::kernel_ns(CLOCK_PROCESS_CPUTIME_ID), known) - known;
  outside_samples_ns_ += unsampled;
  if (layout_ != nullptr && totals_) totals_->unsampled_ns += unsampled;
}

void Rate::write(Snapshot& piece, const Status& shortfall, bool has_lost_kernel) {
  piece.sampling = totals_;
  if (layout_ == nullptr || !piece.sampling) return totals_.reset();
  totals_->unsampled_ns = 0;
  Status problem = both(layout_->problem, signal_loss_);
  if (problem.ok()) problem = shortfall;
  piece.sampling->kernel = piece.sampling->kernel && !has_lost_kernel;
  piece.sampling->reason = problem.cause();
  piece.sampling->remedy = problem.remedy();
}

}  // namespace perfscope::sample
