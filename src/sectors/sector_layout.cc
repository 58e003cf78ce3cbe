#include "sectors/sector_layout.h"

#include "base/bytes.h"
#include "base/error.h"
#include "filecoin/tree_shape.h"

namespace cuzk {

std::string layer_id(size_t layer) { return concat("layer-", layer + 1); }

std::string store_file_name(std::string_view id) { return concat("sc-02-data-", id, ".dat"); }

SectorLayout SectorLayout::of(SectorSize size) {
  const CircuitId id{ProofKind::kPorep, size};
  const uint32_t height = TreeShape::of_replica(id).parts[0].size();
  return {height, 1U << (shape_of(id).log_nodes - 3 * height), shape_of(id).layers};
}

std::optional<SectorLayout> SectorLayout::of_nodes(uint64_t nodes, uint32_t layers) {
  if (layers != 2 && layers != 11) return std::nullopt;
  // These have 16 and 32 KiB, and as many parts as sectors of 32 and 64 GiB.
  std::vector<SectorLayout> known = {{2, 8}, {2, 16}};
  for (const SectorSize size : kSectorSizes) known.push_back(of(size));
  for (const SectorLayout& layout : known) {
    if (layout.nodes() == nodes) return SectorLayout{layout.height, layout.parts, layers};
  }
  return std::nullopt;
}

std::filesystem::path SectorLayout::tree_file(const std::filesystem::path& cache,
                                              std::string_view id, size_t part) const {
  return cache / store_file_name(parts == 1 ? std::string(id) : concat(id, '-', part));
}

std::optional<uint32_t> SectorLayout::discarded_rows_of_file(uint64_t bytes) const {
  for (uint32_t rows = 0; rows < height; ++rows) {
    if (bytes == file_nodes(rows + 1) * sizeof(Bytes32)) return rows;
  }
  return std::nullopt;
}

}  // namespace cuzk
