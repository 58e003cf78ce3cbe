// Listening sockets, for both of the daemon's ports.
#pragma once

#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "net/address.h"
#include "net/address_range.h"

namespace cuzk {

// A file descriptor, or -1, that is closed with it.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

struct Sockets {
  // A Unix socket is for its owner and group, and replaces only a dead one. Fails with kIo.
  static Sockets bind(const Address& wanted);
  // Those that systemd has passed to this process, if any. Fails with kIo if one is not listening.
  static std::optional<Sockets> inherit();

  Address address;  // With the port that the system chose, if port 0 was asked for.
  std::vector<Descriptor> descriptors;
  bool is_inherited = false;
  bool is_local = true;  // No other machine can reach any of them.
};

// Accepts connections on a thread of its own, for as long as it lasts.
class Listener {
 public:
  // If `allowed` has any range, a TCP peer outside them all is logged and shut out.
  Listener(Sockets sockets, std::vector<AddressRange> allowed,
           std::function<void(Descriptor)> on_connection);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  void run(const std::stop_token& stop);
  void accept_from(int socket, const std::stop_token& stop);

  Sockets sockets_;
  std::vector<AddressRange> allowed_;
  std::function<void(Descriptor)> on_connection_;
  Descriptor wake_;
  std::optional<std::chrono::steady_clock::time_point> last_complaint_;
  std::jthread thread_;
};

}  // namespace cuzk
