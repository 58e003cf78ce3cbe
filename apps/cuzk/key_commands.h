// `cuzk keys generate` and `cuzk keys prepare`.
#pragma once

#include <optional>

#include "daemon/config.h"

namespace cuzk {

struct KeyFlags {
  std::filesystem::path folder;
  std::filesystem::path prepared_folder;  // If empty, `folder`.
  std::optional<BackendKind> backend;     // If none, a card if there is one; it says which.
};

// With `prepared` it also makes the prepared key, and makes the key itself only if that is missing.
void generate_keys(CircuitId id, const KeyFlags& flags, bool prepared);
void prepare_keys(CircuitId id, const KeyFlags& flags);

}  // namespace cuzk
