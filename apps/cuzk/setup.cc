#include "cuzk/setup.h"

#include <openssl/pem.h>

#include "cpu/cpu_backend.h"
#include "cuzk/version.h"
#include "filecoin/published_keys.h"

namespace cuzk {
namespace {

template <class T>
struct Pem {
  std::string text;
  std::unique_ptr<T, void (*)(T*)> first;
};

// gRPC would start with files that cannot work, and then fail every connection.
template <class T>
Pem<T> read_pem(const char* key, const std::filesystem::path& path,
                T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*free)(T*)) {
  return naming(key, [&] {
    const std::string text = read_file(path);
    const std::unique_ptr<BIO, int (*)(BIO*)> source(BIO_new_mem_buf(text.data(), text.size()),
                                                     BIO_free);
    const auto no_password = [](char* /*to*/, int /*size*/, int /*flag*/, void* /*data*/) {
      return 0;
    };
    Pem<T> pem{text, {read(source.get(), nullptr, no_password, nullptr), free}};
    require(pem.first != nullptr, ErrorCode::kInvalidInput, path.string(), " does not hold ",
            std::is_same_v<T, X509> ? "a certificate in PEM"
                                    : "a private key in PEM, without a password");
    return pem;
  });
}

}  // namespace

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
  const auto certificate =
      read_pem("daemon.tls_cert", config.tls_cert, PEM_read_bio_X509, X509_free);
  const auto key =
      read_pem("daemon.tls_key", config.tls_key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  const auto authority =
      read_pem("daemon.tls_client_ca", config.tls_client_ca, PEM_read_bio_X509, X509_free);
  require(X509_check_private_key(certificate.first.get(), key.first.get()) == 1,
          ErrorCode::kInvalidInput, "daemon.tls_key is not the key of daemon.tls_cert");
  return {config.allow, MutualTls{certificate.text, key.text, authority.text}};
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
