// libperfscope_preload.so: the library, for a program that was built without it. If the program
// has a copy after all, this one stays off and only tells that one of new threads.
#include <link.h>

#include <cstring>

#include "sdk/base/note.h"
#include "sdk/preload/wrap.h"
#include "sdk/runtime/observation.h"

namespace perfscope {
namespace {

// Set at load. Threads that other libraries' constructors create earlier are found later.
std::atomic<preload::ThreadHook> hook{perfscope_thread_hook};

bool contains(const dl_phdr_info& module, const void* address) {
  for (int i = 0; i < module.dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = module.dlpi_phdr[i];
    const auto inside = reinterpret_cast<ElfW(Addr)>(address) - module.dlpi_addr - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && inside < segment.p_memsz) return true;
  }
  return false;
}

int take_hook_of(dl_phdr_info* module, std::size_t /*size*/, void* /*context*/) {
  if (contains(*module, &hook)) return 0;
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = module->dlpi_phdr[i];
    if (segment.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const char*>(module->dlpi_addr + segment.p_vaddr);
    if (const auto at = base::find_library_note({notes, segment.p_memsz})) {
      Elf64_Sword distance = 0;
      std::memcpy(&distance, notes + *at, sizeof distance);
      hook = reinterpret_cast<preload::ThreadHook>(const_cast<char*>(notes + *at + distance));
      return 1;
    }
  }
  return 0;
}

}  // namespace

bool runtime::is_spare_copy() { return dl_iterate_phdr(take_hook_of, nullptr) != 0; }

}  // namespace perfscope

extern "C" PERFSCOPE_API int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                            void* (*routine)(void*), void* argument) noexcept {
  return perfscope::preload::create_thread(thread, attributes,
                                           {perfscope::hook, routine, argument});
}
