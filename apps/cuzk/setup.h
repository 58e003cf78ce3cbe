// From flags and settings to the parts of a daemon. `cuzk` and `cuzk doctor` share it.
#pragma once

#include "cuda/cuda_backend.h"
#include "daemon/config.h"
#include "frontends/grpc/server.h"
#include "observe/daemon_state.h"

namespace cuzk {

// Installations whose unit names the default file need not have one. That adds a warning.
Config read_config(const std::string& path);

// The version, the commit, a hash of the sources, the compiler and CUDA.
Facts build_facts();

// Reads the files of daemon.tls_*. Fails with a message that names the key.
Access access_of(const Config& config);

std::vector<CircuitId> circuits_with_a_key(const std::filesystem::path& folder);
std::string advice_without_keys(const Config& config);

// Not started yet. Fails if the settings ask for a card that is not there.
std::vector<std::unique_ptr<Backend>> make_backends(const Config& config, ThreadPool& pool);

KeyOptions key_options_of(const Config& config);
EngineLimits engine_limits_of(const Config& config);

}  // namespace cuzk
