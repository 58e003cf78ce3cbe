// Sorts the entries of a list by their keys on the card, so that each key's entries lie together.
#pragma once

#include "cuda/memory/memory.h"

namespace cuzk::gpu {

// A key may carry this flag, which the sort moves to its entry.
constexpr uint32_t kNegated = 1U << 31;
// An item with this key is left out.
constexpr uint32_t kNoKey = ~0U;

// `rows` rows of `length` keys each, end to end. The entry for item i of any row is entries[i], or
// i itself if `entries` is null.
struct UnsortedList {
  const uint32_t* keys;
  const uint32_t* entries;
  uint32_t length;
  uint32_t rows = 1;

  size_t size() const { return size_t{length} * rows; }
};

// Key k has entries[starts[k]] up to entries[starts[k + 1]], in no particular order.
struct SortedList {
  static SortedList take(Workspace& workspace, size_t items, size_t keys) {
    return {workspace.take<uint32_t>(items), workspace.take<uint32_t>(keys + 2)};
  }

  uint32_t* entries;
  uint32_t* starts;
};

// How much of the card a sort takes.
enum class SortPace : uint8_t {
  kAlone,   // All of it.
  kBeside,  // One small block in each multiprocessor, beside a kernel that keeps multiplying.
};

// The shared memory that such a kernel must leave in each multiprocessor.
constexpr size_t kSortSharedBytes = size_t{44} << 10;

class Sorter {
 public:
  // Takes memory for up to `items` items with keys below `keys`, and launches nothing.
  Sorter(const Stream& stream, Workspace& workspace, size_t items, size_t keys);

  // Every key of the list must be below `keys`.
  void sort(const UnsortedList& list, size_t keys, const SortedList& sorted, SortPace pace) const;

 private:
  // What one level of the sort leaves for the next.
  struct Stage {
    uint32_t* keys;
    SortedList list;
  };

  const Stream& stream_;
  std::array<Stage, 2> stages_{};
  Scratch scratch_;
};

}  // namespace cuzk::gpu
