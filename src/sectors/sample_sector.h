// Sectors of any size on disk, made without sealing. Their files have holes except where the given
// leaves need them, so they take little room and little time to write.
#pragma once

#include "base/error.h"
#include "filecoin/challenges.h"
#include "filecoin/formats/elements.h"
#include "filecoin/samples/sample_tree.h"
#include "sectors/vanilla.h"

namespace cuzk {

// Writes `count` nodes of one row of `tree`, from `first` on, at the position `at` of the file.
inline void write_nodes(const File& file, uint64_t at, const SampleTree& tree, size_t height,
                        uint64_t first, size_t count) {
  std::string bytes;
  for (size_t i = 0; i < count; ++i) bytes += as_text(to_bytes(tree.node(height, first + i)));
  file.write(at * sizeof(Bytes32), as_bytes(bytes));
}

inline File open_with_nodes(const std::filesystem::path& path, uint64_t nodes) {
  File file = File::open_or_create(path);
  std::filesystem::resize_file(path, nodes * sizeof(Bytes32));
  return file;
}

struct SampleSectorOnDisk {
  // The leaves of tree R repeat, and `seed` decides them. Nothing is written yet.
  SampleSectorOnDisk(CircuitId circuit, const std::filesystem::path& folder, uint64_t seed,
                     ThreadPool& pool)
      : id(circuit),
        files{folder / "sealed", folder / "cache"},
        comm_c(SampleRandom(seed, 0).scalar()),
        tree(SampleTree::repeating_replica(
            id, 1,
            [pattern = SampleRandom(seed, 1).scalars(SampleTree::kPeriod)](uint64_t leaf) {
              return pattern.at(leaf);
            },
            pool)),
        discarded_rows(id.size == SectorSize::k2KiB ? 1 : 2) {}

  Bytes32 comm_r() const { return to_bytes(comm_r_of(comm_c, tree.root())); }

  // Writes the sealed file, the tree files and p_aux, as far as these leaves need them.
  void write(const std::vector<uint64_t>& leaves) const {
    std::filesystem::create_directories(files.cache);
    write_file(files.cache / "p_aux",
               concat(as_text(to_bytes(comm_c)), as_text(to_bytes(tree.root()))));
    const uint64_t nodes = bytes_of(id.size) / sizeof(Bytes32);
    const File sealed = open_with_nodes(files.sealed, nodes);
    const uint64_t run = uint64_t{8} << (3 * discarded_rows);
    for (const uint64_t leaf : leaves) {
      write_nodes(sealed, leaf / run * run, tree, 0, leaf / run * run, run);
    }

    const SectorLayout layout = SectorLayout::of(id.size);
    const size_t levels = layout.height;
    for (uint64_t t = 0; t < layout.parts; ++t) {
      const File file = open_with_nodes(layout.tree_file(files.cache, kTreeR, t),
                                        layout.file_nodes(discarded_rows + 1));
      uint64_t start = 0;
      for (size_t height = discarded_rows + 1; height <= levels; ++height) {
        const uint64_t width = layout.width(height);
        if (width <= 8) write_nodes(file, start, tree, height, t * width, width);
        for (const uint64_t leaf : leaves) {
          if (width <= 8 || leaf >> (3 * levels) != t) continue;
          const uint64_t first = (leaf >> (3 * height)) / 8 * 8;
          write_nodes(file, start + first % width, tree, height, first, 8);
        }
        start += width;
      }
    }
  }

  // Writes what a PoSt with a randomness of zeros needs, if these files stand for the sectors from
  // 1 up of a full partition. Gives the number of those sectors.
  size_t write_for_a_partition() const {
    const ProofType type = proof_type(id.kind, default_registered_proof(id));
    const size_t count = id.kind == ProofKind::kWindow ? shape_of(id).slots : 1;
    std::vector<uint64_t> leaves;
    for (size_t slot = 0; slot < count; ++slot) {
      const std::vector<uint64_t> challenges = post_challenges(type, {}, slot + 1, 0, slot);
      leaves.insert(leaves.end(), challenges.begin(), challenges.end());
    }
    write(leaves);
    return count;
  }

  // The vanilla proof that the files should give, made from the tree in memory.
  std::string element(uint64_t number, const std::vector<uint64_t>& leaves) const {
    PostSlot slot{.sector_number = number,
                  .comm_r = comm_r_of(comm_c, tree.root()),
                  .comm_c = comm_c,
                  .comm_r_last = tree.root()};
    for (const uint64_t leaf : leaves) slot.paths.push_back(tree.open(leaf));
    return post_element(id, slot);
  }

  CircuitId id;
  SectorFiles files;
  Fr comm_c;
  SampleTree tree;
  size_t discarded_rows;
};

}  // namespace cuzk
