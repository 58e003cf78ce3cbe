// `cuzk keys generate` and `cuzk keys prepare`.
#pragma once

#include <optional>

#include "daemon/config.h"

namespace cuzk {

struct KeyFlags {
  std::filesystem::path folder;
  std::filesystem::path prepared_folder;  // If this is empty, prepared keys go in `folder`.
  std::optional<BackendKind> backend;     // By default a card if there is one, else the CPU.
};

// Makes a test key. If `prepared` is set, it makes the prepared key too, and makes the plain key
// only if that is missing.
void generate_keys(CircuitId id, const KeyFlags& flags, bool prepared);
void prepare_keys(CircuitId id, const KeyFlags& flags);

}  // namespace cuzk
