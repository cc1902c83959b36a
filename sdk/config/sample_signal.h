// PERFSCOPE_SAMPLE_SIGNAL: the signals that can be sampled by, and their names.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perfscope::config {

// Whether the kernel and the C library leave this signal to programs, for any purpose.
bool can_sample_by(int signal);

// "SIGPROF", "prof", "SIGRTMIN+3" or a number; "on" is SIGURG, and "off" is 0. Nothing unless it is
// 0 or can_sample_by() it.
std::optional<int> parse_sample_signal(std::string_view text);

std::string signal_name(int signal);

inline constexpr const char* kSampleSignalAdvice =
    "give 'on', or one of SIGURG, SIGPROF, SIGVTALRM, SIGUSR1, SIGUSR2 and SIGRTMIN+N";

}  // namespace perfscope::config
