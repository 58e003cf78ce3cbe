// The dimensions of a sector's trees C and R, and the names of the files in its cache folder.
// docs/sector-files.md describes those files.
#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>

#include "filecoin/catalog.h"

namespace cuzk {

inline constexpr const char* kRootsFile = "p_aux";
inline constexpr const char* kStoresFile = "t_aux";

// The official library calls each array of nodes a store, and names its file after these ids.
inline constexpr std::string_view kTreeD = "tree-d";
inline constexpr std::string_view kTreeC = "tree-c";
inline constexpr std::string_view kTreeR = "tree-r-last";
// Layers count from 0 here, and from 1 in their ids.
std::string layer_id(size_t layer);
std::string store_file_name(std::string_view id);

// A tree is cut into `parts` equal trees of arity 8. Each has a file that holds its rows from some
// row up to its root. Row 0 is the leaves. The rows above the parts' roots are in no file.
struct SectorLayout {
  uint32_t height = 0;  // The row of a part's root.
  uint32_t parts = 1;   // 1, 8 or 16.
  uint32_t layers = 2;

  static SectorLayout of(SectorSize size);
  // Besides the network's five sizes, this knows the small ones with which the official library
  // tests trees of several parts.
  static std::optional<SectorLayout> of_nodes(uint64_t nodes, uint32_t layers);

  // How many nodes one part has in a row.
  uint64_t width(uint32_t row) const { return uint64_t{1} << (3 * (height - row)); }
  uint64_t nodes() const { return parts * width(0); }
  // Where `row` starts in a file that starts with `first_row`. Both functions count nodes.
  uint64_t row_start(uint32_t first_row, uint32_t row) const {
    return file_nodes(first_row) - file_nodes(row);
  }
  uint64_t file_nodes(uint32_t first_row) const { return (8 * width(first_row) - 1) / 7; }

  std::filesystem::path tree_file(const std::filesystem::path& cache, std::string_view id,
                                  size_t part) const;

  // Tree R's files leave out the leaves and some rows above them, but never the root. This is how
  // many the official library discards if it is asked for `wanted`. For a tree as small as that of
  // 2 KiB, it ignores the wish.
  uint32_t discarded_rows(std::optional<uint64_t> wanted) const {
    return height <= 2 ? height - 1 : std::min<uint64_t>(wanted.value_or(2), height - 1);
  }
  // Returns nothing if no file of tree R can have this length.
  std::optional<uint32_t> discarded_rows_of_file(uint64_t bytes) const;

  friend bool operator==(const SectorLayout&, const SectorLayout&) = default;
};

}  // namespace cuzk
