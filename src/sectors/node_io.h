// Moves long runs of nodes between files and memory. Positions count nodes, not bytes.
#pragma once

#include "base/file.h"
#include "sectors/tree_hasher.h"

namespace cuzk {

inline constexpr uint64_t kNodeBytes = sizeof(StoredNode);

inline ByteView bytes_in(std::span<const StoredNode> nodes) {
  return {reinterpret_cast<const uint8_t*>(nodes.data()), nodes.size_bytes()};
}

inline void load_nodes(const File& file, uint64_t position, std::span<StoredNode> nodes) {
  file.read(position * kNodeBytes, {reinterpret_cast<uint8_t*>(nodes.data()), nodes.size_bytes()});
}

inline StoredNode load_node(const File& file, uint64_t position) {
  StoredNode node;
  file.read(position * kNodeBytes, node);
  return node;
}

inline void store_nodes(const File& file, uint64_t position, std::span<const StoredNode> nodes) {
  file.write(position * kNodeBytes, bytes_in(nodes));
}

// Opens a file for reading, and fails with kIo unless it has at least so many nodes.
File open_nodes(const std::filesystem::path& path, uint64_t nodes);

struct PlannedFile {
  std::filesystem::path path;
  uint64_t nodes = 0;
};

// Fails with kIo if a disk lacks the room for these files. It changes nothing.
void require_room(std::span<const PlannedFile> files);
// Gives each file its length and its room on the disk, and creates it if it is missing. The bytes
// that are already within that length stay.
void reserve_files(std::span<const PlannedFile> files);

// Writes a file by rename, so that a crash leaves either the old file or the whole new one. If
// there is a `model`, the new file gets its mode and, as far as this user may give that, its owner.
void replace_file(const std::filesystem::path& path, ByteView contents,
                  const std::filesystem::path& model = {});
// Removes a file if it is there, so that no crash brings it back.
void remove_for_good(const std::filesystem::path& path);

}  // namespace cuzk
