#include "net/address.h"

#include "support/testing.h"

namespace cuzk {
namespace {

TEST(Address, ReadsEachForm) {
  EXPECT_EQ(Address::parse("unix:///run/a.sock").socket, "/run/a.sock");
  EXPECT_EQ(Address::parse("unix:a.sock").text(), "unix://a.sock");
  EXPECT_EQ(Address::parse("unix:///a%b?c").grpc_target(), "unix:/a%25b%3fc");
  EXPECT_EQ(Address::parse("http://127.0.0.1:9820/").text(), "127.0.0.1:9820");
  EXPECT_EQ(Address::parse("[::1]:65535").host, "[::1]");
  EXPECT_EQ(Address::parse("[::1]:65535").port, 65535);
}

TEST(Address, RefusesTheRest) {
  for (const char* text : {"", "unix://", "host", ":80", "host:", "host:65536", "host:-1",
                           "host:80x", "https://host:80", "/run/a.sock"}) {
    EXPECT_THAT([&] { Address::parse(text); }, FailsWith(ErrorCode::kInvalidInput, "host:port"))
        << text;
  }
  EXPECT_THAT([] { Address::parse("unix:///" + std::string(107, 'a')); },
              FailsWith(ErrorCode::kInvalidInput, "longer than"));
}

}  // namespace
}  // namespace cuzk
