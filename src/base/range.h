// Half-open runs of indices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace cuzk {

struct Range {
  size_t begin = 0;
  size_t end = 0;

  constexpr size_t size() const { return end - begin; }
  friend bool operator==(const Range&, const Range&) = default;
};

constexpr size_t divide_up(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }

// Splits a range into consecutive pieces of `step` indices. The last piece may be shorter.
inline std::vector<Range> split(Range range, size_t step) {
  std::vector<Range> pieces;
  for (size_t begin = range.begin; begin < range.end; begin += step) {
    pieces.push_back({begin, std::min(begin + step, range.end)});
  }
  return pieces;
}

}  // namespace cuzk
