#include "net/http_server.h"

#include <deque>

#include "support/gate.h"
#include "support/manual_clock.h"
#include "support/raw_socket.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::EndsWith;
using testing::StartsWith;

// The handler only keeps each call, and the test's own thread then serves it.
class HttpServing : public testing::Test {
 protected:
  using Call = std::shared_ptr<HttpExchange>;

  HttpServing() {
    Sockets sockets = Sockets::bind({.host = "127.0.0.1"});
    port_ = sockets.address.port;
    server_.emplace(loop_, std::move(sockets), allowed_, [this](const Call& call) {
      require(call->head().target != "/throw", ErrorCode::kInternal, "thrown");
      calls_.push_back(call);
    });
  }

  RawSocket send(std::string_view request) const {
    RawSocket client = RawSocket::connect_to(port_);
    client.write(request);
    return client;
  }

  Call next_call() {
    Call call;
    eventually([&] {
      loop_.run([&] {
        if (calls_.empty()) return;
        call = calls_.front();
        calls_.pop_front();
      });
      return call != nullptr;
    });
    return call;
  }

  static std::string read(const Call& call, size_t bytes) {
    return wait_for_reply<std::string>([&](const auto& reply) { call->read(bytes, reply); });
  }

  void pass(Milliseconds time) {
    loop_.run([&] { clock_.advance(time); });
  }

  static constexpr std::string_view kGet = "GET / HTTP/1.1\r\n\r\n";
  static constexpr std::string_view kHalf = "POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\nab";
  const HttpReply done_{200, "text/plain", "done"};
  ManualClock clock_;
  EventLoop loop_{clock_};
  AllowList allowed_;
  std::deque<Call> calls_;
  uint16_t port_ = 0;
  std::optional<HttpServer> server_;
};

// Go's client reuses an idle connection for 90 s, and a POST on one that was just closed fails.
TEST_F(HttpServing, GivesTheHeadAndThenTheBodyInPiecesAndLeavesNoConnectionIdle) {
  for (const char* rest : {"Content-Length: 5\r\n\r\nhello",
                           "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"}) {
    const RawSocket client =
        send(concat("POST /a?b HTTP/1.1\r\nauthorization: c\r\nOrigin: d\r\n", rest));
    const Call call = next_call();
    const HttpRequestHead& head = call->head();
    EXPECT_EQ(head.method + head.target + head.authorization + head.origin, "POST/a?bcd");
    EXPECT_EQ(head.length, rest[0] == 'C' ? std::optional<uint64_t>(5) : std::nullopt);
    for (const char* piece : {"hel", "lo", ""}) EXPECT_EQ(read(call, 3), piece);
    Gate closed;
    call->answer(done_, [&] { closed.open(); });
    EXPECT_THAT(client.read(), EndsWith("Connection: close\r\n\r\ndone"));
    closed.wait();
  }
}

TEST_F(HttpServing, CarriesLargeBodiesBothWaysAndAsksForOneOnlyWhenItIsRead) {
  std::string body;
  while (body.size() < size_t{8} << 20) body += std::to_string(body.size() * body.size());
  const RawSocket client = send(concat(
      "POST / HTTP/1.1\r\nExpect: 100-Continue\r\nContent-Length: ", body.size(), "\r\n\r\n"));
  const Call call = next_call();
  EXPECT_FALSE(client.has_news());
  call->read(SIZE_MAX, [call](Outcome<std::string> all) { call->answer({200, "", all.value()}); });
  EXPECT_EQ(client.read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_TRUE(client.write(body));
  EXPECT_TRUE(client.read().ends_with(body));
}

TEST_F(HttpServing, ARefusalReachesACallerThatIsStillSending) {
  const RawSocket client = send("POST / HTTP/1.1\r\nContent-Length: 20000000\r\n\r\n");
  next_call()->answer({401, "text/plain", "no"});
  EXPECT_TRUE(client.write(std::string(size_t{16} << 20, 'x')));
  EXPECT_THAT(client.read(), StartsWith("HTTP/1.1 401"));
}

TEST_F(HttpServing, LearnsThatACallerHasLeftWhetherOrNotItsBodyWasRead) {
  for (const std::string_view request : {kGet, kHalf}) {
    const RawSocket client = send(request);
    const Call call = next_call();
    if (request == kHalf) client.write("c");
    EXPECT_FALSE(call->stop().stop_requested());
    client.end_writing();
    eventually([&] { return call->stop().stop_requested(); });
    if (request == kHalf) {
      EXPECT_THAT([&] { read(call, 4); }, FailsWith(ErrorCode::kIo, "did not arrive whole"));
    }
    call->answer(done_);
    EXPECT_THAT(client.read(), EndsWith("done"));
  }
}

TEST_F(HttpServing, AnswersWhatItCannotServeAndClosesWhatIsDropped) {
  EXPECT_THAT(send("NOT HTTP\r\n\r\n").read(), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(send("GET / HTTP/1.1\r\nA: " + std::string(1 << 15, 'a')).read(),
              StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(send("GET /throw HTTP/1.1\r\n\r\n").read(), EndsWith("thrown\n"));
  EXPECT_THAT(send("HEAD /throw HTTP/1.1\r\n\r\n").read(), EndsWith("\r\n\r\n"));
  const RawSocket client = send(kGet);
  next_call();
  EXPECT_EQ(client.read(), "");
}

TEST_F(HttpServing, OnlyATrustedCallMayTakeLongAndOnlyWhileItIsOurTurn) {
  const RawSocket trusted = send(kHalf);
  const Call call = next_call();
  call->trust();
  const RawSocket silent = send("GET");
  const RawSocket slow = send(kGet);
  const Call slow_call = next_call();
  pass(std::chrono::hours(1));
  EXPECT_EQ(silent.read(), "");
  EXPECT_THAT(slow.read(), StartsWith("HTTP/1.1 503"));
  EXPECT_TRUE(slow_call->stop().stop_requested());

  EXPECT_EQ(read(call, 2), "ab");
  std::optional<ErrorCode> code;
  call->read(2, [&](const Outcome<std::string>& piece) { code = piece.error()->code(); });
  pass(std::chrono::minutes(10));
  EXPECT_EQ(trusted.read(), "");
  loop_.run([&] { EXPECT_EQ(code, ErrorCode::kCancelled); });
}

TEST_F(HttpServing, PatienceGivesAnUntrustedCallTenMinutes) {
  const RawSocket client = send(kGet);
  const Call call = next_call();
  call->be_patient();
  pass(std::chrono::minutes(9));
  EXPECT_FALSE(call->stop().stop_requested());
  pass(std::chrono::minutes(1));
  EXPECT_THAT(client.read(), StartsWith("HTTP/1.1 503"));
}

TEST_F(HttpServing, SilentStrangersGiveWayButTrustedCallsDoNot) {
  const RawSocket trusted = send(kGet);
  const Call call = next_call();
  call->trust();
  pass({});
  std::list<RawSocket> strangers;
  while (strangers.size() < HttpServer::most_untrusted_calls()) strangers.push_back(send(""));
  EXPECT_THAT(send("GET /throw HTTP/1.1\r\n\r\n").read(), StartsWith("HTTP/1.1 500"));
  EXPECT_EQ(strangers.front().read(), "");
  EXPECT_FALSE(strangers.back().has_news());
  call->answer(done_);
  EXPECT_THAT(trusted.read(), EndsWith("done"));
}

TEST_F(HttpServing, ACallOutlivesItsServer) {
  const RawSocket client = send(kHalf);
  const Call call = next_call();
  server_.reset();
  EXPECT_TRUE(call->stop().stop_requested());
  EXPECT_THAT([&] { read(call, 1); }, FailsWith(ErrorCode::kCancelled, "closed"));
  call->answer(done_);
  EXPECT_EQ(client.read(), "");
  eventually([&] { return call->is_closed(); });
}

TEST_F(HttpServing, ServesOnlyAllowedAddresses) {
  allowed_.replace({AddressRange::parse("127.0.0.2")});
  EXPECT_EQ(send("GET /throw HTTP/1.1\r\n\r\n").read(), "");
}

}  // namespace
}  // namespace cuzk
