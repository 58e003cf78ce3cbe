#include "net/http_client.h"

#include <sys/resource.h>

#include <future>

#include "net/name_lookup.h"
#include "support/manual_clock.h"
#include "support/raw_socket.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using Cause = HttpFailure::Cause;

class HttpPosting : public testing::Test {
 protected:
  std::future<HttpResult> post(const std::stop_token& stop = {}) {
    const auto promise = std::make_shared<std::promise<HttpResult>>();
    client_->post({url_, Secret("token"), "{}", {std::chrono::seconds(30), 5}}, stop,
                  [promise](HttpResult result) { promise->set_value(std::move(result)); });
    return promise->get_future();
  }

  RawSocket take_request() {
    RawSocket server = RawSocket::accept_from(sockets_);
    request_ = server.read("{}");
    return server;
  }

  HttpResult result_of(std::string_view response) {
    std::future<HttpResult> result = post();
    take_request().write(response);
    return result.get();
  }

  static Cause cause_of(const HttpResult& result) { return std::get<HttpFailure>(result).cause; }

  Sockets sockets_ = Sockets::bind({.host = "127.0.0.1"});
  Url url_{"127.0.0.1", sockets_.address.port, "/path"};
  std::string request_;
  ManualClock clock_;
  EventLoop loop_{clock_};
  std::optional<HttpClient> client_{loop_};
};

TEST_F(HttpPosting, ReadsEachFramingAfterAnyInterimResponses) {
  for (const char* first :
       {"", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nA: b\r\n\r\n"}) {
    for (const char* rest :
         {"Content-Length: 5\r\n\r\nhello", "\r\nhello",
          "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"}) {
      const auto response =
          std::get<HttpResponse>(result_of(concat(first, "HTTP/1.1 404 No\r\n", rest)));
      EXPECT_EQ(concat(response.status, response.body, response.local_host), "404hello127.0.0.1");
    }
  }
  EXPECT_THAT(request_, testing::StartsWith("POST /path HTTP/1.1\r\n"));
  EXPECT_THAT(request_, testing::HasSubstr("\r\nAuthorization: Bearer token\r\n"));
}

TEST_F(HttpPosting, TellsAResponseThatIsCutShortFromNonsenseAndQuotesNeither) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::vector<std::pair<std::string, Cause>> cases = {
      {"", Cause::kReset},
      {ok, Cause::kReset},
      {ok + "Content-Length: 3\r\n\r\nab", Cause::kReset},
      {"HTTP/1.1 100 Continue\r\n\r\n", Cause::kReset},
      {"secret is not HTTP\r\n\r\n", Cause::kNonsense},
      {ok + "Content-Length: secret\r\n\r\n", Cause::kNonsense},
      {ok + "Content-Length: 6\r\n\r\nsecret", Cause::kNonsense},
      {ok + "\r\nsecret", Cause::kNonsense},
      {ok + "Transfer-Encoding: chunked\r\n\r\n6\r\nsecret\r\n0\r\n\r\n", Cause::kNonsense},
      {ok + "A: " + std::string(1 << 15, 'a') + "\r\n\r\n", Cause::kNonsense},
      {ok + "Transfer-Encoding: chunked\r\n\r\n1;" + std::string(1 << 17, 'a'), Cause::kNonsense}};
  for (const auto& [response, cause] : cases) {
    const auto failure = std::get<HttpFailure>(result_of(response));
    EXPECT_EQ(failure.cause, cause) << response.substr(0, 60);
    EXPECT_THAT(failure.message, testing::Not(testing::HasSubstr("secret")));
  }
}

TEST_F(HttpPosting, ManyRequestsWaitOnNoThreadUntilTheirTimeIsUp) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto before = threads();
  std::vector<std::future<HttpResult>> results;
  std::list<RawSocket> servers;
  for (int i = 0; i < 100; ++i) {
    results.push_back(post());
    servers.push_back(take_request());
  }
  EXPECT_LE(threads(), before);
  clock_.advance(std::chrono::seconds(30));
  for (auto& result : results) EXPECT_EQ(cause_of(result.get()), Cause::kTimedOut);
  for (const RawSocket& server : servers) EXPECT_EQ(server.read(), "");
}

TEST_F(HttpPosting, EndsWhenStoppedOrWhenItsClientGoes) {
  const std::stop_source stop;
  std::future<HttpResult> result = post(stop.get_token());
  const RawSocket first = take_request();
  stop.request_stop();
  EXPECT_EQ(cause_of(result.get()), Cause::kCancelled);
  EXPECT_EQ(first.read(), "");
  EXPECT_EQ(cause_of(post(stop.get_token()).get()), Cause::kCancelled);

  result = post();
  const RawSocket second = take_request();
  client_.reset();
  EXPECT_THROW(result.get(), std::future_error);
  EXPECT_EQ(second.read(), "");
}

TEST_F(HttpPosting, FindsAHostByNameAndReportsARefusal) {
  url_.host = "localhost";
  EXPECT_EQ(std::get<HttpResponse>(result_of("HTTP/1.1 204 None\r\n\r\n")).status, 204U);
  // The port stays ours, so no other program can have begun to listen on it.
  url_.host = "127.0.0.1";
  const RawSocket holder = RawSocket::connect_to(url_.port);
  const RawSocket accepted = RawSocket::accept_from(sockets_);
  sockets_.descriptors.clear();
  const auto failure = std::get<HttpFailure>(post().get());
  EXPECT_EQ(failure.cause, Cause::kRefused);
  EXPECT_EQ(failure.number, ECONNREFUSED);
}

TEST_F(HttpPosting, DoesNotBlameTheServerForOurOwnLackOfDescriptors) {
  // The sanitizers need descriptors when they first meet a type, so this path is taken once before.
  EXPECT_EQ(cause_of(result_of("")), Cause::kReset);
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{static_cast<rlim_t>(Descriptor(dup(1)).get()), usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &low);
  const HttpResult result = post().get();
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_EQ(cause_of(result), Cause::kOurs);
}

TEST(HttpFailure, HasTheCauseThatItsErrnoShows) {
  for (const auto& [number, cause] : {std::pair(EHOSTUNREACH, Cause::kNoRoute),
                                      {ENETUNREACH, Cause::kNoRoute},
                                      {ECONNRESET, Cause::kReset},
                                      {ETIMEDOUT, Cause::kTimedOut},
                                      {EADDRNOTAVAIL, Cause::kOurs},
                                      {ENOBUFS, Cause::kOurs}}) {
    EXPECT_EQ(failure_of_errno(number).cause, cause) << number;
  }
}

}  // namespace
}  // namespace cuzk
