// The reader against the grammar of RFC 8259.
#include "sdk/cli/input/json_reader.h"

#include <gtest/gtest.h>

namespace perfscope::cli {
namespace {

bool is_json(const std::string& text) {
  JsonReader json(text);
  json.skip_value();
  return !json.fault() && json.position() == text.size();
}

TEST(JsonReader, TakesWhatTheGrammarAllows) {
  for (const char* text : {"0", "-0", "-12.50e+3", "1E9", "true", "false", "null", R"("")", "[]",
                           "{}", " [ 1 ,\t{ \"a\"\r\n: [ ] } ]", "\"\x7F\xFF\""}) {
    EXPECT_TRUE(is_json(text)) << text;
  }
}

TEST(JsonReader, RefusesWhatItDoesNot) {
  for (const char* text :
       {"",          "01",          "+1",          "-",           "1.",
        ".5",        "1e",          "NaN",         "tru",         "nul",
        "[1,]",      "[,1]",        "[1 2]",       "[1}",         R"({"a"})",
        R"({"a":})", R"({"a":1,})", "{a:1}",       "'a'",         "\"\n\"",
        R"("\x41")", R"("\u12")",   R"("\u-123")", R"("\ud83d")", R"("\ud83d\u0041")"}) {
    EXPECT_FALSE(is_json(text)) << text;
  }
}

TEST(JsonReader, FindsAFaultNearTheEndOfTextThatIsCutAnywhere) {
  const std::string whole = R"({"a":[-1.5e+3,true,false,null,{}],"\ud83d\ude00\n":"text"})";
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const std::string text = whole.substr(0, size);
    JsonReader json(text);
    json.skip_value();
    ASSERT_TRUE(json.fault()) << text;
    EXPECT_LE(size - json.position(), 5) << text;
  }
}

TEST(JsonReader, UndoesEscapes) {
  JsonReader json(R"("a\"\\\/\b\f\n\r\t\u0041\u00e9\u89E3\ud83d\uDE00z")");
  EXPECT_EQ(json.read_string(), "a\"\\/\b\f\n\r\tAé解😀z");
}

TEST(JsonReader, SeesEveryByteOfAStringWhereverItLies) {
  for (int byte = 0; byte < 256; ++byte) {
    for (std::size_t place = 1; place < 20; ++place) {
      std::string text = '"' + std::string(20, 'z') + '"';
      text[place] = static_cast<char>(byte);
      EXPECT_EQ(is_json(text), byte >= ' ' && byte != '"' && byte != '\\') << byte << ' ' << place;
    }
  }
}

// The keys of an object in which "a" and "b" are expected. Those that came so are in capitals.
std::string keys_of(const std::string& text) {
  JsonReader json(text);
  std::string keys;
  const auto member = [&](std::string_view key) {
    keys += key;
    json.skip_value();
  };
  const auto usual = [&](const auto& comes_next) {
    if (comes_next("a")) member("A");
    if (comes_next("b")) member("B");
  };
  json.read_object(usual, member);
  return json.fault() ? "fault" : keys;
}

TEST(JsonReader, AGuessAtTheKeysChangesNothingThatIsRead) {
  EXPECT_EQ(keys_of(R"({"a":1,"b":[2],"c":3})"), "ABc");
  EXPECT_EQ(keys_of(R"({"b":1,"a":2})"), "Ba");
  EXPECT_EQ(keys_of(R"({"a":1 ,"b":2})"), "Ab");
  EXPECT_EQ(keys_of(R"({"ab":1,"\u0062":2})"), "abb");
  EXPECT_EQ(keys_of("{}"), "");
  for (const char* text : {R"({"a":1"b":2})", R"({,"a":1})", R"({"a":1,})", R"({"a":,"b":1})",
                           R"({"a":1;"b":2})", R"({"a":1,"b":)", R"({"a")"}) {
    EXPECT_EQ(keys_of(text), "fault") << text;
  }
}

TEST(JsonReader, ReadsAsPlainOnlyTheNumbersThatItGetsRight) {
  EXPECT_EQ(JsonReader("0,").read_if_plain_number(), 0);
  EXPECT_EQ(JsonReader("9999999999999999999}").read_if_plain_number(), 9999999999999999999U);
  for (const char* text : {"18446744073709551616", "-1", "01", "1.5", "1e3", "1E3", "x"}) {
    JsonReader json(text);
    EXPECT_EQ(json.read_if_plain_number(), std::nullopt) << text;
    EXPECT_EQ(json.position(), 0);
  }
}

TEST(JsonReader, StopsAtItsDeepestNesting) {
  EXPECT_TRUE(is_json(std::string(64, '[') + std::string(64, ']')));
  const std::string deep(1'000'000, '[');
  JsonReader json(deep);
  json.skip_value();
  EXPECT_TRUE(json.fault().value().is_too_deep);
}

}  // namespace
}  // namespace perfscope::cli
