// A list of event names, against the fake sysfs tree that run.sh makes.
#include <cstdint>
#include <cstdlib>

#include "sdk/base/system.h"
#include "sdk/kernel/events/event.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace perfscope;
  if (const char* root = std::getenv("FAKE_SYSFS")) base::sysfs_root = root;
  for (const kernel::Event& event :
       kernel::parse_events({{reinterpret_cast<const char*>(data), size}})) {
    // An event can either be opened, or says what to do.
    if (event.problem.ok() ? event.encodings.empty() : event.problem.remedy().empty()) std::abort();
    if (!event.problem.ok() || event.spelling.find('/') != std::string::npos) continue;
    // Its canonical name means the same.
    const kernel::Event again = kernel::parse_event(event.name);
    if (again.name != event.name || again.encodings.size() != event.encodings.size() ||
        again.encodings[0].config[0] != event.encodings[0].config[0]) {
      std::abort();
    }
  }
  return 0;
}
