#include "math/domain.h"

#include <vector>

namespace cuzk {
namespace {

constexpr uint32_t kTwoAdicity = 32;
// The butterflies of the stages below this number stay within blocks that fit the cache, so those
// stages run block by block.
constexpr uint32_t kBlockStages = 12;
constexpr size_t kStep = size_t{1} << kBlockStages;

}  // namespace

Fr root_of_unity(uint32_t log_size) {
  // The low word of r is 1, so its other words are (r - 1) / 2^32.
  const Fr::Words modulus = FrTraits::modulus();
  Fr root = coset_shift().power(&modulus[1], modulus.size() - 1);
  for (uint32_t i = log_size; i < kTwoAdicity; ++i) root = root.squared();
  return root;
}

void fill_powers(std::span<Fr> out, const Fr& first, const Fr& ratio, ThreadPool& pool) {
  pool.for_ranges(out.size(), kStep, [&](Range range) {
    Fr power = first * ratio.power(range.begin);
    for (size_t i = range.begin; i < range.end; ++i, power *= ratio) out[i] = power;
  });
}

Domain::Domain(uint32_t log_size, ThreadPool& pool)
    : log_size_(log_size), pool_(pool), twiddles_(size()) {
  for (uint32_t stage = 0; stage < log_size; ++stage) {
    const size_t half = size_t{1} << stage;
    fill_powers({&twiddles_[half], half}, Fr::one(), root_of_unity(stage + 1), pool);
  }
}

template <bool Forward>
void Domain::butterflies(Fr* data, uint32_t stage, Range numbers) const {
  const size_t half = size_t{1} << stage;
  for (size_t number = numbers.begin; number < numbers.end; ++number) {
    const size_t k = number & (half - 1);
    Fr& low = data[2 * number - k];
    Fr& high = data[2 * number - k + half];
    const Fr x = low;
    if (Forward || k == 0) {
      const Fr y = k == 0 ? high : high * twiddles_[half + k];
      low = x + y;
      high = x - y;
    } else {
      // The root to the power -k is minus the root to the power half - k.
      low = x + high;
      high = (high - x) * twiddles_[2 * half - k];
    }
  }
}

template <bool Forward>
void Domain::transform(std::span<Fr> data) const {
  const uint32_t inner = std::min(log_size_, kBlockStages);
  const auto inner_stages = [&](Range numbers) {
    for (uint32_t i = 0; i < inner; ++i) {
      butterflies<Forward>(data.data(), Forward ? i : inner - 1 - i, numbers);
    }
  };
  if (Forward) pool_.for_ranges(size() / 2, kStep / 2, inner_stages);
  for (uint32_t i = inner; i < log_size_; ++i) {
    const uint32_t stage = Forward ? i : log_size_ - 1 - (i - inner);
    pool_.for_ranges(size() / 2, kStep,
                     [&](Range numbers) { butterflies<Forward>(data.data(), stage, numbers); });
  }
  if (!Forward) pool_.for_ranges(size() / 2, kStep / 2, inner_stages);
}

// Multiplies coefficient k by first * ratio^k. An entry's place in its block gives the high bits
// of k, and the block's number the low ones.
void Domain::scale_coefficients(std::span<Fr> data, const Fr& first, const Fr& ratio) const {
  const uint32_t inner = std::min(log_size_, kBlockStages);
  const uint32_t outer = log_size_ - inner;
  std::vector<Fr> by_place(size_t{1} << inner);
  fill_powers(by_place, first, ratio.power(1U << outer), pool_);
  pool_.for_each(size_t{1} << outer, [&](size_t block) {
    const Fr by_block = ratio.power(reverse_bits(block, outer));
    const bool trivial = by_block == Fr::one();
    for (uint32_t place = 0; place < by_place.size(); ++place) {
      const Fr& factor = by_place[reverse_bits(place, inner)];
      data[block << inner | place] *= trivial ? factor : factor * by_block;
    }
  });
}

void Domain::evaluate(std::span<Fr> data, const Fr& shift) const {
  scale_coefficients(data, Fr::one(), shift);
  transform<true>(data);
}

void Domain::interpolate(std::span<Fr> data, const Fr& shift) const {
  transform<false>(data);
  scale_coefficients(data, Fr::from(size()).inverse(), shift.inverse());
}

void Domain::differentiate(std::span<Fr> data, bool transposed) const {
  transform<false>(data);
  // The loop uses each degree's plain words as an Fr, so `unit` includes the factor R that converts
  // them to Montgomery form.
  const Fr unit = Fr::from(size()).inverse() * Fr{FrTraits::r_squared()};
  pool_.for_ranges(size(), kStep, [&](Range range) {
    for (size_t i = range.begin; i < range.end; ++i) {
      const uint32_t degree = reverse_bits(i, log_size_);
      data[i] *= Fr{{transposed ? negate_index(degree, log_size_) : degree}} * unit;
    }
  });
  transform<true>(data);
}

}  // namespace cuzk
