// One thread's counters: the plan, opened. Only that thread may use them.
// Nothing here allocates or changes errno.
#pragma once

#include <cstdint>

#include "sdk/kernel/accounts/switch_detector.h"
#include "sdk/kernel/group.h"
#include "sdk/kernel/plan.h"

namespace perfscope::kernel {

class ThreadCounters {
 public:
  // What the thread had to do without.
  struct Shortfall {
    bool descriptors = false;
    bool pages = false;
  };

  // `groups` and `handles` have room for all of the plan's.
  constexpr ThreadCounters(const Plan* plan, Group* groups, Handle* handles)
      : plan_(plan), groups_(groups), handles_(handles) {}

  // `lender`, if any, leads a group of this thread's that holds the plan's one hardware group
  // already; see Group::borrow().
  Shortfall open(Handle* lender = nullptr);
  void close();

  // After a failed read: the host has closed the descriptors. Every count starts again from zero.
  Shortfall reopen_groups();

  const Plan& plan() const { return *plan_; }
  SwitchDetector& detector() { return detector_; }
  const SwitchDetector& detector() const { return detector_; }

  // The events that this thread counts.
  EventMask events() const { return events_; }

  // Whether reading at a call's ends adds anything to what the switch detector tells by itself.
  bool needs_reading() const { return needs_reading_; }

  bool has_groups() const { return events_ != plan_->accounted; }

  // The two reasons why a reading may take a system call.
  bool has_unmapped_group() const { return has_unmapped_group_; }
  bool reads_accounts() const { return plan_->read_accounts.size > 0 || detector_.is_polling(); }

  // The thread's one group, if that is one mapped lane of hardware and nothing else needs reading.
  const Group* only_group() const { return only_group_; }

  // These fill the plan's perf slots, before and after a stretch of the user's code. The hardware
  // is read nearest to it. They fail only if a descriptor is gone.
  bool read_before(std::int64_t* values) const {
    return read_groups(plan_->hardware_group_count, plan_->group_count, values) &&
           read_groups(0, plan_->hardware_group_count, values);
  }
  bool read_after(std::int64_t* values) const { return read_groups(0, plan_->group_count, values); }

  // Completes the difference of two readings around a call that had the CPU for `cpu_ns`.
  void settle(std::int64_t* deltas, std::int64_t cpu_ns) const;

 private:
  Shortfall open_groups(Handle* lender);
  bool read_groups(unsigned first, unsigned end, std::int64_t* values) const;

  const Plan* plan_;
  Group* groups_;
  Handle* handles_;
  const Group* only_group_ = nullptr;
  bool needs_reading_ = false;
  bool has_unmapped_group_ = false;
  EventMask events_ = 0;
  SwitchDetector detector_;
};

}  // namespace perfscope::kernel
