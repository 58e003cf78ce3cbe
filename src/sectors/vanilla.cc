#include "sectors/vanilla.h"

#include "base/error.h"
#include "filecoin/challenges.h"
#include "filecoin/formats/elements.h"
#include "filecoin/formats/readers.h"

namespace cuzk {
namespace {

// The file p_aux, which holds the roots of trees C and R.
class TreeRoots {
 public:
  TreeRoots(const std::filesystem::path& cache, ReadWatch& watch) : path_(cache / "p_aux") {
    const NodeFile file(path_, watch);
    file.require_nodes(2);
    stored_ = file.read(0, 2);
  }

  // Fails unless the two roots hash to `comm_r`.
  Fr comm_c(const Bytes32& comm_r) const {
    const std::vector<Fr> roots = stored_.scalars(path_);
    if (to_bytes(comm_r_of(roots[0], roots[1])) != comm_r) {
      stored_.fail_to_match(path_, "the sector's comm_r, " + to_hex(comm_r));
    }
    return roots[0];
  }

 private:
  std::filesystem::path path_;
  StoredNodes stored_;
};

// An update leaves tree C as it was, so both commitments are made with the old sector's comm_c.
SectorRead snap_partition_read(CircuitId id, const SnapSector& sector, size_t k,
                               const std::vector<uint64_t>& leaves, ThreadPool* pool) {
  const auto read = [=](ReadWatch& watch) -> SectorHashing {
    TreeRoots roots(sector.old_files.cache, watch);
    ReplicaOpenings old_replica(sector.old_files, id, leaves, watch);
    ReplicaOpenings new_replica(sector.new_files, id, leaves, watch);
    DataOpenings data(sector.new_files.cache, id, k, leaves, watch);
    return [id, sector, pool, roots = std::move(roots), old_replica = std::move(old_replica),
            new_replica = std::move(new_replica), data = std::move(data)] {
      SnapPartition partition{.comm_c = roots.comm_c(sector.comm_r_old)};
      const auto old_paths = old_replica.paths(partition.comm_c, sector.comm_r_old, *pool);
      const auto new_paths = new_replica.paths(partition.comm_c, sector.comm_r_new, *pool);
      const auto data_paths = data.paths(sector.comm_d_new);
      partition.apex_leaves = data.apex_leaves();
      for (size_t i = 0; i < data_paths.size(); ++i) {
        partition.challenges.push_back({old_paths[i], data_paths[i], new_paths[i]});
      }
      return snap_element(id, partition);
    };
  };
  return {sector.new_files, read};
}

}  // namespace

SectorRead post_sector_read(CircuitId id, const PostSector& sector,
                            const std::vector<uint64_t>& leaves, ThreadPool* pool) {
  const auto read = [=](ReadWatch& watch) -> SectorHashing {
    TreeRoots roots(sector.files.cache, watch);
    ReplicaOpenings replica(sector.files, id, leaves, watch);
    return [id, sector, pool, roots = std::move(roots), replica = std::move(replica)] {
      PostSlot slot{.sector_number = sector.number, .comm_c = roots.comm_c(sector.comm_r)};
      slot.paths = replica.paths(slot.comm_c, sector.comm_r, *pool);
      slot.comm_r_last = slot.paths[0].root;
      slot.comm_r = comm_r_of(slot.comm_c, slot.comm_r_last);
      return post_element(id, slot);
    };
  };
  return {sector.files, read};
}

PostElements make_post_elements(const ProofType& type, const Bytes32& randomness,
                                std::span<const PostSector> sectors, const ReadLimits& limits,
                                ThreadPool& pool) {
  const size_t per_partition = shape_of(type.circuit).slots;
  std::vector<SectorRead> reads;
  for (size_t i = 0; i < sectors.size(); ++i) {
    const std::vector<uint64_t> leaves =
        post_challenges(type, randomness, sectors[i].number, i / per_partition, i % per_partition);
    reads.push_back(post_sector_read(type.circuit, sectors[i], leaves, &pool));
  }
  std::vector<SectorOutcome> outcomes = read_side_by_side(reads, limits, pool);
  PostElements made;
  for (size_t i = 0; i < sectors.size(); ++i) {
    made.elements.push_back(std::move(outcomes[i].element));
    if (outcomes[i].failure) made.faults.emplace(sectors[i].number, outcomes[i].failure->cause);
  }
  return made;
}

std::vector<std::string> make_snap_elements(CircuitId id, const SnapSector& sector,
                                            const ReadLimits& limits, ThreadPool& pool) {
  const Shape& shape = shape_of(id);
  const Fr comm_r_new = read_scalar_field("comm_r_new", as_text(sector.comm_r_new));
  std::vector<SectorRead> reads;
  for (size_t k = 0; k < shape.partitions; ++k) {
    const std::vector<uint64_t> leaves = snap_challenges(shape, comm_r_new, k);
    reads.push_back(snap_partition_read(id, sector, k, leaves, &pool));
  }
  std::vector<std::string> elements;
  for (SectorOutcome& outcome : read_side_by_side(reads, limits, pool)) {
    if (outcome.failure) fail(ErrorCode::kIo, outcome.failure->cause);
    elements.push_back(std::move(outcome.element));
  }
  return elements;
}

}  // namespace cuzk
