// The ring in which the kernel leaves an event's records. It has one reader at a time.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <vector>

namespace perfscope::kernel {

struct Record {
  std::uint64_t position = 0;  // In bytes since the ring began.
  std::uint32_t type = 0;
  std::uint16_t misc = 0;
  std::vector<std::uint64_t> words;  // What follows the header.
};

class Ring {
 public:
  // `page` is followed by data pages.
  explicit Ring(perf_event_mmap_page* page) : page_(page) {}

  // Every record before this position is complete.
  std::uint64_t head() const { return __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE); }
  std::uint64_t tail() const { return page_->data_tail; }
  std::uint64_t size() const { return page_->data_size; }

  // Copies out the oldest record and gives its room back; false if there is none before `end`.
  // A sample may end with `stack_room` bytes for a stack, of which only the filled part is copied.
  bool take(std::uint64_t end, Record& record, std::uint64_t stack_room = 0);

  // Gives back the room of all records before `position`, unread.
  void skip_to(std::uint64_t position) {
    __atomic_store_n(&page_->data_tail, position, __ATOMIC_RELEASE);
  }

 private:
  perf_event_mmap_page* page_;
};

}  // namespace perfscope::kernel
