#include "sdk/text/json_writer.h"

#include <gtest/gtest.h>

namespace perfscope::text {
namespace {

TEST(JsonWriter, WritesKeysAndValuesOfAnyLengthWhole) {
  for (const std::size_t size : {0U, 28U, 29U, 4096U, 100'000U}) {
    const std::string name(size, 'k');
    JsonWriter json;
    json.begin_object().plain_key(name).begin_array().number(UINT64_MAX).signed_number(INT64_MIN);
    json.end_array().key(name + '"').bytes(name + '\n').end_object();
    EXPECT_EQ(json.take(), std::string(R"({")")
                               .append(name)
                               .append(R"(":[18446744073709551615,-9223372036854775808],")")
                               .append(name)
                               .append(R"(\"":")")
                               .append(name)
                               .append(R"(\u000a"})"));
  }
}

}  // namespace
}  // namespace perfscope::text
