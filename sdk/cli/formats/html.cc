// Puts the parts in html/ together, with a profile inside them as JSON.
#include "sdk/cli/formats/html.h"

#include <fmt/core.h>

#include "sdk/text/escape.h"

// clang-format off
#define PERFSCOPE_FOR_EACH_SCRIPT(DO)                                                         \
  DO(charts) DO(details) DO(dom) DO(flame) DO(flame_layout) DO(flame_tree) DO(format)         \
  DO(functions) DO(grid) DO(main) DO(names) DO(overview) DO(profile) DO(scopes) DO(search)    \
  DO(timeline) DO(traces) DO(view)
// clang-format on

// The assembler looks for the file in its working folder and on its include path.
#define PERFSCOPE_EMBED(name, file)                                        \
  asm(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name \
      ":\n"                                                                \
      ".incbin \"sdk/cli/formats/html/" file "\"\n.byte 0\n.popsection");  \
  extern "C" const char name[]; /* NOLINT(bugprone-macro-parentheses) */
#define PERFSCOPE_EMBED_SCRIPT(name) PERFSCOPE_EMBED(perfscope_##name##_js, #name ".js")
#define PERFSCOPE_LIST_SCRIPT(name) {#name, perfscope_##name##_js},

PERFSCOPE_EMBED(perfscope_report_html, "report.html")
PERFSCOPE_EMBED(perfscope_report_css, "report.css")
PERFSCOPE_FOR_EACH_SCRIPT(PERFSCOPE_EMBED_SCRIPT)

namespace perfscope::cli::html {
namespace {

// With no "<" in it, nothing can end the script element or open a comment.
std::string for_script_element(const std::string& json) {
  std::string safe;
  safe.reserve(json.size());
  for (const char byte : json) {
    byte == '<' ? safe += "\\u003c" : safe += byte;
  }
  return safe;
}

// The scripts are modules. Each is a data: address, so importing one makes no request.
std::string import_map() {
  const std::pair<const char*, std::string_view> scripts[] = {
      PERFSCOPE_FOR_EACH_SCRIPT(PERFSCOPE_LIST_SCRIPT)};
  text::JsonWriter json;
  json.begin_object().key("imports").begin_object();
  for (const auto& [name, source] : scripts) {
    std::string address = "data:text/javascript;charset=utf-8,";
    for (const char byte : source) {
      const bool is_special = byte == '%' || byte == '#' || byte == '\n';
      is_special ? address += fmt::format("%{:02X}", int{byte}) : address += byte;
    }
    json.key(name).text(address);
  }
  return json.end_object().end_object().take();
}

void fill(std::string& whole, std::string_view mark, std::string_view content) {
  whole.replace(whole.find(mark), mark.size(), content);
}

void put_column(text::JsonWriter& json, const text::Column& column) {
  bool bars = false;
  std::string styles;
  json.begin_object().key("title").text(column.title).key("texts").begin_array();
  for (const text::Cell& cell : column.cells) {
    const bool bar = cell.style == text::Style::kBar;  // The page draws its own.
    bars = bars || bar;
    json.text(bar ? cell.text.substr(0, cell.text.find('%') + 1) : cell.text);
    styles += static_cast<char>('0' + static_cast<int>(cell.style));
  }
  json.end_array().key("values").begin_array();
  for (const text::Cell& cell : column.cells) cell.value ? json.real(*cell.value) : json.null();
  json.end_array().key("styles").text(styles);
  json.key("bars").boolean(bars).key("left").boolean(column.left).end_object();
}

}  // namespace

std::string page(const std::string& json) {
  std::string whole = perfscope_report_html;
  fill(whole, "/*PROFILE*/", for_script_element(json));
  fill(whole, "/*MODULES*/", for_script_element(import_map()));
  fill(whole, "/*STYLE*/", perfscope_report_css);
  return whole;
}

void put_heading(text::JsonWriter& json, const std::string& title, const std::string& summary,
                 const std::vector<sinks::Note>& notes) {
  json.key("title").text(title).key("summary").text(summary).key("notes").begin_array();
  for (const sinks::Note& note : notes) {
    json.begin_object().key("topic").text(note.topic).key("text").text(note.text);
    json.key("warning").boolean(note.warning).end_object();
  }
  json.end_array();
}

void put_table(text::JsonWriter& json, const text::Table& table) {
  json.begin_object().key("title").text(table.title).key("labels").begin_array();
  for (const text::Label& label : table.labels) {
    json.begin_array().text(label.text).number(label.depth).end_array();
  }
  json.end_array().key("columns").begin_array();
  for (const text::ColumnGroup& group : table.groups) {
    for (const text::Column& column : group) put_column(json, column);
  }
  json.end_array().key("footnotes").begin_array();
  for (const text::Footnote& note : table.footnotes) json.text(note.mark + " " + note.text);
  json.end_array().end_object();
}

void put_tags(text::JsonWriter& json, const ByName<std::string>& tags) {
  json.begin_array();
  for (const auto& [name, value] : tags) {
    json.text(text::printable(name) + "=" + text::printable(value));
  }
  json.end_array();
}

}  // namespace perfscope::cli::html
