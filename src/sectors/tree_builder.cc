#include "sectors/tree_builder.h"

#include <bit>

#include "filecoin/node_hash.h"
#include "sectors/node_io.h"

namespace cuzk {
namespace {

constexpr std::string_view kHasherErred =
    "a hash came back outside the field, so the card or the memory is unreliable";

// The roots of eight parts have a parent of arity 8, and the last two nodes one of arity 2.
StoredNode join_parts(std::span<const StoredNode> roots) {
  std::vector<Fr> row;
  for (const StoredNode& root : roots) {
    const std::optional<Fr> value = fr_from_bytes(root);
    require(value.has_value(), ErrorCode::kDevice, kHasherErred);
    row.push_back(*value);
  }
  while (row.size() > 1) row = hash_replica_row(row, row.size() >= 8 ? 8 : 2);
  return to_bytes(row[0]);
}

}  // namespace

bool hashes_to(std::span<const StoredNode> children, const StoredNode& parent) {
  std::vector<Fr> values;
  for (const StoredNode& child : children) {
    const std::optional<Fr> value = fr_from_bytes(child);
    if (!value) return false;
    values.push_back(*value);
  }
  return to_bytes(hash_replica_node(values)) == parent;
}

NodeOutsideField::NodeOutsideField(const std::filesystem::path& file, uint64_t position)
    : Error(ErrorCode::kIo, concat(file.string(), " is damaged: the node at byte ",
                                   position * kNodeBytes, " is outside the field")),
      position_(position) {}

TreeBuilder::TreeBuilder(LaneCrew& crew, const SectorLayout& layout, uint32_t layers,
                         uint32_t first_row, TreeSink sink)
    : crew_(crew), layout_(layout), first_row_(first_row), sink_(std::move(sink)) {
  start_stage(0, layers);
}

void TreeBuilder::start_stage(uint32_t base_row, uint32_t layers) {
  constexpr uint32_t kLogSmallPiece =
      12;  // A piece of up to this size is hashed as far as it goes.
  constexpr uint32_t kLogNarrowestRow = 8;
  base_row_ = base_row;
  const size_t leaves = std::min(crew_.piece_leaves(layout_), layout_.width(base_row));
  const uint32_t log_leaves = std::countr_zero(leaves);
  const uint32_t last_row = (log_leaves - (log_leaves > kLogSmallPiece ? kLogNarrowestRow : 0)) / 3;
  const uint32_t lowest = std::max(first_row_, layers > 1 ? base_row : base_row + 1) - base_row;
  piece_ = {layers, leaves, std::min(lowest, last_row), last_row};
  collected_ = Buffer<StoredNode>(layout_.parts * layout_.width(base_row + last_row));
}

void TreeBuilder::add(LaneWorker& worker, uint64_t first_leaf, std::span<const File> files) {
  HashedPiece hashed;
  worker.timed("hashing", [&] { hashed = worker.lane->hash(piece_); });
  if (const std::optional<size_t> index = hashed.first_invalid) {
    require(!files.empty() && !fr_from_bytes(worker.lane->input()[*index]), ErrorCode::kDevice,
            kHasherErred);
    throw NodeOutsideField(files[*index / piece_.leaves].path(),
                           first_leaf + *index % piece_.leaves);
  }
  const uint64_t width = layout_.width(base_row_);
  worker.timed("on tree files", [&] {
    for (uint32_t row = piece_.first_row; row <= piece_.last_row; ++row) {
      if (base_row_ + row < first_row_) continue;
      sink_(first_leaf / width,
            layout_.row_start(first_row_, base_row_ + row) + (first_leaf % width >> (3 * row)),
            hashed.rows.subspan(piece_.nodes_in_rows(piece_.first_row, row),
                                piece_.nodes_in_row(row)));
    }
  });
  std::ranges::copy(hashed.rows.subspan(piece_.nodes_in_rows(piece_.first_row, piece_.last_row),
                                        piece_.nodes_in_row(piece_.last_row)),
                    &collected_[first_leaf >> (3 * piece_.last_row)]);
}

StoredNode TreeBuilder::finish() {
  while (base_row_ + piece_.last_row < layout_.height) {
    const Buffer<StoredNode> row = std::move(collected_);
    start_stage(base_row_ + piece_.last_row, 1);
    crew_.for_each(row.size() / piece_.leaves, [&](LaneWorker& worker, uint64_t index) {
      std::copy_n(&row[index * piece_.leaves], piece_.leaves, worker.lane->input().begin());
      add(worker, index * piece_.leaves, {});
    });
  }
  return join_parts(collected_);
}

StoredNode build_replica_tree(LaneCrew& crew, const std::string& title, const File& replica,
                              const SectorLayout& layout, uint32_t first_row, TreeSink sink) {
  TreeBuilder tree(crew, layout, 1, first_row, std::move(sink));
  const std::span files(&replica, 1);
  crew.for_each_piece(title, files, layout, [&](LaneWorker& worker, uint64_t first_leaf) {
    tree.add(worker, first_leaf, files);
  });
  return tree.finish();
}

TreeComparison::TreeComparison(const SectorLayout& layout, std::span<const File> files)
    : layout_(layout), files_(files) {
  for (const File& file : files) {
    const std::optional<uint32_t> discarded = layout.discarded_rows_of_file(file.size());
    require(discarded.has_value(), ErrorCode::kIo, file.path().string(), " has the wrong length");
    first_rows_.push_back(*discarded + 1);
  }
}

TreeSink TreeComparison::sink() {
  return [this](size_t part, uint64_t position, std::span<const StoredNode> nodes) {
    const uint64_t absent = layout_.row_start(first_row(), first_rows_[part]);
    if (position < absent) return;
    std::vector<StoredNode> stored(nodes.size());
    load_nodes(files_[part], position - absent, stored);
    const size_t equal = std::ranges::mismatch(nodes, stored).in1 - nodes.begin();
    if (equal == nodes.size()) return;
    const std::lock_guard lock(mutex_);
    const std::pair found(position + equal, part);
    if (!lowest_ || found < *lowest_) lowest_ = found;
  };
}

std::optional<uint64_t> TreeComparison::differing_leaf() const {
  if (!lowest_) return std::nullopt;
  auto [position, part] = *lowest_;
  uint32_t row = first_row();
  while (position >= layout_.width(row)) position -= layout_.width(row++);
  return part * layout_.width(0) + (position << (3 * row));
}

}  // namespace cuzk
