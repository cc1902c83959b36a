#include "sdk/kernel/accounts/accounts.h"

#include <sys/resource.h>

#include "sdk/base/clock.h"
#include "sdk/base/system.h"

namespace perfscope::kernel {
namespace {

bool read_usage(int who, Accounts& accounts) {
  rusage usage;
  if (base::system_call(SYS_getrusage, who, &usage) != 0) return false;
  accounts[Source::kSwitches] = usage.ru_nvcsw + usage.ru_nivcsw;
  accounts[Source::kPreemptions] = usage.ru_nivcsw;
  accounts[Source::kFaults] = usage.ru_minflt + usage.ru_majflt;
  accounts[Source::kMinorFaults] = usage.ru_minflt;
  accounts[Source::kMajorFaults] = usage.ru_majflt;
  return true;
}

}  // namespace

bool read_thread_accounts(Accounts& accounts) { return read_usage(RUSAGE_THREAD, accounts); }

Accounts read_process_accounts() {
  Accounts accounts;
  read_usage(RUSAGE_SELF, accounts);
  accounts[Source::kThreadClock] =
      static_cast<std::int64_t>(base::kernel_ns(CLOCK_PROCESS_CPUTIME_ID));
  return accounts;
}

}  // namespace perfscope::kernel
