// Chrome's trace-event format. Readers demand that the slices of a track nest strictly. So scopes
// and tasks go on their thread's track, and what would not nest there on a spare one, as spans do.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <tuple>

#include "sdk/cli/formats/formats.h"
#include "sdk/model/saturating.h"
#include "sdk/sinks/traces/trace_text.h"
#include "sdk/sinks/traces/trace_tree.h"
#include "sdk/text/escape.h"
#include "sdk/text/json_writer.h"

namespace perfscope::cli {
namespace {

constexpr std::size_t kNoSlice = static_cast<std::size_t>(-1);
constexpr std::int64_t kFirstSpareTid = 10'000'000;  // Linux's end at 2^22.

struct Slice {
  const TraceCall* call = nullptr;
  const Trace* trace = nullptr;
  const Trace* root_of = nullptr;  // The trace that it is the whole of, if any.
  bool is_task = false;
  std::size_t parent = kNoSlice;
  std::uint64_t start_ns = 0;  // From the earliest trace's start.
  std::uint64_t end_ns = 0;
  std::int64_t track = 0;

  double ts() const { return model::real(start_ns) / 1000; }
  double dur() const { return model::real(end_ns - start_ns) / 1000; }
};

// The slices of one process, each on a track.
class Tracks {
 public:
  // Slowest first. A trace that is a call in an earlier one adds only what that one lacks.
  void add(const Trace& trace, const TraceCall& whole, std::uint64_t start_ns) {
    const std::size_t before = slices_.size();
    const std::size_t root = add({&whole, &trace}, start_ns, true);
    const bool repeats = root < before;
    slices_[root].root_of = &trace;
    std::vector<std::size_t> calls;
    for (const std::size_t parent : sinks::parents_of(trace)) {
      calls.push_back(add({&trace.calls[calls.size()], &trace, nullptr, false,
                           parent == sinks::kWholeCall ? root : calls[parent]},
                          start_ns, repeats));
    }
    for (const TraceCall& task : trace.tasks) {
      add({&task, &trace, nullptr, true}, start_ns, repeats);
    }
  }

  // Gives them with each one after those around it.
  std::vector<const Slice*> lay_out() {
    std::vector<Slice*> order;
    order.reserve(slices_.size());
    for (Slice& slice : slices_) order.push_back(&slice);
    const auto rank = [](const Slice* slice) {
      return std::tuple(slice->start_ns, ~slice->end_ns, slice->call->path.size());
    };
    std::stable_sort(order.begin(), order.end(),
                     [&](const Slice* a, const Slice* b) { return rank(a) < rank(b); });
    for (Slice* slice : order) place(*slice);
    return {order.begin(), order.end()};
  }

 private:
  std::size_t add(Slice slice, std::uint64_t trace_start_ns, bool may_repeat) {
    constexpr std::uint64_t kSkewNs = 10'000;
    const TraceCall& call = *slice.call;
    slice.start_ns = std::min(trace_start_ns + call.start_ns, std::uint64_t{INT64_MAX});
    slice.end_ns = slice.start_ns + call.wall_ns;
    auto& starts = seen_[{call.path, call.tid, call.wall_ns, slice.is_task}];
    const std::uint64_t skew = std::min(kSkewNs, call.wall_ns / 2);
    const auto same = starts.lower_bound(model::sub_saturating(slice.start_ns, skew));
    if (may_repeat && same != starts.end() && same->first <= slice.start_ns + skew) {
      const Slice& first = slices_[same->second];
      if (first.trace != slice.trace && first.root_of == nullptr) return same->second;
    }
    starts.emplace(slice.start_ns, slices_.size());
    slices_.push_back(slice);
    return slices_.size() - 1;
  }

  void place(Slice& slice) {
    const Slice* parent = slice.parent != kNoSlice ? &slices_[slice.parent] : nullptr;
    const bool is_span = slice.call->span && !slice.is_task;
    if (!is_span && fits(slice, slice.call->tid, nullptr)) return;
    if (parent != nullptr && parent->track >= kFirstSpareTid &&
        fits(slice, parent->track, parent)) {
      return;
    }
    std::int64_t track = kFirstSpareTid + spare_tracks_;
    if (!free_at_.empty() && free_at_.top().first <= slice.start_ns) {
      track = free_at_.top().second;
      free_at_.pop();
    } else {
      ++spare_tracks_;
    }
    free_at_.emplace(slice.end_ns, track);
    fits(slice, track, nullptr);
  }

  // Puts it on the track if it nests there, and directly in `parent` if that is given.
  bool fits(Slice& slice, std::int64_t track, const Slice* parent) {
    constexpr std::uint64_t kRoundingNs = 1000;
    std::vector<const Slice*>& open = open_[track];
    std::uint64_t start_ns = slice.start_ns;
    for (; !open.empty() && open.back()->end_ns <= slice.start_ns; open.pop_back()) {
      // speedscope takes two like slices that touch to be nested.
      if (open.back()->call->path == slice.call->path) {
        start_ns = std::max(start_ns, open.back()->end_ns + 1);
      }
    }
    const Slice* around = open.empty() ? nullptr : open.back();
    if (parent != nullptr && around != parent) return false;
    double limit = model::real(slice.end_ns) / 1000;
    if (around != nullptr) {
      const bool belongs = slice.is_task || around->is_task ||
                           sinks::lies_within(slice.call->path, around->call->path);
      if (!belongs || slice.end_ns > around->end_ns + kRoundingNs) return false;
      // It also confuses the ends of a recursion's calls, if those coincide.
      const Path& path = slice.call->path;
      const bool recurs = std::count(path.begin(), path.end(), path.back()) > 1;
      slice.end_ns = std::min(slice.end_ns, around->end_ns - (recurs ? 1 : 0));
      start_ns = std::max(start_ns, around->start_ns);
      limit = std::min(limit, around->ts() + around->dur());
    }
    slice.start_ns = std::min(start_ns, slice.end_ns);
    // A reader adds the two in floating point, which can put the end a little later.
    for (std::uint64_t step = 1; slice.end_ns > slice.start_ns && slice.ts() + slice.dur() > limit;
         step *= 2) {
      slice.end_ns -= std::min(step, slice.end_ns - slice.start_ns);
    }
    slice.track = track;
    open.push_back(&slice);
    return true;
  }

  using FreeAt = std::pair<std::uint64_t, std::int64_t>;

  std::vector<Slice> slices_;
  // By path, thread, length and kind, then by start.
  std::map<std::tuple<Path, std::int64_t, std::uint64_t, bool>,
           std::map<std::uint64_t, std::size_t>>
      seen_;
  std::map<std::int64_t, std::vector<const Slice*>> open_;
  std::priority_queue<FreeAt, std::vector<FreeAt>, std::greater<>> free_at_;  // Spare tracks.
  std::int64_t spare_tracks_ = 0;
};

void write_name(text::JsonWriter& json, const char* of, std::int64_t pid, std::int64_t tid,
                const std::string& name) {
  json.begin_object().key("ph").text("M").key("name").text(of);
  json.key("pid").signed_number(pid).key("tid").signed_number(tid);
  json.key("args").begin_object().key("name").text(name).end_object().end_object();
}

void write_slice(text::JsonWriter& json, const Slice& slice, const Snapshot& profile) {
  const TraceCall& call = *slice.call;
  json.begin_object().key("ph").text("X");
  json.key("name").text(text::display_name(call.path.back()) + (slice.is_task ? " (task)" : ""));
  json.key("cat").text(slice.is_task ? "task" : call.span ? "span" : "scope");
  json.key("pid").signed_number(slice.trace->pid).key("tid").signed_number(slice.track);
  json.key("ts").real(slice.ts()).key("dur").real(slice.dur());
  json.key("args").begin_object().key("path").text(text::display_path(call.path));
  if (slice.track != call.tid) json.key("tid").signed_number(call.tid);
  if (!call.tags.empty()) {
    json.key("tags").begin_object();
    for (const auto& [key, value] : call.tags) json.key(key).bytes(value);
    json.end_object();
  }
  if (!call.counters.empty()) {
    json.key("counters").begin_object();
    for (const auto& [event, count] : call.counters) json.key(event).number(count);
    json.end_object();
  }
  if (!call.estimated.empty()) {
    json.key("estimated").begin_array();
    for (const std::string& event : call.estimated) json.text(event);
    json.end_array();
  }
  if (call.omitted_ns > 0) json.key("omitted_ns").number(call.omitted_ns);
  if (const Trace* trace = slice.root_of) {
    if (trace->omitted.calls > 0) json.key("omitted_calls").number(trace->omitted.calls);
    json.key("cause").text(sinks::closing_sentence(*trace, profile));
  }
  json.end_object().end_object();
}

}  // namespace

std::string trace_report(const Snapshot& profile) {
  std::uint64_t first_ns = UINT64_MAX;
  std::vector<TraceCall> wholes;
  wholes.reserve(profile.traces.size());
  for (const Trace& trace : profile.traces) first_ns = std::min(first_ns, trace.start_unix_ns);
  std::map<std::int64_t, Tracks> processes;
  for (const Trace& trace : profile.traces) {
    processes[trace.pid].add(trace, wholes.emplace_back(sinks::whole_call(trace)),
                             trace.start_unix_ns - first_ns);
  }

  text::JsonWriter json;
  json.begin_object().key("traceEvents").begin_array();
  for (auto& [pid, tracks] : processes) {
    if (!profile.program.empty()) {
      write_name(json, "process_name", pid, 0, text::printable(profile.program));
    }
    std::set<std::int64_t> named;
    for (const Slice* slice : tracks.lay_out()) {
      const std::int64_t tid = slice->track;
      if (named.insert(tid).second) {
        write_name(json, "thread_name", pid, tid,
                   tid < kFirstSpareTid ? fmt::format("thread {}", tid)
                                        : fmt::format("spans {}", tid - kFirstSpareTid + 1));
      }
      write_slice(json, *slice, profile);
    }
  }
  json.end_array().key("displayTimeUnit").text("ns");
  json.key("otherData").begin_object().key("start_unix_ns").text(std::to_string(first_ns));
  return json.end_object().end_object().take() + '\n';
}

}  // namespace perfscope::cli
