#include "frontends/lotus/settings.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "filecoin/kind_names.h"

namespace cuzk::lotus {
namespace {

constexpr std::array<std::string_view, kRoles.size()> kRoleNames = {"sealing", "window", "winning"};

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kAround = " \t\r\n\"'";
  text.remove_prefix(std::min(text.find_first_not_of(kAround), text.size()));
  return text.substr(0, text.find_last_not_of(kAround) + 1);
}

// Reads a multiaddr such as /ip4/10.0.0.1/tcp/2345/http.
Url parse_multiaddr(std::string_view text) {
  const auto next = [&] {
    skip(text, "/");
    const std::string_view part = text.substr(0, text.find('/'));
    text.remove_prefix(part.size());
    return part;
  };
  const std::string_view family = next();
  const std::string_view host = next();
  const std::string_view transport = next();
  const std::string_view port = next();
  const std::string_view protocol = next();
  require(protocol != "https" && protocol != "wss" && protocol != "tls", ErrorCode::kInvalidInput,
          "the address asks for TLS, and only plain HTTP is supported");
  const bool is_ipv6 = family == "ip6";
  const bool has_host =
      is_ipv6 || family == "ip4" || family == "dns" || family == "dns4" || family == "dns6";
  require(has_host && transport == "tcp" && text.size() <= 1 &&
              (protocol.empty() || protocol == "http" || protocol == "ws"),
          ErrorCode::kInvalidInput, "the address is not like /ip4/10.0.0.1/tcp/2345/http");
  return Url::parse(concat("http://", is_ipv6 ? "[" : "", host, is_ipv6 ? "]:" : ":", port));
}

Url parse_address(std::string_view text) {
  if (text.starts_with('/')) return parse_multiaddr(text);
  Url url = Url::parse(skip(text, "ws") ? concat("http", text) : std::string(text));
  // The API's own path is added to each call.
  constexpr std::string_view kApiPath = "/rpc/v0";
  if (url.path.ends_with(kApiPath)) url.path.resize(url.path.size() - kApiPath.size());
  return url;
}

}  // namespace

std::string_view role_name(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

Role parse_role(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (lower == role_name(Role::kSealing)) return Role::kSealing;
  // The name of a sealing kind is no role, since one worker takes both of those kinds.
  if (std::ranges::count(names_of(ProofKind::kWindow), lower) > 0) return Role::kWindow;
  if (std::ranges::count(names_of(ProofKind::kWinning), lower) > 0) return Role::kWinning;
  fail(ErrorCode::kInvalidInput, quote(name), " is not a role: use sealing, window or winning");
}

MinerAddress MinerAddress::parse(std::string_view text) {
  skip(text, "\xef\xbb\xbf");
  text = trimmed(text);
  skip(text, "export ");
  skip(text, "MINER_API_INFO=");
  text = trimmed(text);
  require(!text.starts_with("FULLNODE_API_INFO="), ErrorCode::kInvalidInput,
          "it is the chain node's FULLNODE_API_INFO, not the miner's MINER_API_INFO");
  const size_t colon = text.find(':');
  require(colon != 0 && colon != std::string_view::npos && !text.starts_with('/') &&
              !text.substr(colon).starts_with("://"),
          ErrorCode::kInvalidInput,
          "it is not TOKEN:ADDRESS, which `lotus-miner auth api-info --perm admin` prints");
  const std::string_view token = text.substr(0, colon);
  require(std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; }),
          ErrorCode::kInvalidInput,
          "the token has a space, a line break or a character that is not ASCII");
  return {parse_address(text.substr(colon + 1)), std::string(token)};
}

MinerAddress MinerAddress::load(std::string_view text) {
  if (skip(text, "file:")) return parse(read_file(text));
  if (text != "$MINER_API_INFO") return parse(text);
  const char* value = std::getenv("MINER_API_INFO");
  require(value != nullptr, ErrorCode::kInvalidInput, "the variable MINER_API_INFO is not set");
  return parse(value);
}

}  // namespace cuzk::lotus
