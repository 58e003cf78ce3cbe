// Where the daemon listens, and who may connect.
#include <unistd.h>

#include "support/raw_fixture.h"

namespace cuzk {
namespace {

using Listening = Serving;

Address any_port() { return Address::parse("127.0.0.1:0"); }

TEST(AddressRanges, HoldWhatTheirPrefixSays) {
  const auto holds = [](const char* range, const char* address) {
    return AddressRange::parse(range).contains(AddressRange::parse(address));
  };
  EXPECT_TRUE(holds("10.1.0.0/17", "10.1.127.255"));
  EXPECT_FALSE(holds("10.1.0.0/17", "10.1.128.0"));
  EXPECT_TRUE(holds("10.1.2.3/8", "::ffff:10.9.9.9"));
  EXPECT_TRUE(holds("fd00::/8", "fdff::1"));
  EXPECT_FALSE(holds("0.0.0.0/0", "::1"));
  EXPECT_FALSE(holds("10.0.0.1", "10.0.0.0"));
  for (const char* text : {"10.0.0.0/8", "10.0.0.1", "fd00::/8", "::1", "::/0"}) {
    EXPECT_EQ(AddressRange::parse(text).text(), text);
  }
  for (const char* text :
       {"", "host", "10.0.0", "10.0.0.0/", "10.0.0.0/33", "::/129", "::/-1", "::/8x"}) {
    EXPECT_THAT([&] { AddressRange::parse(text); }, FailsWith(ErrorCode::kInvalidInput, "range"));
  }
}

TEST_F(Listening, AnAddressInUseIsNotTakenOver) {
  EXPECT_THAT([&] { Sockets::bind(address_); }, FailsWith(ErrorCode::kIo, "in use"));
  EXPECT_FALSE(client_.preload("wpost-2k").already_loaded());
  const Sockets tcp = Sockets::bind(any_port());
  EXPECT_TRUE(tcp.is_local);
  EXPECT_THAT([&] { Sockets::bind(tcp.address); }, FailsWith(ErrorCode::kIo, "in use"));
  write_file(folder_ / "file", "kept");
  EXPECT_THAT([&] { Sockets::bind({.socket = folder_ / "file"}); },
              FailsWith(ErrorCode::kIo, "not a socket"));
}

TEST_F(Listening, TheUnixSocketIsForItsOwnerAndGroup) {
  EXPECT_EQ(std::filesystem::status(address_.socket).permissions(), std::filesystem::perms(0660));
  server_.reset();
  EXPECT_FALSE(std::filesystem::exists(address_.socket));
}

TEST_F(Listening, OnlyAnAllowedPeerIsServed) {
  for (const std::string range : {"127.0.0.0/8", "127.0.0.2"}) {
    Sockets sockets = Sockets::bind(any_port());
    const Client client(sockets.address);
    const Server server(std::move(sockets), {std::vector{AddressRange::parse(range)}}, readiness_,
                        observer_);
    if (range == "127.0.0.2") {
      EXPECT_THAT([&] { client.status(); }, FailsWith(ErrorCode::kIo, "UNAVAILABLE"));
    } else {
      EXPECT_EQ(client.status().gpus_size(), 1);
    }
  }
}

TEST_F(Listening, StoppingLeavesASocketThatAnotherDaemonHasPutAtThePath) {
  std::filesystem::remove(address_.socket);
  const Server second(Sockets::bind(address_), {}, readiness_, observer_);
  server_.reset();
  EXPECT_EQ(client_.status().gpus_size(), 1);
}

}  // namespace
}  // namespace cuzk
