// Ranges of IP addresses, for daemon.allow.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace cuzk {

// An IPv4 address is stored as ::ffff:a.b.c.d, so a range matches its peers on either kind of
// socket.
class AddressRange {
 public:
  // Reads a range such as "10.0.0.0/8" or "fd00::/8", or one address. Fails with kInvalidInput.
  static AddressRange parse(const std::string& text);
  // Returns the range that holds only this address. A Unix socket's address gives nothing.
  static std::optional<AddressRange> of(const sockaddr_storage& address);

  bool contains(const AddressRange& other) const;
  bool is_loopback() const;
  std::string text() const;

 private:
  static constexpr uint32_t kMappedBits = 96;

  bool is_ipv4() const;

  std::array<uint8_t, 16> bytes_ = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  uint32_t bits_ = 128;
};

}  // namespace cuzk
