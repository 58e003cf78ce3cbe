// Merkle trees over billions of leaves, of which only a few thousand nodes are ever computed.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "filecoin/node_hash.h"
#include "filecoin/statement.h"
#include "filecoin/tree_shape.h"

namespace cuzk {

// A seeded generator that gives the same values on every platform.
class SampleRandom {
 public:
  // Different streams of one seed are unrelated.
  SampleRandom(uint64_t seed, uint64_t stream);

  uint64_t below(uint64_t bound) { return engine_() % bound; }
  Bytes32 bytes();
  // A scalar below 2^254, as the nodes of data and the labels are.
  Fr scalar() { return fr_from_digest(bytes()); }
  std::vector<Fr> scalars(size_t count);

 private:
  std::mt19937_64 engine_;
};

class SampleTree {
 public:
  // The period with which the leaves of a repeating tree repeat. It is odd, so every higher level
  // repeats with the same period. It exceeds the largest arity, so the siblings at one level of a
  // path all differ, and a sibling in the wrong place changes the hash.
  static constexpr size_t kPeriod = 9;

  // A Poseidon tree that can open only the given leaves: the siblings of their paths are made up.
  static SampleTree sparse(CircuitId id, std::map<uint64_t, Fr> leaves, SampleRandom& random,
                           ThreadPool& pool);

  // These two make trees that can open any leaf, which is needed when the challenges depend on the
  // root. Leaf i of tree D is pattern[i % kPeriod]. The Poseidon tree is cut into `runs` equal
  // parts, and `leaf` must repeat with kPeriod within each part.
  static SampleTree repeating_data(CircuitId id, const std::vector<Fr>& pattern, ThreadPool& pool);
  static SampleTree repeating_replica(CircuitId id, uint64_t runs,
                                      const std::function<Fr(uint64_t)>& leaf, ThreadPool& pool);

  const TreeShape& shape() const { return shape_; }
  const Fr& node(size_t height, uint64_t index) const;
  const Fr& root() const { return node(arities_.size(), 0); }
  MerklePath open(uint64_t leaf) const;

 private:
  struct Level {
    uint64_t run = 1;  // The level is cut into runs of this length. Each keeps kPeriod nodes.
    std::map<uint64_t, Fr> nodes;
  };

  SampleTree(TreeShape shape, NodeHash hash);
  void fill_repeating(uint64_t width, uint64_t run, const std::function<Fr(uint64_t)>& leaf,
                      ThreadPool& pool);
  // Fills in the nodes whose indices the last of levels_ lists, by hashing their children.
  void hash_top_level(ThreadPool& pool);

  TreeShape shape_;
  NodeHash hash_;
  std::vector<uint32_t> arities_;
  std::vector<Level> levels_;  // From the leaves up.
};

}  // namespace cuzk
