#include "daemon/status_port.h"

#include "daemon/config.h"
#include "support/raw_socket.h"
#include "support/serving_fixture.h"

namespace cuzk {
namespace {

using testing::HasSubstr;

class StatusServing : public Serving {
 protected:
  void open_port(const std::string& origins) {
    const Config config = parse_config("daemon.status_origins = " + origins, "f");
    port_.emplace(Address{.host = "127.0.0.1"}, AllowList(), config.status_origins, readiness_,
                  observer_);
  }

  RawSocket get(std::string_view path, std::string_view origin = "http://other") const {
    RawSocket client = RawSocket::connect_to(port_->address().port);
    client.write(concat("GET ", path, " HTTP/1.1\r\nOrigin: ", origin, "\r\n\r\n"));
    return client;
  }

  std::optional<StatusPort> port_;
};

TEST_F(StatusServing, AnswersOnLoopbackToNoNameThatAPageCouldPointThere) {
  open_port(R"(["https://proxy.example"])");
  const auto answer = [&](std::string_view path, std::string_view host) {
    RawSocket client = RawSocket::connect_to(port_->address().port);
    client.write(concat("GET ", path, " HTTP/1.1\r\nHost: ", host, "\r\n\r\n"));
    return client.read();
  };
  for (const char* host : {"127.0.0.1:9821", "localhost", "[::1]:80", "proxy.example",
                           "LocalHost:1", "Proxy.Example:9821"}) {
    EXPECT_THAT(answer("/status", host), HasSubstr(" 200 OK")) << host;
  }
  for (const char* host : {"other.example:9821", "127.0.0.1.example", "xy.example"}) {
    for (const char* path : {"/status", "/history"}) {
      EXPECT_THAT(answer(path, host), HasSubstr("add its origin to daemon.status_origins")) << host;
    }
  }
  EXPECT_THAT(answer("/metrics", "other.example"), HasSubstr(" 200 OK"));
}

TEST_F(StatusServing, LetsOnlyTheNamedOriginsReadIt) {
  const auto allows = [&](std::string_view path, std::string_view origin) {
    return get(path, origin).read().find("Access-Control-Allow-Origin") != std::string::npos;
  };
  open_port("[]");
  for (const char* path : {"/", "/status", "/history", "/metrics", "/healthz"}) {
    EXPECT_FALSE(allows(path, "http://other")) << path;
  }
  open_port(
      R"([" HTTPS://Board.lan:443/", "https://b", "https://c:80", "http://d:80", "http://[::1]:3000"])");
  for (const char* origin :
       {"https://board.lan", "https://b", "https://c:80", "http://d", "http://[::1]:3000"}) {
    EXPECT_THAT(get("/status", origin).read(), HasSubstr(concat("Allow-Origin: ", origin, "\r\n")));
  }
  for (const char* origin :
       {"http://board.lan", "https://board.lan.other", "https://c", "null", ""}) {
    EXPECT_FALSE(allows("/history", origin)) << origin;
  }
  open_port(R"(["*"])");
  EXPECT_THAT(get("/status").read(), HasSubstr("Access-Control-Allow-Origin: *"));
  for (const char* list : {R"(["board.lan"])", R"(["http://a/page"])", R"([""])"}) {
    EXPECT_THAT([&] { open_port(list); }, FailsWith(ErrorCode::kInvalidInput, "an origin is"));
  }
}

TEST_F(StatusServing, AnswersForItsHealthWhileOtherRoutesWait) {
  open_port("[]");
  Gate release;
  on_event_ = [&](const Event&) { release.wait(); };
  client_.prove(sample());
  const std::array waiting = {get("/history"), get("/status"), get("/metrics")};
  EXPECT_THAT(get("/healthz").read(), testing::EndsWith("starting\n"));
  for (const RawSocket& client : waiting) EXPECT_FALSE(client.has_news());
  release.open();
  for (const RawSocket& client : waiting) EXPECT_THAT(client.read(), HasSubstr("HTTP/1.1 "));
  engine_.flush_events();
}

}  // namespace
}  // namespace cuzk
