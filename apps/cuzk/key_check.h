// `cuzk keys check`: compares the key files in a folder with their published digests.
#pragma once

#include <filesystem>
#include <ostream>

#include "filecoin/published_keys.h"

namespace cuzk {

// Writes a line for each file of `keys` that is there, as soon as it has been read. Fails with kKey
// unless there is such a file and all of them are right.
void check_key_folder(const std::filesystem::path& folder, std::span<const PublishedKey> keys,
                      std::ostream& out);

}  // namespace cuzk
