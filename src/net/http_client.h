// An HTTP client that posts JSON. Each request has a connection of its own.
#pragma once

#include <stop_token>
#include <string>

#include "base/timer.h"

namespace cuzk {

struct Url {
  // Reads "http://host[:port][/path]". It fails with kInvalidInput and a message that does not
  // repeat the text, which may hold a secret.
  static Url parse(std::string_view text);

  std::string text() const;
  // Returns the same URL with `suffix`, which starts with a slash, at the end of its path.
  Url with(std::string_view suffix) const;
  // Judges by the text alone, so every name but "localhost" gives false.
  bool is_loopback() const;

  friend bool operator==(const Url&, const Url&) = default;

  std::string host;  // An IPv6 address keeps its brackets.
  uint16_t port = 80;
  std::string path;  // It has no slash at its end, so it may be empty.
};

struct HttpLimits {
  Milliseconds time;  // This limits the whole exchange.
  size_t response_bytes;
};

struct HttpResponse {
  unsigned status;
  std::string body;
  std::string local_host;  // This was our own IP address on the connection.
};

// Sends the token, which must be printable ASCII, as a bearer token. Fails as a BlockingSocket
// does, so with kBusy at the time limit.
HttpResponse http_post(const Url& url, std::string_view token, std::string_view json,
                       const HttpLimits& limits, const std::stop_token& stop);

}  // namespace cuzk
