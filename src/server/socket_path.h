// Making way for a Unix socket.
#pragma once

#include <filesystem>

namespace cuzk {

// Creates the socket's folder. Fails with kIo if anything but a dead socket is at the path, since
// gRPC would replace even one that another daemon is serving.
void prepare_socket_path(const std::filesystem::path& path);

}  // namespace cuzk
