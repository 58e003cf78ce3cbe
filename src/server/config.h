// The daemon's settings. docs/configuration.md describes each.
#pragma once

#include <filesystem>
#include <vector>

#include "api/address.h"
#include "filecoin/catalog.h"
#include "server/log.h"

namespace cuzk {

inline constexpr const char* kDefaultConfigPath = "/data/zk/cuzk.toml";

enum class BackendKind : uint8_t { kCuda, kCpu };

struct Config {
  Address listen{.socket = "/run/curio/cuzk.sock"};
  std::filesystem::path param_cache = "/data/zk/params";
  std::filesystem::path prepared_cache;  // If empty, param_cache.
  bool allow_test_keys = false;
  std::vector<CircuitId> preload;
  BackendKind backend = BackendKind::kCuda;
  std::vector<int> devices;
  uint64_t memory_limit = 0;  // 0 means whatever is free.
  size_t threads = 0;         // 0 means one for each core.
  LogLevel log_level = LogLevel::kInfo;

  std::vector<std::string> ignored_keys;  // Those in the file that mean nothing here.
};

// Each of these fails with kInvalidInput.

// The message of a failure names the file, the line and the key.
Config parse_config(std::string_view toml, const std::string& file_name);
BackendKind parse_backend_kind(std::string_view name);
// A number of bytes, or a number and a unit in either case, such as "1.5GiB" or "500 MB".
uint64_t parse_size(std::string_view text);

}  // namespace cuzk
