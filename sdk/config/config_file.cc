#include "sdk/config/config_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "sdk/base/path_pattern.h"
#include "sdk/base/system.h"
#include "sdk/base/text.h"
#include "sdk/config/environment.h"
#include "sdk/config/settings.h"

namespace perfscope::config {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Assignment {
  std::size_t line;
  std::string name;  // In upper case.
  std::string value;
  Status problem;
};

std::string in_upper_case(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

bool is_ours(std::string_view name) {
  return name == "PERFSCOPE" || base::starts_with(name, "PERFSCOPE_");
}

// Takes all that follows the '=', and gives it without its quotes or a comment.
Status parse_value(std::string_view raw, std::string& value) {
  const std::string_view text = base::trim(raw);
  const char mark = text.empty() ? '\0' : text[0];
  if (mark != '"' && mark != '\'') {
    value = base::trim(raw.substr(0, std::min(raw.find(" #"), raw.find("\t#"))));
    return {};
  }
  std::size_t at = 1;
  for (; at < text.size() && text[at] != mark; ++at) {
    const bool escapes =
        mark == '"' && text[at] == '\\' && text.find_first_of("\"\\$`", at + 1) == at + 1;
    value += text[escapes ? ++at : at];
  }
  if (at == text.size()) return Status::error("a quote is not closed", "close it on the same line");
  const std::string_view rest = base::trim(text.substr(at + 1));
  if (rest.empty() || rest[0] == '#') return {};
  return Status::error("text follows the closing quote", "put the quotes around the whole value");
}

// The lines that are about perfscope. The others may be secrets, so no message repeats them.
std::vector<Assignment> parse_lines(std::string_view text) {
  if (base::starts_with(text, kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<Assignment> assignments;
  std::size_t number = 0;
  const auto next_line = [&] {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    ++number;
    return base::trim(line);
  };
  while (!text.empty()) {
    std::string whole(next_line());
    if (whole.empty() || whole[0] == '#' || whole[0] == ';') continue;
    const std::size_t first = number;
    while (!whole.empty() && whole.back() == '\\') {
      whole.pop_back();
      whole += next_line();
    }
    std::string_view line = whole;
    if (base::starts_with(line, "export ")) line = base::trim(line.substr(line.find(' ')));
    Assignment one{first, in_upper_case(line.substr(0, line.find_first_of("=: \t"))), {}, {}};
    const auto [name, value] = base::cut(line, '=');
    if (!is_ours(one.name)) {
      if (in_upper_case(name).find("PERFSCOPE_") == name.npos) continue;
      one.problem = Status::error("something stands before the name", "start the line with it");
    } else if (!value || name.size() != one.name.size()) {
      one.problem = Status::error("it is not NAME=value", "write it like PERFSCOPE_INTERVAL=10s");
    } else if (one.name == kConfigVariable) {
      one.problem = Status::error("a file cannot name another", "set that in the environment");
    } else {
      one.problem = parse_value(line.substr(line.find('=') + 1), one.value);
    }
    assignments.push_back(std::move(one));
  }
  return assignments;
}

Status read_whole(int descriptor, std::string& text) {
  struct stat status {};
  if (base::system_call(SYS_fstat, descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    return Status::error("it is not a regular file", "name a file of PERFSCOPE_X=value lines");
  }
  char buffer[4096];
  while (text.size() <= ConfigFile::kMostBytes) {
    const long got = base::system_call(SYS_read, descriptor, buffer, sizeof buffer);
    if (got < 0) {
      return Status::error(base::describe_errno(static_cast<int>(-got)), "check the disk");
    }
    if (got == 0) break;
    text.append(buffer, static_cast<std::size_t>(got));
  }
  if (text.size() > ConfigFile::kMostBytes) {
    return Status::error("it is larger than 1 MiB", "name a file of PERFSCOPE_X=value lines");
  }
  if (text.find('\0') == text.npos) return {};
  return Status::error("it is UTF-16, or not text", "save it as UTF-8");
}

}  // namespace

bool ConfigFile::Contents::operator==(const Contents& other) const {
  return text == other.text && problem.message() == other.problem.message();
}

ConfigFile::Contents ConfigFile::read(const std::string& path) {
  Contents contents;
  const long descriptor = base::system_call(SYS_openat, AT_FDCWD, path.c_str(),
                                            O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) {
    contents.is_missing = descriptor == -ENOENT;
    contents.problem = contents.is_missing
                           ? Status::error("there is no such file", "it will be read if it appears")
                           : Status::error(base::describe_errno(static_cast<int>(-descriptor)),
                                           "let the program read it");
    return contents;
  }
  struct Closer {
    long descriptor;
    ~Closer() { base::system_call(SYS_close, descriptor); }
  } const closer{descriptor};
  contents.problem = read_whole(static_cast<int>(descriptor), contents.text);
  if (!contents.problem.ok()) contents.text = std::string();
  return contents;
}

ConfigFile::ConfigFile(const std::string& path)
    : path_(base::PathPattern(base::literal_pattern(path)).expand()) {}

Options ConfigFile::combine(const Values& values) {
  Options all;
  for (const auto& [name, value] : values) all = overlay(std::move(all), value.options);
  return all;
}

// Only what is new is parsed: a relative path keeps the folder that it was first given in.
Status ConfigFile::change(const std::string& name, const std::string& text, const Check& check) {
  const auto known = values_.find(name);
  if (known != values_.end() ? known->second.text == text : text.empty()) return {};
  std::vector<Status> problems;
  Values wanted = values_;
  wanted[name] = {text, parse_environment({{name, text}}, problems)};
  if (!problems.empty()) return problems[0];
  if (text.empty()) wanted.erase(name);
  Status status = check(name, combine(wanted));
  if (status.ok()) values_ = std::move(wanted);
  return status;
}

std::vector<Status> ConfigFile::take(Contents contents, const Check& check) {
  constexpr std::size_t kMostWarnings = 20;
  std::vector<Status> problems;
  const std::set<std::string> said = std::exchange(complaints_, {});
  const auto complain = [&](const std::string& place, const std::string& about,
                            const Status& status) {
    const std::string key = about + "\n" + status.message();
    if (status.ok() || !complaints_.insert(key).second || said.count(key) != 0) return;
    if (problems.size() == kMostWarnings) return;
    problems.push_back(
        Status::error(kConfigVariable + place + ": " + status.cause(), status.remedy()));
  };
  // Deleting the file is a way to undo it, so it is missed only at the start.
  if (!contents.is_missing || !has_taken_) {
    complain(": " + base::quote(path_), "", contents.problem);
  }
  has_taken_ = true;
  last_ = std::move(contents);
  if (!last_.problem.ok() && !last_.is_missing) {
    complaints_.insert(said.begin(), said.end());
    return problems;
  }

  std::vector<Assignment> lines = parse_lines(last_.text);
  std::set<std::string> named;
  std::set<std::string> settled;  // By its last good line.
  for (auto one = lines.rbegin(); one != lines.rend(); ++one) {
    named.insert(one->name);
    if (!one->problem.ok() || settled.count(one->name) != 0) continue;
    one->problem = change(one->name, std::string(base::trim(one->value)), check);
    if (one->problem.ok()) settled.insert(one->name);
  }
  for (const Assignment& one : lines) {
    complain(", line " + std::to_string(one.line), one.name + "=" + one.value, one.problem);
  }
  for (const auto& [name, value] : Values(values_)) {
    if (named.count(name) == 0) complain(", a line that has gone", name, change(name, "", check));
  }
  return problems;
}

}  // namespace perfscope::config
