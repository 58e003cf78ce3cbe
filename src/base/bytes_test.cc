#include "base/bytes.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Bytes, HexRoundTripsAndRejectsOtherText) {
  EXPECT_EQ(to_hex(Bytes{0x00, 0xab, 0x7f}), "00ab7f");
  EXPECT_EQ(from_hex("00AB7f"), (Bytes{0x00, 0xab, 0x7f}));
  for (const char* text : {"0", "0g", "-1", " 1", "0x"}) EXPECT_FALSE(from_hex(text)) << text;
}

TEST(Bytes, SizesReadWell) {
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(47373928632), "44.1 GiB");
}

}  // namespace
}  // namespace cuzk
