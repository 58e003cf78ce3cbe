#include "net/blocking_socket.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <system_error>

#include "base/error.h"

namespace cuzk {
namespace {

[[noreturn]] void fail_with(int number) {
  const bool is_ours =
      number == EMFILE || number == ENFILE || number == ENOBUFS || number == ENOMEM;
  fail(is_ours ? ErrorCode::kOutOfMemory : ErrorCode::kIo, std::generic_category().message(number));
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

}  // namespace cuzk
