#include "sdk/record/names/filter.h"

#include <algorithm>
#include <iterator>

#include "sdk/base/fence.h"
#include "sdk/base/mutex.h"
#include "sdk/record/calibration/drills.h"
#include "sdk/record/thread.h"

namespace perfscope::record {
namespace {

struct FilterVersion {
  config::NameFilter filter;
  const FilterVersion* earlier;  // Never freed, as a thread may still be reading it.
};
base::Shared<const FilterVersion*> latest_filter;

bool was_suspended(std::uint32_t name) {
  return std::find(std::begin(tables.suspended_names), std::end(tables.suspended_names), name) !=
         std::end(tables.suspended_names);
}

void renew_tag(std::uint32_t name) {
  const std::string_view text = tables.names.text(name);
  for (const NameSize size : kNameSizes) {
    if (text == drill_name(size)) return;
  }
  const std::uint32_t tag = filter_tag(text);
  if (tag == tables.names.tag(name) || was_suspended(name)) return;
  tables.names.set_tag(name, tag);
  if (was_suspended(name)) tables.names.set_tag(name, kSilenced);  // By another thread, just now.
}

// The registry's lock keeps each listed state's memory in place.
void spoil_silenced_nodes() {
  const base::Lock lock(process->registry);
  for (Thread* thread = process->threads; thread != nullptr; thread = thread->next) {
    for (Node* node = thread->published.nodes.acquire(); node != nullptr; node = node->next) {
      if (is_silenced_since(node->key)) node->source.publish(kStaleSource);
    }
  }
}

}  // namespace

base::Shared<std::uint32_t> filter_version;

std::uint32_t filter_tag(std::string_view name) {
  const FilterVersion* latest = latest_filter.acquire();
  return latest != nullptr && latest->filter.silences(name) ? kSilenced : 0;
}

void set_filter(const config::NameFilter& filter) {
  const FilterVersion* before = latest_filter.get();
  if (before != nullptr ? filter == before->filter : filter == config::NameFilter()) return;
  const auto* now = new FilterVersion{filter, before};
  {
    // A new name gets its tag under this lock too.
    const base::Lock lock(process->writer.mutex);
    latest_filter.publish(now);
    for (std::uint32_t name = 1; name <= tables.names.size(); ++name) renew_tag(name);
  }
  filter_version.publish(filter_version.get() + 1);
  base::store_load_fence();
  spoil_silenced_nodes();
}

// Of the two fences one comes first. So either this sees the new tag, or the change sees the node.
void check_new_node(Node& node) {
  base::store_load_fence();
  if (is_silenced_since(node.key)) node.source.set(kStaleSource);
}

// An exchange, so that a change's write cannot be lost. One that it finds brings its tag along.
void set_source(Node& node, std::uint32_t source) {
  auto* word = reinterpret_cast<std::uint32_t*>(&node.source);
  if (__atomic_exchange_n(word, source, __ATOMIC_ACQUIRE) == kStaleSource &&
      is_silenced_since(node.key)) {
    node.source.set(kStaleSource);
  }
}

}  // namespace perfscope::record
