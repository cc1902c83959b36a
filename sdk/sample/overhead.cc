#include "sdk/sample/overhead.h"

#include "sdk/base/clock.h"
#include "sdk/kernel/accounts/accounts.h"

namespace perfscope::sample {
namespace {

std::uint64_t switches_in(const kernel::Accounts& accounts) {
  return static_cast<std::uint64_t>(accounts[kernel::Source::kSwitches]);
}

std::uint64_t process_switches() { return switches_in(kernel::read_process_accounts()); }

std::uint64_t thread_switches() {
  kernel::Accounts accounts;
  kernel::read_thread_accounts(accounts);
  return switches_in(accounts);
}

}  // namespace

Overhead::Overhead() : settled_switches_(process_switches()) {}

void Overhead::add_this_thread(ThreadUsage& usage) {
  const ThreadUsage now{base::kernel_ns(CLOCK_THREAD_CPUTIME_ID), thread_switches()};
  ns_ += now.cpu_ns - usage.cpu_ns;
  settled_switches_ += now.switches - usage.switches;
  usage = now;
}

void Overhead::add_switches(const Layout& probing, const Layout* ticking) {
  const std::uint64_t switches = process_switches();
  if (switches <= settled_switches_) return;
  std::uint64_t switch_ns = probing.triggers.empty() ? 0 : probing.costs.switch_ns;
  if (ticking != nullptr && (ticking != &probing || probing.triggers.empty())) {
    switch_ns += ticking->costs.switch_ns;
  }
  ns_ += (switches - settled_switches_) * switch_ns;
  settled_switches_ = switches;
}

}  // namespace perfscope::sample
