// The library's life in a process: load, start, threads, fork and exit.
//
// Whatever needs malloc, such as parsing the settings, is done at load, before main. Starting is
// left to the first scope and allocates nothing, so that scope may be inside an allocator or a
// signal handler. Two rare cases are the exception: the environment has changed since the load, or
// this is a forked child that needs a flusher or an observer.
#pragma once

#include <perfscope/options.h>
#include <perfscope/sink.h>

#include <memory>

#include "sdk/runtime/exporter.h"

namespace perfscope::runtime {

// Gives the calling thread its state, starting the library if need be. If it cannot have any just
// now, the result is false and, with `for_scope`, a dropped call is counted.
bool attach(bool for_scope) noexcept;

// Whether a call that takes the library's locks would come from under one of them.
bool is_reentry();

// All of the rest run inside base::LibraryWork.

// Starts recording, and gives the exporter; null if the library is off.
Exporter* started_exporter();

// Null if nothing is observed. It stays the same once recording has started.
observe::Observer* current_observer();

// For the flusher. A program that is observed may never enter a scope, so this may start recording.
bool has_something_to_flush();

Status configure(const Options& options);

SinkId add_sink(std::unique_ptr<Sink> sink);
bool remove_sink(SinkId id);

ByName<EventStatus> describe_events();

// From now on there is no report unless a sink is named or added.
void drop_default_sink();

Status shut_down();

}  // namespace perfscope::runtime
