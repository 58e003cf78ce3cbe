#include "base/bitmap.h"

#include <utility>

namespace cuzk {

void Bitmap::insert(size_t i) {
  if (i / 64 >= words_.size()) words_.resize(i / 64 + 1);
  words_[i / 64] |= uint64_t{1} << (i % 64);
}

void Bitmap::insert_all(const Bitmap& other, size_t offset) {
  const size_t first = offset / 64;
  const size_t shift = offset % 64;
  words_.resize(std::max(words_.size(), first + other.words_.size() + 1));
  for (size_t i = 0; i < other.words_.size(); ++i) {
    words_[first + i] |= other.words_[i] << shift;
    if (shift != 0) words_[first + i + 1] |= other.words_[i] >> (64 - shift);
  }
}

RankedSet::RankedSet(Bitmap members, size_t bound)
    : bound_(bound), words_(std::move(members.words_)) {
  words_.resize(bound / 64 + 1);
  members_before_word_.reserve(words_.size());
  uint32_t count = 0;
  for (const uint64_t word : words_) {
    members_before_word_.push_back(count);
    count += count_ones(word);
  }
}

size_t RankedSet::select(size_t rank) const {
  if (rank >= size()) return bound_;
  const size_t index =
      std::upper_bound(members_before_word_.begin(), members_before_word_.end(), rank) -
      members_before_word_.begin() - 1;
  uint64_t word = words_[index];
  for (size_t skip = rank - members_before_word_[index]; skip > 0; --skip) word &= word - 1;
  return index * 64 + std::countr_zero(word);
}

}  // namespace cuzk
