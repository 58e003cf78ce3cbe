#include "net/url.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "net/address.h"
#include "net/address_range.h"

namespace cuzk {
namespace {

bool is_host(std::string_view host) {
  constexpr size_t kLongestHost = 253;
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  if (is_ipv6) host = host.substr(1, host.size() - 2);
  return !host.empty() && host.size() <= kLongestHost && std::ranges::all_of(host, [&](char c) {
    const auto byte = static_cast<unsigned char>(c);
    return c == '.' || (is_ipv6 ? std::isxdigit(byte) != 0 || c == ':'
                                : std::isalnum(byte) != 0 || c == '-' || c == '_');
  });
}

}  // namespace

Url Url::parse(std::string_view text) {
  constexpr std::string_view kScheme = "http://";
  constexpr size_t kLongestPath = 1000;
  const auto check = [](bool holds, const char* why) {
    require(holds, ErrorCode::kInvalidInput, why);
  };
  check(!text.starts_with("https://"), "the URL asks for TLS, and only plain HTTP is supported");
  check(text.starts_with(kScheme), "the URL does not start with http://");
  text.remove_prefix(kScheme.size());
  std::string_view host = text.substr(0, text.find('/'));
  Url url{.path = std::string(text.substr(host.size()))};
  if (const size_t colon = host.rfind(':'); colon != std::string_view::npos && host.back() != ']') {
    const char* end = host.data() + host.size();
    const auto [stop, error] = std::from_chars(host.data() + colon + 1, end, url.port);
    check(error == std::errc() && stop == end && url.port != 0,
          "the port is not a number from 1 to 65535");
    host = host.substr(0, colon);
  }
  check(is_host(host), "the host is neither a name nor an IP address");
  url.host = host;
  check(url.path.size() <= kLongestPath &&
            std::ranges::all_of(url.path, [](char c) { return c > ' ' && c <= '~'; }),
        "the URL's path is too long, or has a space or a character that is not ASCII");
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

std::string Url::text() const { return concat("http://", host, ':', port, path); }

Url Url::with(std::string_view suffix) const { return {host, port, concat(path, suffix)}; }

bool Url::is_loopback() const try {
  return host == "localhost" || AddressRange::parse(without_brackets(host)).is_loopback();
} catch (const Error&) {
  return false;
}

}  // namespace cuzk
