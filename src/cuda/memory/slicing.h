// Cuts the points of a sum into slices, when some are hot (on the card) and the others cold.
//
// A slice has points of both sorts. The link is then busy all the time, and the buffers for the
// cold points are only a fraction of a slice long.
#pragma once

#include <array>
#include <cstdint>

#include "base/range.h"

namespace cuzk::gpu {

// The hot points, and then the cold ones. Either range may be empty.
using RangePair = std::array<Range, 2>;

// The most points in a slice, and the most cold ones among them.
struct Slicing {
  size_t length = SIZE_MAX;
  size_t cold_length = 0;

  // Spreads the cold points evenly over all slices but the first.
  static Slicing of(size_t points, size_t cold, size_t longest) {
    const size_t later_slices = (std::max<size_t>(points, 1) - 1) / longest;
    return {longest, std::min(longest, divide_up(cold, std::max<size_t>(later_slices, 1)))};
  }

  // If there are hot points, the first slice has no others, so that it need not wait for the link.
  std::vector<RangePair> cut(RangePair points) const {
    const auto take = [](Range& from, size_t most) {
      const Range taken = {from.begin, from.begin + std::min(most, from.size())};
      from.begin = taken.end;
      return taken;
    };
    auto& [hot, cold] = points;
    std::vector<RangePair> slices;
    while (hot.size() + cold.size() > 0) {
      const Range cold_part = take(cold, slices.empty() && hot.size() > 0 ? 0 : cold_length);
      slices.push_back({take(hot, length - cold_part.size()), cold_part});
    }
    return slices;
  }
};

// Lays two ranges end to end, and cuts them into equal pieces of at most `longest`.
inline std::vector<RangePair> split_pair(const RangePair& ranges, size_t longest) {
  const size_t border = ranges[0].size();
  const size_t total = border + ranges[1].size();
  if (total == 0) return {};
  const auto in_first = [&](size_t i) { return ranges[0].begin + std::min(i, border); };
  const auto in_second = [&](size_t i) { return ranges[1].begin + (i - std::min(i, border)); };
  std::vector<RangePair> pieces;
  for (const auto [begin, end] : split({0, total}, divide_up(total, divide_up(total, longest)))) {
    pieces.push_back({Range{in_first(begin), in_first(end)}, {in_second(begin), in_second(end)}});
  }
  return pieces;
}

}  // namespace cuzk::gpu
