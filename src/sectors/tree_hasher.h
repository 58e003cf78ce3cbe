// Hashes pieces of a sector's Poseidon trees, on the CPU or on a card.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

namespace cuzk {

// An element of Fr as a sector's files hold it: 32 bytes, the least significant first.
using StoredNode = std::array<uint8_t, 32>;

// Some neighbouring leaves of a tree of arity 8, and the rows above them. Row 0 is the leaves, and
// row r has leaves / 8^r nodes.
struct TreePiece {
  // With 1, the input is the leaves. With 2 or 11, it is that many runs of `leaves` nodes, one run
  // for each layer, and leaf i is the hash of node i of every run.
  uint32_t layers = 1;
  // A multiple of 8^last_row.
  size_t leaves = 0;
  // The rows that are returned. With one layer, first_row is at least 1.
  uint32_t first_row = 0;
  uint32_t last_row = 0;

  size_t nodes_in_row(uint32_t row) const { return leaves >> (3 * row); }
  // Counts the nodes of the rows from `begin` up to, but not including, `end`.
  size_t nodes_in_rows(uint32_t begin, uint32_t end) const {
    size_t count = 0;
    for (uint32_t row = begin; row < end; ++row) count += nodes_in_row(row);
    return count;
  }
};

struct HashedPiece {
  // The returned rows one after another, the lowest first. They last until the lane hashes again.
  std::span<const StoredNode> rows;
  // The index in the input of the first node that is not below Fr's modulus. If there is one, the
  // rows mean nothing.
  std::optional<size_t> first_invalid;
};

class TreeHasher {
 public:
  // A lane hashes one piece at a time for one thread. Different lanes work side by side, so one
  // thread can read or write files while the piece of another is hashed.
  class Lane {
   public:
    virtual ~Lane() = default;
    // The caller puts a piece's input at the start of this memory, which is aligned to 4096 bytes.
    virtual std::span<StoredNode> input() = 0;
    // Waits for the result, and leaves the input as it was.
    virtual HashedPiece hash(const TreePiece& piece) = 0;
  };

  virtual ~TreeHasher() = default;
  // Opens a lane for pieces of at most so many layers and leaves. It must not outlive the hasher.
  // On a card it takes 32 (layers + 8/7) bytes a leaf, there and in pinned memory. It returns null
  // if the card has no room for that now. Several threads may call it at once.
  virtual std::unique_ptr<Lane> open_lane(uint32_t layers, size_t leaves) = 0;
};

}  // namespace cuzk
