#include "sdk/config/config_file.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

namespace perfscope::config {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

class ConfigFileTest : public testing::Test {
 protected:
  Lines take(ConfigFile::Contents contents) {
    const auto check = [&](const std::string& /*variable*/, const Options& all) {
      return is_running_ && all.budget != 0.02 ? Status::error("too late", "restart") : Status();
    };
    Lines messages;
    for (const Status& problem : file_.take(std::move(contents), check)) {
      messages.push_back(problem.cause());
    }
    return messages;
  }
  Lines write(const std::string& text) {
    std::ofstream(file_.path()) << text;
    return take(ConfigFile::read(file_.path()));
  }
  void TearDown() override { unlink(file_.path().c_str()); }

  ConfigFile file_{testing::TempDir() + "100%perfscope.env"};
  bool is_running_ = false;
};

TEST_F(ConfigFileTest, ReadsLinesHoweverPeopleTypeAndSaveThem) {
  for (const char* text : {
           "PERFSCOPE_INTERVAL=2s\nPERFSCOPE_FILTER=a b,-c\n",
           "\xEF\xBB\xBFPERFSCOPE_INTERVAL=2s\r\n\r\nPERFSCOPE_FILTER=a b,-c",
           "  export PERFSCOPE_INTERVAL = \"2s\"  # Why.\nperfscope_filter='a b,-c'\n",
           "# PERFSCOPE_INTERVAL=9s\n; x\nPERFSCOPE_INTERVAL=2s # Why.\nPERFSCOPE_FILTER=a "
           "b,\\\r\n  -c\n",
           "KEY=\"-----BEGIN\nPERFSCOPE_INTERVAL=9s\nsecret\nPERFSCOPE_INTERVAL=2s\nPERFSCOPE_"
           "FILTER=a b,-c",
       }) {
    write("");
    EXPECT_EQ(write(text), Lines()) << text;
    EXPECT_EQ(file_.options().interval, 2s) << text;
    EXPECT_EQ(file_.options().filter, (Lines{"a b", "-c"})) << text;
  }
  write(R"(PERFSCOPE_LABELS="say=\"hi\" #1 \d")");
  EXPECT_EQ(file_.options().labels.at("say"), R"("hi" #1 \d)");
}

TEST_F(ConfigFileTest, ACommentAfterAnEmptyValueIsNotTheValue) {
  EXPECT_EQ(write("PERFSCOPE_FILTER= # Keep all.\nPERFSCOPE_INTERVAL=\t# None."), Lines());
  EXPECT_EQ(file_.options().filter, Lines());
  write("PERFSCOPE_FILTER=#1");  // As in a shell, a comment needs a space before it.
  EXPECT_EQ(file_.options().filter, Lines{"#1"});
}

TEST_F(ConfigFileTest, ABadLineIsNamedOnceAndTheLastGoodValueStays) {
  write("PERFSCOPE_INTERVAL=2s");
  for (const std::string bad :
       {"PERFSCOPE_INTERVAL=soon", "PERFSCOPE_INTERVAL: 3s", "PERFSCOPE_INTERVAL",
        "PERFSCOPE_INTERVAL=\"3s", "PERFSCOPE_INTERVAL='3'ms"}) {
    const Lines said = write("# First.\n" + bad + "\nPERFSCOPE_TIMEOUT=1s\n");
    ASSERT_EQ(said.size(), 1U) << bad;
    EXPECT_EQ(said[0].rfind("PERFSCOPE_CONFIG, line 2: ", 0), 0U) << said[0];
    EXPECT_EQ(write("PERFSCOPE_TIMEOUT=4s\n\n\n" + bad), Lines()) << bad;
    EXPECT_EQ(file_.options().interval, 2s) << bad;
    EXPECT_EQ(file_.options().timeout, 4s) << bad;
    write("PERFSCOPE_INTERVAL=2s");
  }
  EXPECT_EQ(write("PERFSCOPE_INTERVAL=5s\nPERFSCOPE_INTERVAL=6\nPERFSCOPE_INTRVAL=1s\n"
                  "Environment=x\nset PERFSCOPE_TIMEOUT=1s\nPERFSCOPE_CONFIG=other")
                .size(),
            4U);
  EXPECT_EQ(file_.options().interval, 5s);
}

TEST_F(ConfigFileTest, ALineOrAFileThatGoesUnsetsWhatMayChange) {
  write("PERFSCOPE_BUDGET=2%\nPERFSCOPE_INTERVAL=2s\nPERFSCOPE_TIMEOUT=1s");
  is_running_ = true;
  EXPECT_EQ(write("PERFSCOPE_BUDGET=3%\nPERFSCOPE_INTERVAL=\nPERFSCOPE_TIMEOUT=1s"),
            Lines{"PERFSCOPE_CONFIG, line 1: too late"});
  EXPECT_FALSE(file_.options().interval);
  unlink(file_.path().c_str());
  EXPECT_EQ(take(ConfigFile::read(file_.path())),
            Lines{"PERFSCOPE_CONFIG, a line that has gone: too late"});
  EXPECT_FALSE(file_.options().timeout);
  EXPECT_EQ(file_.options().budget, 0.02);
  EXPECT_FALSE(file_.is_news(ConfigFile::read(file_.path())));
}

TEST_F(ConfigFileTest, AFileThatCannotBeReadChangesNothing) {
  write("PERFSCOPE_INTERVAL=2s");
  const auto expect = [&](const Lines& said, const char* words) {
    ASSERT_EQ(said.size(), 1U) << words;
    EXPECT_NE(said[0].find(words), std::string::npos) << said[0];
    EXPECT_EQ(file_.options().interval, 2s);
  };
  expect(write(std::string("\xFF\xFEP\0E\0", 6)), "UTF-16");
  expect(write(std::string(ConfigFile::kMostBytes + 1, '\n')), "larger than 1 MiB");
  unlink(file_.path().c_str());
  ASSERT_EQ(mkfifo(file_.path().c_str(), 0600), 0);
  expect(take(ConfigFile::read(file_.path())), "not a regular file");
}

}  // namespace
}  // namespace perfscope::config
