#include "frontends/lotus/vanilla_check.h"

#include "filecoin/challenges.h"
#include "filecoin/formats/bincode.h"
#include "filecoin/node_hash.h"

namespace cuzk::lotus {
namespace {

// The paths are followed side by side, so that each row's hashes can be made together.
std::vector<Fr> roots_of(const std::vector<MerklePath>& paths,
                         const std::vector<uint32_t>& arities) {
  std::vector<Fr> nodes(paths.size());
  std::ranges::transform(paths, nodes.begin(), &MerklePath::leaf);
  size_t siblings_below = 0;
  uint64_t leaves_of_a_node = 1;
  for (const uint32_t arity : arities) {
    std::vector<Fr> children;
    for (size_t i = 0; i < paths.size(); ++i) {
      const Fr* sibling = &paths[i].siblings[siblings_below];
      const uint64_t own = paths[i].index / leaves_of_a_node % arity;
      for (size_t k = 0; k < arity; ++k) children.push_back(k == own ? nodes[i] : *sibling++);
    }
    nodes = hash_replica_row(children, arity);
    siblings_below += arity - 1;
    leaves_of_a_node *= arity;
  }
  return nodes;
}

}  // namespace

void check_vanilla_proof(std::string_view element, CircuitId id, const SectorChallenge& sector,
                         Paths hashing) {
  const Request holder{.vanilla_proofs = {std::string(element)}};
  BincodeReader reader(holder, 0);
  reader.enter("sector_id");
  if (const uint64_t number = reader.integer(); number != sector.number) {
    reader.refuse("is ", number, ", not ", sector.number);
  }
  reader.enter("comm_r");
  const Fr comm_r = reader.scalar();
  if (to_bytes(comm_r) != sector.comm_r) reader.refuse("is not the one that the miner asked for");
  reader.enter("inclusion_proofs");
  reader.expect_count(1, "sectors");
  reader.expect_count(sector.leaves.size(), "paths");
  const TreeShape tree = TreeShape::of_replica(id);
  std::vector<MerklePath> paths(sector.leaves.size());
  for (MerklePath& path : paths) path = reader.path(tree);
  reader.enter("comm_r_last");
  const Fr comm_c = reader.scalar();
  const Fr comm_r_last = reader.scalar();
  reader.expect_end();
  // A storage host only repeats the comm_r that it was given.
  if (comm_r_of(comm_c, comm_r_last) != comm_r) {
    reader.refuse("does not lead to the sector's comm_r, so the files are another sector's");
  }
  const std::vector<Fr> reached = hashing == Paths::kHashed
                                      ? roots_of(paths, shape_of(id).arities)
                                      : std::vector(paths.size(), comm_r_last);
  for (size_t i = 0; i < paths.size(); ++i) {
    reader.enter("inclusion_proofs", i);
    if (paths[i].index != sector.leaves[i]) reader.refuse("does not open the challenged leaf");
    if (paths[i].root != comm_r_last || reached[i] != comm_r_last) {
      reader.refuse("does not lead to comm_r_last, so the sector's files are damaged");
    }
  }
}

}  // namespace cuzk::lotus
