// Computes many multiples of one point, from a table and without doublings. This is the main cost
// of making a test key.
#pragma once

#include <bit>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "math/digits.h"
#include "math/point_encoding.h"

namespace cuzk {

// This many points share one inversion.
constexpr size_t kFixedBaseBatch = 16;

// Calls store(i, points[i] in affine form) for each i below `count`, at most kFixedBaseBatch.
template <class F, class Store>
CUZK_HD void to_affine_batch(const Point<F>* points, size_t count, Store store) {
  std::array<F, kFixedBaseBatch> before;
  F product = F::one();
  for (size_t i = 0; i < count; ++i) {
    before[i] = product;
    if (!points[i].is_identity()) product = product * points[i].zzz;
  }
  F inverse = product.inverse();
  for (size_t i = count; i-- > 0;) {
    store(i, points[i].to_affine(inverse * before[i]));
    if (!points[i].is_identity()) inverse = inverse * points[i].zzz;
  }
}

// Chooses the window's width in bits, so that the table is cheap compared with `count` scalar
// multiplications and still fits a cache.
inline uint32_t fixed_base_window(size_t count) {
  return std::clamp(static_cast<int>(std::bit_width(count)) - 4, 4, 16);
}

// Entry w * 2^(window-1) + d - 1 is d * 2^(w * window) * base, for every window w of 256 bits.
template <class F>
Buffer<Affine<F>> fixed_base_table(const Affine<F>& base, uint32_t window, ThreadPool& pool) {
  const size_t digits = size_t{1} << (window - 1);
  Buffer<Affine<F>> table(divide_up(256, window) * digits);
  pool.for_each(table.size() / digits, [&](size_t w) {
    Point<F> shifted = Point<F>::from(base);
    for (size_t i = 0; i < w * window; ++i) shifted = shifted.doubled();
    const Affine<F> unit = shifted.to_affine();
    Point<F> multiple;
    std::array<Point<F>, kFixedBaseBatch> batch;
    for (const Range range : split({w * digits, (w + 1) * digits}, batch.size())) {
      for (size_t i = 0; i < range.size(); ++i) batch[i] = multiple += unit;
      to_affine_batch(batch.data(), range.size(),
                      [&](size_t i, const Affine<F>& point) { table[range.begin + i] = point; });
    }
  });
  return table;
}

// A kernel whose call number b handles the b-th batch of indices i. For each of them it writes
// scalars[i] * base to encoded[i], in the encoding of key files.
template <class F>
struct FixedBase {
  const Affine<F>* table;
  uint32_t window;
  const Fr* scalars;
  Affine<F>* encoded;
  size_t count;

  CUZK_HD void operator()(size_t batch) const {
    const size_t first = batch * kFixedBaseBatch;
    const size_t size = count - first < kFixedBaseBatch ? count - first : kFixedBaseBatch;
    std::array<Point<F>, kFixedBaseBatch> products;
    for (size_t i = 0; i < size; ++i) products[i] = product(scalars[first + i].to_integer());
    to_affine_batch(products.data(), size, [&](size_t i, Affine<F> point) {
      encode_in_place(point);
      encoded[first + i] = point;
    });
  }

 private:
  CUZK_HD Point<F> product(const Fr::Words& integer) const {
    Point<F> sum;
    const Affine<F>* row = table;
    for (uint32_t offset = 0; offset < 256; offset += window, row += size_t{1} << (window - 1)) {
      const int32_t digit = signed_digit([&](uint32_t i) { return integer[i]; }, offset, window);
      if (digit == 0) continue;
      const Affine<F> entry = row[(digit < 0 ? -digit : digit) - 1];
      sum += digit < 0 ? -entry : entry;
    }
    return sum;
  }
};

}  // namespace cuzk
