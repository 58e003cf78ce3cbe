#include "daemon/config_values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <pwd.h>
#include <unistd.h>

#include "base/quote.h"

namespace cuzk::config_values {
namespace {

template <class T>
T value_of(const Node& node, const char* wanted) {
  const std::optional<T> value = node.value_exact<T>();
  require(value.has_value(), ErrorCode::kInvalidInput, "must be ", wanted);
  return *value;
}

// A size or a time may be written as a bare number, without quotation marks.
std::string quantity_text(const Node& node) {
  if (node.is_integer()) return concat(node.as_integer()->get());
  if (node.is_floating_point()) return concat(std::fixed, node.as_floating_point()->get());
  return value_of<std::string>(node, "a string or a number");
}

// Reads "~/" as a shell does. systemd sets no HOME for a service that runs as root.
std::string with_home(const std::string& path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == 0) {
    const passwd* user = getpwuid(geteuid());
    require(user != nullptr, ErrorCode::kInvalidInput,
            "\"~\" names no folder, since HOME is not set");
    home = user->pw_dir;
  }
  return home + path.substr(1);
}

ProofKind kind_of(const Node& node) { return parse_proof_kind(text_of(node)); }

std::variant<int, std::string> card_id_of(const Node& node) {
  if (node.is_integer()) return count_of(node);
  const auto text = value_of<std::string>(node, "an ordinal or a UUID");
  if (int ordinal = 0; text.size() <= 4 && absl::SimpleAtoi(text, &ordinal)) return ordinal;
  return absl::StartsWithIgnoreCase(text, "GPU-") ? text : "GPU-" + text;
}

void set_of_card(CardConfig& card, std::string_view key, const Node& node) {
  if (key == "id") {
    card.id = card_id_of(node);
  } else if (key == "memory_limit") {
    card.memory_limit = size_of(node);
  } else if (key == "reserve") {
    card.reserve.emplace(budget_of(node));
  } else if (key == "idle_release") {
    card.idle_release.emplace(idle_release_of(node));
  } else {
    require(key == "kinds", ErrorCode::kInvalidInput,
            "is unknown; a card has id, memory_limit, reserve, idle_release and kinds");
    for (const ProofKind kind : list_of(node, kind_of)) card.kinds.insert(kind);
    require(!card.kinds.empty(), ErrorCode::kInvalidInput,
            "is empty; to leave a card unused, name the others in gpus.devices");
  }
}

}  // namespace

std::string text_of(const Node& node) { return value_of<std::string>(node, "a string"); }

bool flag_of(const Node& node) { return value_of<bool>(node, "true or false"); }

uint64_t size_of(const Node& node) { return parse_size(quantity_text(node)); }

Milliseconds time_of(const Node& node) { return parse_duration(quantity_text(node)); }

std::string path_of(const Node& node) { return with_home(text_of(node)); }

std::string with_home_after(const std::string& prefix, const std::string& text) {
  return text.starts_with(prefix) ? prefix + with_home(text.substr(prefix.size())) : text;
}

Address address_of(const Node& node) {
  return Address::parse(with_home_after("unix:", with_home_after("unix://", text_of(node))));
}

int count_from(int least, const Node& node) {
  constexpr int64_t kLargest = 4096;
  const auto value = value_of<int64_t>(node, "an integer");
  require(value >= least && value <= kLargest, ErrorCode::kInvalidInput, "must be from ", least,
          " to ", kLargest);
  return static_cast<int>(value);
}

int count_of(const Node& node) { return count_from(0, node); }

std::optional<uint64_t> budget_of(const Node& node) {
  if (absl::EqualsIgnoreCase(quantity_text(node), "auto")) return std::nullopt;
  return size_of(node);
}

std::optional<Address> address_if_any(const Node& node) {
  return text_of(node).empty() ? std::nullopt : std::optional(address_of(node));
}

// A browser writes an origin in lower case, with no slash at its end and no default port.
std::string origin_of(const Node& node) {
  const std::string text = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text_of(node)));
  if (text == "*") return "*";
  const bool has_tls = text.starts_with("https://");
  const std::string scheme = has_tls ? "https://" : "http://";
  std::string host = text.starts_with(scheme) ? text.substr(scheme.size()) : "";
  if (host.ends_with('/')) host.pop_back();
  require(
      !host.empty() && host.find_first_of("/*@?# ") == std::string::npos, ErrorCode::kInvalidInput,
      "an origin is a scheme, a host and perhaps a port, like \"https://dashboard.example:3000\"");
  if (host.ends_with(has_tls ? ":443" : ":80")) host.resize(host.rfind(':'));
  return scheme + host;
}

AddressRange range_of(const Node& node) { return AddressRange::parse(text_of(node)); }

CircuitId circuit_of(const Node& node) { return parse_circuit_id(text_of(node)); }

std::optional<Milliseconds> idle_release_of(const Node& node) {
  const std::string text = quantity_text(node);
  if (absl::EqualsIgnoreCase(text, "auto")) return std::nullopt;
  if (absl::EqualsIgnoreCase(text, "never")) return Milliseconds::max();
  const Milliseconds time = parse_duration(text);
  require(time >= std::chrono::seconds(1), ErrorCode::kInvalidInput,
          "must be at least 1 s; to keep the card's memory, write \"never\"");
  return time;
}

bool tunes_of(const Node& node) {
  if (node.is_boolean()) return flag_of(node);
  const std::string text = text_of(node);
  if (absl::EqualsIgnoreCase(text, "off")) return false;
  require(absl::EqualsIgnoreCase(text, "on") || absl::EqualsIgnoreCase(text, "auto"),
          ErrorCode::kInvalidInput, quote(text), " is neither \"on\" nor \"off\"");
  return true;
}

uint64_t link_limit_of(const Node& node) {
  const std::string text = quantity_text(node);
  const uint64_t rate = parse_size(text.ends_with("/s") ? text.substr(0, text.size() - 2) : text);
  require(rate == 0 || rate >= kLeastLikelySize, ErrorCode::kInvalidInput, "is only ", rate,
          " bytes a second; a rate needs its unit, as in \"12GB/s\"");
  return rate;
}

CardConfig card_of(const Node& node) {
  require(node.is_table() && node.as_table()->contains("id"), ErrorCode::kInvalidInput,
          "each [[gpus.card]] needs an id, which is the card's ordinal or UUID");
  CardConfig card;
  for (const auto& entry : *node.as_table()) {
    naming(printable(entry.first.str()),
           [&] { set_of_card(card, entry.first.str(), entry.second); });
  }
  return card;
}

lotus::Role role_of(const Node& node) { return lotus::parse_role(text_of(node)); }

Address tcp_address_of(const Node& node) {
  return without_quoting("host:port", [&] {
    Address address = Address::parse(text_of(node));
    // Only a name or an IP address passes as a URL's host, so a token before it does not.
    Url::parse(concat("http://", address.host, ":1"));
    return address;
  });
}

std::string show_time(Milliseconds time) { return concat(time.count() / 1000, " s"); }

std::string show_circuits(const std::vector<CircuitId>& ids) {
  return show_list(ids, [](CircuitId id) { return name_of(id); });
}

std::string show_limit(uint64_t bytes) { return bytes == 0 ? "none" : format_bytes(bytes); }

std::string show_reserve(std::optional<uint64_t> bytes) {
  return bytes ? format_bytes(*bytes) : "auto";
}

std::string show_idle_release(std::optional<Milliseconds> time) {
  if (!time) return "auto";
  return *time == Milliseconds::max() ? "never" : show_time(*time);
}

std::string show_card_id(const CardConfig& card) {
  return std::visit([](const auto& id) { return printable(concat(id)); }, card.id);
}

std::string show_card(const CardConfig& card) {
  std::string text = "{id = " + show_card_id(card);
  if (card.memory_limit) text += ", memory_limit = " + show_limit(*card.memory_limit);
  if (card.reserve) text += ", reserve = " + show_reserve(*card.reserve);
  if (card.idle_release) text += ", idle_release = " + show_idle_release(*card.idle_release);
  if (!card.kinds.empty()) {
    text += ", kinds = " + show_list(card.kinds, [](ProofKind kind) { return name_of(kind); });
  }
  return text + "}";
}

}  // namespace cuzk::config_values
