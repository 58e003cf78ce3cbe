// Sectors as PreCommit1 leaves them, with random labels, and the plain way to seal them.
#pragma once

#include <atomic>

#include "cpu/cpu_tree_hasher.h"
#include "filecoin/node_hash.h"
#include "filecoin/samples/sample_tree.h"
#include "sectors/node_io.h"
#include "sectors/precommit2.h"
#include "support/testing.h"

namespace cuzk {

using TreeRows = std::vector<std::vector<Fr>>;

inline TreeRows plain_tree(const std::vector<Fr>& leaves, size_t arity, NodeHash hash) {
  TreeRows rows = {leaves};
  while (rows.back().size() > 1) {
    const std::span<const Fr> row = rows.back();
    const size_t step = row.size() >= arity ? arity : 2;
    std::vector<Fr> parents;
    for (size_t i = 0; i < row.size(); i += step) parents.push_back(hash(row.subspan(i, step)));
    rows.push_back(std::move(parents));
  }
  return rows;
}

inline std::string file_of(std::span<const Fr> nodes) {
  std::string bytes;
  for (const Fr& node : nodes) bytes += as_text(to_bytes(node));
  return bytes;
}

// The file of one part of a tree of arity 8.
inline std::string file_of(const TreeRows& rows, const SectorLayout& layout, uint32_t first_row,
                           size_t part) {
  std::string bytes;
  for (uint32_t row = first_row; row <= layout.height; ++row) {
    bytes += file_of(std::span(rows[row]).subspan(part * layout.width(row), layout.width(row)));
  }
  return bytes;
}

inline void flip_bit(const std::filesystem::path& path, size_t byte, int bit = 0) {
  std::string contents = read_file(path);
  contents.at(byte) = static_cast<char>(contents.at(byte) ^ (1 << bit));
  write_file(path, contents);
}

// Every file below a folder, by its path from there.
inline std::map<std::string, std::string> files_below(const std::filesystem::path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(folder)] = read_file(entry);
  }
  return files;
}

struct LabelledSector {
  LabelledSector(const SectorLayout& layout, const std::filesystem::path& sealed,
                 const std::filesystem::path& cache, uint64_t seed = 1)
      : task{.sector = {.layout = layout},
             .cache = cache,
             .sealed = sealed,
             .discarded_rows = layout.discarded_rows({})},
        data(SampleRandom(seed, 0).scalars(layout.nodes())) {
    std::filesystem::create_directories(cache);
    std::filesystem::create_directories(sealed.parent_path());
    for (size_t layer = 0; layer < layout.layers; ++layer) {
      layers.push_back(SampleRandom(seed, 1 + layer).scalars(layout.nodes()));
      // The sums at these two nodes are just below the modulus, and just at it.
      layers.back()[1] = -data[1] - Fr::one();
      layers.back()[2] = -data[2];
      write_file(store(layer_id(layer)), file_of(layers.back()));
      task.sector.layers.push_back({layer_id(layer), layout.nodes()});
    }
    std::string tree_d;
    for (const auto& row : plain_tree(data, 2, hash_data_node)) tree_d += file_of(row);
    write_file(store(kTreeD), tree_d);
    std::copy_n(tree_d.end() - kNodeBytes, kNodeBytes, task.sector.comm_d.begin());
    write_file(sealed, file_of(data));
  }

  std::filesystem::path store(std::string_view id) const {
    return task.cache / store_file_name(id);
  }

  std::vector<Fr> replica() const {
    std::vector<Fr> nodes = data;
    for (size_t i = 0; i < nodes.size(); ++i) nodes[i] += layers.back()[i];
    return nodes;
  }

  PreCommit2Task task;
  std::vector<Fr> data;
  std::vector<std::vector<Fr>> layers;
};

// The CPU's hasher, with a hook that may alter each result or throw.
class TamperingHasher : public TreeHasher {
 public:
  using Hook = std::function<void(const TreePiece&, std::span<StoredNode> rows)>;
  explicit TamperingHasher(Hook hook) : hook_(std::move(hook)) {}

  std::unique_ptr<Lane> open_lane(uint32_t layers, size_t leaves) override {
    return std::make_unique<TamperingLane>(plain_->open_lane(layers, leaves), hook_);
  }

 private:
  struct TamperingLane : Lane {
    TamperingLane(std::unique_ptr<Lane> lane, const Hook& its_hook)
        : plain(std::move(lane)), hook(its_hook) {}
    std::span<StoredNode> input() override { return plain->input(); }
    HashedPiece hash(const TreePiece& piece) override {
      const HashedPiece hashed = plain->hash(piece);
      rows.assign(hashed.rows.begin(), hashed.rows.end());
      hook(piece, rows);
      return {rows, hashed.first_invalid};
    }

    std::unique_ptr<Lane> plain;
    const Hook& hook;
    std::vector<StoredNode> rows;
  };

  Hook hook_;
  std::unique_ptr<TreeHasher> plain_ = make_cpu_tree_hasher();
};

inline TreeTools cpu_tools(size_t threads = 2) {
  return {.make_hasher = make_cpu_tree_hasher, .threads = threads};
}

// With one thread, the pieces come in a fixed order.
inline TreeTools tampering_tools(const TamperingHasher::Hook& hook) {
  return {.make_hasher = [hook] { return std::make_unique<TamperingHasher>(hook); }, .threads = 1};
}

}  // namespace cuzk
