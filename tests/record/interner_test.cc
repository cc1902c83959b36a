#include "sdk/record/names/interner.h"

#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

namespace perfscope::record {
namespace {

class Names : public testing::Test {
 protected:
  Interner interner_;
  Interner::Writer writer_{};
};

TEST_F(Names, EachTextHasOneNumberAndKeepsItsBytes) {
  interner_.reserve(1000);
  std::vector<std::string> texts{"", std::string(1, '\0'), std::string(2, '\0')};
  for (std::size_t size = 1; size <= 20; ++size) {
    for (std::size_t odd = 0; odd < size; ++odd) texts.emplace_back(size, 'a')[odd] = 'b';
  }
  for (std::uint32_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(interner_.find(texts[i]), 0);
    EXPECT_EQ(interner_.add(writer_, texts[i], i * 7), i + 1);
  }
  for (std::uint32_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(interner_.add(writer_, texts[i], 1), i + 1);
    EXPECT_EQ(interner_.text(i + 1), texts[i]);
    EXPECT_EQ(interner_.tag(i + 1), i * 7);
  }
}

TEST_F(Names, AFullTableRefusesOnlyWhatIsNew) {
  interner_.reserve(1);
  EXPECT_EQ(interner_.add(writer_, "old"), 1);
  EXPECT_TRUE(interner_.is_full());
  EXPECT_EQ(interner_.add(writer_, "new"), 0);
  EXPECT_EQ(interner_.add(writer_, "old"), 1);
}

TEST_F(Names, ThreadsThatAddTheSameTextsGetTheSameNumbers) {
  constexpr int kTexts = 2000;
  interner_.reserve(kTexts);
  std::vector<std::uint32_t> numbers[2];
  const auto add_all = [&](std::vector<std::uint32_t>* out) {
    for (int i = 0; i < kTexts; ++i) out->push_back(interner_.add(writer_, std::to_string(i)));
  };
  std::thread other(add_all, &numbers[0]);
  add_all(&numbers[1]);
  other.join();
  EXPECT_EQ(numbers[0], numbers[1]);
  EXPECT_EQ(numbers[0].back(), kTexts);
}

}  // namespace
}  // namespace perfscope::record
