#include "sdk/config/sample_signal.h"

#include <csignal>
#include <utility>

#include "sdk/base/text.h"

namespace perfscope::config {
namespace {

constexpr std::pair<int, std::string_view> kSampleSignals[] = {{SIGURG, "SIGURG"},
                                                               {SIGPROF, "SIGPROF"},
                                                               {SIGVTALRM, "SIGVTALRM"},
                                                               {SIGUSR1, "SIGUSR1"},
                                                               {SIGUSR2, "SIGUSR2"}};

}  // namespace

std::string signal_name(int signal) {
  for (const auto& [number, name] : kSampleSignals) {
    if (number == signal) return std::string(name);
  }
  if (signal < SIGRTMIN || signal > SIGRTMAX) return "";
  return signal == SIGRTMIN ? "SIGRTMIN" : "SIGRTMIN+" + std::to_string(signal - SIGRTMIN);
}

bool can_sample_by(int signal) { return !signal_name(signal).empty(); }

std::optional<int> parse_sample_signal(std::string_view text) {
  const std::string word = base::lower(text);
  if (word == "off" || word == "false" || word == "no" || word == "none" || word == "0") return 0;
  // By default this one is ignored. So it cannot end a program that resets its handlers.
  if (word == "on" || word == "true" || word == "yes" || word == "1") return SIGURG;
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    const std::string name = base::lower(signal_name(signal));
    if (!name.empty() && (word == name || "sig" + word == name || word == std::to_string(signal))) {
      return signal;
    }
  }
  return std::nullopt;
}

}  // namespace perfscope::config
