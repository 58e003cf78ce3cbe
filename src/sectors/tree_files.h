// Opens leaves of a sector's Merkle trees from the files that sealing leaves behind.
// docs/sector-files.md describes those files.
//
// In both classes the constructor does all the reading and none of the hashing. The paths are then
// compared from the root down, so a mismatch always lies in the nodes that were looked at last, and
// the error can name their file. Every fault of a file is an Error with code kIo.
#pragma once

#include "filecoin/statement.h"
#include "sectors/node_file.h"
#include "sectors/sector_layout.h"

namespace cuzk {

struct SectorFiles {
  std::filesystem::path sealed;
  std::filesystem::path cache;  // The folder with p_aux and the tree files.
};

// A tree file leaves out some rows above the leaves, and a path needs them hashed again. Each
// further row makes that eight times the work. The official library's default is 2.
constexpr size_t kMostDiscardedRows = 5;

// Leaves of tree R, whose lowest row is the sealed file.
class ReplicaOpenings {
 public:
  ReplicaOpenings(const SectorFiles& files, CircuitId id, const std::vector<uint64_t>& leaves,
                  ReadWatch& watch);

  // The leaves' paths in order. The tree's root and `comm_c` must hash to `comm_r`.
  std::vector<MerklePath> paths(const Fr& comm_c, const Bytes32& comm_r, ThreadPool& pool) const;

 private:
  // Sectors of 32 and 64 GiB are cut into 8 and 16 base trees, each with a file of its own.
  struct BaseTree {
    std::filesystem::path file;
    size_t discarded_rows = 0;
    StoredNodes root;
    StoredNodes below_root;  // Empty if the file holds only the root.
  };
  struct Opening {
    uint64_t leaf = 0;
    StoredNodes run;                  // All the leaves below one node of the first stored row.
    std::vector<StoredNodes> groups;  // Eight siblings from each stored row, the lowest first.
  };

  size_t tree_of(const Opening& opening) const { return opening.leaf / layout_.width(0); }
  void read_base_tree(size_t tree, ReadWatch& watch);
  [[noreturn]] void fail_on_roots() const;
  MerklePath open_base_tree(const Opening& opening) const;

  CircuitId id_;
  SectorLayout layout_;
  std::filesystem::path sealed_;
  std::vector<BaseTree> trees_;
  std::vector<Opening> openings_;
};

// One SnapDeals partition's share of tree D: its apex leaves, and leaves that lie below those.
class DataOpenings {
 public:
  DataOpenings(const std::filesystem::path& cache, CircuitId id, size_t partition,
               const std::vector<uint64_t>& leaves, ReadWatch& watch);

  // The leaves' paths in order. The tree's root must be `comm_d`.
  std::vector<MerklePath> paths(const Bytes32& comm_d) const;
  // Call paths() first. These are checked against the nodes that it has checked.
  std::vector<Fr> apex_leaves() const;

 private:
  std::filesystem::path file_;
  size_t partition_;
  size_t partition_height_;  // The height of the node above all of the partition's leaves.
  std::vector<uint64_t> leaves_;
  StoredNodes root_;
  StoredNodes apex_;
  std::vector<std::vector<StoredNodes>> pairs_;  // For each leaf, two siblings from each row.
};

}  // namespace cuzk
