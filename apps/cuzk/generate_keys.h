// `cuzk keys generate`.
#pragma once

#include <optional>

#include "server/config.h"

namespace cuzk {

// Without a backend it uses a card if there is one, and says which it chose.
void generate_keys(CircuitId id, const std::filesystem::path& folder,
                   std::optional<BackendKind> backend);

}  // namespace cuzk
