#include "filecoin/formats/elements.h"

#include "filecoin/formats/bincode.h"

namespace cuzk {

std::string post_element(CircuitId id, const PostSlot& sector) {
  const TreeShape tree = TreeShape::of_replica(id);
  BincodeWriter writer;
  writer.integer(sector.sector_number);
  writer.scalar(sector.comm_r);
  writer.integer(1);  // The format has a list of sectors here, which always holds one.
  writer.integer(sector.paths.size());
  for (const MerklePath& path : sector.paths) writer.path(tree, path);
  writer.scalar(sector.comm_c);
  writer.scalar(sector.comm_r_last);
  return writer.finish();
}

std::string snap_element(CircuitId id, const SnapPartition& partition) {
  const TreeShape replica_tree = TreeShape::of_replica(id);
  const TreeShape data_tree = TreeShape::of_data(id);
  BincodeWriter writer;
  writer.scalar(partition.comm_c);
  writer.integer(partition.apex_leaves.size());
  for (const Fr& leaf : partition.apex_leaves) writer.scalar(leaf);
  writer.integer(partition.challenges.size());
  for (const SnapChallenge& challenge : partition.challenges) {
    writer.path(replica_tree, challenge.old_replica);
    writer.path(data_tree, challenge.new_data);
    writer.path(replica_tree, challenge.new_replica);
  }
  return writer.finish();
}

}  // namespace cuzk
