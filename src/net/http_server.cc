#include "net/http_server.h"

#include <poll.h>

#include <algorithm>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/buffer_body.hpp>

#include "net/asio_socket.h"

namespace cuzk {
namespace {

constexpr auto kUntrustedTime = std::chrono::seconds(10);
constexpr auto kLongestSilence = std::chrono::minutes(10);
constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
constexpr const char* kClosed = "the connection was closed before the request had been read";

std::string text_of(const HttpReply& reply, bool has_body) {
  http::response<http::empty_body> head;
  head.result(reply.status);
  head.set(http::field::content_type, reply.content_type);
  for (const auto& [name, value] : reply.fields) head.set(name, value);
  head.content_length(reply.body.size());
  head.keep_alive(false);
  return concat(head.base(), has_body ? std::string_view(reply.body) : "");
}

// This is one call's connection. Only the loop's thread uses it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Action = std::function<void(Connection&)>;

  // `on_closed` is called once, and `on_head` never after it.
  Connection(EventLoop& loop, Action on_head, Action on_closed)
      : on_head_(std::move(on_head)),
        on_closed_(std::move(on_closed)),
        socket_(loop.context()),
        next_look_(loop.context()),
        time_limit_(loop, [this] { give_up(); }) {
    parser_.header_limit(kLongestHttpHead);
    parser_.body_limit(UINT64_MAX);
  }

  void start(Descriptor descriptor) {
    if (socket_.adopt(std::move(descriptor))) return close();
    time_limit_.set(kUntrustedTime);
    read_some([this](error_code error) {
      if (error == http::error::end_of_stream) return close();
      if (error) return answer({400, "text/plain", "bad request\n"}, nullptr);
      watch_for_hang_up();
      on_head_(*this);
    });
  }

  HttpRequestHead head() const {
    const auto& request = parser_.get();
    HttpRequestHead head{std::string(request.method_string()), std::string(request.target()),
                         std::string(request[http::field::authorization]),
                         std::string(request[http::field::origin]),
                         std::string(request[http::field::host])};
    if (parser_.content_length()) head.length = *parser_.content_length();
    return head;
  }

  std::stop_token stop() const { return stop_.get_token(); }
  bool is_trusted() const { return is_trusted_; }

  void trust() {
    if (is_answered_) return;
    is_trusted_ = true;
    await_caller(reading_ != nullptr);
  }

  void be_patient() {
    if (!is_answered_ && !is_trusted_) time_limit_.set(kLongestSilence);
  }

  void read(size_t bytes, Reply<std::string> reply) {
    if (reading_ || is_answered_) return reply(Error(ErrorCode::kCancelled, kClosed));
    reading_ = std::move(reply);
    buffer_.reserve(kHttpBufferBytes);
    if (!std::exchange(has_asked_for_body_, true) && !parser_.is_done() &&
        boost::beast::iequals(parser_.get()[http::field::expect], "100-continue")) {
      return write(kContinue, [this, bytes](error_code) { read_body(bytes); });
    }
    read_body(bytes);
  }

  void answer(const HttpReply& reply, EventLoop::Callback on_written) {
    if (is_answered_) return on_written ? on_written() : void();
    response_ = text_of(reply, parser_.get().method() != http::verb::head);
    is_answered_ = true;
    on_written_ = std::move(on_written);
    await_caller(true);
    write(response_, [this](error_code error) {
      if (error || parser_.is_done()) return close();
      // Closing a socket that has unread bytes resets it, and the caller could lose the answer.
      shutdown(socket_.native_handle(), SHUT_WR);
      is_trusted_ = false;
      time_limit_.set(kUntrustedTime);
      response_.resize(kHttpBufferBytes);
      discard_the_rest();
      if (const auto done = std::exchange(on_written_, nullptr)) done();
    });
  }

  void hang_up() {
    if (!is_answered_) close();
  }

  void close() {
    if (std::exchange(is_closed_, true)) return;
    const auto self = shared_from_this();
    socket_.close_quietly();
    next_look_.cancel();
    time_limit_.clear();
    on_closed_(*this);
    if (!is_answered_) stop_.request_stop();
    if (reading_) end_read(Error(ErrorCode::kCancelled, kClosed));
    if (const auto done = std::exchange(on_written_, nullptr)) done();
  }

  bool is_closed() const { return is_closed_; }

 private:
  using Step = std::function<void(error_code)>;

  // Returns a handler that keeps the connection alive, and takes the step unless it was closed.
  AsioSocket::Handler then(Step step) {
    return [self = shared_from_this(), step = std::move(step)](error_code error, size_t) {
      if (!self->is_closed_) step(error);
    };
  }

  void read_some(Step step) {
    http::async_read_some(socket_, buffer_, parser_, then(std::move(step)));
  }

  void write(std::string_view bytes, Step step) {
    asio::async_write(socket_, asio::buffer(bytes.data(), bytes.size()), then(std::move(step)));
  }

  // If the delay is ours, the caller is told so.
  void give_up() {
    if (!parser_.is_header_done() || reading_ || is_answered_) return close();
    time_limit_.set(kUntrustedTime);
    answer({503, "text/plain", "the answer is taking too long\n"}, nullptr);
    stop_.request_stop();
  }

  // A trusted call has a time limit only while it is the caller's turn.
  void await_caller(bool is_callers_turn) {
    if (is_trusted_) is_callers_turn ? time_limit_.set(kLongestSilence) : time_limit_.clear();
  }

  // The piece grows as bytes arrive, so a caller cannot take memory by naming a length.
  void read_body(size_t wanted) {
    if (filled_ == wanted || parser_.is_done()) {
      piece_.resize(filled_);
      return end_read(std::move(piece_));
    }
    await_caller(true);
    piece_.resize(std::min(wanted, filled_ + kHttpBufferBytes));
    parser_.get().body().data = &piece_[filled_];
    parser_.get().body().size = piece_.size() - filled_;
    read_some([this, wanted](error_code error) {
      filled_ = piece_.size() - parser_.get().body().size;
      if (!error || error == http::error::need_buffer) return read_body(wanted);
      end_read(Error(ErrorCode::kIo, "the request did not arrive whole: " + error.message()));
    });
  }

  void end_read(Outcome<std::string> outcome) {
    piece_.clear();
    filled_ = 0;
    await_caller(is_answered_ && !is_closed_);
    std::exchange(reading_, nullptr)(std::move(outcome));
  }

  // A socket with unread bytes is always ready, so it is then looked at only now and then. The
  // connection stays open, since a caller that has closed only its own half can still be answered.
  void watch_for_hang_up() {
    socket_.async_wait(AsioSocket::wait_read, [this, self = shared_from_this()](error_code) {
      if (is_closed_ || is_answered_) return;
      pollfd watched = {socket_.native_handle(), POLLRDHUP};
      if (poll(&watched, 1, 0) > 0) return static_cast<void>(stop_.request_stop());
      next_look_.expires_after(std::chrono::milliseconds(100));
      next_look_.async_wait([this, self](error_code) {
        if (!is_closed_) watch_for_hang_up();
      });
    });
  }

  void discard_the_rest() {
    socket_.async_read_some(asio::buffer(response_), then([this](error_code error) {
                              error ? close() : discard_the_rest();
                            }));
  }

  const Action on_head_;
  const Action on_closed_;
  AsioSocket socket_;
  asio::steady_timer next_look_;
  EventLoop::Timer time_limit_;
  std::stop_source stop_;
  bool is_trusted_ = false;
  bool has_asked_for_body_ = false;
  bool is_answered_ = false;
  bool is_closed_ = false;

  boost::beast::flat_buffer buffer_{kHttpBufferBytes};
  http::request_parser<http::buffer_body> parser_;
  Reply<std::string> reading_;  // It is set while a read is under way.
  std::string piece_;
  size_t filled_ = 0;  // This much of the piece has arrived.
  std::string response_;
  EventLoop::Callback on_written_;
};

// This passes a handler's calls to the loop.
class Handle final : public HttpExchange {
 public:
  Handle(EventLoop& loop, Connection& connection)
      : mailbox_(loop.mailbox()),
        connection_(connection.weak_from_this()),
        head_(connection.head()),
        stop_(connection.stop()) {}
  ~Handle() override { hang_up(); }

  const HttpRequestHead& head() const override { return head_; }
  std::stop_token stop() const override { return stop_; }
  bool is_closed() const override { return connection_.expired(); }
  void trust() override { if_open(&Connection::trust); }
  void be_patient() override { if_open(&Connection::be_patient); }
  void hang_up() override { if_open(&Connection::hang_up); }

  void read(size_t bytes, Reply<std::string> reply) override {
    if_open([bytes, reply](Connection& connection) { connection.read(bytes, reply); },
            [reply] { reply(Error(ErrorCode::kCancelled, kClosed)); });
  }

  void answer(HttpReply reply, EventLoop::Callback on_closed) override {
    if_open(
        [reply = std::move(reply), on_closed](Connection& open) { open.answer(reply, on_closed); },
        on_closed);
  }

 private:
  void if_open(Connection::Action action, EventLoop::Callback otherwise = nullptr) {
    mailbox_->post(
        [weak = connection_, action = std::move(action), otherwise = std::move(otherwise)] {
          const std::shared_ptr<Connection> connection = weak.lock();
          if (connection && !connection->is_closed()) return action(*connection);
          if (otherwise) otherwise();
        });
  }

  const std::shared_ptr<EventLoop::Mailbox> mailbox_;
  const std::weak_ptr<Connection> connection_;
  const HttpRequestHead head_;
  const std::stop_token stop_;
};

}  // namespace

class HttpServer::Calls {
 public:
  Calls(EventLoop& loop, Sockets sockets, AllowList allowed, Handler handler)
      : loop_(loop),
        handler_(std::move(handler)),
        listener_(loop, std::move(sockets), std::move(allowed),
                  [this](Descriptor& descriptor) { accept(std::move(descriptor)); }) {}
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;
  ~Calls() {
    while (!open_.empty()) open_.front()->close();
  }

 private:
  void accept(Descriptor descriptor) {
    const auto is_untrusted = [](const auto& connection) { return !connection->is_trusted(); };
    if (static_cast<size_t>(std::ranges::count_if(open_, is_untrusted)) >= most_untrusted_) {
      (*std::ranges::find_if(open_, is_untrusted))->close();
    }
    const auto forget = [this](Connection& closed) { open_.remove(closed.shared_from_this()); };
    const auto connection = std::make_shared<Connection>(
        loop_, [this](Connection& call) { serve(call); }, forget);
    open_.push_back(connection);
    connection->start(std::move(descriptor));
  }

  void serve(Connection& connection) {
    const std::shared_ptr<HttpExchange> exchange = std::make_shared<Handle>(loop_, connection);
    try {
      handler_(exchange);
    } catch (const std::exception& error) {
      exchange->answer({500, "text/plain", concat(error.what(), '\n')});
    }
  }

  EventLoop& loop_;
  const Handler handler_;
  const size_t most_untrusted_ = most_untrusted_calls();
  std::list<std::shared_ptr<Connection>> open_;  // The oldest is first.
  Listener listener_;
};

HttpServer::HttpServer(EventLoop& loop, Sockets sockets, AllowList allowed, Handler handler)
    : loop_(loop) {
  loop_.run([&] {
    calls_ =
        std::make_unique<Calls>(loop, std::move(sockets), std::move(allowed), std::move(handler));
  });
}

HttpServer::~HttpServer() {
  loop_.run([this] { calls_.reset(); });
}

}  // namespace cuzk
