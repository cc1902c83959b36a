#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "tests/support/scenario.h"
#include "tests/support/seccomp.h"

namespace perfscope::test {
namespace {

std::map<std::string, void (*)()>& scenarios() {
  static std::map<std::string, void (*)()> all;
  return all;
}

std::vector<std::string> arguments;

}  // namespace

Scenario::Scenario(const char* name, void (*body)()) { scenarios()[name] = body; }

std::string argument(int index) { return arguments.at(static_cast<std::size_t>(index)); }

long number(int index) { return std::stol(argument(index)); }

}  // namespace perfscope::test

int main(int argc, char** argv) {
  using perfscope::test::scenarios;
  if (argc < 2 || scenarios().count(argv[1]) == 0) {
    for (const auto& [name, body] : scenarios()) {
      std::fprintf(stderr, "%s %s\n", argv[0], name.c_str());
    }
    return 2;
  }
  perfscope::test::arguments.assign(argv + 2, argv + argc);
  perfscope::test::forbid_counter_reset();
  scenarios()[argv[1]]();
  return 0;
}
