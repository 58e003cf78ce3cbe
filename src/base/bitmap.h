// Sets of small integers. Bit i is bit i % 64 of word i / 64.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "base/host_device.h"
#include "base/range.h"

namespace cuzk {

CUZK_HD bool test_bit(const uint64_t* words, size_t i) {
  return (words[i / 64] >> (i % 64) & 1) != 0;
}

CUZK_HD uint32_t count_ones(uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return std::popcount(word);
#endif
}

// A set whose storage grows as members are added.
class Bitmap {
 public:
  bool contains(size_t i) const { return i / 64 < words_.size() && test_bit(words_.data(), i); }
  void insert(size_t i);
  // Inserts offset + i for every member i of `other`.
  void insert_all(const Bitmap& other, size_t offset);

 private:
  friend class RankedSet;
  std::vector<uint64_t> words_;
};

// A RankedSet's arrays, in host or device memory.
struct RankedSetView {
  const uint64_t* words;
  const uint32_t* members_before_word;

  CUZK_HD bool contains(size_t i) const { return test_bit(words, i); }
  // How many members are below i, for any i up to and including the set's bound.
  CUZK_HD uint32_t rank(size_t i) const {
    return members_before_word[i / 64] +
           count_ones(words[i / 64] & ((uint64_t{1} << (i % 64)) - 1));
  }
};

// An unchanging set that finds a member's rank (how many members are below it) in constant time.
class RankedSet {
 public:
  RankedSet() : RankedSet({}, 0) {}
  // Every member is below `bound`.
  RankedSet(Bitmap members, size_t bound);

  RankedSetView view() const { return {words_.data(), members_before_word_.data()}; }
  bool contains(size_t i) const { return view().contains(i); }
  size_t rank(size_t i) const { return view().rank(i); }
  size_t size() const { return rank(bound_); }
  // Returns the member with that rank, or the bound if the set has too few members.
  size_t select(size_t rank) const;

  const std::vector<uint64_t>& words() const { return words_; }
  const std::vector<uint32_t>& members_before_word() const { return members_before_word_; }

 private:
  size_t bound_;
  std::vector<uint64_t> words_;
  std::vector<uint32_t> members_before_word_;
};

}  // namespace cuzk
