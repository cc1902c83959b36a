// The library's state in a process, and the steps that bring it into line with the settings.
//
// Whatever needs malloc, such as parsing the settings, is done at load, before main. Starting is
// left to the first scope, which may be inside an allocator or a signal handler, and so usually
// allocates nothing. It does if it starts the flusher, if a variable has been set since the load,
// or in a forked child that needs an observer. So a scope in a signal handler never does those, and
// where the allocator is the host's own, the flusher starts at load.
#pragma once

#include <pthread.h>

#include <atomic>
#include <vector>

#include "sdk/record/process.h"
#include "sdk/runtime/configuration.h"
#include "sdk/runtime/exporter.h"
#include "sdk/runtime/observation.h"

namespace perfscope::runtime {

// What a fork wipes, so that a child starts afresh however it was made.
struct ProcessState {
  record::Process process;
  pthread_mutex_t mutex;  // Guards the flags, and the variables below.
  // Hints between first scopes and the mutex's holders. They order nothing.
  std::atomic<bool> is_held_by_scope;
  std::atomic<bool> is_holder_stuck;    // A scope has given up waiting for it.
  std::atomic<bool> has_refused_scope;  // So there is a drop to report, even if nothing started.
  // Those under way. It rises with the mutex held, so a holder that sees 0 can change the settings
  // before any child inherits them.
  std::atomic<unsigned> forks;
  bool is_claimed;  // What the parent left behind has been dealt with.
  bool has_exporter;
  Observation observation;
};

// None of these has a destructor: scopes may come at any point of the exit.
extern ProcessState* state;  // Null if the library is off, or not loaded yet.
extern Configuration* configuration;
extern Exporter* exporter;
extern std::atomic<Exporter*> paused_at_fork;  // A child takes over its sinks.
extern bool default_sink;

inline bool is_started() { return state->process.start_ticks != 0; }
inline bool is_stopped() { return (record::mode & record::kStopped) != 0; }

// Whether a call that takes the library's locks would come from under one of them.
bool is_reentry();

// All of the rest run inside base::LibraryWork.

class StateLock {
 public:
  StateLock();

  // For a first scope, which may hold the allocator's lock while configure() or the like holds this
  // one and waits for memory. Rather than deadlock, it goes without: see is_held().
  struct ForScope {};
  explicit StateLock(ForScope);

  StateLock(const StateLock&) = delete;
  StateLock& operator=(const StateLock&) = delete;
  ~StateLock();

  bool is_held() const { return is_held_; }

 private:
  bool is_held_ = true;
};

// The exporter, if anything was recorded. With `stop_threads`, the flusher and the observer end.
Exporter* exporter_for_the_end(bool stop_threads);

// These need a StateLock.

Exporter& the_exporter();

// Brings the exporter into line with the settings. With no interval, nothing needs it yet.
Status apply_settings();

// Takes up the variables that the host has set since the load.
void follow_environment();

// Observing begins at once, but fixes no setting: until recording starts, a change begins it anew.
// The sampling rate can change at any time.
std::vector<Status> follow_observe_config();

// Lays `options` over those of earlier calls, and brings everything into line with the settings.
std::vector<Status> reconfigure(const Options& options);

// The process's one-time work, but for what fixes the settings.
const kernel::Plan& prepare();

// Whether start() may call malloc.
bool would_start_allocate();

// Starts recording, unless the library is off.
bool start();

}  // namespace perfscope::runtime
