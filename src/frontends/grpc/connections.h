// The plain-text connections that gRPC has been given, kept in order to send their clients away.
//
// gRPC sends HTTP/2's GOAWAY only as it shuts down, and then fails the calls that were already on
// their way. This sends the frame's gentle form, after which those calls are still served, new ones
// open a new connection, and the client closes this one when it is done.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <mutex>

namespace cuzk {

// It does not own them: gRPC closes each without notice.
class Connections {
 public:
  void add(int descriptor);
  void send_away();
  bool any_is_open();
  // It shows a request that is still arriving. Only TCP can tell, and only TCP is slow.
  bool any_has_received(std::chrono::milliseconds within);

 private:
  std::mutex mutex_;
  std::map<int, ino_t> inodes_;  // By descriptor, to tell when that has been used again.
};

}  // namespace cuzk
