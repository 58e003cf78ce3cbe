#include "net/url.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Url, ReadsEachForm) {
  EXPECT_EQ(Url::parse("http://store-1.lan:2345/remote/"), (Url{"store-1.lan", 2345, "/remote"}));
  EXPECT_EQ(Url::parse("http://[::1]").with("/rpc/v0").text(), "http://[::1]:80/rpc/v0");
  EXPECT_TRUE(Url::parse("http://[::1]:1").is_loopback());
  EXPECT_FALSE(Url::parse("http://store-1.lan").is_loopback());
}

TEST(Url, RefusesTheRestWithoutRepeatingIt) {
  for (const char* text : {"secret", "https://secret", "http://", "http://secret@host",
                           "http://host:secret", "http://secret:0", "http://secret:65536",
                           "http://::1", "http://[]", "http://host/secret\r\nField: 1"}) {
    EXPECT_THAT([&] { Url::parse(text); },
                testing::ThrowsMessage<Error>(testing::Not(testing::HasSubstr("secret"))))
        << text;
  }
}

}  // namespace
}  // namespace cuzk
