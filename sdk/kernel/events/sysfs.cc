#include "sdk/kernel/events/sysfs.h"

#include <fcntl.h>

#include <algorithm>

#include "sdk/base/system.h"
#include "sdk/base/text.h"

namespace perfscope::kernel {
namespace {

using base::quote;

std::string devices_folder() {
  return std::string(base::sysfs_root) + "/bus/event_source/devices/";
}

bool can_access(const std::string& path, int mode) {
  return base::system_call(SYS_faccessat, AT_FDCWD, path.c_str(), mode) == 0;
}

// The entry of `names` that differs from `wanted` at most in case.
std::optional<std::string> find_name(const std::vector<std::string>& names,
                                     std::string_view wanted) {
  const std::string lower = base::lower(wanted);
  for (const std::string& name : names) {
    if (base::lower(name) == lower) return name;
  }
  return std::nullopt;
}

std::optional<std::size_t> config_word(std::string_view name) {
  if (name == "config") return 0;
  if (name == "config1") return 1;
  if (name == "config2") return 2;
  return std::nullopt;
}

// Spreads `value` over the bits that a format such as "config:0-7,32-35" lists.
Status set_field(std::string_view term, std::string_view format, std::uint64_t value,
                 Encoding& encoding) {
  const auto [word_name, ranges] = base::cut(format, ':');
  const auto word = config_word(word_name);
  Status unsupported = Status::error(
      "the term " + quote(term) + " has the unsupported format " + quote(format), "leave it out");
  if (!word || !ranges) return unsupported;
  unsigned bits = 0;
  for (const std::string& range : base::split(*ranges, ',')) {
    const auto [from, to] = base::cut(range, '-');
    const auto low = base::parse_unsigned(from);
    const auto high = to ? base::parse_unsigned(*to) : low;
    if (!low || !high || *high > 63) return unsupported;
    for (std::uint64_t bit = *low; bit <= *high; ++bit, ++bits, value >>= 1) {
      encoding.config[*word] &= ~(std::uint64_t{1} << bit);
      encoding.config[*word] |= (value & 1) << bit;
    }
  }
  if (value == 0) return {};
  return Status::error("the value of " + quote(term) + " is too large",
                       "give one that fits in " + std::to_string(bits) + " bits");
}

Status encode(const Pmu& pmu, std::string_view terms, bool allow_alias, Encoding& encoding) {
  const std::string folder = devices_folder() + pmu.name;
  const std::vector<std::string> formats = base::list_folder(folder + "/format");
  for (const std::string& term : base::split(terms, ',')) {
    const auto [key, text] = base::cut(term, '=');
    if (key == "name") continue;
    const auto value = text ? base::parse_unsigned(*text) : std::uint64_t{1};
    if (!value) {
      return Status::error(quote(term) + " has no number", "write it like event=0xc2 or umask=1");
    }
    Status status;
    std::vector<std::string> known = allow_alias ? pmu_aliases(pmu) : std::vector<std::string>{};
    if (const auto word = config_word(key)) {
      encoding.config[*word] = *value;
    } else if (const auto format = find_name(formats, key)) {
      const std::string bits = base::read_file(folder + "/format/" + *format).value_or("");
      status = set_field(key, bits, *value, encoding);
    } else if (const auto alias = text ? std::nullopt : find_name(known, key)) {
      status =
          encode(pmu, base::read_file(folder + "/events/" + *alias).value_or("?"), false, encoding);
    } else {
      known.insert(known.end(), formats.begin(), formats.end());
      known.emplace_back("config");
      status = Status::error("the PMU " + quote(pmu.name) + " has no term or event " + quote(key),
                             base::suggest(key, known));
    }
    if (!status.ok()) return status;
  }
  return {};
}

}  // namespace

std::vector<Pmu> all_pmus() {
  std::vector<Pmu> pmus;
  for (const std::string& name : base::list_folder(devices_folder())) {
    const std::string folder = devices_folder() + name;
    if (const auto type = base::parse_unsigned(base::read_file(folder + "/type").value_or(""))) {
      // Other PMUs that are tied to CPUs have a `cpumask` file instead.
      const bool core = name == "cpu" || can_access(folder + "/cpus", F_OK);
      pmus.push_back({name, static_cast<std::uint32_t>(*type), core});
    }
  }
  return pmus;
}

std::vector<Pmu> core_pmus() {
  std::vector<Pmu> pmus = all_pmus();
  pmus.erase(std::remove_if(pmus.begin(), pmus.end(), [](const Pmu& pmu) { return !pmu.core; }),
             pmus.end());
  return pmus;
}

Status no_pmu_problem() {
  return Status::error("this machine exposes no hardware counters (PMU)",
                       "use bare metal, or a VM with a virtual PMU");
}

std::vector<std::string> pmu_aliases(const Pmu& pmu) {
  std::vector<std::string> names = base::list_folder(devices_folder() + pmu.name + "/events");
  const auto is_attribute = [](const std::string& name) { return name.find('.') != name.npos; };
  names.erase(std::remove_if(names.begin(), names.end(), is_attribute), names.end());
  return names;
}

Status encode_terms(const Pmu& pmu, std::string_view terms, Encoding& encoding) {
  encoding.type = pmu.type;
  return encode(pmu, terms, true, encoding);
}

Status read_scale(const Pmu& pmu, std::string_view term, std::uint64_t& scale) {
  const std::optional<std::string> alias = find_name(pmu_aliases(pmu), term);
  if (!alias) return {};
  const std::string path = devices_folder() + pmu.name + "/events/" + *alias;
  const std::optional<std::string> text = base::read_file(path + ".scale");
  if (!text) return {};
  if (const auto whole = base::parse_unsigned(*text, 10); whole && *whole > 0) {
    scale = *whole;
    return {};
  }
  return Status::error(
      "it is not a count, but comes in steps of " + *text + " " +
          base::read_file(path + ".unit").value_or("units"),
      "count the steps as " + pmu.name + "/" + base::read_file(path).value_or("") + "/");
}

std::optional<std::string> tracepoint_folder() {
  for (const char* mount : {"/kernel/tracing/events/", "/kernel/debug/tracing/events/"}) {
    std::string folder = base::sysfs_root + std::string(mount);
    if (can_access(folder, R_OK)) return folder;
  }
  return std::nullopt;
}

Status find_tracepoint(const std::string& group, const std::string& name, std::uint64_t& id,
                       bool& misspelt) {
  Status unreadable =
      Status::error("tracefs, which holds the tracepoints, is not mounted or not readable",
                    "run as root, after `mount -t tracefs none /sys/kernel/tracing`");
  std::optional<std::string> path = tracepoint_folder();
  if (!path) return unreadable;
  for (const std::string& part : {group, name}) {
    const std::vector<std::string> names = base::list_folder(*path);
    if (names.empty()) return unreadable;
    const auto found = find_name(names, part);
    if (!found) {
      misspelt = true;
      return Status::error("tracefs has no " + quote(part), base::suggest(part, names));
    }
    *path += *found + "/";
  }
  const auto number = base::parse_unsigned(base::read_file(*path + "id").value_or(""));
  if (!number) return unreadable;
  id = *number;
  return {};
}

}  // namespace perfscope::kernel
