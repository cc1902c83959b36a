#include "sdk/config/probe_spec.h"

#include "sdk/base/text.h"

namespace perfscope::config {
namespace {

using base::quote;

Status bad_point(std::string_view text) {
  return Status::error(quote(text) + " is not a code point",
                       "write SYMBOL, SYMBOL+0x1a, SYMBOL%return, 0xADDRESS, "
                       "tracepoint:GROUP:EVENT or kprobe:SYMBOL");
}

// SYMBOL[@MODULE][+OFFSET|%return], or an address in the place of SYMBOL.
Status parse_code_point(std::string_view text, Point& point) {
  std::string_view rest = text;
  if (const std::size_t mark = rest.rfind('%'); mark != std::string_view::npos) {
    if (base::lower(rest.substr(mark)) != "%return") return bad_point(text);
    point.kind = Point::Kind::kReturn;
    rest = rest.substr(0, mark);
  } else if (const std::size_t plus = rest.rfind('+'); plus != std::string_view::npos) {
    // With no number after it, the sign is part of a name such as operator+ or libstdc++.
    if (const auto offset = base::parse_unsigned(base::trim(rest.substr(plus + 1)))) {
      point.offset = *offset;
      rest = rest.substr(0, plus);
    }
  }
  const auto [name, module] = base::cut(rest, '@');
  if (name.empty() || (module && module->empty())) return bad_point(text);
  point.within = module.value_or("");
  if (!base::starts_with(name, "0x")) {
    point.name = name;
    return {};
  }
  const auto address = base::parse_unsigned(name);
  if (!address || point.kind == Point::Kind::kReturn) return bad_point(text);
  point.offset += *address;
  return {};
}

Status parse_point(std::string_view text, Point& point) {
  const auto [prefix, rest] = base::cut(text, ':');
  const std::string keyword = rest && !base::starts_with(*rest, ":") ? base::lower(prefix) : "";
  if (keyword == "tracepoint") {
    const auto [group, name] = base::cut(*rest, ':');
    if (group.empty() || !name || name->empty()) return bad_point(text);
    point = {Point::Kind::kTracepoint, std::string(*name), std::string(group), 0};
    return {};
  }
  if (keyword != "kprobe") return parse_code_point(text, point);
  if (!parse_code_point(*rest, point).ok() || point.name.empty() || !point.within.empty() ||
      point.kind != Point::Kind::kCode) {
    return bad_point(text);
  }
  point.kind = Point::Kind::kKprobe;
  return {};
}

}  // namespace

std::vector<std::string> split_probes(std::string_view list) {
  std::vector<std::string> items;
  int depth = 0;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at < list.size()) depth += (list[at] == '(' ? 1 : 0) - (list[at] == ')' ? 1 : 0);
    if (at < list.size() && (list[at] != ',' || depth > 0)) continue;
    const std::string_view item = base::trim(list.substr(begin, at - begin));
    if (!item.empty()) items.emplace_back(item);
    begin = at + 1;
  }
  return items;
}

Status parse_probe(std::string_view text, ProbeSpec& spec) {
  const auto [name, points] = base::cut(text, '=');
  const std::size_t dots = points ? points->find("..") : std::string_view::npos;
  if (name.empty() || dots == std::string_view::npos) {
    return Status::error("this is not a probe",
                         "write NAME=START..STOP, such as 'parse=parse..parse%return'");
  }
  spec = {std::string(base::trim(text)), std::string(name), {}, {}};
  const Status start = parse_point(base::trim(points->substr(0, dots)), spec.start);
  return start.ok() ? parse_point(base::trim(points->substr(dots + 2)), spec.stop) : start;
}

}  // namespace perfscope::config
