#include "sdk/kernel/events/event.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "sdk/base/text.h"
#include "sdk/kernel/events/catalog.h"
#include "sdk/kernel/events/cores.h"
#include "sdk/kernel/events/sysfs.h"
#include "sdk/kernel/events/topdown.h"
#include "sdk/kernel/events/vendor.h"

namespace perfscope::kernel {
namespace {

using base::quote;

constexpr std::size_t kLongestName = 256;

// The privilege levels asked for with `:u`, `:k` and `:uk`.
struct Levels {
  bool user = false;
  bool kernel = false;

  bool given() const { return user || kernel; }
  std::string letters() const { return std::string(user ? "u" : "") + (kernel ? "k" : ""); }
};

std::optional<Levels> parse_levels(std::string_view text) {
  if (text.find_first_not_of("uk") != text.npos) return std::nullopt;
  return Levels{text.find('u') != text.npos, text.find('k') != text.npos};
}

// Takes the levels out of "name:u:k", or of libpfm4's "name:k=1:umask".
Levels take_levels(std::string& name) {
  Levels levels;
  Levels refused;
  for (std::size_t colon = name.find(':'); colon != name.npos;) {
    const std::size_t end = name.find(':', colon + 1);
    const std::string part = name.substr(colon + 1, end - (colon + 1));
    const auto [letters, value] = base::cut(part, '=');
    const std::optional<Levels> named = parse_levels(letters);
    const bool is_yes = !value || value == "1" || value == "y" || value == "t";
    const bool is_no = value == "0" || value == "n" || value == "f";
    // The two colons of "skl::name" have no level between them.
    if (!named || !(is_yes || is_no) || (part.empty() && end != name.npos)) {
      colon = end;
      continue;
    }
    Levels& target = is_yes ? levels : refused;
    target = {target.user || named->user, target.kernel || named->kernel};
    name.erase(colon, end - colon);
    if (end == name.npos) break;
  }
  if (!levels.given() && refused.given()) levels = {!refused.user, !refused.kernel};
  return levels;
}

class Parser {
 public:
  Event parse(std::string_view original) {
    event_ = {};
    event_.spelling = original;
    const std::string text = base::lower(base::trim(original));
    event_.name = text.substr(0, kLongestName);
    if (text.size() > kLongestName) {
      misspelt("the name is too long", "give one event to an item");
    } else if (text.find('/') != text.npos) {
      parse_pmu_form(text);
    } else {
      parse_plain_form(text);
    }
    if (!event_.problem.ok()) event_.encodings.clear();
    if (event_.hardware) fit_to_cores();
    return std::move(event_);
  }

 private:
  void misspelt(std::string cause, std::string remedy) {
    event_.problem = Status::error(std::move(cause), std::move(remedy));
    event_.misspelt = true;
  }

  const std::vector<Pmu>& pmus() {
    if (!pmus_) pmus_ = all_pmus();
    return *pmus_;
  }

  // The PMUs that `name` stands for. "cpu" is every kind of core.
  std::vector<Pmu> pmus_named(std::string_view name) {
    std::vector<Pmu> found;
    for (const Pmu& pmu : pmus()) {
      if (base::lower(pmu.name) == name || (name == "cpu" && pmu.core)) found.push_back(pmu);
    }
    return found;
  }

  void fit_to_cores() {
    const std::vector<Pmu> cores = pmus_named("cpu");
    if (cores.empty()) return;
    event_.is_on_hybrid_cpu = cores.size() > 1;
    if (model::split_modifier(event_.name).first == "cache-misses") {
      event_.meaning = meaning_of_cache_misses(cores[0]);
    }
    // Apple's cores cannot count a guest, and their driver insists that we say so.
    for (Encoding& encoding : event_.encodings) {
      encoding.exclude_guest = base::starts_with(cores[0].name, "apple");
    }
  }

  // A hardware event counts user mode unless it says otherwise, so `:u` is no part of its name.
  void apply(Levels levels, const char* separator) {
    if (levels.given() && (levels.kernel || !event_.hardware)) {
      event_.name += separator + levels.letters();
    }
    if (!levels.given() && event_.hardware) levels.user = true;
    if (!levels.given()) return;
    for (Encoding& encoding : event_.encodings) {
      encoding.exclude_user = !levels.user;
      encoding.exclude_kernel = !levels.kernel;
      encoding.exclude_hypervisor = true;
    }
  }

  // On a hybrid CPU a hardware event is opened once for each kind of core.
  void add_hardware(std::uint32_t type, std::uint64_t config, const std::vector<Pmu>& cores) {
    event_.hardware = true;
    if (pmus_named("cpu").size() < 2) {
      event_.encodings.push_back({type, {config}});
      return;
    }
    for (const Pmu& core : cores) {
      // Arm's drivers take a generic event for one kind of core only from Linux 6.6 on.
      if (const std::optional<std::string> alias = arm_alias_of(core, type, config)) {
        encode_terms(core, *alias, event_.encodings.emplace_back());
        continue;
      }
      event_.encodings.push_back(type == PERF_TYPE_RAW
                                     ? Encoding{core.type, {config}}
                                     : Encoding{type, {config | std::uint64_t{core.type} << 32}});
    }
  }

  void add_generic(const GenericEvent& generic, Levels levels) {
    event_.name = generic.name;
    const Source source = model::quantity_of(generic.name).source;
    if (generic.type == kNoPerfType) {
      event_.source = source;
      if (levels.given()) misspelt("this takes no modifier", "write " + quote(generic.name));
      return;
    }
    if (generic.type != PERF_TYPE_SOFTWARE) {
      add_hardware(generic.type, generic.config, pmus_named("cpu"));
    } else {
      event_.encodings.push_back({generic.type, {generic.config}});
      // The kernel's own accounting covers both modes, and its clocks know no modes at all.
      if (levels.user == levels.kernel) event_.source = source;
      if (source == Source::kThreadClock && levels.user != levels.kernel) {
        misspelt("this clock cannot tell user from kernel time", "write " + quote(generic.name));
      } else if (generic.only_in_kernel && levels.user && !levels.kernel) {
        misspelt("this happens only in the kernel and would read 0",
                 "write " + quote(generic.name));
      }
    }
    apply(levels, ":");
    if (!levels.given() && generic.type == PERF_TYPE_SOFTWARE && !generic.only_in_kernel) {
      event_.encodings[0].exclude_kernel = true;  // All that an ordinary user may ask for.
    }
  }

  void add_terms(const std::vector<Pmu>& targets, std::string_view terms) {
    event_.hardware = targets[0].core;
    for (const Pmu& pmu : targets) {
      Encoding encoding;
      if (const Status status = encode_terms(pmu, terms, encoding); !status.ok()) {
        return misspelt(status.cause(), status.remedy());
      }
#if defined(__x86_64__)
      // Event 0 with a umask from 0x80 is a slice of Intel's PERF_METRICS register.
      if (pmu.core && (encoding.config[0] & 0xf8ff) == 0x8000) {
        event_.problem = Status::error("topdown metrics are packed fractions, not counts",
                                       "measure them with `perf stat --topdown`");
      }
#endif
      event_.encodings.push_back(encoding);
    }
    for (const std::string& term : base::split(terms, ',')) {
      event_.is_precise_only =
          event_.is_precise_only || term == "mem-loads" || base::starts_with(term, "ldlat=");
      if (const Status status = read_scale(targets[0], term, event_.scale); !status.ok()) {
        event_.problem = status;
      }
    }
  }

  // pmu/term,term=value/levels
  void parse_pmu_form(std::string_view text) {
    const auto [pmu_name, rest] = base::cut(text, '/');
    const auto [inner, tail] = base::cut(rest.value_or(""), '/');
    const std::string_view suffix = tail.value_or("");
    const auto levels = parse_levels(suffix.substr(base::starts_with(suffix, ":") ? 1 : 0));
    const std::vector<std::string> terms = base::split(inner, ',');
    if (!tail || !levels || terms.empty()) {
      return misspelt("this is not of the form pmu/terms/",
                      "write it like cpu/event=0xc2,umask=1/");
    }
    event_.name = std::string(pmu_name) + "/" + base::join(terms, ",") + "/";

    const std::vector<Pmu> targets = pmus_named(pmu_name);
    const auto generic = find_generic_event(inner);
    if (targets.empty() && pmu_name == "cpu") {
      event_.hardware = true;
      event_.problem = no_pmu_problem();
    } else if (targets.empty()) {
      std::vector<std::string> names{"cpu"};
      for (const Pmu& pmu : pmus()) names.push_back(pmu.name);
      misspelt("there is no PMU " + quote(pmu_name), base::suggest(pmu_name, names));
    } else if (generic && generic->type != PERF_TYPE_SOFTWARE && generic->type != kNoPerfType &&
               targets[0].core) {
      add_hardware(generic->type, generic->config, targets);
    } else {
      add_terms(targets, inner);
    }
    apply(*levels, "");
    for (const std::string& term : terms) {
      const auto [key, value] = base::cut(term, '=');
      if (key == "name" && !value.value_or("").empty()) event_.name = value.value_or("");
    }
  }

  // A name in the events/ folder of every kind of core, or of one other PMU.
  bool add_alias(const std::string& name) {
    std::vector<Pmu> cores;
    std::vector<Pmu> others;
    for (const Pmu& pmu : pmus()) {
      for (const std::string& alias : pmu_aliases(pmu)) {
        if (base::lower(alias) == name) (pmu.core ? cores : others).push_back(pmu);
      }
    }
    if (cores.empty() && others.empty()) return false;
    add_terms(cores.empty() ? std::vector<Pmu>{others[0]} : cores, name);
    return true;
  }

  // Tracepoints and vendor names can both be written A:B. Tracefs is asked first.
  void add_tracepoint_or_vendor(const std::string& name) {
    const auto [group, point] = base::cut(name, ':');
    if (point && find_generic_event(group)) {
      return misspelt(quote(*point) + " is no modifier that applies", "use :u, :k or :uk");
    }
    const bool may_trace = point && point->find(':') == point->npos;
    Status tracepoint;
    bool tracefs_lacks_it = false;
    if (may_trace) {
      std::uint64_t id = 0;
      tracepoint = find_tracepoint(std::string(group), std::string(*point), id, tracefs_lacks_it);
      if (tracepoint.ok()) return event_.encodings.push_back({PERF_TYPE_TRACEPOINT, {id}});
    }

    Encoding encoding;
    const VendorLookup vendor = encode_vendor_event(name, encoding);
    if (vendor == VendorLookup::kFound) {
      event_.hardware =
          encoding.type != PERF_TYPE_SOFTWARE && encoding.type != PERF_TYPE_TRACEPOINT;
      event_.encodings.push_back(encoding);
    } else if (may_trace) {
      event_.problem = tracepoint;
      event_.misspelt = tracefs_lacks_it;
    } else {
      misspelt(
          "there is no such event",
          base::suggest(name, known_names()) +
              (vendor == VendorLookup::kNoLibrary ? " For vendor names, install libpfm4" : ""));
    }
  }

  std::vector<std::string> known_names() {
    std::vector<std::string> names;
    for (const GenericEvent& generic : generic_events()) names.push_back(generic.name);
    for (const Preset& preset : kPresets) names.emplace_back(preset.name);
    for (const Pmu& pmu : pmus()) {
      for (std::string& alias : pmu_aliases(pmu)) names.push_back(std::move(alias));
    }
    return names;
  }

  // name or name:levels
  void parse_plain_form(std::string name) {
    const Levels levels = take_levels(name);
    if (const auto generic = find_generic_event(name)) return add_generic(*generic, levels);

    event_.name = name;
    const auto raw = name[0] == 'r' ? base::parse_unsigned(name.substr(1), 16) : std::nullopt;
    if (raw) {
      add_hardware(PERF_TYPE_RAW, *raw, pmus_named("cpu"));
    } else if (!add_alias(name)) {
      add_tracepoint_or_vendor(name);
    }
    apply(levels, ":");
  }

  std::optional<std::vector<Pmu>> pmus_;
  Event event_;
};

}  // namespace

Event parse_event(std::string_view text) { return Parser().parse(text); }

std::vector<Event> parse_events(const std::vector<std::string>& lists) {
  Parser parser;
  std::vector<Event> events;
  for (const std::string& list : lists) {
    for (const std::string& item : base::split_events(list)) {
      std::vector<std::string> names{item};
      for (const Preset& preset : kPresets) {
        if (preset.name == base::lower(item)) names = base::split_events(preset.events);
      }
      for (const std::string& name : names) {
        std::optional<std::vector<Event>> found = parse_topdown(base::lower(name));
        if (!found) found = {parser.parse(name)};
        for (Event& event : *found) {
          const auto same_name = [&](const Event& other) { return other.name == event.name; };
          if (std::none_of(events.begin(), events.end(), same_name)) {
            events.push_back(std::move(event));
          }
        }
      }
    }
  }
  return events;
}

}  // namespace perfscope::kernel
