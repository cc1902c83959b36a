// Why a thread waited: its part of the run queue's sum, and its cgroup's limit.
#include <gtest/gtest.h>

#include <random>
#include <tuple>

#include "sdk/kernel/accounts/cgroup.h"
#include "sdk/kernel/accounts/run_queue.h"
#include "tests/kernel/sysfs_tree.h"

namespace perfscope::kernel {
namespace {

// A thread whose true waits are known.
struct Waiter {
  Waiter() { book.book({1'000'000'000, true}, sum_ns); }

  std::int64_t wait(std::int64_t blocked_ns, std::int64_t queued_ns) {
    sum_ns += queued_ns;
    const RunQueueBook::Absence absence{blocked_ns + queued_ns, blocked_ns > 0};
    const bool looks_now = book.needs_sum(absence);
    looks += looks_now ? 1 : 0;
    const std::int64_t booked = book.book(absence, looks_now ? sum_ns : -1);
    EXPECT_GE(booked, 0);
    EXPECT_LE(booked, absence.ns);
    return booked;
  }

  RunQueueBook book;
  std::int64_t sum_ns = 7'000'000;
  int looks = 0;
};

TEST(RunQueue, LongAbsencesAndPreemptionsAreExact) {
  Waiter waiter;
  EXPECT_EQ(waiter.wait(5'000'000, 30'000), 30'000);
  EXPECT_EQ(waiter.wait(0, 4000), 4000);
  EXPECT_EQ(waiter.wait(1'000'000, 0), 0);
  EXPECT_EQ(waiter.wait(0, 3'000'000), 3'000'000);
  EXPECT_EQ(waiter.wait(1000, 2'000'000), 2'000'000);
}

TEST(RunQueue, ShortWaitsAreSeldomLookedUpAndStayOutOfTheNextSleep) {
  Waiter waiter;
  std::int64_t in_short = 0;
  std::int64_t in_sleeps = 0;
  for (int round = 0; round < 100; ++round) {
    for (int i = 0; i < 99; ++i) in_short += waiter.wait(2000, 8000);
    in_sleeps += waiter.wait(1'000'000, 0);
  }
  EXPECT_NEAR(static_cast<double>(in_short), 100 * 99 * 8000, 200'000);
  EXPECT_LT(in_sleeps, 1000);
  EXPECT_LE(waiter.looks, 1000);
}

TEST(RunQueue, TheSumIsTheKernelsForAnyMix) {
  std::mt19937 random(1);
  const auto length = [&] { return static_cast<std::int64_t>(random() % (1U << random() % 21)); };
  Waiter waiter;
  const std::int64_t before = waiter.sum_ns;
  std::int64_t booked = 0;
  for (int i = 0; i < 100'000; ++i) {
    const std::int64_t blocked = length();
    booked += waiter.wait(blocked, length());
  }
  EXPECT_NEAR(static_cast<double>(booked), static_cast<double>(waiter.sum_ns - before), 300'000);
}

TEST(RunQueue, WaitsThatALookMissedGoToNoLaterSleep) {
  Waiter waiter;
  waiter.sum_ns += 900'000;
  EXPECT_EQ(waiter.book.book({1'000'000, true}, -1), 0);
  EXPECT_EQ(waiter.wait(1'000'000, 0), 0);
  EXPECT_EQ(waiter.wait(1'000'000, 5000), 5000);
}

using Counts = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

std::optional<Counts> growth(std::string_view membership, const CgroupReading& earlier) {
  const std::optional<Throttling> grown = CgroupReading::of(membership).since(earlier);
  if (!grown) return std::nullopt;
  return Counts{grown->periods, grown->throttled_periods, grown->throttled_ns};
}

TEST(Cgroup, Version2GivesTheLevelThatWasThrottledLongest) {
  const test::SysfsTree tree;
  const auto put = [&](const std::string& cgroup, const char* max, int periods, int throttled) {
    tree.put("fs/cgroup/" + cgroup + "/cpu.max", max);
    tree.put("fs/cgroup/" + cgroup + "/cpu.stat",
             "usage_usec 9\nnr_periods " + std::to_string(periods) + "\nnr_throttled " +
                 std::to_string(throttled) + "\nthrottled_usec " + std::to_string(throttled * 50));
  };
  put("pod", "50000 100000", 100, 10);
  put("pod/a:b", "90000 100000", 100, 1);
  put("pod/a:b/app", "max 100000", 0, 0);
  const CgroupReading start = CgroupReading::of("0::/pod/a:b/app");
  put("pod", "50000 100000", 120, 15);
  put("pod/a:b", "90000 100000", 119, 2);
  EXPECT_EQ(growth("0::/pod/a:b/app", start), Counts(20, 5, 250'000));
  EXPECT_EQ(growth("0::/pod/a:b", start), std::nullopt);  // It was moved.
}

TEST(Cgroup, Version1InAContainerThatSeesTheHostsPath) {
  const test::SysfsTree tree;
  const char* membership = "5:cpuset:/x\n4:cpuacct,cpu:/docker/abc\n0::/y";
  tree.put("fs/cgroup/cpu/cpu.cfs_quota_us", "20000");
  tree.put("fs/cgroup/cpu/cpu.stat", "nr_periods 5\nnr_throttled 1\nthrottled_time 70");
  const CgroupReading start = CgroupReading::of(membership);
  EXPECT_EQ(growth(membership, start), Counts(0, 0, 0));
  tree.put("fs/cgroup/cpu/cpu.stat", "nr_periods 9\nnr_throttled 4\nthrottled_time 1070");
  EXPECT_EQ(growth(membership, start), Counts(4, 3, 1000));
  tree.put("fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(growth(membership, start), std::nullopt);
}

TEST(Cgroup, OnlyTheProcesssOwnCgroupCounts) {
  const test::SysfsTree tree;
  tree.put("fs/cgroup/cpu.max", "1000 100000");
  tree.put("fs/cgroup/cpu.stat", "nr_periods 5");
  EXPECT_EQ(growth("0::/", CgroupReading::of("0::/")), Counts(0, 0, 0));
  for (const char* membership : {"", "0::", "0::/../other", "3:cpuset:/", "nonsense"}) {
    EXPECT_EQ(growth(membership, CgroupReading::of(membership)), std::nullopt) << membership;
  }
}

}  // namespace
}  // namespace perfscope::kernel
