// Built twice, with two names of one length, so that either can take the other's address.
#include <perfscope/scope.h>

#ifndef PLUGIN_NAME
#define PLUGIN_NAME "alpha"
#endif

// An inline function's statics could pin the plug-in in memory.
inline void shared_helper() { PERF_SCOPE("helper"); }

extern "C" __attribute__((visibility("default"))) void run_plugin() {
  PERF_SCOPE(PLUGIN_NAME);
  shared_helper();
}
