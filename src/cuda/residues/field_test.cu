// Random values never reach the corners of this arithmetic, so these tests are built from them.
#include <cmath>

#include "cuda/residues/field.h"
#include "support/field_cases.h"
#include "support/gpu_fixture.h"

namespace cuzk::gpu {
namespace {

struct WordCase {
  WordModulus modulus;
  uint32_t a, b, low, high;
  uint32_t least, sum, product_low, product_high, divided, divided_sum, folded;
};

struct ComputeWords {
  WordCase* cases;

  CUZK_HD void operator()(uint32_t i) const {
    WordCase& c = cases[i];
    c.least = c.modulus.least(c.a);
    c.sum = c.modulus.add(c.a, c.b);
    c.product_low = c.low;
    c.product_high = c.high;
    c.modulus.add_product(c.product_low, c.product_high, c.a, c.b);
    c.divided = c.modulus.divide(c.low, c.high);
    c.divided_sum = c.modulus.divide_sum(c.low, c.high, c.a, c.b);
    c.folded = c.modulus.fold(c.low >> 2, c.high >> 2, c.a >> 18);
  }
};

using ResidueWords = GpuTest;

TEST_F(ResidueWords, LoseNoCarryWithinTheirContracts) {
  std::vector<WordCase> cases;
  for (uint32_t i = 0; i < 24; ++i) {
    const ResidueTables& tables = ResidueTables::get();
    const auto own = [&](const LaneResidues& table) { return table.of(i / 6)[i % 6]; };
    const WordModulus modulus{own(tables.moduli), own(tables.gaps), own(tables.minus_inverses)};
    const uint32_t m = modulus.modulus;
    const std::array<uint32_t, 8> words = {0, 1, modulus.gap, 1U << 31, m - 1, m, m + 1, ~0U};
    for (uint32_t k = 0; k < 4096; ++k) {
      WordCase c{modulus, words[k % 8], words[k / 8 % 8], words[k / 64 % 8], words[k / 512]};
      cases.push_back(c);
      // The same, with the low word for which Montgomery's reduction adds the most.
      c.low = m - c.a * c.b;
      cases.push_back(c);
    }
  }
  const Array<WordCase> on_card(stream(), cases);
  launch(stream(), cases.size(), ComputeWords{on_card.data()});
  for (const WordCase& c : download(on_card)) {
    const uint64_t m = c.modulus.modulus;
    const auto wide = [&](uint64_t low, uint64_t high) { return (high << 32 | low) % m; };
    ASSERT_EQ(c.least, c.a % m);
    ASSERT_EQ(wide(0, c.divided), wide(c.low, c.high));
    ASSERT_EQ(c.folded % m,
              ((c.low >> 2) + (uint64_t{c.high >> 2} << 16) + (uint64_t{c.a >> 18} << 32)) % m);
    if (c.a <= m || c.b <= m) {
      ASSERT_EQ(c.sum % m, (uint64_t{c.a} + c.b) % m);
    }
    if (c.high >= c.modulus.gap) {
      ASSERT_EQ(wide(0, c.divided_sum),
                (wide(c.low, c.high - c.modulus.gap) + uint64_t{c.a} * c.b % m) % m);
    }
    if (c.b <= m || c.high < m) {
      ASSERT_EQ(wide(c.product_low, c.product_high),
                (wide(c.low, c.high) + uint64_t{c.a} * c.b % m) % m);
    }
  }
}

using AllResidues = std::array<uint32_t, 24>;

struct ProductCase {
  AllResidues a, b, product;
  std::array<Chunk, 4> quarters;
};

struct ComputeProducts {
  static constexpr uint32_t kWarps = 1;
  static constexpr uint32_t kBlocks = 1;

  const ResidueTables* tables;
  ProductCase* cases;

  CUZK_HD void operator()(uint32_t warp) const {
    const auto case_at = [&](uint32_t lane, uint32_t row) -> ProductCase& {
      return cases[16 * warp + 8 * row + lane / 4];
    };
    const auto index = [](const ResidueAt& at) {
      return at.word / 3 * 12 + at.lane % 4 * 3 + at.word % 3;
    };
    const ResidueField field(*tables);
    const Residues product = field.reduced([&](const ResidueAt& at, ProductSum& sum) {
      sum.add(case_at(at.lane, at.row).a[index(at)], case_at(at.lane, at.row).b[index(at)]);
    });
    const auto quarters =
        field.to_quarters(ResidueField::part_of(product, 3), tables->to_integer[0]);
    field.each_residue([&](const ResidueAt& at, const WordModulus& modulus) {
      case_at(at.lane, at.row).product[index(at)] = modulus.least(at(product));
      case_at(at.lane, at.row).quarters[at.lane % 4] = quarters[at.lane][at.row];
    });
  }
};

double size_in_p(const Fp::Words& integer) {
  return static_cast<double>(integer[11]) / FpTraits::modulus()[11];
}

using ResidueProducts = GpuTest;

// The factors are of either sign, are up to 2 p in size, and have their largest possible words.
TEST_F(ResidueProducts, AreRightAndWithinTheirBound) {
  const ResidueBases& bases = ResidueBases::get();
  std::vector<std::pair<AllResidues, Fp>> factors;
  for (const Fp& element : awkward_elements<Fp>(16)) {
    const Fp value = Fp::from_integer(element.montgomery);
    const bool is_negative = factors.size() % 4 == 2;
    for (const auto& integer :
         {element.montgomery, words::add(element.montgomery, FpTraits::modulus())}) {
      AllResidues residues = bases.residues_of(integer, is_negative);
      for (size_t i = 0; i < residues.size(); ++i) {
        residues[i] = std::max(residues[i], residues[i] + bases.moduli[i]);
      }
      factors.emplace_back(residues, is_negative ? -value : value);
    }
  }
  std::vector<ProductCase> cases;
  for (const auto& a : factors) {
    for (const auto& b : factors) cases.push_back({a.first, b.first});
  }
  cases.resize(divide_up(cases.size(), 16) * 16);
  const Array<ResidueTables> tables(stream(), std::span(&ResidueTables::get(), 1));
  const Array<ProductCase> on_card(stream(), cases);
  launch_warps(stream(), cases.size() / 16, ComputeProducts{tables.data(), on_card.data()});
  cases = download(on_card);

  const Fp over_m = bases.m.inverse();
  for (size_t i = 0; i < factors.size() * factors.size(); ++i) {
    const Fp product =
        factors[i / factors.size()].second * factors[i % factors.size()].second * over_m;
    ASSERT_EQ(ResidueField::from_quarters(cases[i].quarters), product * over_m) << i;
    const bool is_negative = cases[i].product != bases.residues_of(product.to_integer());
    Fp::Words size = (is_negative ? -product : product).to_integer();
    // Two factors of 2 p can give a little more than p.
    if (cases[i].product != bases.residues_of(size, is_negative))
      size = words::add(size, FpTraits::modulus());
    ASSERT_EQ(cases[i].product, bases.residues_of(size, is_negative)) << i;
    ASSERT_LT(size_in_p(size), 4 / 9.8 + 0.6);
  }
}

using StoredCoordinates = GpuTest;

TEST_F(StoredCoordinates, AreTheResiduesInNAndComeBackUnchanged) {
  const std::vector<Fp> coordinates = awkward_elements<Fp>(200);
  const Array<Fp> on_card(stream(), coordinates);
  store_for(Arithmetic::kResidues, stream(), on_card.data(), on_card.size());
  const std::vector<Fp> stored = download(on_card);
  for (size_t i = 0; i < stored.size(); ++i) {
    const AllResidues residues = ResidueBases::get().residues_of(coordinates[i].montgomery);
    for (size_t word = 0; word < 12; ++word) {
      ASSERT_EQ(stored[i].montgomery[word], residues[12 + StoredResidues::modulus_of(word)]) << i;
    }
    ASSERT_EQ(ResidueTables::get().stored.to_montgomery(stored[i]), coordinates[i]) << i;
  }
}

// All sizes are in units of p.
TEST(ResidueBounds, HoldForAnyBytesAndAnyNumberOfAdditions) {
  const ResidueBases& bases = ResidueBases::get();
  std::array<double, 2> products = {1, 1};
  for (size_t i = 0; i < 24; ++i) products[i / 12] *= std::ldexp(bases.moduli[i], -32);
  const double p = std::ldexp(FpTraits::modulus()[11] + 1, -32);
  // Each of 48 bytes has a fraction that is rounded to 16 bits.
  const double error = 48 * 255 * std::ldexp(1, -17);
  const auto reduced = [&](double product) { return product * p / products[0] + 0.5 + error; };
  EXPECT_LT(3.9 * p / products[1] + error, 0.5);
  EXPECT_LT(48 * 255 * 0xffff + 0xffff, 1 << 30);
  EXPECT_LT(0 - std::ranges::min(bases.moduli), 1 << 16);

  // A point arrives below 1, and a constant is at most a half.
  constexpr double kSum = 1.2;
  EXPECT_LT(reduced(kSum * kSum + reduced(kSum) * reduced(kSum)), kSum);
  EXPECT_LT(reduced(2 * kSum * reduced(kSum)), kSum);

  constexpr double kX = 0.85;
  constexpr double kZ = 0.8;
  EXPECT_LT(reduced(0.5), std::min(kX, kZ));
  const double dx = reduced(2 * kZ) + kX;
  const double dy = reduced(2 * kZ + kSum / 2);
  const double dx2 = reduced(2 * dx * dx);
  const double dx3 = reduced(2 * dx * dx2);
  const double q = reduced(2 * kX * dx2);
  EXPECT_LT(reduced(2 * kZ * std::max(dx2, dx3)), kZ);
  EXPECT_LT(reduced(2 * dy * dy + dx3 / 2 + q / 2), kX);
  EXPECT_LT(reduced(2 * dy * (q + kX) + 2 * kSum * dx3), kSum);
}

}  // namespace
}  // namespace cuzk::gpu
