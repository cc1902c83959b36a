#include "sdk/kernel/events/vendor.h"

#include <dlfcn.h>
#include <linux/perf_event.h>

#include <cstddef>

namespace perfscope::kernel {
namespace {

// As much of libpfm4's stable ABI as is needed, so that building takes no header of it.
struct PerfEncodeArgument {
  perf_event_attr* attr = nullptr;
  char** full_name = nullptr;
  std::size_t size = sizeof(PerfEncodeArgument);
  int index = 0;
  int cpu = 0;
  int flags = 0;
  int padding = 0;
};
constexpr int kUserLevel = 0x08;  // PFM_PLM3
constexpr int kPerfEventOs = 1;   // PFM_OS_PERF_EVENT

using Initialize = int (*)();
using Encode = int (*)(const char*, int, int, void*);

// The library stays loaded: the host may be using it too.
Encode load_encoder() {
  void* library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  const auto initialize = reinterpret_cast<Initialize>(dlsym(library, "pfm_initialize"));
  if (initialize == nullptr || initialize() != 0) return nullptr;
  return reinterpret_cast<Encode>(dlsym(library, "pfm_get_os_event_encoding"));
}

}  // namespace

VendorLookup encode_vendor_event(const std::string& name, Encoding& encoding) {
  static const Encode encode = load_encoder();
  if (encode == nullptr) return VendorLookup::kNoLibrary;
  perf_event_attr attr{};
  PerfEncodeArgument argument;
  argument.attr = &attr;
  if (encode(name.c_str(), kUserLevel, kPerfEventOs, &argument) != 0) return VendorLookup::kUnknown;
  encoding.type = attr.type;
  encoding.config[0] = attr.config;
  encoding.config[1] = attr.config1;
  encoding.config[2] = attr.config2;
  return VendorLookup::kFound;
}

}  // namespace perfscope::kernel
