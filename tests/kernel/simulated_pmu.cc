#include "tests/kernel/simulated_pmu.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <list>
#include <vector>

#include "sdk/kernel/perf_api.h"
#include "tests/support/scenario.h"

namespace perfscope::test {

SimulatedPmu pmu;

namespace {

constexpr unsigned kWidth = 48;
constexpr std::uint64_t kMask = (1ULL << kWidth) - 1;
constexpr std::uint32_t kFixedCounter = 1U << 30;

struct Event {
  int fd = -1;
  std::uint64_t id = 0;
  std::uint64_t number = 0;
  std::uint32_t core = 0;
  Event* leader = nullptr;
  bool enabled = false;
  std::uint64_t count = 0, enabled_ns = 0, running_ns = 0;
  std::uint64_t raw = 0;
  std::uint32_t index = 0;
  perf_event_mmap_page* page = nullptr;
};

kernel::PerfApi real;
std::list<Event> events;
std::uint64_t last_id = 1ULL << 40;
std::uint32_t rotation = 0;

Event* find(int fd) {
  const auto found =
      std::find_if(events.begin(), events.end(), [&](const Event& e) { return e.fd == fd; });
  return found != events.end() ? &*found : nullptr;
}

std::vector<Event*> members(const Event* leader) {
  std::vector<Event*> group;
  for (Event& event : events) {
    if (event.leader == leader) group.push_back(&event);
  }
  return group;
}

bool is_running(const Event& event) {
  return event.leader->enabled && event.core == pmu.core &&
         members(event.leader).size() <= pmu.free_counters;
}

// Time passes for every enabled event.
void tick(std::uint64_t ns) {
  for (Event& event : events) {
    if (event.leader->enabled) event.enabled_ns += ns;
    if (is_running(event)) event.running_ns += ns;
  }
}

void forget_if_unused(Event& event) {
  if (event.fd < 0 && event.page == nullptr) {
    events.remove_if([&](const Event& e) { return &e == &event; });
  }
}

long open_event(perf_event_attr* attr, int tid, int cpu, int group_fd) {
  if (attr->type == PERF_TYPE_SOFTWARE) return real.open(attr, tid, cpu, group_fd);
  const std::uint64_t number = attr->config & 0xffffffff;
  const auto core = static_cast<std::uint32_t>(attr->config >> 32);
  Event* leader = group_fd >= 0 ? find(group_fd) : nullptr;
  if (number == pmu.refused_event) return -ENOENT;
  if (leader != nullptr && (members(leader).size() == pmu.counters || leader->core != core)) {
    return -EINVAL;
  }
  require(attr->disabled == (leader == nullptr), "only a leader is opened disabled");
  Event& event = events.emplace_back();
  event = {open("/dev/null", O_RDONLY | O_CLOEXEC), ++last_id, number, core,
           leader != nullptr ? leader : &event};
  return event.fd;
}

long map_event(int fd, std::size_t bytes) {
  Event* event = find(fd);
  if (event == nullptr) return real.map(fd, bytes);
  require(!event->leader->enabled, "an event is mapped before it is enabled");
  void* page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  event->page = static_cast<perf_event_mmap_page*>(page);
  return reinterpret_cast<long>(page);
}

void unmap_event(const void* address, std::size_t bytes) {
  real.unmap(address, bytes);
  for (Event& event : events) {
    if (event.page != address) continue;
    event.page = nullptr;
    return forget_if_unused(event);
  }
}

long enable_event(int fd) {
  Event* event = find(fd);
  if (event == nullptr) return real.enable(fd);
  event->enabled = true;
  pmu.work(1, 1000);
  pmu.switch_in();
  return 0;
}

long event_id(int fd, std::uint64_t* id) {
  const Event* event = find(fd);
  if (event == nullptr) return real.id(fd, id);
  *id = event->id;
  return 0;
}

long read_event(int fd, void* buffer, std::size_t bytes) {
  const Event* leader = find(fd);
  if (leader == nullptr) return real.read(fd, buffer, bytes);
  ++pmu.reads;
  tick(1);
  const std::vector<Event*> group = members(leader);
  std::vector<std::uint64_t> record{group.size(), leader->enabled_ns, leader->running_ns};
  for (const Event* event : group) record.push_back(event->count);
  std::copy(record.begin(), record.end(), static_cast<std::uint64_t*>(buffer));
  return static_cast<long>(record.size() * sizeof record[0]);
}

void close_event(int fd) {
  real.close(fd);
  if (Event* event = find(fd)) {
    event->fd = -1;
    forget_if_unused(*event);
  }
}

void emulate_rdpmc(int /*signal*/, siginfo_t* /*info*/, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* code = reinterpret_cast<const unsigned char*>(registers[REG_RIP]);
  require(code[0] == 0x0f && code[1] == 0x33, "the fault is an rdpmc");
  ++pmu.rdpmcs;
  if (pmu.before_rdpmc) pmu.before_rdpmc();
  std::uint64_t value = 0xdeadbeef1234;  // Another task's, if no event of ours has this counter.
  for (const Event& event : events) {
    if (event.index == static_cast<std::uint32_t>(registers[REG_RCX]) + 1) value = event.raw;
  }
  registers[REG_RAX] = static_cast<greg_t>(value & 0xffffffff);
  registers[REG_RDX] = static_cast<greg_t>(value >> 32);
  registers[REG_RIP] += 2;
}

}  // namespace

void SimulatedPmu::install() {
  real = kernel::perf_api;
  kernel::perf_api = {open_event, map_event,   unmap_event,  enable_event,     event_id,
                      read_event, close_event, real.disable, real.enable_once, real.redirect};
  struct sigaction action {};
  action.sa_sigaction = emulate_rdpmc;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
}

void SimulatedPmu::work(std::uint64_t amount, std::uint64_t ns) {
  tick(ns);
  for (Event& event : events) {
    if (!is_running(event) || event.number == frozen_event) continue;
    event.count += amount * (event.number + 1);
    event.raw = (event.raw + amount * (event.number + 1)) & kMask;
  }
}

void SimulatedPmu::switch_in() {
  std::uint32_t next = ++rotation;
  for (Event& event : events) {
    const bool readable = is_running(event) && user_access;
    event.index = readable ? (next++ % 16 | (rotation % 2 == 0 ? kFixedCounter : 0)) + 1 : 0;
    event.raw = first_raw & kMask;
    if (event.page == nullptr) continue;
    const auto signed_raw = static_cast<std::int64_t>(event.raw << (64 - kWidth)) >> (64 - kWidth);
    event.page->lock += 2;
    event.page->cap_user_rdpmc = 1;
    event.page->pmc_width = kWidth;
    event.page->index = event.index;
    event.page->offset = static_cast<std::int64_t>(event.count) - (readable ? signed_raw : 0);
    event.page->time_enabled = event.enabled_ns;
    event.page->time_running = event.running_ns;
  }
}

}  // namespace perfscope::test
