// The CPU vendors' own event names, through libpfm4, which is loaded when first needed.
#pragma once

#include <string>

#include "sdk/kernel/events/event.h"

namespace perfscope::kernel {

enum class VendorLookup { kFound, kUnknown, kNoLibrary };

// Encodes a name such as "inst_retired.any_p" or "skl::INST_RETIRED:ANY_P".
VendorLookup encode_vendor_event(const std::string& name, Encoding& encoding);

}  // namespace perfscope::kernel
