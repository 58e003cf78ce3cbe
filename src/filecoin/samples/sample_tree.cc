#include "filecoin/samples/sample_tree.h"

#include <bit>

#include "base/hash.h"

namespace cuzk {
namespace {

std::mt19937_64 seeded_engine(uint64_t seed, uint64_t stream) {
  const Bytes32 mixed = sha256({little_endian(seed), little_endian(stream)});
  return std::mt19937_64(load_little_endian<uint64_t>(mixed.data()));
}

}  // namespace

SampleRandom::SampleRandom(uint64_t seed, uint64_t stream) : engine_(seeded_engine(seed, stream)) {}

Bytes32 SampleRandom::bytes() {
  std::array<uint64_t, 4> words{};
  for (uint64_t& word : words) word = engine_();
  return std::bit_cast<Bytes32>(words);
}

std::vector<Fr> SampleRandom::scalars(size_t count) {
  std::vector<Fr> values(count);
  for (Fr& value : values) value = scalar();
  return values;
}

SampleTree::SampleTree(TreeShape shape, NodeHash hash) : shape_(std::move(shape)), hash_(hash) {
  for (const auto& part : shape_.parts) arities_.insert(arities_.end(), part.begin(), part.end());
}

SampleTree SampleTree::sparse(CircuitId id, std::map<uint64_t, Fr> leaves, SampleRandom& random,
                              ThreadPool& pool) {
  SampleTree tree(TreeShape::of_replica(id), hash_replica_node);
  tree.levels_.push_back({.nodes = std::move(leaves)});
  for (const uint32_t arity : tree.arities_) {
    std::map<uint64_t, Fr>& children = tree.levels_.back().nodes;
    Level parents;
    for (const auto& child : children) parents.nodes.try_emplace(child.first / arity);
    for (const auto& parent : parents.nodes) {
      for (size_t i = 0; i < arity; ++i) {
        children.try_emplace(parent.first * arity + i, random.scalar());
      }
    }
    tree.levels_.push_back(std::move(parents));
    tree.hash_top_level(pool);
  }
  return tree;
}

SampleTree SampleTree::repeating_data(CircuitId id, const std::vector<Fr>& pattern,
                                      ThreadPool& pool) {
  const uint64_t width = uint64_t{1} << shape_of(id).log_nodes;
  SampleTree tree(TreeShape::of_data(id), hash_data_node);
  tree.fill_repeating(
      width, width, [&](uint64_t index) { return pattern.at(index); }, pool);
  return tree;
}

SampleTree SampleTree::repeating_replica(CircuitId id, uint64_t runs,
                                         const std::function<Fr(uint64_t)>& leaf,
                                         ThreadPool& pool) {
  const uint64_t width = uint64_t{1} << shape_of(id).log_nodes;
  SampleTree tree(TreeShape::of_replica(id), hash_replica_node);
  tree.fill_repeating(width, width / runs, leaf, pool);
  return tree;
}

void SampleTree::fill_repeating(uint64_t width, uint64_t run,
                                const std::function<Fr(uint64_t)>& leaf, ThreadPool& pool) {
  const auto add_level = [&] {
    Level& level = levels_.emplace_back(Level{.run = run});
    for (uint64_t first = 0; first < width; first += run) {
      for (uint64_t i = 0; i < std::min(run, kPeriod); ++i) level.nodes.try_emplace(first + i);
    }
  };
  add_level();
  for (auto& [index, value] : levels_[0].nodes) value = leaf(index);
  for (const uint32_t arity : arities_) {
    width /= arity;
    run = divide_up(run, arity);
    add_level();
    hash_top_level(pool);
  }
}

void SampleTree::hash_top_level(ThreadPool& pool) {
  constexpr size_t kHashesPerTask = 32;
  const size_t below = levels_.size() - 2;
  std::vector<std::pair<const uint64_t, Fr>*> parents;
  for (auto& parent : levels_.back().nodes) parents.push_back(&parent);
  pool.for_ranges(parents.size(), kHashesPerTask, [&](Range range) {
    std::vector<Fr> children(arities_[below]);
    for (auto* parent : std::span(parents).subspan(range.begin, range.size())) {
      for (size_t i = 0; i < children.size(); ++i) {
        children[i] = node(below, parent->first * children.size() + i);
      }
      parent->second = hash_(children);
    }
  });
}

const Fr& SampleTree::node(size_t height, uint64_t index) const {
  const Level& level = levels_.at(height);
  const uint64_t within_run = index % level.run;
  return level.nodes.at(index - within_run + within_run % kPeriod);
}

MerklePath SampleTree::open(uint64_t leaf) const {
  MerklePath path{.index = leaf, .leaf = node(0, leaf), .root = root()};
  uint64_t index = leaf;
  for (size_t height = 0; height < arities_.size(); ++height) {
    const uint32_t arity = arities_[height];
    for (uint64_t other = index - index % arity; other / arity == index / arity; ++other) {
      if (other != index) path.siblings.push_back(node(height, other));
    }
    index /= arity;
  }
  return path;
}

}  // namespace cuzk
