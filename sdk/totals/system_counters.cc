#include "sdk/totals/system_counters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/kernel/perf_api.h"
#include "sdk/model/merge.h"
#include "sdk/model/saturating.h"

namespace perfscope::totals {
namespace {

using kernel::Source;

// From a list such as "0-3,8".
std::set<int> online_cpus() {
  constexpr std::uint64_t kMostCpus = 1 << 16;
  const auto list = base::read_file(std::string(base::sysfs_root) + "/devices/system/cpu/online");
  std::set<int> cpus;
  for (const std::string& range : base::split(list.value_or(""), ',')) {
    const auto [from, to] = base::cut(range, '-');
    const std::uint64_t last = base::parse_unsigned(to.value_or(from), 10).value_or(0);
    for (std::uint64_t cpu = base::parse_unsigned(from, 10).value_or(kMostCpus);
         cpu <= last && cpu < kMostCpus; ++cpu) {
      cpus.insert(static_cast<int>(cpu));
    }
  }
  return cpus;
}

Status explain_refusal() {
  const std::optional<int> level = kernel::paranoid_level();
  return Status::error(
      "counting every CPU needs privilege" +
          (level > 0 ? fmt::format(", as kernel.perf_event_paranoid is {}", *level) : ""),
      kernel::remedy_for_access(level, 0));
}

}  // namespace

SystemCounters::SystemCounters(std::vector<CountedEvent> events) {
  std::vector<std::string> left_out;
  for (CountedEvent& counted : events) {
    if (counted.has_room) {
      events_.push_back(std::move(counted));
    } else {
      left_out.push_back(counted.event.name);
    }
  }
  if (!left_out.empty()) {
    const Status why = explain_no_room();
    shortcoming_ = Status::error("they lack " + base::join(left_out, ", ") + ", as " + why.cause(),
                                 why.remedy());
  }
  if (events_.empty()) {
    refusal_ = !left_out.empty()
                   ? shortcoming_
                   : Status::error("there is no event to count", "name some in PERFSCOPE_EVENTS");
  } else if (online_cpus().empty()) {
    refusal_ = Status::error("the list of online CPUs cannot be read", "mount /sys");
  }
  follow_cpus(true);
}

void SystemCounters::open(int number, Cpu& cpu) {
  cpu.counters.resize(events_.size());
  cpu.sums.resize(events_.size());
  for (std::size_t e = 0; e < events_.size(); ++e) {
    const kernel::Event& event = events_[e].event;
    if (event.source == Source::kThreadClock || cpu.counters[e].is_open()) continue;
    int error = 0;
    for (const kernel::Encoding& encoding : event.encodings) {  // One is for this kind of core.
      perf_event_attr attr = kernel::make_attr(encoding);
      if (event.source != Source::kPerf) attr.exclude_kernel = false;
      error = cpu.counters[e].open(attr, -1, number);
      if (error == 0) break;
    }
    if (error == 0 || error == ENODEV) continue;  // The CPU has just gone off line.
    const Status problem =
        error == EACCES ? explain_refusal() : kernel::explain_open_error(error, &event);
    if (kernel::is_refusal(error) || error == ENOSYS) {
      if (cpus_.size() == 1 && !cpu.last_busy_ns) refusal_ = problem;
    }
    shortcoming_ = Status::error(
        fmt::format("CPU {} does not count {}: {}", number, event.name, problem.cause()),
        problem.remedy());
  }
}

// An event stands still for good once its CPU has been off line, so it takes a new one.
void SystemCounters::update(int number, Cpu& cpu) {
  bool lacks_some = false;
  for (FreeCounter& counter : cpu.counters) {
    if (!counter.is_open()) continue;
    const FreeCounter::Progress progress = counter.update();
    if (progress == FreeCounter::Progress::kGone) shortcoming_ = kernel::closed_by_host();
    if (progress == FreeCounter::Progress::kCounting && cpu.online) continue;
    counter.close();
    lacks_some = true;
  }
  if (lacks_some && cpu.online) open(number, cpu);
}

void SystemCounters::follow_cpus(bool thorough) {
  if (!refusal_.ok() || is_closed_) return;
  std::set<int> online = online_cpus();
  if (online.empty()) {  // sysfs has gone, as in a chroot. The known CPUs count on.
    for (const auto& [number, cpu] : cpus_) {
      if (cpu.online) online.insert(number);
    }
  }
  for (auto& [number, cpu] : cpus_) {
    if (!cpu.online) continue;
    cpu.online = online.count(number) != 0;
    if (thorough || !cpu.online) update(number, cpu);
  }
  bool has_new_cpu = false;
  for (const int number : online) {
    Cpu& cpu = cpus_[number];
    if (std::exchange(cpu.online, true)) continue;
    open(number, cpu);
    if (!refusal_.ok()) return close();
    has_new_cpu = true;
  }
  if (has_new_cpu) update_busy_times();
}

// A CPU's clock event runs on while the CPU idles, so the busy time is the scheduler's.
void SystemCounters::update_busy_times() {
  const auto tick_ns = static_cast<std::uint64_t>(1'000'000'000 / sysconf(_SC_CLK_TCK));
  const std::optional<std::string> text = base::read_file("/proc/stat");
  if (!text) {
    for (auto& [number, cpu] : cpus_) cpu.last_busy_ns.reset();
    shortcoming_ = Status::error("/proc/stat cannot be read, so the CPUs' busy time is left out",
                                 "mount /proc, also inside a chroot");
    return;
  }
  for (const std::string& line : base::split(*text, '\n')) {
    if (!base::starts_with(line, "cpu")) break;
    const std::vector<std::string> fields = base::split(line, ' ');
    const auto number = base::parse_unsigned(fields[0].substr(3), 10);
    const auto found = number ? cpus_.find(static_cast<int>(*number)) : cpus_.end();
    if (found == cpus_.end() || fields.size() < 8) continue;
    std::uint64_t ns = 0;
    for (const unsigned field : {1U, 2U, 3U, 6U, 7U}) {  // user, nice, system, irq, softirq
      ns += base::parse_unsigned(fields[field], 10).value_or(0) * tick_ns;
    }
    Cpu& cpu = found->second;
    cpu.busy_ns += model::sub_saturating(ns, cpu.last_busy_ns.value_or(ns));
    cpu.last_busy_ns = ns;
  }
}

void SystemCounters::write(Snapshot& snapshot) {
  SystemTotals& system = snapshot.system.emplace();
  if (refusal_.ok() && !is_closed_) {
    follow_cpus(true);
    update_busy_times();
  }
  const Status& problem = refusal_.ok() ? shortcoming_ : refusal_;
  system = {refusal_.ok(), problem.cause(), problem.remedy(), {}, {}};
  if (!refusal_.ok()) return;
  for (auto& [number, cpu] : cpus_) {
    CpuTotals totals{number, {}};
    for (std::size_t e = 0; e < events_.size(); ++e) {
      CountedEvent& counted = events_[e];
      Total total;
      if (counted.event.source == Source::kThreadClock) {
        if (!cpu.last_busy_ns || (!cpu.online && cpu.busy_ns == 0)) continue;
        total.total = cpu.busy_ns;
      } else {
        model::merge_total(cpu.sums[e], cpu.counters[e].take());
        total = take_scaled(cpu.sums[e]).value_or(Total());
        counted.proven = counted.proven || total.total != 0;
        if (total.running_ns == 0 || !counted.proven) continue;
      }
      model::merge_total(system.counters[counted.event.name],
                         totals.counters[counted.event.name] = total);
    }
    cpu.busy_ns = 0;
    if (!totals.counters.empty()) system.cpus.push_back(std::move(totals));
  }
}

void SystemCounters::close() {
  if (std::exchange(is_closed_, true)) return;
  if (refusal_.ok()) update_busy_times();
  for (auto& [number, cpu] : cpus_) {
    for (FreeCounter& counter : cpu.counters) counter.finish();
  }
}

}  // namespace perfscope::totals
