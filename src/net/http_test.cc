#include <arpa/inet.h>
#include <sys/resource.h>

#include "net/http_call_server.h"
#include "net/http_client.h"
#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::HasSubstr;

constexpr HttpLimits kPatient{std::chrono::minutes(1), size_t{1} << 24};

HttpReader reader_of(HttpReader::Side side, std::string text, size_t step) {
  return {side, [text = std::move(text), step](std::span<char> bytes) mutable {
            const size_t count = text.copy(bytes.data(), std::min(step, bytes.size()));
            text.erase(0, count);
            return count;
          }};
}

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
                testing::ThrowsMessage<Error>(testing::Not(HasSubstr("secret"))))
        << text;
  }
}

TEST(HttpReader, ReadsEachFramingHoweverTheBytesArrive) {
  for (const char* rest : {"Content-Length: 5\r\n\r\nhello", "\r\nhello",
                           "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"}) {
    for (const size_t step : {1, 7, 1000}) {
      HttpReader reader =
          reader_of(HttpReader::Side::kResponse, concat("HTTP/1.1 404 No\r\n", rest), step);
      EXPECT_EQ(reader.head().status, 404U);
      EXPECT_EQ(reader.rest(5), "hello") << rest;
    }
  }
}

TEST(HttpReader, RefusesWhatIsShortLongOrMalformed) {
  const std::string start = "POST / HTTP/1.1\r\n";
  for (const std::string& text :
       {std::string(), start, start + "Content-Length: 3\r\n\r\nab",
        start + "Content-Length: 5\r\n\r\nhello", start + "Content-Length: x\r\n\r\n",
        start + "A: " + std::string(HttpReader::kLongestHead, 'a') + "\r\n\r\n",
        start + "Transfer-Encoding: chunked\r\n\r\n1;" + std::string(1 << 17, 'a')}) {
    EXPECT_THAT([&] { reader_of(HttpReader::Side::kRequest, text, 4096).rest(4); },
                FailsWith(ErrorCode::kIo, "the "))
        << text.substr(0, 60);
  }
}

class HttpCalls : public testing::Test {
 protected:
  void serve(HttpCallServer::Handler handler, std::vector<AddressRange> allowed = {}) {
    Sockets sockets = Sockets::bind({.host = "127.0.0.1"});
    url_ = {"127.0.0.1", sockets.address.port, "/path"};
    server_.emplace(std::move(sockets), std::move(allowed), std::move(handler));
  }

  std::unique_ptr<BlockingSocket> connect() const {
    auto own = std::make_unique<BlockingSocket>(
        Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)), kPatient.time,
        std::stop_token());
    const sockaddr_in name{AF_INET, htons(url_.port), {htonl(INADDR_LOOPBACK)}};
    own->connect(reinterpret_cast<const sockaddr*>(&name), sizeof(name));
    return own;
  }

  static std::string read_all(BlockingSocket& socket) {
    std::string all;
    std::array<char, 256> bytes{};
    while (const size_t count = socket.read(bytes)) all.append(bytes.data(), count);
    return all;
  }

  Gate first_;
  Gate second_;
  Url url_;
  std::optional<HttpCallServer> server_;
};

TEST_F(HttpCalls, CarryLargeBodiesBothWays) {
  const std::string body(size_t{3} << 20, 'x');
  serve([&](HttpCall& call) {
    call.trust();
    const HttpHead& head = call.request().head();
    EXPECT_EQ(head.method + head.target + head.authorization, "POST/pathBearer token");
    EXPECT_EQ(head.length, body.size());
    call.answer(200, "text/plain", call.request().rest(body.size()));
  });
  const HttpResponse response = http_post(url_, "token", body, kPatient, {});
  EXPECT_EQ(response.status, 200U);
  EXPECT_TRUE(response.body == body);
  EXPECT_EQ(response.local_host, "127.0.0.1");
}

// Go's client reuses an idle connection for 90 s, and a POST on one that was just closed fails.
TEST_F(HttpCalls, LeaveNoConnectionIdle) {
  serve([](HttpCall& call) { call.answer(200, "text/plain", "done"); });
  const auto client = connect();
  client->write("POST / HTTP/1.1\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_THAT(read_all(*client), testing::EndsWith("Connection: close\r\n\r\ndone"));
}

TEST_F(HttpCalls, StopWhenTheClientGivesUp) {
  serve([&](HttpCall& call) {
    call.trust();
    const std::stop_callback tell(call.stop(), [&] { second_.open(); });
    first_.open();
    second_.wait();
  });
  std::jthread client([&](const std::stop_token& stop) {
    EXPECT_THAT([&] { http_post(url_, "", "", kPatient, stop); },
                FailsWith(ErrorCode::kCancelled, "cancelled"));
  });
  first_.wait();
  client = {};
  second_.wait();
  EXPECT_THAT([&] { http_post(url_, "", "", kPatient, {}); }, FailsWith(ErrorCode::kIo, ""));
}

TEST_F(HttpCalls, TimeOutOnTheClient) {
  serve([&](HttpCall& call) { first_.wait(call.stop()); });
  const HttpLimits hasty{Milliseconds(20), 100};
  EXPECT_THAT([&] { http_post(url_, "", "", hasty, {}); },
              FailsWith(ErrorCode::kBusy, "no answer within 0.02 s"));
}

TEST_F(HttpCalls, FromSilentStrangersGiveWayButTrustedOnesDoNot) {
  serve([&](HttpCall& call) {
    call.trust();
    if (call.request().head().target == "/slow") {
      first_.open();
      second_.wait(call.stop());
    }
    call.answer(200, "text/plain", "done");
  });
  const auto trusted = connect();
  trusted->write("POST /slow HTTP/1.1\r\n\r\n");
  first_.wait();
  std::vector<std::unique_ptr<BlockingSocket>> strangers(HttpCallServer::most_untrusted_calls());
  for (auto& stranger : strangers) stranger = connect();
  EXPECT_EQ(http_post(url_, "", "", kPatient, {}).body, "done");
  // The oldest was closed before that call was served, and not at its time limit.
  strangers[0]->set_time_limit(std::chrono::seconds(5));
  EXPECT_EQ(read_all(*strangers[0]), "");
  second_.open();
  EXPECT_THAT(read_all(*trusted), testing::EndsWith("done"));
}

TEST_F(HttpCalls, DoNotBlameTheServerForOurOwnLackOfDescriptors) {
  serve([](HttpCall&) {});
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  // This leaves one descriptor, and a connection needs two.
  const rlimit low{static_cast<rlim_t>(Descriptor(dup(1)).get()) + 1, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &low);
  std::optional<Error> error;
  try {
    http_post(url_, "", "", kPatient, {});
  } catch (const Error& caught) {
    error = caught;
  }
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_EQ(error.value().code(), ErrorCode::kOutOfMemory);
}

TEST_F(HttpCalls, ComeOnlyFromAllowedAddresses) {
  serve([](HttpCall&) { FAIL(); }, {AddressRange::parse("127.0.0.2")});
  EXPECT_THAT([&] { http_post(url_, "", "", kPatient, {}); }, FailsWith(ErrorCode::kIo, ""));
}

}  // namespace
}  // namespace cuzk
