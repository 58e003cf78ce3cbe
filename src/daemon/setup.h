// Turns the settings into the parts of a daemon. `cuzk doctor` checks them with the same code.
#pragma once

#include "daemon/config.h"
#include "engine/engine.h"
#include "frontends/grpc/server.h"

namespace cuzk {

// A missing file is an error, except at the default path: the usual unit names that path whether or
// not the operator wrote a file. The defaults then apply, with a warning.
Config read_config(const std::string& path);

// Reads the files of daemon.tls_*. Fails with a message that names the setting at fault.
Access access_of(const Config& config);

// Returns where Curio, Lotus and Venus download their keys to, unless they are told otherwise.
inline constexpr const char* kMinersKeyFolder = "/var/tmp/filecoin-proof-parameters";

std::vector<CircuitId> circuits_with_a_key(const std::filesystem::path& folder);
std::string advice_without_keys(const Config& config);

// Returns a warning if `streamed` bytes of keys, which proofs read from the host, cannot stay in
// the page cache beside the jobs. `memory` is what the process may use, which includes that cache.
std::optional<std::string> lack_of_page_cache(uint64_t streamed, uint64_t memory);

KeyOptions key_options_of(const Config& config);
EngineLimits engine_limits_of(const Config& config);

}  // namespace cuzk
