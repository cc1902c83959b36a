#include "sdk/base/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "sdk/base/system.h"

namespace perfscope::base {
namespace {

// Chunks double, so that a thread with many paths needs few mappings.
constexpr std::size_t kFirstChunk = std::size_t{64} << 10;
constexpr std::size_t kLargestChunk = std::size_t{4} << 20;

constexpr std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) & ~(step - 1);
}

}  // namespace

void* map_memory(std::size_t bytes, AtFork at_fork) {
  const KeepErrno keep_errno;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  if (at_fork == AtFork::kWiped) madvise(memory, bytes, MADV_WIPEONFORK);
  // A huge page would turn the first touch of a sparse table into two megabytes.
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return memory;
}

template <AtFork kAtFork>
void* Arena<kAtFork>::allocate(std::size_t bytes, std::size_t alignment) {
  std::size_t offset = round_up(used_, alignment);
  if (last_ == nullptr || offset + bytes > last_->bytes) {
    offset = round_up(sizeof(Chunk), alignment);
    const std::size_t size =
        std::max(last_ == nullptr ? kFirstChunk : std::min(2 * last_->bytes, kLargestChunk),
                 round_up(offset + bytes, kFirstChunk));
    void* memory = map_memory(size, kAtFork);
    if (memory == nullptr) return nullptr;
    last_ = new (memory) Chunk{last_, size};
  }
  used_ = offset + bytes;
  return reinterpret_cast<char*>(last_) + offset;
}

template <AtFork kAtFork>
void Arena<kAtFork>::release() {
  const KeepErrno keep_errno;
  Chunk* chunk = last_;
  *this = {};
  while (chunk != nullptr) {
    const Chunk header = *chunk;
    munmap(chunk, header.bytes);
    chunk = header.previous;
  }
}

template class Arena<AtFork::kWiped>;
template class Arena<AtFork::kKept>;

}  // namespace perfscope::base
