#include "cuzk/setup.h"

#include "cpu/cpu_backend.h"
#include "cuzk/version.h"
#include "filecoin/published_keys.h"

namespace cuzk {

Config read_config(const std::string& path) {
  if (path != kDefaultConfigPath || std::filesystem::exists(path)) {
    return parse_config(read_file(path), path);
  }
  return {.warnings = {"it does not exist; using the defaults"}};
}

Facts build_facts() {
  Facts facts;
  std::istringstream lines(kBuildDescription);
  for (std::string name, value; lines >> name >> std::ws && std::getline(lines, value);) {
    facts.emplace_back(name == "cuzk" ? "version" : name.substr(0, name.size() - 1), value);
  }
  return facts;
}

Access access_of(const Config& config) {
  if (config.tls_cert.empty()) return {config.allow};
  return {config.allow, MutualTls(config.tls_cert, config.tls_key, config.tls_client_ca)};
}

std::vector<CircuitId> circuits_with_a_key(const std::filesystem::path& folder) {
  std::vector<CircuitId> ids;
  for (const PublishedKey& key : published_keys()) {
    std::error_code unreadable;
    if (exists(symlink_status(key_files_of({folder}, key.id)[1], unreadable)))
      ids.push_back(key.id);
  }
  return ids;
}

std::string advice_without_keys(const Config& config) {
  constexpr const char* kCuriosKeys = "/var/tmp/filecoin-proof-parameters";
  return concat("there is no .params file in ", config.param_cache.string(),
                "; srs.param_cache must be the folder that Curio downloads to",
                circuits_with_a_key(kCuriosKeys).empty() ? "" : concat(", such as ", kCuriosKeys));
}

std::vector<std::unique_ptr<Backend>> make_backends(const Config& config, ThreadPool& pool) {
  std::vector<std::unique_ptr<Backend>> backends;
  if (config.backend == BackendKind::kCpu) {
    backends.push_back(make_cpu_backend(pool));
    return backends;
  }
  const CudaCards cards = find_cuda_cards();
  require(!cards.names.empty(), ErrorCode::kDevice, "gpus.backend is \"cuda\", but no card can be ",
          "used: ", cards.why_none, ". To prove on the CPU, set gpus.backend = \"cpu\"");
  std::vector<int> ordinals = config.devices;
  for (const int ordinal : ordinals) {
    require(ordinal < std::ssize(cards.names), ErrorCode::kInvalidInput, "gpus.devices names card ",
            ordinal, ", but the last is ", cards.names.size() - 1);
  }
  for (int i = 0; config.devices.empty() && i < std::ssize(cards.names); ++i) ordinals.push_back(i);
  return make_cuda_backends({ordinals, config.memory_limit, config.reserve, pinned_limit_of(config),
                             config.eviction_min_idle});
}

KeyOptions key_options_of(const Config& config) {
  return {config.param_cache, config.allow_test_keys, config.prepared_cache};
}

EngineLimits engine_limits_of(const Config& config) {
  return {{.jobs_of_a_kind = config.queue_limit},
          host_budget_of(config) - pinned_limit_of(config),
          stall_limit_of(config)};
}

}  // namespace cuzk
