#include "sdk/kernel/accounts/run_queue.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "sdk/base/system.h"
#include "sdk/base/text.h"

namespace perfscope::kernel {
namespace {

constexpr const char* kSchedstat = "/proc/thread-self/schedstat";

// Opening costs as much as several reads, and most short threads never get this far.
constexpr unsigned kReadsBeforeKeeping = 16;

// From "CPU-TIME WAIT TURNS". A thread that runs has had a turn, unless the file is all zeros.
std::int64_t parse_schedstat(std::string_view text) {
  const auto [wait, turns] = base::cut(base::cut(text, ' ').after.value_or(""), ' ');
  const std::optional<std::uint64_t> ns = base::parse_unsigned(wait, 10);
  if (!ns || base::parse_unsigned(turns.value_or(""), 10).value_or(0) == 0) return -ENODATA;
  return static_cast<std::int64_t>(*ns & INT64_MAX);
}

std::int64_t part_of(std::int64_t ns, double share) {
  return static_cast<std::int64_t>(static_cast<double>(ns) * share);
}

}  // namespace

std::int64_t SchedulerFile::read() const {
  char text[80];
  long size = 0;
  if (is_kept()) size = handle_.read_file(text, sizeof text);
  if (size <= 0) {
    const long fd = base::system_call(SYS_openat, AT_FDCWD, kSchedstat, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return fd;
    size = base::system_call(SYS_pread64, fd, text, sizeof text, 0L);
    base::system_call(SYS_close, fd);
  }
  return size < 0 ? size : parse_schedstat({text, static_cast<std::size_t>(size)});
}

void SchedulerFile::tend() {
  if (++reads_ % kReadsBeforeKeeping != 0) return;
  if (handle_.is_stale()) close();
  if (!is_kept()) handle_.open_file(kSchedstat);
}

std::int64_t RunQueueBook::book(Absence absence, std::int64_t sum_ns) {
  const bool is_due = needs_sum(absence);
  const bool is_long = absence.has_blocked && absence.ns >= kLongAbsenceNs;
  const bool is_short = absence.has_blocked && !is_long;
  unseen_ns_ += absence.ns;
  if (is_short) short_ns_ += absence.ns;
  const std::int64_t of_long = is_due || sum_ns >= 0 ? settle(is_long ? absence.ns : 0, sum_ns) : 0;
  if (!is_short) return is_long ? of_long : absence.ns;
  const std::int64_t paid = std::min(part_of(absence.ns, rate_), owed_ns_);
  owed_ns_ -= paid;
  return paid;
}

// Gives the wait of the long absence that has just ended, if there is one.
std::int64_t RunQueueBook::settle(std::int64_t long_ns, std::int64_t sum_ns) {
  const std::int64_t short_ns = std::exchange(short_ns_, 0);
  const std::int64_t booked_ns = std::exchange(unseen_ns_, 0) - short_ns - long_ns;
  const std::int64_t before_ns = std::exchange(sum_ns_, sum_ns);
  if (sum_ns < 0 || before_ns < 0) return 0;
  const std::int64_t waited =
      std::clamp<std::int64_t>(sum_ns - before_ns - booked_ns, 0, short_ns + long_ns);
  if (long_ns == 0 && short_ns >= kLongAbsenceNs / 2) {
    short_share_ = static_cast<double>(waited) / static_cast<double>(short_ns);
  }
  const std::int64_t of_long =
      std::clamp<std::int64_t>(waited - part_of(short_ns, short_share_), 0, long_ns);
  owed_ns_ += waited - of_long;
  rate_ = std::min(static_cast<double>(owed_ns_) / kLongAbsenceNs, 1.0);
  return of_long;
}

}  // namespace perfscope::kernel
