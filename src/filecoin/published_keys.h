// The digests of the keys that the network's ceremony made.
#pragma once

#include <filesystem>

#include "base/bytes.h"
#include "filecoin/catalog.h"

namespace cuzk {

struct PublishedKey {
  CircuitId id;
  std::string_view vk_digest;
  std::string_view params_digest;
};

// Has one entry for each circuit.
std::span<const PublishedKey> published_keys();
const PublishedKey& published_key(CircuitId id);

// The first 16 bytes of the file's BLAKE2b-512, in hex.
std::string key_digest(ByteView file);

bool is_published_vk(CircuitId id, ByteView vk_bytes);
bool is_any_published_vk(ByteView vk_bytes);

// Curio downloads a file in place, with an `.aria2` file beside it until it is whole.
bool is_being_downloaded(const std::filesystem::path& file);
// `cuzk keys fetch` downloads a file under this name, and renames it once its digest is right.
std::filesystem::path fetching_path(const std::filesystem::path& file);

}  // namespace cuzk
