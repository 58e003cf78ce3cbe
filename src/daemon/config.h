// This file holds the daemon's settings. docs/configuration.md describes each.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/timer.h"
#include "filecoin/catalog.h"
#include "frontends/lotus/settings.h"
#include "net/address.h"
#include "net/address_range.h"

namespace cuzk {

inline constexpr const char* kDefaultConfigPath = "/data/zk/cuzk.toml";

enum class BackendKind : uint8_t { kCuda, kCpu };

// This is one entry of [[gpus.card]]. Where it has no value, the card takes that of [gpus].
struct CardConfig {
  std::variant<int, std::string> id;  // It is an ordinal, or the start of a UUID.
  std::optional<uint64_t> memory_limit;
  // For the next two, the outer optional says whether the entry has the key, and the inner one is
  // empty if its value is "auto".
  std::optional<std::optional<uint64_t>> reserve;
  std::optional<std::optional<Milliseconds>> idle_release;
  std::set<ProofKind> kinds;  // If it is empty, the card proves every kind.
};

struct Config {
  Address listen{.socket = "/run/curio/cuzk.sock"};
  std::optional<Address> status_listen;
  std::vector<std::string> status_origins;  // Each is as a browser sends it, or is "*".
  std::vector<AddressRange> allow;
  // Either all three of these are set, or none.
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  std::filesystem::path tls_client_ca;
  size_t queue_limit = 128;
  Milliseconds shutdown_delay{};
  Milliseconds shutdown_grace = std::chrono::seconds(80);  // systemd allows 90 by default.
  std::filesystem::path state_dir;
  std::filesystem::path param_cache = "/data/zk/params";
  std::filesystem::path prepared_cache;  // If it is empty, param_cache is used.
  bool allow_test_keys = false;
  std::vector<CircuitId> preload;
  std::vector<CircuitId> required;
  // If it is not set, the budget is the memory that the process may use, less the margin.
  std::optional<uint64_t> total_budget;
  uint64_t safety_margin = uint64_t{5} << 30;
  Milliseconds eviction_min_idle = std::chrono::minutes(5);
  BackendKind backend = BackendKind::kCuda;
  std::vector<int> devices;
  uint64_t memory_limit = 0;                // 0 means whatever is free.
  std::optional<uint64_t> reserve;          // The default depends on the card.
  std::optional<Milliseconds> stall_limit;  // The default depends on the backend.
  // The default depends on the card. Milliseconds::max() means never.
  std::optional<Milliseconds> idle_release;
  bool tunes = true;
  bool cpu_fallback = true;
  uint64_t link_limit = 0;  // It is in bytes a second, and 0 means no limit.
  std::vector<CardConfig> cards;
  size_t threads = 0;  // 0 means one for each core.
  LogLevel log_level = LogLevel::kInfo;
  bool json_log = false;
  std::optional<lotus::Settings> lotus;  // It is set if the file has a [lotus] section.

  // These name the Rust daemon's keys, which have no effect here.
  std::vector<std::string> notices;
  std::vector<std::string> warnings;  // These name values that are probably not what was meant.
  // Each message names an unknown key and the nearest known one.
  std::vector<std::string> unknown_keys;
};

// These give the value in effect, for settings whose default depends on something else.
uint64_t host_budget_of(const Config& config);
// Returns the part of that budget which may hold points for the cards. Jobs have the rest.
uint64_t pinned_limit_of(const Config& config);
Milliseconds stall_limit_of(const Config& config);
// Returns the entry of [[gpus.card]] for each card, by ordinal, given the UUIDs of all the
// machine's cards. Fails with kInvalidInput if an entry names no card or several, or if two name
// the same.
std::map<int, CardConfig> settings_of_cards(const Config& config,
                                            const std::vector<std::string>& uuids);
// Takes the entries of gpus.devices and [[gpus.card]] that name no card of the machine out of the
// settings, and returns a sentence about each.
std::vector<std::string> drop_missing_cards(Config& config, const std::vector<std::string>& uuids);
// Returns each setting's key and value.
std::vector<std::pair<std::string, std::string>> describe(const Config& config);

// Calls body(), and starts the message of any Error with the name of the input that it reads.
template <class Body>
auto naming(std::string_view input, const Body& body) try {
  return body();
} catch (const Error& error) {
  fail(error.code(), input, ": ", error.what());
}

// Both fail with kInvalidInput. The first one's message names the file, the line and the key.
Config parse_config(std::string_view toml, const std::string& file_name);
BackendKind parse_backend_kind(std::string_view name);

}  // namespace cuzk
