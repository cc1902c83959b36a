// Why some threads were not observed, or not from their start, in words.
#pragma once

#include <perfscope/status.h>

#include <cstdint>

#include "sdk/sample/layout.h"

namespace perfscope::sample {

// Why a thread last went without a sampler; if none has, what the layout itself leaves out.
Status explain_missing_samplers(const Layout& layout);

Status explain_blindness();  // See ThreadFinder::is_blind().
Status explain_late_threads(std::uint64_t count);

// One Status for two, either of which may be ok.
Status both(const Status& first, const Status& second);

}  // namespace perfscope::sample
