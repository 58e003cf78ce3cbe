#include "net/blocking_socket.h"

#include <netdb.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "net/http_client.h"
#include "net/http_reader.h"

namespace cuzk {
namespace {

[[noreturn]] void fail_with(int number) {
  const bool is_ours =
      number == EMFILE || number == ENFILE || number == ENOBUFS || number == ENOMEM;
  fail(is_ours ? ErrorCode::kOutOfMemory : ErrorCode::kIo, std::generic_category().message(number));
}

// Tries each address of the host in turn.
std::unique_ptr<BlockingSocket> connect_to(const Url& url, Milliseconds time_limit,
                                           const std::stop_token& stop) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status = getaddrinfo(without_brackets(url.host).c_str(),
                                 std::to_string(url.port).c_str(), &hints, &first);
  require(status == 0, ErrorCode::kIo, gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  for (const addrinfo* one = first;; one = one->ai_next) {
    try {
      auto own = std::make_unique<BlockingSocket>(
          Descriptor(socket(one->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
          time_limit, stop);
      own->connect(one->ai_addr, one->ai_addrlen);
      return own;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kIo || one->ai_next == nullptr) throw;
    }
  }
}

}  // namespace

void BlockingSocket::Wake::operator()() const { eventfd_write(descriptor, 1); }

BlockingSocket::BlockingSocket(Descriptor socket, Milliseconds time_limit,
                               const std::stop_token& stop)
    : socket_(std::move(socket)),
      wake_(eventfd(0, EFD_CLOEXEC)),
      stop_(stop),
      on_stop_(stop, Wake{wake_.get()}),
      time_limit_(time_limit) {
  if (socket_.get() < 0 || wake_.get() < 0) fail_with(errno);
}

void BlockingSocket::set_time_limit(Milliseconds time_limit) {
  time_limit_ = time_limit;
  since_limit_.lap();
}

void BlockingSocket::wait_for(int16_t events) {
  std::array<pollfd, 2> watched = {{{socket_.get(), events}, {wake_.get(), POLLIN}}};
  while (watched[0].revents == 0) {
    throw_if_stopped(stop_);
    const Milliseconds left = time_limit_ - since_limit_.elapsed();
    require(left.count() > 0, ErrorCode::kBusy, "no answer within ", time_limit_.count() / 1000,
            " s");
    poll(watched.data(), watched.size(), static_cast<int>(std::min(left.count(), 1e6)) + 1);
  }
}

void BlockingSocket::connect(const sockaddr* address, socklen_t length) {
  if (::connect(socket_.get(), address, length) == 0) return;
  if (errno != EINPROGRESS) fail_with(errno);
  wait_for(POLLOUT);
  int number = 0;
  socklen_t size = sizeof(number);
  getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &number, &size);
  if (number != 0) fail_with(number);
}

size_t BlockingSocket::read(std::span<char> bytes) {
  while (true) {
    wait_for(POLLIN);
    const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), 0);
    if (count >= 0) return count;
    if (errno != EAGAIN && errno != EINTR) fail_with(errno);
  }
}

void BlockingSocket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    wait_for(POLLOUT);
    const ssize_t count = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) fail_with(errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void BlockingSocket::finish() { shutdown(socket_.get(), SHUT_WR); }

bool BlockingSocket::has_peer_left() const {
  pollfd watched = {socket_.get(), POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

std::string BlockingSocket::local_host() const {
  sockaddr_storage name{};
  socklen_t length = sizeof(name);
  getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&name), &length);
  const std::optional<AddressRange> host = AddressRange::of(name);
  const std::string text = host ? host->text() : "";
  return text.find(':') == std::string::npos ? text : '[' + text + ']';
}

HttpResponse http_post(const Url& url, std::string_view token, std::string_view json,
                       const HttpLimits& limits, const std::stop_token& stop) {
  const std::unique_ptr<BlockingSocket> socket = connect_to(url, limits.time, stop);
  std::string request =
      concat("POST ", url.path.empty() ? "/" : url.path, " HTTP/1.1\r\nHost: ", url.host, ':',
             url.port, "\r\nAuthorization: Bearer ", token,
             "\r\nContent-Type: application/json\r\nContent-Length: ", json.size(),
             "\r\nConnection: close\r\n\r\n");
  socket->write(request += json);
  HttpReader reader(HttpReader::Side::kResponse,
                    [&](std::span<char> bytes) { return socket->read(bytes); });
  return {reader.head().status, reader.rest(limits.response_bytes), socket->local_host()};
}

}  // namespace cuzk
