// A number is nine limbs of 29 bits, each in a 64-bit lane, so that a long sum of products needs no
// carries. Each such sum gets one Montgomery reduction by 2^261, which is over seventy times the
// modulus r. Every result is therefore below 1.25 r, and only a digest is reduced further.
//
// The state has the words of Fr's Montgomery form. The matrices make up for the reductions'
// factors.
#include "math/poseidon_batch.h"

#include <immintrin.h>

#include <algorithm>

#include "base/error.h"
#include "base/range.h"
#include "math/poseidon.h"
#include "math/poseidon_schedule.h"
#include "math/words.h"

#define CUZK_AVX2 __attribute__((target("avx2")))
#define CUZK_AVX2_INLINE CUZK_AVX2 inline __attribute__((always_inline))

namespace cuzk {
namespace {

constexpr size_t kLanes = 4;
constexpr size_t kLimbs = 9;
constexpr size_t kLimbBits = 29;
constexpr uint64_t kLimbMask = (uint64_t{1} << kLimbBits) - 1;
constexpr size_t kMostRounds = 65;

using Limbs = std::array<uint32_t, kLimbs>;
using Lanes = uint64_t __attribute__((vector_size(8 * kLanes)));
struct alignas(sizeof(Lanes)) Elements {
  Lanes limbs[kLimbs];
};

constexpr Limbs limbs_of(const Fr::Words& value) {
  return words::to_limbs<Limbs, kLimbBits>(value);
}

constexpr Limbs kModulus = limbs_of(FrTraits::modulus());

constexpr Elements in_every_lane(const Limbs& limbs) {
  Elements elements{};
  for (size_t i = 0; i < kLimbs; ++i) {
    elements.limbs[i] = Lanes{limbs[i], limbs[i], limbs[i], limbs[i]};
  }
  return elements;
}

constexpr Elements kModulusInLanes = in_every_lane(kModulus);

// The schedule, with its numbers as limbs.
struct Tables {
  using Row = std::array<Limbs, Poseidon::kMaxWidth>;

  explicit Tables(size_t arity) : schedule(arity) {
    const Fr radix = Fr::from(2).power(kLimbs * kLimbBits);
    // An S-box turns x 2^256 into x^5 2^256 divided by this.
    const Fr lost_in_sbox = Fr::from(2).power(4 * (kLimbs * kLimbBits - 256));
    for (size_t step = 0; step < rows.size(); ++step) {
      const auto& [matrix, boxed, sboxes] = schedule.steps.at(step);
      for (const matrices::Vector& entries : matrix) {
        Row& row = rows.at(step).emplace_back();
        for (size_t j = 0; j < entries.size(); ++j) {
          const Fr factor = j < boxed ? radix * lost_in_sbox : radix;
          row.at(j) = limbs_of((entries[j] * factor).to_integer());
        }
        require_no_overflow(row);
      }
    }
    for (const PoseidonSchedule::Round& round : schedule.later_rounds) {
      for (const Fr& constant : round.constants) {
        constants.push_back(limbs_of((constant * radix).montgomery));
      }
    }
  }

  // Whatever the state is, each limb of a sum must hold its products with a row and with the
  // modulus, besides a constant's limb and a carry.
  static void require_no_overflow(const Row& row) {
    constexpr uint64_t kTopLimb = uint64_t{2} * kModulus.back();
    std::array<unsigned __int128, 2 * kLimbs - 1> most{};
    for (size_t i = 0; i < kLimbs; ++i) {
      for (size_t j = 0; j < kLimbs; ++j) {
        most[i + j] += kLimbMask * kModulus[j];
        for (const Limbs& entry : row) {
          most[i + j] += (i + 1 < kLimbs ? kLimbMask : kTopLimb) * entry[j];
        }
      }
    }
    require((std::ranges::max(most) + (uint64_t{1} << 36)) >> 64 == 0, ErrorCode::kInternal,
            "a sum of Poseidon's products could overflow");
  }

  PoseidonSchedule schedule;
  std::array<std::vector<Row>, PoseidonSchedule::kStepCount> rows;
  std::vector<Limbs> constants;  // Of all the later rounds, in order.
};

template <size_t Arity>
const Tables& tables_of() {
  static const Tables tables(Arity);
  return tables;
}

// Adds `a` times the low half of each lane of `b`.
CUZK_AVX2_INLINE void add_product(Elements& sum, const Elements& a, Lanes b) {
#pragma GCC unroll 9
  for (size_t i = 0; i < kLimbs; ++i) {
    sum.limbs[i] += reinterpret_cast<Lanes>(
        _mm256_mul_epu32(reinterpret_cast<__m256i>(a.limbs[i]), reinterpret_cast<__m256i>(b)));
  }
}

// Divides by 2^29. The modulus is 1 in its lowest limb, so the multiple of it that clears the sum's
// lowest limb is that limb's negative.
CUZK_AVX2_INLINE void drop_limb(Elements& sum) {
  add_product(sum, kModulusInLanes, -sum.limbs[0] & kLimbMask);
  sum.limbs[1] += sum.limbs[0] >> kLimbBits;
#pragma GCC unroll 9
  for (size_t i = 0; i < kLimbs; ++i) sum.limbs[i] = i + 1 < kLimbs ? sum.limbs[i + 1] : Lanes{};
}

CUZK_AVX2_INLINE void store_with_carries(const Elements& sum, Elements& out) {
  Lanes carry{};
#pragma GCC unroll 9
  for (size_t i = 0; i < kLimbs; ++i) {
    carry += sum.limbs[i];
    out.limbs[i] = carry & kLimbMask;
    carry >>= kLimbBits;
  }
}

// The loops over the second factor's limbs stay loops, so that the sum stays in registers.
CUZK_AVX2 void multiply(const Elements& a, const Elements& b, Elements& out) {
  Elements sum{};
#pragma GCC unroll 1
  for (size_t j = 0; j < kLimbs; ++j) {
    add_product(sum, a, b.limbs[j]);
    drop_limb(sum);
  }
  store_with_carries(sum, out);
}

CUZK_AVX2 void apply_row(std::span<const Elements> state, const Tables::Row& row,
                         const Limbs& constant, Elements& out) {
  Elements sum;
#pragma GCC unroll 9
  for (size_t i = 0; i < kLimbs; ++i) sum.limbs[i] = Lanes{} + constant[i];
#pragma GCC unroll 1
  for (size_t j = 0; j < kLimbs; ++j) {
    for (size_t term = 0; term < state.size(); ++term) {
      const auto limb = static_cast<int>(row[term][j]);
      add_product(sum, state[term], reinterpret_cast<Lanes>(_mm256_set1_epi32(limb)));
    }
    drop_limb(sum);
  }
  store_with_carries(sum, out);
}

CUZK_AVX2 void apply_sbox(Elements& x) {
  Elements power;
  multiply(x, x, power);
  multiply(power, power, power);
  multiply(power, x, x);
}

// The number is below 2 r.
CUZK_AVX2 Fr lane_of(const Elements& elements, size_t lane) {
  Fr::Words words{};
  for (size_t i = 0; i < kLimbs; ++i) {
    const size_t at = i * kLimbBits / 32;
    const uint64_t bits = elements.limbs[i][lane] << (i * kLimbBits % 32);
    words[at] |= static_cast<uint32_t>(bits);
    if (at + 1 < words.size()) words[at + 1] |= static_cast<uint32_t>(bits >> 32);
  }
  return Fr{words} + Fr{};
}

// Makes up to kLanes digests, from the first of the inputs.
CUZK_AVX2 void hash_in_lanes(const Tables& tables, std::span<const Fr> inputs,
                             std::span<Fr> digests) {
  const PoseidonSchedule& schedule = tables.schedule;
  const size_t width = schedule.first_constants.size();
  // The state is a window that slides down by one place in each round.
  std::array<Elements, kMostRounds + Poseidon::kMaxWidth> places;
  Elements* state = &places.at(schedule.later_rounds.size());
  for (size_t i = 0; i < width; ++i) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const Fr input = i > 0 && lane < digests.size() ? inputs[lane * (width - 1) + i - 1] : Fr{};
      const Limbs limbs = limbs_of((input + schedule.first_constants[i]).montgomery);
      for (size_t k = 0; k < kLimbs; ++k) state[i].limbs[k][lane] = limbs[k];
    }
    apply_sbox(state[i]);
  }
  const Limbs* constant = tables.constants.data();
  for (const PoseidonSchedule::Round& round : schedule.later_rounds) {
    const std::vector<Tables::Row>& rows = tables.rows[round.step];
    std::array<Elements, Poseidon::kMaxWidth> made;
    for (size_t i = 0; i < rows.size(); ++i) {
      apply_row({state, width}, rows[i], *constant++, made[i]);
    }
    for (size_t i = 0; i < schedule.steps[round.step].sboxes; ++i) apply_sbox(made[i]);
    std::copy_n(made.begin(), rows.size(), --state);
  }
  for (size_t lane = 0; lane < digests.size(); ++lane) digests[lane] = lane_of(*state, lane);
}

}  // namespace

std::vector<Fr> poseidon_of_each(std::span<const Fr> inputs, size_t arity) {
  const Poseidon& plain = Poseidon::get(arity);
  require(inputs.size() % arity == 0, ErrorCode::kInternal, "Poseidon got the wrong input count");
  std::vector<Fr> digests(inputs.size() / arity);
  if (!__builtin_cpu_supports("avx2")) {
    for (size_t i = 0; i < digests.size(); ++i) {
      digests[i] = plain.hash(inputs.subspan(i * arity, arity));
    }
    return digests;
  }
  const Tables& tables = arity == 2   ? tables_of<2>()
                         : arity == 8 ? tables_of<8>()
                                      : tables_of<11>();
  for (const Range hashes : split({0, digests.size()}, kLanes)) {
    hash_in_lanes(tables, inputs.subspan(hashes.begin * arity),
                  std::span(digests).subspan(hashes.begin, hashes.size()));
  }
  return digests;
}

}  // namespace cuzk
