// Seeded properties of the settings parser.
#include "sdk/config/environment.h"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <cctype>
#include <random>

#include "sdk/base/text.h"

namespace perfscope::config {
namespace {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

// The same items, as different people might type them.
class Typist {
 public:
  explicit Typist(unsigned seed) : random_(seed) {}

  std::string spaced(const std::string& text) {
    return std::string(random_() % 3, ' ') + text + std::string(random_() % 2, '\t');
  }
  std::string word(std::string text) {
    for (char& c : text) c = static_cast<char>(random_() % 2 == 0 ? std::toupper(c) : c);
    return spaced(text);
  }
  std::string list(const Strings& items) {
    std::string text(random_() % 2, ',');
    for (const std::string& item : items) {
      text += spaced(item) + std::string(1 + random_() % 2, ',');
    }
    return text;
  }
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

 private:
  std::mt19937 random_;
};

TEST(Environment, CaseSpacesAndEmptyItemsChangeNothing) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Typist type(seed);
    const unsigned tenths = 1 + type.below(999);
    const std::string decimal = std::to_string(tenths / 10) + "." + std::to_string(tenths % 10);
    std::vector<Status> problems;
    const Options options = parse_environment(
        {{"PERFSCOPE", type.word("on")},
         {"PERFSCOPE_BUDGET", type.spaced(decimal) + "%"},
         {"PERFSCOPE_INTERVAL", decimal + type.word("m")},
         {"PERFSCOPE_READ", type.word("syscall")},
         {"PERFSCOPE_TIMING", type.word("budget")},
         {"PERFSCOPE_PER_THREAD", type.spaced("")},
         {"PERFSCOPE_EVENTS", type.list({"cycles", "cpu/event=1,umask=2/k", "cs"})},
         {"PERFSCOPE_SINKS", type.list({type.word("text"), type.word("jsonl") + ":/Log:1/%p"})},
         {"PERFSCOPE_LABELS", type.list({"Zone = eu 1", "query=a=b"})},
         {"PERFSCOPE_LIMITS", type.list({type.word("depth") + "=" + std::to_string(tenths)})}},
        problems);
    SCOPED_TRACE(seed);
    ASSERT_TRUE(problems.empty()) << problems[0].message();
    EXPECT_EQ(options.enabled, true);
    EXPECT_NEAR(options.budget.value(), tenths / 1000.0, 1e-12);
    EXPECT_TRUE(options.interval == tenths * 6s);
    EXPECT_TRUE(options.timing == TimingMode::kBudget);
    EXPECT_TRUE(options.read == ReadMethod::kSyscall && !options.per_thread);
    EXPECT_EQ(options.events, (Strings{"cycles", "cpu/event=1,umask=2/k", "cs"}));
    EXPECT_EQ(options.sinks, (Strings{"text", "jsonl:/Log:1/%p"}));
    EXPECT_EQ(options.labels, (decltype(options.labels){{"Zone", "eu 1"}, {"query", "a=b"}}));
    EXPECT_EQ(options.limits.depth, tenths);
  }
}

TEST(Environment, OneSlipInANameSuggestsThatName) {
  const Strings names = {"PERFSCOPE_EVENTS", "PERFSCOPE_BUDGET", "PERFSCOPE_INTERVAL",
                         "PERFSCOPE_FILTER"};
  for (unsigned seed = 0; seed < 200; ++seed) {
    Typist type(seed);
    const std::string& name = names[type.below(4)];
    std::string slip = name;
    const std::size_t at = 10 + type.below(5);
    if (seed % 3 == 0) slip.erase(at, 1);
    if (seed % 3 == 1) slip.insert(at, "Q");
    if (seed % 3 == 2) std::swap(slip[at], slip[at + 1]);
    std::vector<Status> problems;
    parse_environment({{slip, "x"}}, problems);
    ASSERT_EQ(problems.size(), 1);
    EXPECT_EQ(problems[0].message(),
              base::quote(slip) + " is not a setting; did you mean " + base::quote(name) + "?");
  }
}

TEST(Environment, ABadItemIsQuotedWithARemedyAndSparesItsNeighbours) {
  const char* cases[][3] = {
      {"PERFSCOPE", "of", "'off'"},
      {"PERFSCOPE_BUDGET", "5", "'5%'"},
      {"PERFSCOPE_BUDGET", "150%", "100%"},
      {"PERFSCOPE_BUDGET", "1,5%", "'1%'"},
      {"PERFSCOPE_INTERVAL", "-1s", "'10s'"},
      {"PERFSCOPE_INTERVAL", "1.2.3s", "'10s'"},
      {"PERFSCOPE_INTERVAL", "5mz", "'5ms'"},
      {"PERFSCOPE_INTERVAL", "10ns", "'1ms'"},
      {"PERFSCOPE_READ", "rdpcm", "'rdpmc'"},
      {"PERFSCOPE_SINKS", "json:/x", "'jsonl'"},
      {"PERFSCOPE_LABELS", "alone", "key=value"},
      {"PERFSCOPE_LIMITS", "path=5", "'paths'"},
      {"PERFSCOPE_LIMITS", "depth=0", "from 1 to"},
  };
  for (const auto& [name, value, remedy] : cases) {
    std::vector<Status> problems;
    const Options options =
        parse_environment({{name, value}, {"PERFSCOPE_FILTER", "kept"}}, problems);
    ASSERT_EQ(problems.size(), 1) << value;
    EXPECT_NE(problems[0].cause().find(base::quote(value)), std::string::npos)
        << problems[0].cause();
    EXPECT_NE(problems[0].remedy().find(remedy), std::string::npos) << problems[0].remedy();
    EXPECT_EQ(options.filter, Strings{"kept"});
  }
  std::vector<Status> problems;
  EXPECT_EQ(parse_environment({{"PERFSCOPE_SINKS", "txt,text"}}, problems).sinks, Strings{"text"});
}

TEST(Filter, GlobsAgreeWithTheCLibrarys) {
  const Strings pieces = {"a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "\\*"};
  for (unsigned seed = 0; seed < 5000; ++seed) {
    Typist type(seed);
    std::string pattern;
    std::string text;
    for (unsigned i = type.below(6); i > 0; --i) pattern += pieces[type.below(8)];
    for (unsigned i = type.below(6); i > 0; --i) text += "abc*"[type.below(4)];
    ASSERT_EQ(base::matches_glob(pattern, text), fnmatch(pattern.c_str(), text.c_str(), 0) == 0)
        << pattern << " on " << text;
  }
}

TEST(Environment, ARateInKilohertzIsExact) {
  std::vector<Status> problems;
  EXPECT_EQ(parse_environment({{"PERFSCOPE_SAMPLE_HZ", "2.01kHz"}}, problems).sample_hz, 2010U);
  EXPECT_EQ(parse_environment({{"PERFSCOPE_SAMPLE_HZ", "1.001k"}}, problems).sample_hz, 1001U);
}

}  // namespace
}  // namespace perfscope::config
