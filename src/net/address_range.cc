#include "net/address_range.h"

#include <arpa/inet.h>

#include <charconv>
#include <cstring>

#include "base/error.h"
#include "base/quote.h"

namespace cuzk {

AddressRange AddressRange::parse(const std::string& text) {
  const size_t slash = std::min(text.find('/'), text.size());
  const std::string host = text.substr(0, slash);
  const uint32_t skipped = host.find(':') == std::string::npos ? kMappedBits : 0;
  AddressRange range;
  uint32_t bits = 128 - skipped;
  bool valid =
      host.find('\0') == std::string::npos &&
      inet_pton(skipped == 0 ? AF_INET6 : AF_INET, host.c_str(), &range.bytes_[skipped / 8]) == 1;
  if (slash < text.size()) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + slash + 1, end, bits);
    valid = valid && error == std::errc() && stop == end && bits <= 128 - skipped;
  }
  require(valid, ErrorCode::kInvalidInput, quote(text),
          " is neither an IP address nor a range such as \"10.0.0.0/8\"");
  range.bits_ = skipped + bits;
  return range;
}

std::optional<AddressRange> AddressRange::of(const sockaddr_storage& address) {
  AddressRange range;
  if (address.ss_family == AF_INET) {
    std::memcpy(&range.bytes_[kMappedBits / 8],
                &reinterpret_cast<const sockaddr_in&>(address).sin_addr, 4);
  } else if (address.ss_family == AF_INET6) {
    std::memcpy(range.bytes_.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, 16);
  } else {
    return std::nullopt;
  }
  return range;
}

bool AddressRange::contains(const AddressRange& other) const {
  for (uint32_t bit = 0; bit < bits_; ++bit) {
    if (((bytes_[bit / 8] ^ other.bytes_[bit / 8]) & 0x80 >> bit % 8) != 0) return false;
  }
  return other.bits_ >= bits_;
}

bool AddressRange::is_loopback() const {
  return parse("127.0.0.0/8").contains(*this) || parse("::1").contains(*this);
}

bool AddressRange::is_ipv4() const { return parse("0.0.0.0/0").contains(*this); }

std::string AddressRange::text() const {
  const uint32_t skipped = is_ipv4() ? kMappedBits : 0;
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(skipped == 0 ? AF_INET6 : AF_INET, &bytes_[skipped / 8], host.data(), host.size());
  return concat(host.data(), bits_ == 128 ? "" : concat('/', bits_ - skipped));
}

}  // namespace cuzk
