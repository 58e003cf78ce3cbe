// `cuzk keys generate` and `cuzk keys prepare`.
#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "daemon/config.h"
#include "groth16/backend.h"

namespace cuzk {

struct KeyFlags {
  std::filesystem::path folder;
  std::filesystem::path prepared_folder;  // If this is empty, prepared keys go in `folder`.
  std::optional<BackendKind> backend;     // If this is unset, a card is used if there is one.
};

// Makes a test key. If `prepared` is set, it makes the prepared key too, and makes the plain key
// only if that is missing.
void generate_keys(CircuitId id, const KeyFlags& flags, bool prepared);
// Does the same for a caller that has its own threads and devices. `flags.backend` is not used, and
// `start_backend` is called only once the files are known to be safe to write.
void write_test_keys(CircuitId id, const KeyFlags& flags, bool prepared,
                     const std::function<std::unique_ptr<Backend>()>& start_backend,
                     ThreadPool& pool, const std::stop_token& stop);

void prepare_keys(CircuitId id, const KeyFlags& flags);

}  // namespace cuzk
