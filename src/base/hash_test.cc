#include "base/hash.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Hash, MatchesPublishedVectors) {
  EXPECT_EQ(to_hex(sha256({as_bytes("a"), as_bytes("bc")})),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_THAT(to_hex(blake2b512({as_bytes("abc")})), testing::StartsWith("ba80a53f981c4d0d6a27"));
  // RFC 8439, A.1: the last two bytes of block 0 and the first four of block 1.
  EXPECT_EQ(to_hex(chacha20_stream({}, {}, 62, 6)), "65869f07e7be");
}

}  // namespace
}  // namespace cuzk
