// The filter of names, which can change while threads record. The fast path never looks at it.
//
// A name's tag says whether it is silenced, and run-time names and spans read that at each call. A
// site cannot be reached, so it has to find out by itself:
//   - One that records matches its node's `source`. A change spoils that word in every node of a
//     silenced name, on all threads, which sends the site to the slow path.
//   - One that is silenced takes the slow path anyway, and compares the filter's version there.
// A call that is open ends as it began, so each is counted once or not at all.
#pragma once

#include <cstdint>
#include <string_view>

#include "sdk/base/compiler.h"
#include "sdk/config/name_filter.h"
#include "sdk/record/node.h"

namespace perfscope::record {

// Rises after each change has reached the tags. A site acquires it before it reads a tag.
extern __attribute__((visibility("hidden"))) base::Shared<std::uint32_t> filter_version;

// One caller at a time. It allocates only if the filter differs from the one in force. Every call
// that begins after it has returned follows the new one.
void set_filter(const config::NameFilter& filter);

// kSilenced or 0.
std::uint32_t filter_tag(std::string_view name);

// Sets a node's `source`, unless its name has been silenced meanwhile.
void set_source(Node& node, std::uint32_t source);

// For a node that has just been published, which a change may have passed by.
void check_new_node(Node& node);

}  // namespace perfscope::record
