// perfscope list: the events that open on this machine, for this user.
#include <fmt/core.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/cli/commands/command.h"
#include "sdk/cli/commands/trial.h"
#include "sdk/cli/shell/console.h"
#include "sdk/kernel/events/catalog.h"
#include "sdk/kernel/events/sysfs.h"
#include "sdk/model/saturating.h"
#include "sdk/text/escape.h"

namespace perfscope::cli {
namespace {

using text::Style;

constexpr const char* kListExamples = R"(Examples:
  perfscope list
  perfscope list --all        also what cannot be counted, and why
  perfscope list cache
  perfscope list 'sched:*'    tracepoints, which are listed only when asked for)";

// Closing a tracepoint takes the kernel tens of milliseconds, so only so many are tried.
constexpr std::size_t kMostTracepoints = 64;

struct Candidate {
  std::string name;
  std::string_view kind;
};

class List final : public Command {
 public:
  Usage usage() override {
    return {"list",
            "List the events that can be counted here, for PERFSCOPE_EVENTS",
            {{"[GLOB]", "", "Only events whose name matches, or contains this word", &glob_},
             {"--all", "", "Also show the events that cannot be counted", &all_}},
            kListExamples};
  }

  int run() override {
    glob_ = base::lower(glob_);
    if (glob_.find_first_of("*?[") == glob_.npos) glob_ = "*" + glob_ + "*";
    find_candidates();

    text::Table table{"event", {}, {{{"kind", {}, true}, {"read by", {}, true}}}};
    std::vector<std::string> reasons;
    std::size_t hidden = 0;
    for (const auto& [name, kind] : candidates_) {
      const EventStatus status = try_events({kernel::parse_event(name)}).events.at(0).second;
      if (!status.available && !all_) {
        ++hidden;
        continue;
      }
      text::Cell via{status.via};
      if (!status.available) {
        const std::string reason = text::printable(status.reason + "; " + status.remedy);
        const auto number = std::find(reasons.begin(), reasons.end(), reason) - reasons.begin() + 1;
        via = {fmt::format("unavailable [{}]", number), Style::kWarning};
        if (static_cast<std::size_t>(number) > reasons.size()) {
          reasons.push_back(reason);
          table.footnotes.push_back({fmt::format("[{}]", number), reason});
        }
      }
      table.labels.push_back({text::printable(name)});
      table.groups[0][0].cells.push_back({std::string(kind)});
      table.groups[0][1].cells.push_back(via);
    }

    text::Page page = stdout_page();
    if (table.labels.empty()) {
      page.note({}, "No usable event matches.");
    } else {
      page.table(table);
    }
    write_notes(page, hidden);
    write_result("", page.text());
    return 0;
  }

 private:
  bool matches(const std::string& name) const {
    return fnmatch(glob_.c_str(), base::lower(name).c_str(), 0) == 0;
  }

  void consider(const std::string& name, std::string_view kind) {
    if (matches(name)) candidates_.push_back({name, kind});
  }

  void find_candidates() {
    for (const kernel::GenericEvent& event : kernel::generic_events()) {
      consider(event.name, event.type == PERF_TYPE_SOFTWARE || event.type == kernel::kNoPerfType
                               ? "software"
                           : event.type == PERF_TYPE_HARDWARE ? "hardware"
                                                              : "cache");
    }
    for (const kernel::Pmu& pmu : kernel::all_pmus()) {
      for (const std::string& alias : kernel::pmu_aliases(pmu)) {
        consider(fmt::format("{}/{}/", pmu.name, alias), "PMU");
      }
    }
    if (!tracepoints_ || glob_.find(':') == glob_.npos) return;
    std::size_t found = 0;
    for (const std::string& group : base::list_folder(*tracepoints_)) {
      for (const std::string& event : base::list_folder(*tracepoints_ + "/" + group)) {
        const std::string name = fmt::format("{}:{}", group, event);
        if (event == "enable" || event == "filter" || !matches(name)) continue;
        if (++found <= kMostTracepoints) candidates_.push_back({name, "tracepoint"});
      }
    }
    untried_ = model::sub_saturating(found, kMostTracepoints);
  }

  void write_notes(text::Page& page, std::size_t hidden) const {
    const auto note = [&](const char* lead, const std::string& text) {
      page.note({lead, Style::kDim}, text, Style::kDim);
    };
    page.gap();
    if (hidden > 0) note("unavailable: ", fmt::format("{} more; --all says why", hidden));
    note("tracepoints: ",
         untried_ > 0 ? fmt::format("{} more match; narrow the glob to try them", untried_)
         : tracepoints_
             ? "`perfscope list 'sched:*'` lists those of one group"
             : "tracefs is not readable; mount it at /sys/kernel/tracing, and run as root");
    std::vector<std::string> presets;
    for (const kernel::Preset& preset : kernel::kPresets) presets.emplace_back(preset.name);
    note("presets:     ", base::join(presets, ", "));
    note("also:        ",
         "raw codes (r01c2, cpu/event=0xc2,umask=1/), and vendors' names with libpfm4");
  }

  std::string glob_;
  bool all_ = false;
  std::optional<std::string> tracepoints_ = kernel::tracepoint_folder();
  std::vector<Candidate> candidates_;
  std::size_t untried_ = 0;
};

}  // namespace

std::unique_ptr<Command> list_command() { return std::make_unique<List>(); }

}  // namespace perfscope::cli
