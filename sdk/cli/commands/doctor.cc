// perfscope doctor: what this machine can count for this user, and the remedy for each gap.
//
// Wherever it can, it tries the thing itself instead of inferring it from settings.
#include <fmt/core.h>
#include <perfscope/version.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>

#include "sdk/base/clock.h"
#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/cli/commands/command.h"
#include "sdk/cli/commands/trial.h"
#include "sdk/cli/shell/console.h"
#include "sdk/cli/shell/failure.h"
#include "sdk/cli/verify/output.h"
#include "sdk/cli/verify/verify.h"
#include "sdk/kernel/diagnosis.h"
#include "sdk/kernel/events/sysfs.h"
#include "sdk/kernel/events/topdown.h"
#include "sdk/kernel/events/vendor.h"
#include "sdk/kernel/handle.h"
#include "sdk/kernel/perf_api.h"
#include "sdk/text/escape.h"

namespace perfscope::cli {
namespace {

using text::Style;

constexpr const char* kDoctorExamples = R"(Examples:
  perfscope doctor
  sudo -u www-data perfscope doctor       as the service's user, whose rights are what counts
  perfscope doctor --events cache,r01c2   would these work?
  perfscope doctor --verify               are the numbers true here? Exit code 1 if not
  perfscope doctor --verify --format json for a bug report)";

constexpr int kExitMismatch = 1;

struct Finding {
  std::string topic;
  std::string fact;
  std::string remedy = {};  // Empty if nothing is amiss.
};

std::string file_text(const std::string& path) { return base::read_file(path).value_or(""); }

// A field of /proc/self/status.
std::string own_status(const std::string& name) {
  const std::string status = file_text("/proc/self/status");
  const std::size_t at = status.find("\n" + name + ":\t");
  if (at == status.npos) return {};
  const std::size_t start = at + name.size() + 3;
  return status.substr(start, status.find('\n', start) - start);
}

Finding check_system() {
  utsname system{};
  uname(&system);
  const bool is_guest = file_text("/proc/cpuinfo").find(" hypervisor") != std::string::npos;
  return {"system",
          fmt::format("{} {} on {}, {} CPUs{}", system.sysname, system.release, system.machine,
                      sysconf(_SC_NPROCESSORS_ONLN), is_guest ? ", in a virtual machine" : "")};
}

Finding check_container() {
  const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
  const char* named = std::getenv("container");
  const char* kind = std::getenv("KUBERNETES_SERVICE_HOST") != nullptr ? "Kubernetes"
                     : exists("/.dockerenv")                           ? "Docker"
                     : exists("/run/.containerenv")                    ? "Podman"
                     : named != nullptr                                ? named
                                                                       : "none found";
  return {"container",
          fmt::format("{}; {} seccomp filter", kind, own_status("Seccomp") == "2" ? "a" : "no")};
}

Finding check_privilege() {
  constexpr int kSysAdmin = 21;
  constexpr int kPerfmon = 38;
  const auto held = std::strtoull(own_status("CapEff").c_str(), nullptr, 16);
  const std::optional<int> level = kernel::paranoid_level();
  return {"privilege", fmt::format("uid {}, {}; kernel.perf_event_paranoid is {}", geteuid(),
                                   (held >> kPerfmon & 1) != 0    ? "with CAP_PERFMON"
                                   : (held >> kSysAdmin & 1) != 0 ? "with CAP_SYS_ADMIN"
                                                                  : "without CAP_PERFMON",
                                   level ? std::to_string(*level) : "absent")};
}

// Opens a software event: of this thread or, with a `cpu`, of all that runs there.
int open_error(bool with_kernel, int cpu = -1) {
  kernel::Encoding encoding;
  encoding.type = PERF_TYPE_SOFTWARE;
  encoding.config[0] = PERF_COUNT_SW_CPU_CLOCK;
  encoding.exclude_kernel = encoding.exclude_hypervisor = !with_kernel;
  kernel::Handle handle;
  const int error = handle.open(kernel::make_attr(encoding), nullptr, cpu < 0 ? 0 : -1, cpu);
  handle.close();
  return error;
}

void check_access(std::vector<Finding>& findings) {
  if (const int error = open_error(false); error != 0) {
    const Status problem = kernel::explain_open_error(error, nullptr);
    findings.push_back({"perf_event",
                        problem.cause() + "; time, CPU time, switches and faults still work",
                        problem.remedy()});
    return;
  }
  findings.push_back({"perf_event", "opens for this user"});
  const auto check = [&](const char* topic, const char* what, int error, int level) {
    if (error == 0) return findings.push_back({topic, fmt::format("{} can be counted", what)});
    findings.push_back({topic,
                        fmt::format("{} cannot be counted: {}", what, base::describe_errno(error)),
                        kernel::remedy_for_access(kernel::paranoid_level(), level)});
  };
  check("kernel mode", "events with :k", open_error(true), 1);
  check("every CPU", "the whole machine", open_error(true, std::max(sched_getcpu(), 0)), 0);
}

Finding check_pmu() {
  std::string names;
  for (const kernel::Pmu& pmu : kernel::core_pmus()) {
    names += (names.empty() ? "" : ", ") + pmu.name;
  }
  if (names.empty()) {
    const Status problem = kernel::no_pmu_problem();
    return {"PMU", problem.cause(), problem.remedy()};
  }
  if (file_text("/proc/sys/kernel/nmi_watchdog") != "1") return {"PMU", names};
  return {"PMU", names + "; the NMI watchdog may hold one of its counters",
          "for more events at once, run `sysctl kernel.nmi_watchdog=0`"};
}

Finding check_topdown() {
  Status problem;
  const model::TopdownCpu* cpu = kernel::find_topdown_cpu(problem);
  if (cpu == nullptr) return {"top-down", problem.cause(), problem.remedy()};
  return {"top-down", fmt::format("by the formula for {}", cpu->name)};
}

Finding check_rdpmc() {
  const Trial trial = try_events(kernel::parse_events({"cycles,instructions"}));
  if (trial.hardware_groups == 0) return {"rdpmc", "not used, as no hardware event opens"};
  if (!trial.user_access) {
#if defined(__aarch64__)
    const std::string remedy = "run `sysctl kernel.perf_user_access=1` (Linux 5.17 or later)";
#else
    const std::string remedy =
        fmt::format("as root, run `echo 1 > /sys/bus/event_source/devices/{}/rdpmc`",
                    kernel::core_pmus().empty() ? "cpu" : kernel::core_pmus()[0].name);
#endif
    return {"rdpmc", "not allowed, so each reading is a system call", remedy};
  }
  return {"rdpmc",
          fmt::format("reading cycles and instructions takes {} ns, against {} ns by system call{}",
                      trial.rdpmc_ns, trial.syscall_ns,
                      trial.rdpmc_ns > trial.syscall_ns ? ", which is therefore used" : "")};
}

Finding check_clock() {
  base::Clock::take_origin();
  base::Clock::start();
  const std::string folder = "/sys/devices/system/clocksource/clocksource0/";
  const std::string source = file_text(folder + "current_clocksource");
  if (base::Clock::uses_cpu_ticks()) {
    return {"clock", "the CPU's own counter; the kernel uses " + source};
  }
  const bool has_tsc =
      (" " + file_text(folder + "available_clocksource") + " ").find(" tsc ") != std::string::npos;
  return {"clock",
          "clock_gettime, which makes a scope slower, as the kernel uses " +
              (source.empty() ? "an unknown source" : source),
          has_tsc ? "as root, write tsc to " + folder + "current_clocksource"
                  : "use a machine with a stable counter; `dmesg | grep -i clocksource` says why "
                    "this one's is not used"};
}

Finding check_descriptors() {
  constexpr rlim_t kComfortable = 4096;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return {"descriptors",
          fmt::format("the limit is {}, and perfscope keeps to {} of them", limit.rlim_cur,
                      limit.rlim_cur / 4),
          limit.rlim_cur < kComfortable ? "for hundreds of threads with hardware events, run "
                                          "`ulimit -n 65536` (systemd: LimitNOFILE=)"
                                        : ""};
}

Finding check_locked_memory() {
  constexpr std::uint64_t kComfortable = 1024;
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return {"locked memory", "no limit"};
  const std::uint64_t shared_kb =
      std::strtoull(file_text("/proc/sys/kernel/perf_event_mlock_kb").c_str(), nullptr, 10);
  const auto cpus = static_cast<std::uint64_t>(sysconf(_SC_NPROCESSORS_ONLN));
  const std::uint64_t pages = (limit.rlim_cur + shared_kb * 1024 * cpus) / kernel::page_size();
  return {
      "locked memory",
      fmt::format("room for {} pages; a thread maps one, and one for each hardware event", pages),
      pages < kComfortable
          ? "for hundreds of threads, run `ulimit -l 8192` (systemd: LimitMEMLOCK=)"
          : ""};
}

Finding check_tracepoints() {
  if (const auto folder = kernel::tracepoint_folder()) return {"tracepoints", "in " + *folder};
  return {"tracepoints", "tracefs is not mounted, or not readable by this user",
          "run `mount -t tracefs nodev /sys/kernel/tracing`, and run as root"};
}

Finding check_vendor_names() {
  kernel::Encoding encoding;
  if (kernel::encode_vendor_event("cycles", encoding) != kernel::VendorLookup::kNoLibrary) {
    return {"vendor events", "libpfm4 is there to translate their names"};
  }
  return {"vendor events", "libpfm4 was not found", "install it (Debian: apt-get install libpfm4)"};
}

// Events that share a fate share a line.
void check_events(std::vector<Finding>& findings, const std::string& list) {
  const Trial trial = try_events(kernel::parse_events({list}));
  std::map<std::pair<std::string, std::string>, std::string> names_by_fate;
  for (const auto& [name, status] : trial.events) {
    std::string fate = status.available ? "counted via " + status.via : "unavailable";
    if (!status.reason.empty()) fate += ": " + status.reason;
    std::string& names = names_by_fate[{fate, status.remedy}];
    names += (names.empty() ? "" : ", ") + name;
  }
  for (const auto& [fate, names] : names_by_fate) {
    findings.push_back({"events", names + ": " + fate.first, fate.second});
  }
  if (trial.hardware_groups > 1) {
    findings.push_back(
        {"events", fmt::format("they take turns on the PMU, in {} groups", trial.hardware_groups),
         "for exact counts, ask for fewer hardware events"});
  }
}

std::vector<Finding> examine_machine(const std::string& events) {
  std::vector<Finding> findings{check_system(), check_container(), check_privilege()};
  check_access(findings);
  findings.push_back(check_pmu());
  if (!kernel::core_pmus().empty()) findings.push_back(check_topdown());
  findings.insert(findings.end(),
                  {check_rdpmc(), check_clock(), check_descriptors(), check_locked_memory(),
                   check_tracepoints(), check_vendor_names()});
  check_events(findings, events);
  return findings;
}

std::string findings_as_text(const std::vector<Finding>& findings) {
  text::Page page = stdout_page();
  for (const auto& [topic, fact, remedy] : findings) {
    const bool fine = remedy.empty();
    page.note({fmt::format("{:<4} {:<14} ", fine ? "ok" : "gap", topic),
               fine ? Style::kGood : Style::kWarning},
              text::printable(fact));
    if (!fine) {
      page.note({fmt::format("{:>19} ", "remedy:"), Style::kBold}, text::printable(remedy));
    }
  }
  return page.text();
}

std::string outcome_as_text(const verify::Outcome& outcome) {
  text::Page page = stdout_page();
  page.note({"perfscope " PERFSCOPE_VERSION_STRING "  ", Style::kBold},
            text::printable(check_system().fact));
  verify::write_text(outcome, page);
  return page.text();
}

// The first CPU's lines in /proc/cpuinfo that tell which it is.
void put_cpu(text::JsonWriter& json) {
  const std::vector<std::string> lines = base::split(file_text("/proc/cpuinfo"), '\n');
  json.key("cpu").begin_object();
  for (const char* name : {"model name", "cpu family", "model", "stepping", "microcode",
                           "CPU implementer", "CPU part", "CPU variant", "CPU revision"}) {
    const auto line = std::find_if(lines.begin(), lines.end(), [&](const std::string& one) {
      return base::cut(one, ':').before == name;
    });
    if (line != lines.end()) json.key(name).bytes(base::cut(*line, ':').after.value_or(""));
  }
  json.end_object();
}

std::string findings_as_json(const std::vector<Finding>& findings,
                             const std::optional<verify::Outcome>& outcome) {
  text::JsonWriter json;
  json.begin_object().key("format").text("perfscope-doctor/1");
  put_cpu(json.key("version").text(PERFSCOPE_VERSION_STRING));
  json.key("findings").begin_array();
  for (const auto& [topic, fact, remedy] : findings) {
    json.begin_object().key("topic").text(topic).key("state").text(remedy.empty() ? "ok" : "gap");
    json.key("fact").bytes(fact);
    if (!remedy.empty()) json.key("remedy").bytes(remedy);
    json.end_object();
  }
  json.end_array();
  if (outcome) verify::write_json(*outcome, json);
  return json.end_object().take() + "\n";
}

class Doctor final : public Command {
 public:
  Usage usage() override {
    return {
        "doctor",
        "Say what this machine can count and how, with the remedy for each gap",
        {{"--events", "LIST", "The events to try: PERFSCOPE_EVENTS, or else default", &events_},
         {"--verify", "", "Run work of known size in scopes, and check their numbers", &verify_},
         {"--format", "FORMAT", "text (default) or json", &format_, {"text", "json"}}},
        kDoctorExamples};
  }

  int run() override {
    const bool is_json = base::lower(format_) == "json";
    if (verify_ && !is_json && !events_.empty()) {
      throw Failure("--verify checks the events whose counts it knows beforehand",
                    "run `perfscope doctor --events LIST` by itself");
    }
    if (const char* set = std::getenv("PERFSCOPE_EVENTS"); set != nullptr && events_.empty()) {
      events_ = set;
    }
    if (events_.empty()) events_ = "default";

    std::optional<verify::Outcome> outcome;
    if (verify_) outcome = verify::run_checks();
    write_result("", is_json   ? findings_as_json(examine_machine(events_), outcome)
                     : outcome ? outcome_as_text(*outcome)
                               : findings_as_text(examine_machine(events_)));
    return outcome && outcome->count(verify::Verdict::kMismatch) > 0 ? kExitMismatch : 0;
  }

 private:
  std::string events_;
  std::string format_;
  bool verify_ = false;
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<Doctor>(); }

}  // namespace perfscope::cli
