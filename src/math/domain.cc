#include "math/domain.h"

#include <vector>

namespace cuzk {
namespace {

constexpr uint32_t kTwoAdicity = 32;
// The butterflies of the stages below this number stay within blocks that fit the cache, so those
// stages run block by block.
constexpr uint32_t kBlockStages = 12;
constexpr size_t kStep = size_t{1} << kBlockStages;
// A later pass runs this many stages on a tile of the same size. The tile's rows are a power of two
// apart, so more than eight would push each other out of the cache.
constexpr size_t kStagesInAPass = 3;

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

Domain::Twiddles::Twiddles(uint32_t log_size, bool inverted) : low{Fr::one()}, high{Fr::one()} {
  for (uint32_t bit = 0; bit + 1 < log_size; ++bit) {
    const Fr root = inverted ? root_of_unity(bit + 2).inverse() : root_of_unity(bit + 2);
    std::vector<Fr>& table = bit < kBlockStages ? low : high;
    for (size_t i = 0, half = table.size(); i < half; ++i) table.push_back(table[i] * root);
  }
}

Fr Domain::Twiddles::of_block(size_t block) const {
  return block < kStep ? low[block] : low[block % kStep] * high[block / kStep];
}

Domain::Domain(uint32_t log_size, ThreadPool& pool)
    : log_size_(log_size), pool_(pool), forward_(log_size, false), inverse_(log_size, true) {}

// Stage s pairs the entries that are 2^s apart, within blocks of twice that length. A tile is some
// columns of the rows that these stages combine, and one thread takes it through all of them.
template <bool Forward>
void Domain::pass(std::span<Fr> data, Range stages) const {
  constexpr auto kButterfly = Forward ? blst_fr_gs_bfly : blst_fr_ct_bfly;
  const auto to_blst = [](Fr& value) { return reinterpret_cast<blst_fr*>(&value); };
  const size_t row_length = size_t{1} << stages.begin;
  const size_t columns = std::min(row_length, kStep >> stages.size());
  const size_t tiles_in_a_row = row_length / columns;
  pool_.for_each((size() >> stages.end) * tiles_in_a_row, [&](size_t tile) {
    const size_t first = (tile / tiles_in_a_row << stages.end) + tile % tiles_in_a_row * columns;
    for (size_t i = 0; i < stages.size(); ++i) {
      const size_t stage = Forward ? stages.begin + i : stages.end - 1 - i;
      const size_t half = size_t{1} << stage;
      for (size_t start = first; start < first + (size_t{1} << stages.end); start += 2 * half) {
        Fr twiddle = (Forward ? forward_ : inverse_).of_block(start >> (stage + 1));
        for (size_t row = start; row < start + half; row += row_length) {
          for (size_t at = row; at < row + columns; ++at) {
            kButterfly(to_blst(data[at]), to_blst(data[at + half]), to_blst(twiddle));
          }
        }
      }
    }
  });
}

template <bool Forward>
void Domain::transform(std::span<Fr> data) const {
  const uint32_t inner = std::min(log_size_, kBlockStages);
  std::vector<Range> passes = split({inner, log_size_}, kStagesInAPass);
  passes.insert(passes.begin(), {0, inner});
  if (!Forward) std::ranges::reverse(passes);
  for (const Range stages : passes) pass<Forward>(data, stages);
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
