// Where a daemon listens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cuzk {

struct Address {
  std::string socket;  // This is the path of a Unix socket, or empty for TCP.
  std::string host;    // An IPv6 address keeps its brackets.
  uint16_t port = 0;

  // Reads "unix:///path", or "host:port" with or without "http://" before it. Fails with
  // kInvalidInput.
  static Address parse(std::string_view text);

  bool is_unix() const { return !socket.empty(); }
  // Returns the address in the form that `parse` reads.
  std::string text() const;
  // Returns the address as gRPC's client takes it.
  std::string grpc_target() const;
};

// An IPv6 address has brackets in an Address or a URL, and none in a call to the system.
std::string with_brackets(const std::string& host);
std::string without_brackets(const std::string& host);

}  // namespace cuzk
