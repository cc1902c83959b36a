#include "sdk/config/environment.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "sdk/base/text.h"
#include "sdk/config/amounts.h"
#include "sdk/config/sample_signal.h"
#include "sdk/config/settings.h"

namespace perfscope::config {
namespace {

using base::quote;

template <typename Visit>
void for_each_entry(Visit visit) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (base::starts_with(text, "PERFSCOPE=") || base::starts_with(text, "PERFSCOPE_")) visit(text);
  }
}

// Parses the value of one variable.
class Value {
 public:
  Value(std::string_view name, std::string_view text, std::vector<Status>& problems)
      : name_(name), text_(text), problems_(problems) {}

  std::vector<std::string> list() const { return base::split(text_, ','); }
  std::vector<std::string> events() const { return base::split_events(text_); }
  std::vector<std::string> probes() const { return split_probes(text_); }

  // The index of the value among `words`.
  std::optional<std::size_t> keyword(const std::vector<std::string>& words) {
    const auto found = std::find(words.begin(), words.end(), base::lower(text_));
    if (found != words.end()) return found - words.begin();
    return reject(text_, "is not understood", base::suggest(text_, words));
  }

  std::optional<bool> boolean() {
    const auto index = keyword({"off", "on", "false", "true", "no", "yes", "0", "1"});
    return index ? std::optional<bool>(*index % 2 == 1) : std::nullopt;
  }

  template <typename Enum>
  std::optional<Enum> choice(const std::vector<std::string>& words) {
    const auto index = keyword(words);
    return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
  }

  std::optional<unsigned> frequency() {
    if (base::lower(text_) == "off") return 0;
    const auto quantity = parse_amount(text_);
    const bool kilo = quantity && (quantity->unit == "k" || quantity->unit == "khz");
    if (quantity && (kilo || quantity->unit.empty() || quantity->unit == "hz")) {
      const double hz = quantity->number * (kilo ? 1000 : 1);
      if (hz == 0 || (hz >= 1 && hz <= kMaxSampleHz)) return static_cast<unsigned>(std::lround(hz));
    }
    return reject(text_, "is not a sampling rate",
                  "give one from 1 to " + std::to_string(kMaxSampleHz) + ", such as '1000'");
  }

  std::optional<int> signal() {
    if (const std::optional<int> number = parse_sample_signal(text_)) return number;
    return reject(text_, "is not a signal to sample by", kSampleSignalAdvice);
  }

  std::optional<double> share() {
    if (base::lower(text_) == "off") return kBudgetOff;
    const auto quantity = parse_amount(text_);
    if (quantity && quantity->unit == "%" && quantity->number <= 100) return quantity->number / 100;
    const bool lacks_sign = quantity && quantity->unit.empty() && quantity->number <= 100;
    return reject(text_, "is not a share of time",
                  lacks_sign ? base::suggest({}, {std::string(text_) + "%"})
                             : "give one from 0% to 100%, such as '1%', or 'off'");
  }

  std::optional<std::chrono::nanoseconds> duration() {
    const std::string word = base::lower(text_);
    if (word == "0" || word == "off" || word == "none") return std::chrono::nanoseconds(0);
    const auto quantity = parse_amount(text_);
    if (!quantity) {
      return reject(text_, "is not a duration", "write one like '10s', '500ms' or '1.5m'");
    }
    if (const auto duration = as_duration(*quantity)) return duration;
    const std::string number(text_.substr(0, text_.find_first_not_of("0123456789.")));
    return reject(text_, "has no known unit",
                  base::suggest(text_, {number + "s", number + "ms", number + "m", number + "h"}));
  }

  std::map<std::string, std::string> labels() {
    std::map<std::string, std::string> labels;
    for (const std::string& item : list()) {
      const auto [key, value] = base::cut(item, '=');
      if (value && !key.empty()) {
        labels[std::string(key)] = *value;
      } else {
        reject(item, "is not a label", "write it as key=value");
      }
    }
    return labels;
  }

  // "4096", "64k", "512M", "1 GiB". Each unit is 1,024 of the one before.
  static std::optional<std::uint64_t> parse_size(std::string_view text) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::optional<std::uint64_t> number = base::parse_unsigned(text.substr(0, digits), 10);
    const std::string unit = base::lower(base::trim(text.substr(digits)));
    if (!number || unit.empty() || unit == "b") return number;
    const std::size_t power = std::string_view("kmg").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (power == text.npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
    return std::min(*number, std::uint64_t{1} << 33) << 10 * (power + 1);
  }

  Limits limits() {
    Limits limits;
    std::vector<std::string> names;
    for (const LimitField& field : kLimitFields) names.emplace_back(field.name);
    for (const std::string& item : list()) {
      const auto [key, value] = base::cut(item, '=');
      const auto name = std::find(names.begin(), names.end(), base::lower(key));
      const auto number = parse_size(value.value_or(""));
      if (name == names.end()) {
        reject(item, "names no limit", base::suggest(key, names));
      } else if (!number) {
        reject(item, "has no whole number", "write it like " + quote(*name + "=1000"));
      } else {
        limits.*kLimitFields[name - names.begin()].member = *number;
      }
    }
    return limits;
  }

 private:
  std::nullopt_t reject(std::string_view item, const char* why, std::string remedy) {
    problems_.push_back(
        Status::error(std::string(name_) + ": " + quote(item) + " " + why, std::move(remedy)));
    return std::nullopt;
  }

  std::string_view name_;
  std::string_view text_;
  std::vector<Status>& problems_;
};

struct Variable {
  const char* name;
  void (*parse)(Value&, Options&);
};

constexpr Variable kVariables[] = {
    {"PERFSCOPE", [](Value& v, Options& o) { o.enabled = v.boolean(); }},
    {"PERFSCOPE_CONFIG", [](Value&, Options&) {}},  // See config_file.h.
    {"PERFSCOPE_EVENTS", [](Value& v, Options& o) { o.events = v.events(); }},
    {"PERFSCOPE_BUDGET", [](Value& v, Options& o) { o.budget = v.share(); }},
    {"PERFSCOPE_READ",
     [](Value& v, Options& o) {
       o.read = v.choice<ReadMethod>({"auto", "rdpmc", "syscall"});
     }},
    {"PERFSCOPE_TIMING",
     [](Value& v, Options& o) {
       o.timing = v.choice<TimingMode>({"all", "budget"});
     }},
    {"PERFSCOPE_FILTER", [](Value& v, Options& o) { o.filter = v.list(); }},
    {"PERFSCOPE_PER_THREAD", [](Value& v, Options& o) { o.per_thread = v.boolean(); }},
    {"PERFSCOPE_LIMITS", [](Value& v, Options& o) { o.limits = v.limits(); }},
    {"PERFSCOPE_SAMPLE_HZ", [](Value& v, Options& o) { o.sample_hz = v.frequency(); }},
    {"PERFSCOPE_SAMPLE_SIGNAL", [](Value& v, Options& o) { o.sample_signal = v.signal(); }},
    {"PERFSCOPE_PROBES", [](Value& v, Options& o) { o.probes = v.probes(); }},
    {"PERFSCOPE_SYSTEM", [](Value& v, Options& o) { o.system = v.boolean(); }},
    {"PERFSCOPE_SINKS", [](Value& v, Options& o) { o.sinks = v.list(); }},
    {"PERFSCOPE_INTERVAL", [](Value& v, Options& o) { o.interval = v.duration(); }},
    {"PERFSCOPE_TIMEOUT", [](Value& v, Options& o) { o.timeout = v.duration(); }},
    {"PERFSCOPE_SLOW", [](Value& v, Options& o) { o.slow = v.list(); }},
    {"PERFSCOPE_LABELS", [](Value& v, Options& o) { o.labels = v.labels(); }},
};

}  // namespace

Variables read_environment() {
  Variables variables;
  for_each_entry([&](std::string_view entry) {
    const std::string name(entry.substr(0, entry.find('=')));
    if (const char* value = secure_getenv(name.c_str())) variables.emplace_back(name, value);
  });
  return variables;
}

bool has_news(const Variables& known) {
  bool found = false;
  for_each_entry([&](std::string_view entry) {
    const auto parts = base::cut(entry, '=');
    const auto old = std::find_if(known.begin(), known.end(),
                                  [&](const auto& one) { return one.first == parts.before; });
    const char* value = old != known.end() ? std::getenv(old->first.c_str()) : nullptr;
    found = found || (parts.after && (value == nullptr || old->second != value));
  });
  return found && getauxval(AT_SECURE) == 0;
}

Options parse_environment(const Variables& variables, std::vector<Status>& problems) {
  Options options;
  std::vector<std::string> names;
  for (const Variable& variable : kVariables) names.emplace_back(variable.name);
  for (const auto& [name, text] : variables) {
    if (base::trim(text).empty()) continue;
    if (const auto known = std::find(names.begin(), names.end(), name); known != names.end()) {
      Value value(name, base::trim(text), problems);
      kVariables[known - names.begin()].parse(value, options);
    } else {
      problems.push_back(
          Status::error(quote(name) + " is not a setting", base::suggest(name, names)));
    }
  }
  remove_invalid(options, problems);
  return options;
}

}  // namespace perfscope::config
