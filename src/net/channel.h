// The bytes of one accepted connection, in plain text or through TLS.
#pragma once

#include <openssl/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "net/descriptor.h"

namespace cuzk {

// A server's certificate, and the authority that must have signed each client's.
class MutualTls {
 public:
  // The files are in PEM. Fails with a message that names the setting whose file is at fault.
  MutualTls(const std::filesystem::path& certificate, const std::filesystem::path& key,
            const std::filesystem::path& client_authority);

 private:
  friend class Channel;
  std::shared_ptr<SSL_CTX> context_;
};

// The socket must be non-blocking. With TLS, the first reads and writes do the handshake.
class Channel {
 public:
  Channel(Descriptor socket, const std::optional<MutualTls>& tls);

  int descriptor() const { return socket_.get(); }

  // Both give the number of bytes moved, which is 0 if the socket is not ready, or nothing once the
  // connection has ended. After a write of 0 bytes, the next write must be of the same bytes.
  std::optional<size_t> read(std::span<char> buffer);
  std::optional<size_t> write(std::string_view bytes);
  // Whether the last read or write can go on only once the socket can be written.
  bool waits_to_write() const { return read_waits_to_write_ || write_waits_to_write_; }
  // Returns why TLS ended the connection. It is empty if the peer only left.
  const std::string& tls_failure() const { return tls_failure_; }

 private:
  std::optional<size_t> tls_outcome(int result, bool& waits_to_write);

  Descriptor socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  bool read_waits_to_write_ = false;
  bool write_waits_to_write_ = false;
  std::string tls_failure_;
};

}  // namespace cuzk
