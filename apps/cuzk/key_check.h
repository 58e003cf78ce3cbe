// `cuzk keys check`: compares the key files in a folder with their published digests.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>

#include "filecoin/published_keys.h"

namespace cuzk {

// Reads the whole file, and says what is wrong with it unless it has the published digest.
// `progress` is told the bytes read so far and the file's length. It fails if the file cannot be
// read, since that says nothing about its contents.
std::optional<std::string> digest_fault(
    const std::filesystem::path& path, std::string_view published,
    const std::function<void(uint64_t, uint64_t)>& progress = {});

// Writes a line for each file of `keys` that is in the folder, as soon as that file has been read.
// Fails with kKey if there is no such file, or if any has the wrong digest, and otherwise with kIo
// if any cannot be read.
void check_key_folder(const std::filesystem::path& folder, std::span<const PublishedKey> keys,
                      std::ostream& out);

}  // namespace cuzk
