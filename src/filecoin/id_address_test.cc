#include "filecoin/id_address.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(IdAddress, GivesItsNumberOnEitherNetwork) {
  EXPECT_EQ(parse_id_address("f01000"), uint64_t{1000});
  EXPECT_EQ(parse_id_address("t01000"), uint64_t{1000});
  EXPECT_EQ(parse_id_address("f00"), uint64_t{0});
  EXPECT_EQ(parse_id_address("f018446744073709551615"), UINT64_MAX);
}

TEST(IdAddress, IsOnlyAPrefixAndDigits) {
  for (const char* text : {"", "f", "f0", "1000", "f1000", "F01000", " f01000", "f01000 ", "f0-1",
                           "f0+1", "f01x", "f018446744073709551616"}) {
    EXPECT_EQ(parse_id_address(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace cuzk
