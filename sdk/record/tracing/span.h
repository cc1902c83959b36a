// Spans. An open one is a holder, in the pool of cells, where the collector finds it. The thread
// that ends it books it, in a node that hangs in its root's table as a task's does.
//
// A span that is not recorded has its parent's context. These take a claimed thread, whose
// `current` was `innermost`, and leave it claimed.
#pragma once

#include <cstdint>
#include <string_view>

#include "sdk/record/thread.h"
#include "sdk/trace/tag.h"

namespace perfscope::record {

perfscope_context begin_span(Thread& thread, Node& innermost, std::string_view name,
                             perfscope_context parent) noexcept;

void end_span(Thread& thread, Node& innermost, perfscope_context span,
              perfscope_context parent) noexcept;

// A whole span, which has lasted `ns` until now.
void record_span(Thread& thread, Node& innermost, std::string_view name, std::uint64_t ns,
                 perfscope_context parent) noexcept;

void tag_span(Thread& thread, Node& innermost, perfscope_context span, std::string_view key,
              const trace::TagValue& value) noexcept;

// Ends a span on a thread that cannot record.
void discard_span(perfscope_context span) noexcept;

}  // namespace perfscope::record
