#include "net/address.h"

#include <sys/un.h>

#include <charconv>

#include "base/bytes.h"
#include "base/error.h"

namespace cuzk {
namespace {

constexpr size_t kMaxSocketPath = sizeof(sockaddr_un::sun_path) - 1;

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

[[noreturn]] void fail_on(std::string_view text) {
  fail(ErrorCode::kInvalidInput, '"', text, "\" is neither unix:///path nor host:port");
}

}  // namespace

Address Address::parse(std::string_view text) {
  std::string_view rest = text;
  if (remove_prefix(rest, "unix://") || remove_prefix(rest, "unix:")) {
    if (rest.empty()) fail_on(text);
    require(rest.size() <= kMaxSocketPath, ErrorCode::kInvalidInput, "the socket path ", rest,
            " is longer than the system's limit of ", kMaxSocketPath, " bytes");
    return {.socket = std::string(rest)};
  }
  if (remove_prefix(rest, "http://") && rest.ends_with('/')) rest.remove_suffix(1);
  const size_t colon = rest.rfind(':');
  if (colon == std::string_view::npos || colon == 0) fail_on(text);
  Address address{.host = std::string(rest.substr(0, colon))};
  const char* end = rest.data() + rest.size();
  const auto [stop, error] = std::from_chars(rest.data() + colon + 1, end, address.port);
  if (error != std::errc() || stop != end || address.host.find('/') != std::string::npos) {
    fail_on(text);
  }
  return address;
}

std::string Address::text() const {
  return is_unix() ? "unix://" + socket : concat(host, ':', port);
}

std::string Address::grpc_target() const {
  if (!is_unix()) return text();
  // gRPC reads the path as part of a URI.
  std::string target = "unix:";
  for (const char c : socket) {
    const bool special = c == '%' || c == '?' || c == '#';
    target += special ? "%" + to_hex(as_bytes({&c, 1})) : std::string(1, c);
  }
  return target;
}

std::string with_brackets(const std::string& host) {
  return host.find(':') == std::string::npos ? host : '[' + host + ']';
}

std::string without_brackets(const std::string& host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

}  // namespace cuzk
