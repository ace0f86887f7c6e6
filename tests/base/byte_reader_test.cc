#include "base/byte_reader.h"

#include <gtest/gtest.h>

#include <vector>

namespace unspool {
namespace {

TEST(ByteReader, DecodesLeb128) {
  const std::vector<uint8_t> bytes = {0xb9, 0x64, 0x7e, 0xff, 0x00, 0x80, 0x7f};
  ByteReader reader(bytes);
  EXPECT_EQ(reader.ReadUleb128(), 12857u);
  EXPECT_EQ(reader.ReadSleb128(), -2);
  EXPECT_EQ(reader.ReadSleb128(), 127);
  EXPECT_EQ(reader.ReadSleb128(), -128);
  EXPECT_TRUE(reader.ok() && reader.at_end());
}

TEST(ByteReader, FailsForGoodPastTheEnd) {
  ByteReader reader(AsBytes("abc"));
  EXPECT_EQ(reader.Read<uint32_t>(), 0u);
  reader.Seek(0);
  EXPECT_EQ(reader.Read<uint8_t>(), 0);
  EXPECT_FALSE(reader.ok());
}

TEST(ByteReader, RefusesUnterminatedTextAndWrappingSlices) {
  ByteReader reader(AsBytes("abc"));
  EXPECT_EQ(reader.ReadCString(), "");
  EXPECT_FALSE(reader.ok());
  EXPECT_TRUE(Slice(AsBytes("abc"), 2, UINT64_MAX).empty());
}

}  // namespace
}  // namespace unspool
