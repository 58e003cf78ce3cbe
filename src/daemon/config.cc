// This is the one file that compiles the body of toml++, including its parser.
#define TOML_IMPLEMENTATION

#include "daemon/config.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/host_memory.h"
#include "base/quote.h"
#include "daemon/config_values.h"

namespace cuzk {
namespace {

using namespace config_values;

void warn_of_a_missing_unit(Config& config, std::string_view key, uint64_t bytes) {
  if (bytes == 0 || bytes >= kLeastLikelySize) return;
  config.warnings.push_back(concat(key, " is only ", bytes,
                                   " bytes; a size needs its unit, as in \"8GiB\" or \"512MiB\""));
}

void set_total_budget(Config& config, const Node& node) {
  config.total_budget = budget_of(node);
  const uint64_t bytes = config.total_budget.value_or(kLeastLikelySize);
  require(bytes >= kLeastLikelySize, ErrorCode::kInvalidInput, format_bytes(bytes),
          " holds no proof; give a size such as \"16GiB\", or \"auto\"");
}

// The Rust daemon took any text for this setting, so an unknown value is not an error.
void set_format(Config& config, const Node& node) {
  const std::string format = text_of(node);
  config.json_log = format == "json";
  if (config.json_log || format == "text") return;
  config.warnings.push_back("logging.format: " + quote(format) +
                            " is neither text nor json; using text");
}

void add_miners(std::vector<lotus::MinerAddress>& miners,
                const std::vector<lotus::MinerAddress>& more) {
  for (const lotus::MinerAddress& miner : more) {
    require(std::ranges::count(miners, miner.url, &lotus::MinerAddress::url) == 0,
            ErrorCode::kInvalidInput, miner.url.text(), " is listed twice");
    miners.push_back(miner);
  }
}

// An entry holds a token, so messages name it by its place.
void set_miners(Config& config, const Node& node) {
  std::vector<lotus::MinerAddress>& miners = config.lotus->miners;
  size_t place = 0;
  for (const std::string& text :
       node.is_string() ? std::vector{text_of(node)} : list_of(node, text_of)) {
    const auto load = [&] { return lotus::MinerAddress::load(with_home_after("file:", text)); };
    add_miners(miners, naming(concat("entry ", ++place), load));
  }
  require(!miners.empty(), ErrorCode::kInvalidInput, "is empty; name a miner, or remove [lotus]");
}

void set_roles(Config& config, const Node& node) {
  const std::vector<lotus::Role> listed = list_of(node, role_of);
  std::erase_if(config.lotus->roles,
                [&](lotus::Role role) { return std::ranges::count(listed, role) == 0; });
}

void set_advertise(Config& config, const Node& node) {
  const Address address = tcp_address_of(node);
  require(address.port != 0 && address.host != "0.0.0.0" && address.host != "[::]",
          ErrorCode::kInvalidInput, "must be an address that the miner can call");
  config.lotus->advertise = address;
}

void set_read_timeout(Config& config, const Node& node) {
  config.lotus->read_timeout =
      without_quoting("a time such as \"1m\"", [&] { return time_of(node); });
  require(config.lotus->read_timeout >= std::chrono::seconds(1), ErrorCode::kInvalidInput,
          "must be at least 1 s, or sound sectors would be reported as faulty");
}

void complete_lotus(Config& config) {
  require(!config.state_dir.empty(), ErrorCode::kInvalidInput,
          "[lotus] needs daemon.state_dir, a folder for the calls that miners wait for; "
          "cuzk.service provides \"/var/lib/cuzk\"");
  if (!config.lotus->miners.empty()) return;
  naming("lotus.miners is not set, so MINER_API_INFO is used",
         [&] { add_miners(config.lotus->miners, lotus::MinerAddress::load("$MINER_API_INFO")); });
}

struct Setting {
  std::string_view key;
  void (*set)(Config&, const Node&);
  std::string (*show)(const Config&);
};

template <std::filesystem::path Config::*Path>
constexpr Setting path_setting(std::string_view key) {
  return {key, [](Config& c, const Node& n) { c.*Path = path_of(n); },
          [](const Config& c) { return (c.*Path).empty() ? "none" : (c.*Path).string(); }};
}

template <Milliseconds Config::*Time>
constexpr Setting time_setting(std::string_view key) {
  return {key, [](Config& c, const Node& n) { c.*Time = time_of(n); },
          [](const Config& c) { return show_time(c.*Time); }};
}

constexpr auto kSettings = std::to_array<Setting>({
    {"daemon.listen", [](Config& c, const Node& n) { c.listen = address_of(n); },
     [](const Config& c) { return c.listen.text(); }},
    {"daemon.status_listen", [](Config& c, const Node& n) { c.status_listen = address_if_any(n); },
     [](const Config& c) { return c.status_listen ? c.status_listen->text() : "none"; }},
    {"daemon.status_origins", [](Config& c, const Node& n) { c.status_origins = list_of(n, origin_of); },
     [](const Config& c) { return show_list(c.status_origins, std::identity()); }},
    {"daemon.allow", [](Config& c, const Node& n) { c.allow = list_of(n, range_of); },
     [](const Config& c) { return show_list(c.allow, std::mem_fn(&AddressRange::text)); }},
    path_setting<&Config::tls_cert>("daemon.tls_cert"),
    path_setting<&Config::tls_key>("daemon.tls_key"),
    path_setting<&Config::tls_client_ca>("daemon.tls_client_ca"),
    {"daemon.queue_limit", [](Config& c, const Node& n) { c.queue_limit = count_from(1, n); },
     [](const Config& c) { return concat(c.queue_limit); }},
    time_setting<&Config::shutdown_delay>("daemon.shutdown_delay"),
    time_setting<&Config::shutdown_grace>("daemon.shutdown_grace"),
    path_setting<&Config::state_dir>("daemon.state_dir"),
    path_setting<&Config::param_cache>("srs.param_cache"),
    {"srs.prepared_cache", [](Config& c, const Node& n) { c.prepared_cache = path_of(n); },
     [](const Config& c) {
       return (c.prepared_cache.empty() ? c.param_cache : c.prepared_cache).string();
     }},
    {"srs.allow_test_keys", [](Config& c, const Node& n) { c.allow_test_keys = flag_of(n); },
     [](const Config& c) { return concat(std::boolalpha, c.allow_test_keys); }},
    {"srs.preload", [](Config& c, const Node& n) { c.preload = list_of(n, circuit_of); },
     [](const Config& c) { return show_circuits(c.preload); }},
    {"srs.require", [](Config& c, const Node& n) { c.required = list_of(n, circuit_of); },
     [](const Config& c) { return show_circuits(c.required); }},
    {"memory.total_budget", set_total_budget,
     [](const Config& c) { return format_bytes(host_budget_of(c)); }},
    {"memory.safety_margin", [](Config& c, const Node& n) { c.safety_margin = size_of(n); },
     [](const Config& c) { return format_bytes(c.safety_margin); }},
    time_setting<&Config::eviction_min_idle>("memory.eviction_min_idle"),
    {"gpus.backend", [](Config& c, const Node& n) { c.backend = parse_backend_kind(text_of(n)); },
     [](const Config& c) { return concat(c.backend == BackendKind::kCpu ? "cpu" : "cuda"); }},
    {"gpus.devices", [](Config& c, const Node& n) { c.devices = list_of(n, count_of); },
     [](const Config& c) { return show_list(c.devices, std::identity()); }},
    {"gpus.memory_limit", [](Config& c, const Node& n) { c.memory_limit = size_of(n); },
     [](const Config& c) { return show_limit(c.memory_limit); }},
    {"gpus.reserve", [](Config& c, const Node& n) { c.reserve = budget_of(n); },
     [](const Config& c) { return show_reserve(c.reserve); }},
    {"gpus.idle_release", [](Config& c, const Node& n) { c.idle_release = idle_release_of(n); },
     [](const Config& c) { return show_idle_release(c.idle_release); }},
    {"gpus.tuning", [](Config& c, const Node& n) { c.tunes = tunes_of(n); },
     [](const Config& c) { return concat(c.tunes ? "on" : "off"); }},
    {"gpus.link_limit", [](Config& c, const Node& n) { c.link_limit = link_limit_of(n); },
     [](const Config& c) { return show_limit(c.link_limit) + (c.link_limit == 0 ? "" : "/s"); }},
    {"gpus.card",
     [](Config& c, const Node& n) {
       c.cards = n.is_table() ? std::vector{card_of(n)} : list_of(n, card_of);
     },
     [](const Config& c) { return show_list(c.cards, show_card); }},
    {"gpus.stall_limit", [](Config& c, const Node& n) { c.stall_limit = time_of(n); },
     [](const Config& c) { return show_time(stall_limit_of(c)); }},
    {"gpus.cpu_fallback", [](Config& c, const Node& n) { c.cpu_fallback = flag_of(n); },
     [](const Config& c) { return concat(std::boolalpha, c.cpu_fallback); }},
    {"synthesis.threads", [](Config& c, const Node& n) { c.threads = count_of(n); },
     [](const Config& c) { return concat(c.threads); }},
    {"logging.level", [](Config& c, const Node& n) { c.log_level = parse_log_level(text_of(n)); },
     [](const Config& c) { return concat(name_of(c.log_level)); }},
    {"logging.format", set_format,
     [](const Config& c) { return concat(c.json_log ? "json" : "text"); }},
    {"lotus.miners", set_miners,
     [](const Config& c) {
       return show_list(c.lotus->miners, [](const auto& miner) { return miner.url.text(); });
     }},
    {"lotus.listen", [](Config& c, const Node& n) { c.lotus->listen = tcp_address_of(n); },
     [](const Config& c) { return c.lotus->listen.text(); }},
    {"lotus.roles", set_roles,
     [](const Config& c) { return show_list(c.lotus->roles, lotus::role_name); }},
    {"lotus.advertise", set_advertise,
     [](const Config& c) { return c.lotus->advertise ? c.lotus->advertise->text() : "auto"; }},
    {"lotus.read_timeout", set_read_timeout,
     [](const Config& c) { return show_time(c.lotus->read_timeout); }},
});

// This describes a setting of the Rust daemon that has no effect here.
struct IdleKey {
  std::string_view key;
  std::string_view why;
  toml::node_type type = toml::node_type::integer;
};

constexpr std::array<IdleKey, 14> kIdleKeys = {{
    {"memory.pinned_budget", "see memory.total_budget", toml::node_type::string},
    {"memory.working_memory_budget", "see memory.total_budget", toml::node_type::string},
    {"gpus.gpu_threads", "see synthesis.threads"},
    {"gpus.gpu_workers_per_device", "one worker keeps a card busy"},
    {"synthesis.partition_workers", "see synthesis.threads"},
    {"scheduler.max_batch_size", "jobs are not batched"},
    {"scheduler.max_batch_wait_ms", "jobs are not batched"},
    {"scheduler.sort_by_type", "jobs go by priority, then age", toml::node_type::boolean},
    {"pipeline.enabled", "witnesses are always made while the device works",
     toml::node_type::boolean},
    {"pipeline.synthesis_concurrency", "see synthesis.threads"},
    {"pipeline.max_parallel_synthesis", "see synthesis.threads"},
    {"pipeline.max_gpu_queue_depth", "witnesses are made one job ahead"},
    {"pipeline.synthesis_lookahead", "witnesses are made one job ahead"},
    {"pipeline.slot_size", "witnesses are made one job ahead"},
}};

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best =
          std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

// Finds the known key nearest to a misspelt one. The wrong section counts as one wrong letter.
std::string_view nearest_key(std::string_view key) {
  const auto leaf = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  std::pair<size_t, std::string_view> best(SIZE_MAX, "");
  const auto consider = [&](std::string_view known) {
    best = std::min(best, {leaf(key) == leaf(known) ? 1 : edit_distance(key, known), known});
  };
  for (const Setting& setting : kSettings) consider(setting.key);
  for (const IdleKey& idle : kIdleKeys) consider(idle.key);
  return best.second;
}

void set(Config& config, std::string_view key, const Node& node) {
  // The file may have written it as one quoted key, outside any section.
  if (key.starts_with("lotus.") && !config.lotus) config.lotus.emplace();
  for (const Setting& setting : kSettings) {
    if (setting.key == key) return setting.set(config, node);
  }
  for (const IdleKey& idle : kIdleKeys) {
    if (idle.key != key) continue;
    require(node.type() == idle.type, ErrorCode::kInvalidInput, "must be of the type ", idle.type);
    return config.notices.push_back(concat(key, " has no effect: ", idle.why));
  }
  const auto is_inside = [&](const Setting& setting) {
    return setting.key.starts_with(concat(key, '.'));
  };
  require(std::ranges::none_of(kSettings, is_inside), ErrorCode::kInvalidInput,
          "must be a section");
  config.unknown_keys.push_back(
      concat("ignoring the unknown key ", quote(key), "; the nearest is ", nearest_key(key)));
}

void read_table(Config& config, const toml::table& table, const std::string& prefix,
                const std::string& file_name) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (prefix.empty() && node.is_table()) {
      read_table(config, *node.as_table(), key + ".", file_name);
      continue;
    }
    const Node& value = node;  // Clang 14 lets no lambda capture a structured binding.
    naming(concat(file_name, ':', value.source().begin.line, ": ", key),
           [&] { set(config, key, value); });
  }
}

}  // namespace

Config parse_config(std::string_view toml, const std::string& file_name) {
  Config config;
  try {
    const toml::table table = toml::parse(toml);
    if (table.contains("lotus")) config.lotus.emplace();
    read_table(config, table, "", file_name);
  } catch (const toml::parse_error& error) {
    fail(ErrorCode::kInvalidInput, file_name, ":", error.source().begin.line, ": ",
         error.description());
  }
  require(config.tls_cert.empty() == config.tls_key.empty() &&
              config.tls_cert.empty() == config.tls_client_ca.empty(),
          ErrorCode::kInvalidInput, file_name,
          ": daemon.tls_cert, daemon.tls_key and daemon.tls_client_ca go together");
  if (config.lotus) naming(file_name, [&] { complete_lotus(config); });
  warn_of_a_missing_unit(config, "memory.safety_margin", config.safety_margin);
  warn_of_a_missing_unit(config, "gpus.memory_limit", config.memory_limit);
  warn_of_a_missing_unit(config, "gpus.reserve", config.reserve.value_or(0));
  for (const CardConfig& card : config.cards) {
    const std::string of_card = " of card " + show_card_id(card);
    warn_of_a_missing_unit(config, "memory_limit" + of_card, card.memory_limit.value_or(0));
    warn_of_a_missing_unit(config, "reserve" + of_card, card.reserve.value_or(0).value_or(0));
  }
  if (config.total_budget > host_memory()) {
    config.warnings.push_back("memory.total_budget is more than this process may use, so it is " +
                              format_bytes(host_memory()));
  }
  return config;
}

// A margin made for large machines must not take all of a small one.
uint64_t host_budget_of(const Config& config) {
  const uint64_t memory = host_memory();
  return std::min(
      memory, config.total_budget.value_or(memory - std::min(config.safety_margin, memory / 2)));
}

uint64_t pinned_limit_of(const Config& config) {
  const uint64_t budget = host_budget_of(config);
  const uint64_t for_jobs = std::max(budget / 4, std::min(budget, uint64_t{4} << 30));
  return config.backend == BackendKind::kCpu ? 0 : budget - for_jobs;
}

// A sound task on the CPU can take hours, so it has no limit. A task on a card may have to read a
// whole key from a slow disk.
Milliseconds stall_limit_of(const Config& config) {
  return config.stall_limit.value_or(
      std::chrono::minutes(config.backend == BackendKind::kCpu ? 0 : 10));
}

namespace {

std::vector<int> ordinals_named_by(const CardConfig& card, const std::vector<std::string>& uuids) {
  const auto* uuid = std::get_if<std::string>(&card.id);
  std::vector<int> matches;
  for (int ordinal = 0; ordinal < std::ssize(uuids); ++ordinal) {
    if (uuid != nullptr ? absl::StartsWithIgnoreCase(uuids[ordinal], *uuid)
                        : std::get<int>(card.id) == ordinal) {
      matches.push_back(ordinal);
    }
  }
  return matches;
}

}  // namespace

std::vector<std::string> drop_missing_cards(Config& config, const std::vector<std::string>& uuids) {
  std::vector<std::string> missing;
  const auto drop_if = [&](bool is_missing, const char* setting, const auto& name) {
    if (is_missing)
      missing.push_back(concat(setting, " names card ", name, ", which the driver does not find"));
    return is_missing;
  };
  std::erase_if(config.devices, [&](int ordinal) {
    return drop_if(ordinal >= std::ssize(uuids), "gpus.devices", ordinal);
  });
  std::erase_if(config.cards, [&](const CardConfig& card) {
    return drop_if(ordinals_named_by(card, uuids).empty(), "gpus.card", show_card_id(card));
  });
  return missing;
}

std::map<int, CardConfig> settings_of_cards(const Config& config,
                                            const std::vector<std::string>& uuids) {
  std::map<int, CardConfig> cards;
  for (const CardConfig& card : config.cards) {
    const std::vector<int> matches = ordinals_named_by(card, uuids);
    require(matches.size() == 1, ErrorCode::kInvalidInput, "gpus.card: the id ", show_card_id(card),
            matches.empty() ? " names no card" : " names several cards",
            "; from ordinal 0 on, this machine has ", show_list(uuids, std::identity()));
    require(cards.emplace(matches[0], card).second, ErrorCode::kInvalidInput,
            "gpus.card: two entries name card ", matches[0]);
  }
  return cards;
}

std::vector<std::pair<std::string, std::string>> describe(const Config& config) {
  std::vector<std::pair<std::string, std::string>> lines;
  lines.reserve(kSettings.size());
  for (const Setting& setting : kSettings) {
    if (!config.lotus && setting.key.starts_with("lotus.")) continue;
    lines.emplace_back(setting.key, setting.show(config));
  }
  return lines;
}

BackendKind parse_backend_kind(std::string_view name) {
  const std::string text(name);
  if (absl::EqualsIgnoreCase(text, "cuda")) return BackendKind::kCuda;
  require(absl::EqualsIgnoreCase(text, "cpu"), ErrorCode::kInvalidInput, quote(name),
          " is not a backend: use cuda or cpu");
  return BackendKind::kCpu;
}

}  // namespace cuzk
