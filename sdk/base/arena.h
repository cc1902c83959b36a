// Memory straight from the kernel. It never touches malloc, so it serves inside an allocator or a
// signal handler, and it outlives every destructor.
#pragma once

#include <cstddef>
#include <new>

namespace perfscope::base {

enum class AtFork {
  kWiped,  // A child finds zeros. This is how any kind of fork is noticed.
  kKept,
};

// Zeroed memory, or null. A page takes no memory until it is touched.
void* map_memory(std::size_t bytes, AtFork at_fork);

template <typename T>
T* map_array(std::size_t count, AtFork at_fork) {
  return static_cast<T*>(map_memory(count * sizeof(T), at_fork));
}

// A bump allocator for one thread at a time. All zeros is a valid empty arena.
template <AtFork kAtFork>
class Arena {
 public:
  // Zeroed memory, or null. `alignment` is a power of two, at most 4096.
  void* allocate(std::size_t bytes, std::size_t alignment);

  template <typename T>
  T* make_array(std::size_t count) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
    T* array = static_cast<T*>(allocate(count * sizeof(T), alignof(T)));
    for (std::size_t i = 0; array != nullptr && i < count; ++i) new (array + i) T();
    return array;
  }

  // Unmaps everything. The arena itself may live in that memory.
  void release();

 private:
  struct Chunk {
    Chunk* previous;
    std::size_t bytes;
  };

  Chunk* last_ = nullptr;
  std::size_t used_ = 0;  // Of last_.
};

}  // namespace perfscope::base
