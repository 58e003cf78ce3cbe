// The address of a plain HTTP server.
#pragma once

#include <cstdint>
#include <string>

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

}  // namespace cuzk
