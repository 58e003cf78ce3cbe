#include "cuda/ntt/twiddles.h"
#include "cuda/runtime/launch.h"

namespace cuzk::gpu {
namespace {

struct FillPowers {
  Fr first;
  std::array<Fr, 2 * kPassBits> factors;  // One for each bit of an index.
  Fr* out;

  CUZK_HD void operator()(uint32_t i) const {
    Fr power = first;
    CUZK_NO_UNROLL
    for (uint32_t bit = 0; i >> bit != 0; ++bit) {
      if ((i >> bit & 1) != 0) power *= factors[bit];
    }
    out[i] = power;
  }
};

struct FillBlocks {
  TwiddleView twiddles;

  CUZK_HD void operator()(uint32_t block) const {
    constexpr uint32_t kBits = TwiddleView::kBlockBits;
    const uint32_t k = block >> kBits != 0 ? block : reverse_bits(block, kBits);
    const uint32_t exponent = (0 - k) << kPassBits;
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < TwiddleView::kGroupRows; ++i) {
      const uint32_t part = i / BlockTwiddles::kRows + 1;
      const uint32_t row = i % BlockTwiddles::kRows;
      twiddles.of_block(block).row(static_cast<int>(part), static_cast<int>(row)) =
          twiddles.row_of_power(part * exponent, row);
    }
  }
};

}  // namespace

void fill_powers(const Stream& stream, std::span<Fr> out, const Fr& first, const Fr& ratio,
                 uint32_t reversed_bits, uint32_t shift) {
  FillPowers fill{.first = first, .out = out.data()};
  for (uint32_t bit = 0; out.size() > size_t{1} << bit; ++bit) {
    fill.factors.at(bit) = ratio.power(
        reversed_bits == 0 ? 1U << bit : reverse_bits(1U << bit << shift, reversed_bits));
  }
  launch(stream, out.size(), fill);
}

Twiddles::Twiddles(const Card& card)
    : blocks_(divide_up(TwiddleView::kBlocks, BlockTwiddles::kRowStep) * TwiddleView::kGroupRows
              << kPassBits),
      fine_(size_t{BlockTwiddles::kRows} << TwiddleView::kFineBits),
      coarse_(size_t{1} << TwiddleView::kCoarseBits) {
  const Stream stream(card);
  // A row of a table is a plain integer. Taken as a Montgomery form and multiplied by t, it becomes
  // the same row for a constant that is t times as large.
  Fr* fine = fine_.data();
  for (const Fr::Words& row : table_of<BlockTwiddles::kRows>(Fr::one())) {
    const size_t count = size_t{1} << TwiddleView::kFineBits;
    fill_powers(stream, {fine, count}, Fr{row}, root_of_unity(3 * kPassBits));
    fine += count;
  }
  fill_powers(stream, {coarse_.data(), coarse_.size()}, Fr::one(),
              root_of_unity(TwiddleView::kCoarseBits));
  launch(stream, TwiddleView::kBlocks, FillBlocks{view()});
  stream.wait();
}

}  // namespace cuzk::gpu
