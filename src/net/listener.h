// Listening sockets, for each of the daemon's ports.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "net/address.h"
#include "net/address_range.h"
#include "net/descriptor.h"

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

// Accepts connections on a thread of its own, and calls `on_connection` there. The destructor
// removes a Unix socket's file, unless another process has put its own at that path since.
class Listener {
 public:
  // A TCP peer that is not allowed is logged and shut out.
  Listener(Sockets sockets, AllowList allowed, std::function<void(Descriptor)> on_connection);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  void run(const std::stop_token& stop);
  void accept_from(int socket, const std::stop_token& stop);

  Sockets sockets_;
  AllowList allowed_;
  std::function<void(Descriptor)> on_connection_;
  Descriptor wake_;
  Complaints complaints_;
  std::jthread thread_;
};

}  // namespace cuzk
