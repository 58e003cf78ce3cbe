#include "frontends/lotus/settings.h"

#include <algorithm>

#include "base/file.h"
#include "base/system_failure.h"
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
  // The URL is shown everywhere, so nothing that could be a second token may hide in it. Every
  // token of Lotus starts with these letters.
  require(url.path.find_first_of(":;=?@") == std::string::npos &&
              url.text().find("eyJ") == std::string::npos,
          ErrorCode::kInvalidInput,
          "the address is followed by other text; join several by commas");
  return url;
}

// Lotus takes the first of these that is set.
constexpr std::array kVariables = {"MINER_API_INFO", "STORAGE_API_INFO"};

std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (const std::string_view piece = trimmed(text.substr(0, end)); !piece.empty()) {
      pieces.push_back(piece);
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

// Gives the lines of a script, an environment file or a systemd unit, without comments and without
// the words that introduce an assignment.
std::vector<std::string_view> statements_of(std::string_view text) {
  std::vector<std::string_view> statements;
  for (std::string_view line : pieces_of(text, '\n')) {
    if (line.starts_with('#')) continue;
    skip(line, "export ");
    skip(line, "Environment=");
    statements.push_back(trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
  }
  return statements;
}

// As in a shell, the last assignment counts.
std::optional<std::string_view> value_of(const std::vector<std::string_view>& statements,
                                         std::string_view variable) {
  std::optional<std::string_view> value;
  for (std::string_view line : statements) {
    // One line may set several variables.
    const size_t later = line.rfind(concat(' ', variable, '='));
    if (later != std::string_view::npos) line.remove_prefix(later + 1);
    if (!skip(line, variable)) continue;
    if (line = trimmed(line); skip(line, "=")) value = trimmed(line);
  }
  return value;
}

std::string_view api_info_in(std::string_view text) {
  skip(text, "\xef\xbb\xbf");
  const std::vector<std::string_view> statements = statements_of(text);
  for (const char* variable : kVariables) {
    const std::optional<std::string_view> value = value_of(statements, variable);
    if (!value) continue;
    require(!value->ends_with(',') || statements.back().ends_with(*value), ErrorCode::kInvalidInput,
            variable, " ends in a comma; write its whole list on one line");
    return *value;
  }
  require(!value_of(statements, "FULLNODE_API_INFO"), ErrorCode::kInvalidInput,
          "it is the chain node's FULLNODE_API_INFO, not the miner's MINER_API_INFO");
  require(statements.size() <= 1, ErrorCode::kInvalidInput,
          "it has several lines, and none sets MINER_API_INFO");
  return statements.empty() ? "" : statements[0];
}

MinerAddress parse_one(std::string_view text) {
  const size_t colon = text.find(':');
  require(colon != 0 && colon != std::string_view::npos && !text.starts_with('/') &&
              !text.substr(colon).starts_with("://"),
          ErrorCode::kInvalidInput,
          "it is not TOKEN:ADDRESS, which `lotus-miner auth api-info --perm admin` prints");
  const std::string_view token = text.substr(0, colon);
  require(std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; }),
          ErrorCode::kInvalidInput, "the token has a space or a character that is not ASCII");
  require(token.find_first_of("$`") == std::string_view::npos, ErrorCode::kInvalidInput,
          "the token names a variable or a command, and those are not expanded");
  return {parse_address(text.substr(colon + 1)), Secret(std::string(token))};
}

// The path is not shown, since the token itself may have been put there.
std::string read_secret_file(std::string_view path) try {
  return read_file(path);
} catch (const Error& error) {
  const auto* system = dynamic_cast<const SystemFailure*>(&error);
  fail(ErrorCode::kIo, "cannot read the file that follows \"file:\": ",
       system != nullptr ? std::generic_category().message(system->number())
                         : "it is not a regular file",
       path.find(':') != std::string_view::npos ? "; TOKEN:ADDRESS itself needs no \"file:\"" : "");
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
  fail(ErrorCode::kInvalidInput, "an entry is not a role: use sealing, window or winning");
}

std::vector<MinerAddress> MinerAddress::parse(std::string_view text) {
  std::vector<std::string_view> pieces = pieces_of(api_info_in(text), ',');
  if (pieces.empty()) pieces.emplace_back();
  std::vector<MinerAddress> miners(pieces.size());
  std::ranges::transform(pieces, miners.begin(), parse_one);
  return miners;
}

std::vector<MinerAddress> MinerAddress::load(std::string_view text) {
  if (skip(text, "file:")) return parse(read_secret_file(text));
  if (!text.starts_with('$')) return parse(text);
  const auto* named = std::ranges::find(kVariables, text.substr(1));
  require(named != kVariables.end(), ErrorCode::kInvalidInput,
          "the only variables that can be named are MINER_API_INFO and STORAGE_API_INFO");
  for (const char* variable : std::span(named, kVariables.end())) {
    if (const char* value = std::getenv(variable)) return parse(value);
  }
  fail(ErrorCode::kInvalidInput, "the variable ", *named, " is not set");
}

}  // namespace cuzk::lotus
