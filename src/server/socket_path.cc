#include "server/socket_path.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace cuzk {
namespace {

bool refuses_connections(const std::filesystem::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof(address.sun_path) - 1);
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool refused =
      connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 &&
      errno == ECONNREFUSED;
  close(descriptor);
  return refused;
}

}  // namespace

void prepare_socket_path(const std::filesystem::path& path) {
  std::error_code error;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  require(!error, ErrorCode::kIo, "cannot create ", path.parent_path().string(), ": ",
          error.message());
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (!exists(status)) return;
  require(is_socket(status), ErrorCode::kIo, "cannot listen on ", path.string(),
          ": a file that is not a socket is there");
  require(refuses_connections(path), ErrorCode::kIo, "cannot listen on ", path.string(),
          ": it is in use, or belongs to another user");
}

}  // namespace cuzk
