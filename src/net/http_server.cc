#include "net/http_server.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <future>

namespace cuzk {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using ErrorOfBoost = boost::system::error_code;

constexpr auto kLongestExchange = std::chrono::seconds(10);

class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(asio::io_context& context, Descriptor connection, const HttpServer::Handler& handler)
      : socket_(context), deadline_(context, kLongestExchange), handler_(handler) {
    ErrorOfBoost error;
    std::ignore = socket_.assign({AF_UNSPEC, 0}, connection.get(), error);
    if (!error) connection.release();
  }

  void start() {
    deadline_.async_wait([weak = weak_from_this()](ErrorOfBoost /*error*/) {
      if (const auto self = weak.lock()) self->close();
    });
    http::async_read(
        socket_, buffer_, request_, [self = shared_from_this()](ErrorOfBoost error, size_t) {
          self->answer(error ? HttpReply{400, "text/plain", "bad request\n"} : self->reply());
        });
  }

  void close() {
    ErrorOfBoost ignored;
    std::ignore = socket_.close(ignored);
  }

 private:
  HttpReply reply() const try {
    if (request_.method() != http::verb::get && request_.method() != http::verb::head) {
      return {405, "text/plain", "only GET is served\n"};
    }
    const std::string_view target(request_.target().data(), request_.target().size());
    const std::string_view path = target.substr(0, target.find('?'));
    return handler_(path, target.substr(std::min(path.size() + 1, target.size())));
  } catch (const std::exception& error) {
    return {500, "text/plain", error.what()};
  }

  void answer(HttpReply reply) {
    response_.result(reply.status);
    response_.set(http::field::content_type, reply.content_type);
    response_.set(http::field::access_control_allow_origin, "*");
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.keep_alive(false);
    response_.content_length(reply.body.size());
    if (request_.method() != http::verb::head) response_.body() = std::move(reply.body);
    http::async_write(socket_, response_, [self = shared_from_this()](ErrorOfBoost, size_t) {});
  }

  asio::generic::stream_protocol::socket socket_;
  asio::steady_timer deadline_;
  const HttpServer::Handler& handler_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

}  // namespace

struct HttpServer::Loop {
  Loop(Sockets sockets, AllowList allowed, Handler its_handler)
      : handler(std::move(its_handler)),
        listener(std::in_place, std::move(sockets), std::move(allowed),
                 [this](Descriptor connection) {
                   // The listener waits, or a burst of connections could pile up and take every
                   // descriptor.
                   std::packaged_task<void()> task([&] { serve(std::move(connection)); });
                   const std::future<void> served = task.get_future();
                   asio::post(context, [own = std::move(task)]() mutable { own(); });
                   served.wait();
                 }) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    listener.reset();
    context.stop();
  }

  void serve(Descriptor connection) {
    std::erase_if(open, [](const auto& exchange) { return exchange.expired(); });
    if (open.size() >= most_open) {
      open.front().lock()->close();
      open.erase(open.begin());
    }
    const auto exchange = std::make_shared<Exchange>(context, std::move(connection), handler);
    open.push_back(exchange);
    exchange->start();
  }

  // At this limit, the oldest connection makes room for a new one.
  const size_t most_open = most_connections(16, 64);
  Handler handler;
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  std::vector<std::weak_ptr<Exchange>> open;
  std::optional<Listener> listener;
  std::jthread thread{[this] { context.run(); }};
};

HttpServer::HttpServer(Sockets sockets, AllowList allowed, Handler handler)
    : loop_(std::make_unique<Loop>(std::move(sockets), std::move(allowed), std::move(handler))) {}

HttpServer::~HttpServer() = default;

}  // namespace cuzk
