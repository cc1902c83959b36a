#include "sdk/record/registry.h"

#include "sdk/base/mutex.h"

namespace perfscope::record {
namespace {

constexpr unsigned kSparesToKeep = 4;

Thread* make_thread_state() {
  const kernel::Plan& plan = *tables.plan;
  base::Arena<base::AtFork::kWiped> arena;
  auto* thread = arena.make_array<Thread>(1);
  auto* groups = arena.make_array<kernel::Group>(plan.group_count);
  auto* handles = arena.make_array<kernel::Handle>(plan.handle_count);
  auto* one_time = arena.make_array<std::int64_t>(plan.slot_count);
  if (thread == nullptr || groups == nullptr || handles == nullptr || one_time == nullptr) {
    arena.release();
    return nullptr;
  }
  thread->exists = true;
  thread->counters = {&plan, groups, handles};
  thread->one_time = one_time;
  thread->arena = arena;
  return thread;
}

}  // namespace

Thread* take_thread_state() {
  {
    const base::Lock lock(process->registry);
    if (Thread* thread = process->spare) {
      process->spare = thread->next_spare;
      return thread;
    }
  }
  Thread* thread = make_thread_state();
  if (thread != nullptr) {
    const base::Lock lock(process->registry);
    thread->next = process->threads;
    process->threads = thread;
  }
  return thread;
}

void return_thread_state(Thread& thread) {
  const base::Lock lock(process->registry);
  thread.next_spare = process->spare;
  process->spare = &thread;
}

std::vector<Thread*> list_thread_states() {
  Thread* first = nullptr;
  {
    const base::Lock lock(process->registry);
    first = process->threads;
  }
  // Others only add at the head, so the rest of the list stands still.
  std::vector<Thread*> threads;
  for (Thread* thread = first; thread != nullptr; thread = thread->next) threads.push_back(thread);
  return threads;
}

Thread* unlist_surplus_states() {
  const base::Lock lock(process->registry);
  Thread** cut = &process->spare;
  for (unsigned kept = 0; kept < kSparesToKeep && *cut != nullptr; ++kept) {
    cut = &(*cut)->next_spare;
  }
  Thread* surplus = *cut;
  if (surplus == nullptr) return nullptr;
  *cut = nullptr;
  for (Thread* thread = surplus; thread != nullptr; thread = thread->next_spare) {
    thread->is_surplus = true;
  }
  for (Thread** link = &process->threads; *link != nullptr;) {
    if ((*link)->is_surplus) {
      *link = (*link)->next;
    } else {
      link = &(*link)->next;
    }
  }
  return surplus;
}

}  // namespace perfscope::record
