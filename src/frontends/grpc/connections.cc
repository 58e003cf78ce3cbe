#include "frontends/grpc/connections.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "net/listener.h"

namespace cuzk {
namespace {

// Eight bytes of type 7 on stream 0: the highest stream number there is, and no error.
constexpr std::array<uint8_t, 17> kGoAway = {0, 0, 8, 7, 0, 0, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff};

ino_t inode_of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

void Connections::add(int descriptor) {
  const std::lock_guard lock(mutex_);
  inodes_[descriptor] = inode_of(descriptor);
}

// gRPC writes whole frames unless the socket is full, so this one falls between two of them.
void Connections::send_away() {
  const std::lock_guard lock(mutex_);
  for (const auto& [descriptor, inode] : inodes_) {
    const Descriptor copy(dup(descriptor));
    if (inode_of(copy.get()) != inode) continue;
    send(copy.get(), kGoAway.data(), kGoAway.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
}

bool Connections::any_is_open() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(inodes_,
                             [](auto& item) { return inode_of(item.first) == item.second; });
}

bool Connections::any_has_received(std::chrono::milliseconds within) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(inodes_, [&](auto& item) {
    tcp_info info{};
    socklen_t length = sizeof(info);
    return inode_of(item.first) == item.second &&
           getsockopt(item.first, IPPROTO_TCP, TCP_INFO, &info, &length) == 0 &&
           info.tcpi_last_data_recv < within.count();
  });
}

}  // namespace cuzk
