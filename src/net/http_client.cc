#include "net/http_client.h"

#include <boost/beast/http/string_body.hpp>
#include <set>

#include "base/outcome.h"
#include "net/asio_socket.h"
#include "net/listener.h"
#include "net/name_lookup.h"

namespace cuzk {
namespace {

using Cause = HttpFailure::Cause;

// The kernel doubles its pauses between attempts to connect, and keeps to one address for two
// minutes. This is a little longer than it takes to find that a neighbour is switched off.
constexpr std::chrono::seconds kTurnToConnect{4};

std::string text_of(const HttpPost& post) {
  const Url& url = post.url;
  http::request<http::empty_body> head(http::verb::post, url.path.empty() ? "/" : url.path, 11);
  head.set(http::field::host, concat(url.host, ':', url.port));
  head.set(http::field::authorization, "Bearer " + post.token.reveal());
  head.set(http::field::content_type, "application/json");
  head.content_length(post.json.size());
  head.keep_alive(false);
  return concat(head.base(), post.json);
}

HttpFailure failure_of(const error_code& error, const HttpLimits& limits) {
  if (error.category() == boost::system::system_category()) return failure_of_errno(error.value());
  if (error == http::error::end_of_stream || error == http::error::partial_message) {
    return {Cause::kReset, 0, "the other end closed the connection"};
  }
  return {Cause::kNonsense, 0,
          error == http::error::body_limit
              ? concat("the answer is longer than ", limits.response_bytes, " bytes")
              : "the answer is not valid HTTP: " + error.message()};
}

// This is one request, from its name to its response. Only the loop's thread uses it.
class Posting : public std::enable_shared_from_this<Posting> {
 public:
  Posting(EventLoop& loop, const HttpPost& post, std::weak_ptr<NameLookup> names)
      : loop_(loop),
        names_(std::move(names)),
        url_(post.url),
        limits_(post.limits),
        request_(text_of(post)),
        socket_(loop.context()),
        time_limit_(
            loop,
            [this] {
              finish(HttpFailure{Cause::kTimedOut, 0,
                                 concat("no answer within ", limits_.time.count() / 1000, " s")});
            }),
        turn_limit_(loop, [this] { end_turn(); }) {}

  void begin(Milliseconds posted_at, const std::stop_token& stop, HttpClient::Done done) {
    done_ = std::move(done);
    if (stop.stop_requested()) return cancel();
    time_limit_.set(limits_.time - (loop_.now() - posted_at));
    on_stop_.emplace(stop, [mailbox = loop_.mailbox(), weak = weak_from_this()] {
      mailbox->post([weak] {
        if (const auto self = weak.lock()) self->cancel();
      });
    });
  }

  void connect(const NameLookup::Found& found) {
    if (!done_) return;
    if (const auto* failure = std::get_if<HttpFailure>(&found)) return finish(*failure);
    addresses_ = std::get<0>(found);
    connect_to_first();
  }

  // Returns the callback, which has not been called.
  HttpClient::Done close() {
    socket_.close_quietly();
    time_limit_.clear();
    turn_limit_.clear();
    on_stop_.reset();
    return std::exchange(done_, nullptr);
  }

 private:
  void cancel() { finish(HttpFailure{Cause::kCancelled, 0, "cancelled"}); }

  void finish(HttpResult result) {
    const auto self = shared_from_this();
    if (const HttpClient::Done done = close()) done(std::move(result));
  }

  void connect_to_first() {
    const sockaddr_storage& address = addresses_.front();
    Descriptor own(socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int number = own.get() < 0 ? errno : socket_.adopt(std::move(own)).value();
    if (number != 0) return give_up_first(number);
    const size_t length = address.ss_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    turn_limit_.set(kTurnToConnect);
    socket_.async_connect({&address, length},
                          [this, turn = turns_, self = shared_from_this()](error_code error) {
                            if (!done_ || turn != turns_) return;
                            turn_limit_.clear();
                            error ? give_up_first(error.value()) : write();
                          });
  }

  // A silent address gets another turn after the others.
  void end_turn() {
    ++turns_;
    socket_.close_quietly();
    std::rotate(addresses_.begin(), addresses_.begin() + 1, addresses_.end());
    connect_to_first();
  }

  void give_up_first(int number) {
    socket_.close_quietly();
    HttpFailure failure = failure_of_errno(number);
    // A machine on which IPv6 is turned off has no address for its own end.
    if (number == EADDRNOTAVAIL && addresses_.front().ss_family == AF_INET6) {
      failure.cause = Cause::kNoRoute;
    }
    if (failure.cause == Cause::kOurs) return finish(failure);
    // An address that cannot be reached says less about the host than one that refuses.
    if (!failure_ || failure_->cause == Cause::kNoRoute) failure_ = failure;
    addresses_.erase(addresses_.begin());
    addresses_.empty() ? finish(*failure_) : connect_to_first();
  }

  // A server may answer and close before it has the whole request, so a failed write is ignored.
  void write() {
    if (const auto names = names_.lock()) names->prefer(url_, addresses_.front());
    local_host_ = local_address_of(socket_.native_handle()).host;
    asio::async_write(socket_, asio::buffer(request_),
                      AsioSocket::Handler([this, self = shared_from_this()](error_code, size_t) {
                        if (done_) read_response();
                      }));
  }

  void read_response() {
    buffer_.reserve(kHttpBufferBytes);
    parser_.emplace();
    parser_->header_limit(kLongestHttpHead);
    parser_->body_limit(limits_.response_bytes);
    read_some();
  }

  void read_some() {
    const auto go_on = [this, self = shared_from_this()](error_code error, size_t) {
      if (!done_) return;
      if (error) return finish(failure_of(error, limits_));
      if (!parser_->is_done()) return read_some();
      auto& response = parser_->get();
      if (response.result_int() / 100 == 1) return read_response();
      finish(HttpResponse{response.result_int(), std::move(response.body()), local_host_});
    };
    http::async_read_some(socket_, buffer_, *parser_, AsioSocket::Handler(go_on));
  }

  EventLoop& loop_;
  const std::weak_ptr<NameLookup> names_;
  const Url url_;
  const HttpLimits limits_;
  const std::string request_;
  HttpClient::Done done_;  // It is empty once the request has ended.
  std::vector<sockaddr_storage> addresses_;
  std::optional<HttpFailure> failure_;  // This is the most telling failure to connect so far.
  AsioSocket socket_;
  std::string local_host_;
  boost::beast::flat_buffer buffer_{kHttpBufferBytes};
  std::optional<http::response_parser<http::string_body>> parser_;
  EventLoop::Timer time_limit_;
  EventLoop::Timer turn_limit_;
  size_t turns_ = 0;
  std::optional<std::stop_callback<EventLoop::Callback>> on_stop_;
};

}  // namespace

class HttpClient::Requests {
 public:
  explicit Requests(EventLoop& loop) : loop_(loop), names_(std::make_shared<NameLookup>(loop)) {}

  void start(const HttpPost& post, Milliseconds posted_at, const std::stop_token& stop, Done done) {
    if (!names_) return;
    const auto posting = std::make_shared<Posting>(loop_, post, names_);
    open_.insert(posting);
    posting->begin(posted_at, stop, [this, posting, done = std::move(done)](HttpResult result) {
      open_.erase(posting);
      done(std::move(result));
    });
    if (!open_.contains(posting)) return;
    // The callback may destroy the client, and `names_` with it.
    std::shared_ptr(names_)->find(post.url, [weak = std::weak_ptr(posting)](const auto& found) {
      if (const auto self = weak.lock()) self->connect(found);
    });
  }

  void close() {
    names_.reset();
    for (const auto& posting : std::exchange(open_, {})) posting->close();
  }

 private:
  EventLoop& loop_;
  std::shared_ptr<NameLookup> names_;  // It is null once the client is destroyed.
  std::set<std::shared_ptr<Posting>> open_;
};

HttpClient::HttpClient(EventLoop& loop)
    : loop_(loop), requests_(std::make_shared<Requests>(loop)) {}

HttpClient::~HttpClient() {
  loop_.run([this] { requests_->close(); });
}

void HttpClient::post(HttpPost request, const std::stop_token& stop, Done done) {
  loop_.mailbox()->post(
      [requests = requests_, request = std::move(request), now = loop_.now(), stop,
       done = std::move(done)]() mutable { requests->start(request, now, stop, std::move(done)); });
}

HttpResult HttpClient::post_and_wait(HttpPost request, const std::stop_token& stop) {
  return wait_for_reply<HttpResult>(
      [&](const Reply<HttpResult>& reply) { post(std::move(request), stop, reply); });
}

}  // namespace cuzk
