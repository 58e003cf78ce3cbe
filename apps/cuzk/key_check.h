// `cuzk keys check`: compares the key files in a folder with their published digests.
#pragma once

#include <filesystem>
#include <ostream>

#include "filecoin/published_keys.h"

namespace cuzk {

// Writes a line for each file of `keys` that is in the folder, as soon as that file has been read.
// Fails with kKey if there is no such file, or if any has the wrong digest.
void check_key_folder(const std::filesystem::path& folder, std::span<const PublishedKey> keys,
                      std::ostream& out);

}  // namespace cuzk
