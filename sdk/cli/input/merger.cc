#include "sdk/cli/input/merger.h"

#include <utility>

#include "sdk/cli/input/overflow.h"
#include "sdk/model/merge.h"
#include "sdk/text/units.h"

namespace perfscope::cli {
namespace {

void move_open_calls(Stats& from, Stats& to) {
  to.open = std::exchange(from.open, 0);
  to.oldest_open_ns = std::exchange(from.oldest_open_ns, 0);
}

// Open calls are a state, not a count, so they must not be summed over intervals.
std::vector<ScopeRow> take_open_calls(Snapshot& record) {
  std::vector<ScopeRow> rows;
  for (ScopeRow& row : record.scopes) {
    if (row.open == 0) continue;
    ScopeRow& open = rows.emplace_back();
    open.path = row.path;
    open.kind = row.kind;
    move_open_calls(row, open);
    for (ThreadRow& thread : row.threads) {
      open.threads.emplace_back().name = thread.name;
      move_open_calls(thread, open.threads.back());
    }
  }
  return rows;
}

}  // namespace

void Merger::add(Snapshot record) {
  Run& run = runs_[run_key(record, records_++)];
  hosts_.insert(record.host);
  std::vector<ScopeRow> open = take_open_calls(record);
  if (record.seq >= run.latest) run = {record.seq, record.final, std::move(open)};
  for (Trace& trace : std::exchange(record.traces, {})) traces_.add(std::move(trace));
  sum_.add(std::move(record));
}

std::string Merger::describe() const {
  if (records_ <= 1) return {};
  std::string text = text::plural(records_, "interval");
  if (runs_.size() > 1) text += " of " + text::plural(runs_.size(), "run");
  if (hosts_.size() > 1) text += " on " + text::plural(hosts_.size(), "host");
  return text;
}

Snapshot Merger::finish() && {
  Snapshot sum = sum_.take();
  sum.traces = std::move(traces_).take();
  sum.final = true;
  for (auto& [key, run] : runs_) {
    sum.final = sum.final && run.final;
    for (ScopeRow& row : run.open) sum.scopes.push_back(std::move(row));
  }
  model::normalize(sum);
  require_sums_to_fit(sum);
  return sum;
}

std::string run_key(const Snapshot& record, std::uint64_t serial) {
  return record.run.empty() ? "#" + std::to_string(serial) : "=" + record.run;
}

}  // namespace perfscope::cli
