#include "sectors/tree_files.h"

#include <bit>

#include "base/error.h"
#include "filecoin/challenges.h"
#include "filecoin/node_hash.h"

namespace cuzk {
namespace {

constexpr size_t kBaseArity = 8;

constexpr uint64_t power_of_eight(size_t exponent) { return uint64_t{1} << (3 * exponent); }

// A WindowPoSt has ten leaves in each of many sectors, and those sectors are read side by side.
// The other proofs have more leaves in a single sector, and would wait for one seek after another.
size_t reading_threads(size_t leaves) { return leaves > 10 ? 8 : 1; }

void append_siblings(std::vector<Fr>& siblings, std::span<const Fr> row, size_t position,
                     size_t arity) {
  const size_t first = position - position % arity;
  for (size_t i = first; i < first + arity; ++i) {
    if (i != position) siblings.push_back(row[i]);
  }
}

// The stored part of a path, and the node at its lower end.
struct Descent {
  Fr node;
  std::vector<Fr> siblings;  // The lowest first.
};

// Goes down from `root` through groups of siblings, to the node at `index` of the lowest row.
Descent descend(const Fr& root, std::span<const StoredNodes> groups, uint64_t index, RowHash hash,
                const std::filesystem::path& file) {
  Descent descent{.node = root};
  if (groups.empty()) return descent;
  const size_t arity = groups[0].nodes.size();
  std::vector<Fr> nodes;
  for (const StoredNodes& group : groups) {
    std::ranges::copy(group.scalars(file), std::back_inserter(nodes));
  }
  const std::vector<Fr> parents = hash(nodes, arity);
  for (size_t row = groups.size(); row-- > 0;) {
    if (parents[row] != descent.node) groups[row].fail_to_match(file, "the node above them");
    const size_t position = row * arity + (index >> (row * std::countr_zero(arity))) % arity;
    descent.node = nodes[position];
    std::vector<Fr> siblings;
    append_siblings(siblings, nodes, position, arity);
    descent.siblings.insert(descent.siblings.begin(), siblings.begin(), siblings.end());
  }
  return descent;
}

[[noreturn]] void fail_on_length(const std::filesystem::path& file, uint64_t bytes,
                                 const SectorLayout& layout) {
  fail(ErrorCode::kIo, file.string(), " has the wrong length: ", bytes,
       " bytes, where this sector size usually has ",
       layout.file_nodes(layout.discarded_rows({}) + 1) * sizeof(Bytes32));
}

}  // namespace

ReplicaOpenings::ReplicaOpenings(const SectorFiles& files, CircuitId id,
                                 const std::vector<uint64_t>& leaves, ReadWatch& watch)
    : id_(id), layout_(SectorLayout::of(id.size)), sealed_(files.sealed) {
  const NodeFile sealed(sealed_, watch);
  sealed.require_nodes(layout_.nodes());
  for (const uint64_t leaf : leaves) openings_.push_back({.leaf = leaf});
  trees_.resize(layout_.parts);

  ThreadPool readers(reading_threads(leaves.size()));
  readers.for_each(trees_.size(), [&](size_t tree) {
    trees_[tree].file = layout_.tree_file(files.cache, kTreeR, tree);
    read_base_tree(tree, watch);
  });
  readers.for_each(openings_.size(), [&](size_t i) {
    Opening& opening = openings_[i];
    const size_t rows = trees_[tree_of(opening)].discarded_rows;
    if (rows > kMostDiscardedRows) return;
    const uint64_t run = power_of_eight(rows + 1);
    opening.run = sealed.read(opening.leaf - opening.leaf % run, run);
  });
}

void ReplicaOpenings::read_base_tree(size_t tree, ReadWatch& watch) {
  BaseTree& base = trees_[tree];
  const NodeFile file(base.file, watch);
  // The number is chosen at sealing and stored only in t_aux, which may be absent.
  const std::optional<uint32_t> rows = layout_.discarded_rows_of_file(file.bytes());
  if (!rows) fail_on_length(base.file, file.bytes(), layout_);
  base.discarded_rows = *rows;
  const uint64_t root = file.bytes() / sizeof(Bytes32) - 1;
  base.root = file.read(root, 1);
  if (root > 0) base.below_root = file.read(root - kBaseArity, kBaseArity);

  for (Opening& opening : openings_) {
    if (tree_of(opening) != tree) continue;
    uint64_t row_start = 0;
    for (size_t height = base.discarded_rows + 1; height < layout_.height; ++height) {
      const uint64_t width = layout_.width(height);
      const uint64_t index = opening.leaf / power_of_eight(height) % width;
      opening.groups.push_back(file.read(row_start + index - index % kBaseArity, kBaseArity));
      row_start += width;
    }
  }
}

std::vector<MerklePath> ReplicaOpenings::paths(const Fr& comm_c, const Bytes32& comm_r,
                                               ThreadPool& pool) const {
  // The rows above the base trees are in no file.
  const auto arities = std::span(shape_of(id_).arities).subspan(layout_.height);
  std::vector<std::vector<Fr>> rows(1);
  for (const BaseTree& tree : trees_) rows[0].push_back(tree.root.scalars(tree.file)[0]);
  for (const uint32_t arity : arities) {
    rows.push_back(hash_replica_row(rows.back(), arity));
  }
  const Fr root = rows.back()[0];
  if (to_bytes(comm_r_of(comm_c, root)) != comm_r) fail_on_roots();

  std::vector<MerklePath> paths(openings_.size());
  pool.for_each(paths.size(), [&](size_t i) {
    paths[i] = open_base_tree(openings_[i]);
    paths[i].root = root;
    size_t position = tree_of(openings_[i]);
    for (size_t row = 0; row < arities.size(); position /= arities[row++]) {
      append_siblings(paths[i].siblings, rows[row], position, arities[row]);
    }
  });
  return paths;
}

// Any of the roots could be the wrong one, unless a file disagrees with itself.
void ReplicaOpenings::fail_on_roots() const {
  for (const BaseTree& tree : trees_) {
    if (tree.discarded_rows > kMostDiscardedRows) {
      fail_on_length(tree.file, (tree.root.first + 1) * sizeof(Bytes32), layout_);
    }
    if (tree.below_root.nodes.empty()) continue;
    if (hash_replica_node(tree.below_root.scalars(tree.file)) != tree.root.scalars(tree.file)[0]) {
      tree.below_root.fail_to_match(tree.file, "the root that follows them");
    }
  }
  const std::string last = trees_.back().file.filename();
  fail(ErrorCode::kIo, trees_.size() == 1 ? "" : "one of ", trees_[0].file.string(),
       trees_.size() == 1 ? "" : " to " + last,
       " is damaged or belongs to another sector: the tree's root does not hash to comm_r",
       ", unless p_aux is the wrong one");
}

MerklePath ReplicaOpenings::open_base_tree(const Opening& opening) const {
  const BaseTree& tree = trees_[tree_of(opening)];
  // The file ends in the right root and may be sound, so this error's code blames no sector.
  require(tree.discarded_rows <= kMostDiscardedRows, ErrorCode::kInvalidInput, tree.file.string(),
          " leaves out ", tree.discarded_rows, " rows, and cuzk opens only trees that leave out ",
          "at most ", kMostDiscardedRows);
  const size_t run = opening.run.nodes.size();
  const Descent stored = descend(tree.root.scalars(tree.file)[0], opening.groups,
                                 opening.leaf / run, hash_replica_row, tree.file);
  std::vector<Fr> row = opening.run.scalars(sealed_);
  MerklePath path{.index = opening.leaf, .leaf = row[opening.leaf % run]};
  for (size_t position = opening.leaf % run; row.size() > 1; position /= kBaseArity) {
    append_siblings(path.siblings, row, position, kBaseArity);
    row = hash_replica_row(row, kBaseArity);
  }
  if (row[0] != stored.node) opening.run.fail_to_match(sealed_, "their node in the tree file");
  path.siblings.insert(path.siblings.end(), stored.siblings.begin(), stored.siblings.end());
  return path;
}

DataOpenings::DataOpenings(const std::filesystem::path& cache, CircuitId id, size_t partition,
                           const std::vector<uint64_t>& leaves, ReadWatch& watch)
    : file_(cache / store_file_name(kTreeD)),
      partition_(partition),
      partition_height_(shape_of(id).log_nodes - std::countr_zero(shape_of(id).partitions)),
      leaves_(leaves),
      pairs_(leaves.size()) {
  const Shape& shape = shape_of(id);
  // The file has every row, from the leaves up.
  const uint64_t nodes = uint64_t{1} << shape.log_nodes;
  const auto row_start = [nodes](size_t height) { return 2 * (nodes - (nodes >> height)); };
  const NodeFile file(file_, watch);
  file.require_nodes(2 * nodes - 1);
  root_ = file.read(row_start(shape.log_nodes), 1);
  const size_t apex_height = partition_height_ - std::countr_zero(shape.apex_leaves);
  apex_ = file.read(row_start(apex_height) + partition * shape.apex_leaves, shape.apex_leaves);
  ThreadPool(reading_threads(leaves.size())).for_each(leaves.size(), [&](size_t i) {
    for (size_t height = 0; height < shape.log_nodes; ++height) {
      pairs_[i].push_back(file.read(row_start(height) + (leaves[i] >> height) / 2 * 2, 2));
    }
  });
}

std::vector<MerklePath> DataOpenings::paths(const Bytes32& comm_d) const {
  require(root_.nodes[0] == comm_d, ErrorCode::kIo, file_.string(),
          " is damaged or belongs to another sector: its root is not comm_d");
  const Fr root = root_.scalars(file_)[0];
  std::vector<MerklePath> paths;
  for (size_t i = 0; i < leaves_.size(); ++i) {
    Descent descent = descend(root, pairs_[i], leaves_[i], hash_data_row, file_);
    paths.push_back({leaves_[i], descent.node, root, std::move(descent.siblings)});
  }
  return paths;
}

std::vector<Fr> DataOpenings::apex_leaves() const {
  std::vector<Fr> leaves = apex_.scalars(file_);
  std::vector<Fr> row = leaves;
  while (row.size() > 1) row = hash_data_row(row, 2);
  const std::vector<StoredNodes>& path = pairs_.at(0);
  const Bytes32& above = partition_height_ == path.size()
                             ? root_.nodes[0]
                             : path[partition_height_].nodes[partition_ % 2];
  if (to_bytes(row[0]) != above) apex_.fail_to_match(file_, "the node above them");
  return leaves;
}

}  // namespace cuzk
