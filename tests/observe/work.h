// Functions to sample and to probe. They have C names and are never inlined or cloned.
#pragma once

#if defined(__clang__)
#define PROBED extern "C" [[gnu::noinline]]
#else
#define PROBED extern "C" [[gnu::noipa]]
#endif

// Each spins for this much of the thread's CPU time, nearly all of it in its own code.
PROBED void spin_heavy(long microseconds);
PROBED void spin_light(long microseconds);

PROBED void mark_a();
PROBED void mark_b();

// A third as long as spin_briefly(), by count of steps.
PROBED void spin_very_briefly();
PROBED void spin_briefly();
