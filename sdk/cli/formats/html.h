// What the HTML pages share. html/types.d.ts describes the JSON that their scripts read.
#pragma once

#include <perfscope/snapshot.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "sdk/sinks/notes.h"
#include "sdk/sinks/report_tables.h"
#include "sdk/text/json_writer.h"
#include "sdk/text/table.h"
#include "sdk/text/units.h"

namespace perfscope::cli::html {

// The page, with `json` inside it.
std::string page(const std::string& json);

void put_heading(text::JsonWriter& json, const std::string& title, const std::string& summary,
                 const std::vector<sinks::Note>& notes);

void put_table(text::JsonWriter& json, const text::Table& table);

// Each as "name=value".
void put_tags(text::JsonWriter& json, const ByName<std::string>& tags);

// Each of a call's counts as its title and its figure, as the terminal writes them.
template <typename Call>
void put_counters(text::JsonWriter& json, const Call& call) {
  json.begin_array();
  for (const auto& [event, count] : call.counters) {
    json.begin_array().text(sinks::event_title(event));
    json.text(text::format_figure(*model::count_of_call(call, event), model::unit_of(event)));
    json.end_array();
  }
  json.end_array();
}

// The keys "traces" and "tracePaths".
void put_traces(text::JsonWriter& json, const Snapshot& recorded);

// Numbers what comes again and again, in the order of its first coming.
template <typename T>
class Numbering {
 public:
  std::size_t number(T item) {
    const auto [place, is_new] = numbers_.try_emplace(std::move(item), items_.size());
    if (is_new) items_.push_back(&place->first);
    return place->second;
  }
  const std::vector<const T*>& items() const { return items_; }

 private:
  std::map<T, std::size_t> numbers_;
  std::vector<const T*> items_;
};

}  // namespace perfscope::cli::html
