// Arithmetic on many points of G1, each with its own scalar, for the host and for a GPU.
// The points must be in the subgroup. Nothing here is constant-time.
#pragma once

#include <bit>
#include <vector>

#include "math/domain.h"
#include "math/fixed_base.h"
#include "math/scaled_point.h"

namespace cuzk {

// Each point becomes scalar * point, plus its addend if there are addends.
struct ScalePoints {
  G1Affine* points;
  const Fr* scalars;
  const G1Affine* addends = nullptr;
  PointScaler scaled{};

  CUZK_HD void operator()(uint32_t i) const {
    G1 product = scaled(points[i], scalars[i]);
    if (addends != nullptr) product += addends[i];
    points[i] = product.to_affine();
  }
};

// One stage of a transform of each block of points, from bit-reversed to natural order. It joins
// four shorter transforms into one. That takes three multiplications and one by z^3, where two
// stages that join pairs would take four. If the block's length is not a power of four, the first
// stage joins pairs.
struct PointButterflies {
  G1Affine* points;
  uint32_t groups;  // The number of joined transforms, over all the blocks.
  uint32_t ways;    // How many transforms each of those joins.
  uint32_t length;  // Of a transform before it is joined.
  const Fr* twiddles;
  uint32_t twiddle_count;
  Fr z_cubed = Fr::from(kCurveZ).power(3);
  PointScaler scaled{};

  // Returns the stages of a transform in order. `powers` are the first powers of the root, half as
  // many as a block has points.
  static std::vector<PointButterflies> stages(std::span<G1Affine> all, std::span<const Fr> powers) {
    std::vector<PointButterflies> list;
    const auto half = static_cast<uint32_t>(powers.size());
    for (uint32_t length = 1; length <= half; length *= list.back().ways) {
      const uint32_t ways = std::countr_zero(half / length) % 2 == 0 ? 2 : 4;
      list.push_back({all.data(), static_cast<uint32_t>(all.size() / ways / length), ways, length,
                      powers.data(), half});
    }
    return list;
  }

  // The stage must be called for every number below this.
  size_t butterflies() const { return size_t{groups} * length; }

  // Neighbouring numbers share their twiddles, so that whole warps skip the multiplications by 1.
  CUZK_HD void operator()(uint32_t number) const {
    const uint32_t k = number / groups;
    const uint32_t step = 2 * twiddle_count / ways / length;
    G1Affine* first = points + size_t{number % groups} * ways * length + k;
    std::array<G1, 4> x;
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < ways; ++i) {
      x[i] = scaled(first[i * length], power(reverse_bits(i, 2) * k * step));
    }
    sum_and_difference(x[0], x[1]);
    if (ways == 4) {
      sum_and_difference(x[2], x[3]);
      x[3] = times_z_cubed(power(twiddle_count / 2) == z_cubed ? x[3] : -x[3]);
      sum_and_difference(x[0], x[2]);
      sum_and_difference(x[1], x[3]);
    }
    to_affine_batch(x.data(), ways, [&](size_t i, const G1Affine& p) { first[i * length] = p; });
  }

 private:
  CUZK_HD Fr power(uint32_t exponent) const {
    return exponent < twiddle_count ? twiddles[exponent] : -twiddles[exponent - twiddle_count];
  }

  CUZK_HD_CALL static void sum_and_difference(G1& a, G1& b) {
    const G1 difference = a + -b;
    a += b;
    b = difference;
  }
};

// Describes the transforms of equal blocks of points. Each point is multiplied by its entry of
// `before` first, and by that of `after` last. Either may be empty.
struct BlockTransforms {
  std::span<const Fr> before;
  std::span<const Fr> powers;  // As PointButterflies takes them.
  std::span<const Fr> after;

  // run(count, kernel) must call the kernel for each number below `count`.
  template <class Run>
  void apply(std::span<G1Affine> points, const Run& run) const {
    run(before.size(), ScalePoints{points.data(), before.data()});
    for (const auto& stage : PointButterflies::stages(points, powers)) {
      run(stage.butterflies(), stage);
    }
    run(after.size(), ScalePoints{points.data(), after.data()});
  }
};

// Describes many short sums of points. Sum i adds up coefficient * point over the terms in
// ranges[i].
struct SparseSums {
  struct Term {
    uint32_t point;
    uint32_t coefficient;
  };
  struct Span {
    uint32_t begin;
    uint32_t end;
  };

  std::span<const G1Affine> points;
  std::span<const Fr> coefficients;
  std::span<const Term> terms;
  std::span<const Span> ranges;
};

struct AddSparseTerms {
  const G1Affine* points;
  const Fr* coefficients;
  const SparseSums::Term* terms;
  const SparseSums::Span* ranges;
  G1Affine* out;
  PointScaler scaled{};

  CUZK_HD void operator()(uint32_t i) const {
    G1 sum;
    for (uint32_t k = ranges[i].begin; k < ranges[i].end; ++k) {
      sum += scaled(points[terms[k].point], coefficients[terms[k].coefficient]);
    }
    out[i] = sum.to_affine();
  }
};

}  // namespace cuzk
