// Listening sockets, for each of the daemon's ports.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "net/address.h"
#include "net/address_range.h"
#include "net/descriptor.h"
#include "net/event_loop.h"

namespace cuzk {

struct Sockets {
  // Only its owner and group may use a Unix socket. One that is already at the path is replaced if
  // nothing listens on it. Fails with kIo.
  static Sockets bind(const Address& wanted);
  // Returns the sockets that systemd has passed to this process, if any. Fails with kIo if one is
  // not listening.
  static std::optional<Sockets> inherit();

  Address address;  // It has the port that the system chose, if port 0 was asked for.
  std::vector<Descriptor> descriptors;
  bool is_local = true;  // No other machine can reach any of them.
  // These are the device and inode of the file that `bind` made for a Unix socket.
  std::optional<std::pair<dev_t, ino_t>> own_file;
};

// This lists the TCP peers that may connect. While it has no range, everyone may. Copies share one
// list, so replacing it reaches every port. Any thread may use it.
class AllowList {
 public:
  AllowList(std::vector<AddressRange> ranges = {}) { replace(std::move(ranges)); }

  void replace(std::vector<AddressRange> ranges);
  bool admits(const AddressRange& peer) const;
  bool admits_everyone() const;

 private:
  struct Shared {
    std::mutex mutex;
    std::vector<AddressRange> ranges;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

// Logs warnings about a port's peers, at most one a second, so that strangers cannot fill the log.
class Complaints {
 public:
  explicit Complaints(const Address& port) : port_(port.text()) {}
  void log(const std::string& text);

 private:
  const std::string port_;
  std::optional<std::chrono::steady_clock::time_point> last_;
};

// Accepts connections. It is made, used and destroyed on the loop's thread. The destructor removes
// a Unix socket's file, unless another process has put its own at that path since.
class Listener {
 public:
  // It takes the connection by moving from its argument. One that it leaves is offered again
  // shortly, and until then the others wait in the listening sockets' queues.
  using Offer = std::function<void(Descriptor&)>;

  // A TCP peer that is not allowed is logged and shut out.
  Listener(EventLoop& loop, Sockets sockets, AllowList allowed, Offer offer);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // Gives up the connection that was left, if there is one.
  std::optional<Descriptor> take_waiting();

 private:
  void accept_from(int socket, EventLoop::Watch& watch);
  bool admit(const Descriptor& connection, const sockaddr_storage& peer_name);

  Sockets sockets_;
  AllowList allowed_;
  Offer offer_;
  Complaints complaints_;
  std::optional<Descriptor> waiting_;
  std::list<std::optional<EventLoop::Watch>> watches_;
};

// Returns our own end of a connection or a listening socket.
Address local_address_of(int socket);

}  // namespace cuzk
