#include "sdk/collect/cursor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace perfscope::collect {
namespace {

NodeCursor busy_cursor() {
  NodeCursor cursor;
  cursor.calls = 127;
  cursor.measured = 128;
  cursor.wall = {INT64_MAX, INT64_MIN};
  cursor.held.self = 0.1;
  cursor.first_seen_open = UINT64_MAX;
  cursor.counts = {0, 1 << 14};
  cursor.slots = {{{5, -5}, 6, 7, -1, 1e300}};
  cursor.corrections = {{1, 2}, {3, 4}};
  cursor.buckets = {9};
  return cursor;
}

TEST(PackedCursor, GivesBackValuesOfEverySizeAndSign) {
  PackedCursor packed;
  packed.pack(busy_cursor());
  NodeCursor cursor;
  packed.unpack(cursor);
  EXPECT_EQ(packed.calls(), 127);
  EXPECT_EQ(cursor.measured, 128);
  EXPECT_THAT(cursor.wall, testing::FieldsAre(INT64_MAX, INT64_MIN));
  EXPECT_EQ(cursor.held.self, 0.1);
  EXPECT_EQ(cursor.first_seen_open, UINT64_MAX);
  EXPECT_THAT(cursor.counts, testing::ElementsAre(0, 1 << 14));
  EXPECT_THAT(cursor.slots.at(0), testing::FieldsAre(testing::FieldsAre(5, -5), 6, 7, -1, 1e300));
  EXPECT_THAT(cursor.corrections.at(1), testing::FieldsAre(3, 4));
  EXPECT_THAT(cursor.buckets, testing::ElementsAre(9));
}

TEST(OpenCursor, KeepsOneCursorsChangesApartFromTheNext) {
  PackedCursor first;
  PackedCursor second;
  OpenCursor open;
  open.open(first) = busy_cursor();
  const NodeCursor& blank = open.open(second);
  EXPECT_EQ(blank.calls + blank.first_seen_open + blank.slots.size() + blank.buckets.size(), 0);
  EXPECT_EQ(open.open(first).measured, 128);
}

}  // namespace
}  // namespace perfscope::collect
