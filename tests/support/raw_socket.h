// The plain end of a TCP connection on loopback, for tests that send or expect exact bytes.
#pragma once

#include <arpa/inet.h>
#include <poll.h>

#include "base/error.h"
#include "net/listener.h"

namespace cuzk {

// Each call blocks. A test that would hang fails after a minute instead.
class RawSocket {
 public:
  static RawSocket connect_to(uint16_t port) {
    Descriptor own(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in name{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    require(connect(own.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0,
            ErrorCode::kIo, "cannot connect to port ", port);
    return RawSocket(std::move(own));
  }
  static RawSocket accept_from(const Sockets& sockets) {
    await(sockets.descriptors[0]);
    return RawSocket(
        Descriptor(accept4(sockets.descriptors[0].get(), nullptr, nullptr, SOCK_CLOEXEC)));
  }

  // Returns whether the other end took every byte.
  bool write(std::string_view bytes) const {
    return send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }
  void end_writing() const { shutdown(socket_.get(), SHUT_WR); }

  // Reads until the text ends with `end`, or else until the connection ends.
  std::string read(std::string_view end = {}) const {
    std::string text;
    for (std::array<char, 4096> bytes{}; end.empty() || !text.ends_with(end);) {
      await(socket_);
      const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), 0);
      if (count <= 0) break;
      text.append(bytes.data(), count);
    }
    return text;
  }
  bool has_news() const { return is_readable_within(socket_, 0); }

 private:
  explicit RawSocket(Descriptor socket) : socket_(std::move(socket)) {}

  static bool is_readable_within(const Descriptor& socket, int milliseconds) {
    pollfd watched = {socket.get(), POLLIN};
    return poll(&watched, 1, milliseconds) > 0;
  }
  static void await(const Descriptor& socket) {
    require(is_readable_within(socket, 60'000), ErrorCode::kInternal, "a socket stayed silent");
  }

  Descriptor socket_;
};

}  // namespace cuzk
