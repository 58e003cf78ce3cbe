// A warp computes 32 hashes. Each lane does the S-boxes of one of them, and all lanes together do
// the matrices. The states pass between those two arrangements through shared memory.
#include "cuda/poseidon/hash.h"
#include "math/montgomery.h"

namespace cuzk::gpu {
namespace {

using Mont = Montgomery<FrTraits>;
using Integer = Mont::Words;

// x^5 / R^4. With r for the modulus, R is more than 2.2 r. So for x below 1.001 r the three
// products are below 1.46 r, 1.97 r and 1.9 r, and none of them needs reducing to fit its words.
CUZK_HD Integer sbox(const Integer& x) {
  const Integer square = Mont::divide(words::square(x));
  return Mont::lazy_multiply(x, Mont::divide(words::square(square)));
}

// Eight bytes of a Chunk, which are stored by one instruction.
struct alignas(8) Quarter {
  uint32_t low;
  uint32_t high;
};

// One element of the states of all 32 hashes.
struct Element {
  // The upper halves are in another order, so that lanes which store quarters use different banks.
  CUZK_HD Chunk& half(uint32_t which, uint32_t hash) { return chunks[which][hash ^ 4 * which]; }

  CUZK_HD void put(uint32_t hash, const Integer& value) {
    half(0, hash) = {words::part<0, 4>(value)};
    half(1, hash) = {words::part<4, 4>(value)};
  }
  CUZK_HD Integer get(uint32_t hash) {
    const Chunk low = half(0, hash);
    const Chunk high = half(1, hash);
    return words::join(low.words, high.words);
  }

  std::array<std::array<Chunk, kLanes>, 2> chunks;
};

template <uint32_t Width>
struct HashMany {
  static constexpr uint32_t kWarps = 2;
  static constexpr uint32_t kBlocks = Width > 9 ? 6 : 7;
  // All arities ask for the same, so that a multiprocessor can run them together.
  static constexpr size_t kLeavesSharedBytes = size_t{160} << 10;

  struct Shared {
    std::array<Element, Width> state;
    std::array<Chunk, kLanes> carries;  // What each quarter of a row's sum carries into the next.
  };
  // By element, and then for the hashes 0 to 15 and 16 to 31.
  using Factors = std::array<std::array<PerLane<std::array<uint32_t, 4>>, 2>, Width>;

  HashInputs inputs;
  uint32_t count;
  const PoseidonRound* rounds;
  uint32_t round_count;
  const EntryTable* tables;
  const Fr* constants;
  Fr* digests;
  uint32_t* first_invalid;

  CUZK_HD void operator()(uint32_t warp, Shared& shared) const {
    each_lane([&](uint32_t lane) { first_round(warp * kLanes + lane, lane, shared); });
    const Fr* constant = constants + Width;
    // The state is a ring that starts here, so that a partial round moves nothing.
    uint32_t start = 0;
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < round_count; ++i) {
      const PoseidonRound round = rounds[i];
      Factors factors;
      read_state(shared, start, factors);
      start = in_ring(start + Width - 1);
      CUZK_NO_UNROLL
      for (uint32_t row = 0; row < round.rows; ++row, ++constant) {
        Element& element = shared.state[in_ring(start + row)];
        sum_row(factors, tables + round.first_table + row * round.row_stride, element, shared);
        each_lane([&](uint32_t lane) {
          const Integer value = reduced(element.get(lane), shared.carries[lane], *constant);
          element.put(lane, row < round.sboxes ? sbox(value) : value);
        });
      }
    }
    each_lane([&](uint32_t lane) {
      const uint32_t hash = warp * kLanes + lane;
      if (hash < count) digests[hash] = {Mont::reduce_once(shared.state[start].get(lane))};
    });
  }

 private:
  CUZK_HD static uint32_t in_ring(uint32_t i) { return i < Width ? i : i - Width; }

  CUZK_HD void first_round(uint32_t hash, uint32_t lane, Shared& shared) const {
    CUZK_NO_UNROLL
    for (uint32_t i = 0; i < Width; ++i) {
      Fr input;
      if (i > 0 && hash < count) {
        const uint32_t at = hash * inputs.hash_stride + (i - 1) * inputs.input_stride;
        input = inputs.nodes[at];
        if (Mont::may_be_unreduced(input.montgomery) && !Fr::is_reduced(input.montgomery)) {
          lower_to(first_invalid, at);
        }
      }
      shared.state[i].put(lane, sbox(Mont::add(input.montgomery, Fr{constants[i]}.montgomery)));
    }
  }

  CUZK_HD static void read_state(Shared& shared, uint32_t start, Factors& factors) {
    sync_lanes();
    CUZK_UNROLL
    for (uint32_t i = 0; i < Width; ++i) {
      Element& element = shared.state[in_ring(start + i)];
      CUZK_UNROLL
      for (uint32_t part = 0; part < 2; ++part) {
        spread_chunks(factors[i][part],
                      [&](uint32_t k) { return &element.half(k / 16, 16 * part + k % 16); });
      }
    }
  }

  // Multiplies the states by one row of a matrix. Each sum is left as four quarters of 64 bits in
  // `element`, and their carries.
  CUZK_HD static void sum_row(Factors& factors, const EntryTable* row, Element& element,
                              Shared& shared) {
    std::array<std::array<PerLane<TileSums>, 4>, 2> sums{};
    CUZK_UNROLL
    for (uint32_t i = 0; i < 2 * Width; ++i) {
      PerLane<Chunk> two_tiles;
      each_lane([&](uint32_t lane) { two_tiles[lane] = row[i / 2].chunks[i % 2][lane]; });
      CUZK_UNROLL
      for (uint32_t k = 0; k < 4; ++k) {
        add_byte_products<2>(
            sums[k % 2][i % 2 * 2 + k / 2],
            [&](uint32_t lane) { return factors[i / 2][k % 2][lane]; },
            [&](uint32_t lane) {
              const std::array<uint32_t, 4>& both = two_tiles[lane].words;
              return std::array{both[k / 2 * 2], both[k / 2 * 2 + 1]};
            });
      }
    }
    sync_lanes();
    each_lane([&](uint32_t lane) {
      CUZK_UNROLL
      for (uint32_t k = 0; k < 4; ++k) {
        std::array<uint32_t, 4> pairs{};
        CUZK_UNROLL
        for (uint32_t tile = 0; tile < 4; ++tile) {
          const TileSums& mine = sums[k / 2][tile][lane];
          pairs[tile] = mine[k % 2 * 2] + (mine[k % 2 * 2 + 1] << 8);
        }
        put_quarter(pairs, 8 * k + lane / 4, lane % 4, element, shared);
      }
    });
    sync_lanes();
  }

  // The quarter is the sum of pairs[i] 2^(16 i).
  CUZK_HD static void put_quarter(const std::array<uint32_t, 4>& pairs, uint32_t hash,
                                  uint32_t quarter, Element& element, Shared& shared) {
    const words::Words<3> sum = words::add<3>(
        {pairs[0], pairs[2], 0}, {pairs[1] << 16, pairs[1] >> 16 | pairs[3] << 16, pairs[3] >> 16});
    reinterpret_cast<Quarter*>(&element.half(quarter / 2, hash))[quarter % 2] = {sum[0], sum[1]};
    shared.carries[hash].words[quarter] = sum[2];
  }

  // (the row's sum + constant) / 2^32. The dividend is below 2^17 r, so the result is below 1.001
  // r.
  CUZK_HD static Integer reduced(const Integer& quarters, Chunk carries, Fr constant) {
    const std::array<uint32_t, 4>& c = carries.words;
    const words::Words<9> sum =
        words::add(words::part<0, 9>(quarters), {0, 0, c[0], 0, c[1], 0, c[2], 0, c[3]});
    return Mont::divide_by_word(words::add(sum, words::part<0, 9>(constant.montgomery)));
  }
};

}  // namespace

CardPoseidon::CardPoseidon(const Stream& stream, uint32_t arity) : arity_(arity) {
  const PoseidonRounds rounds(arity);
  rounds_ = Array<PoseidonRound>(stream, rounds.later_rounds);
  tables_ = Array<EntryTable>(stream, rounds.tables);
  constants_ = Array<Fr>(stream, rounds.constants);
  stream.wait();
}

void CardPoseidon::hash(const Stream& stream, const HashInputs& inputs, size_t count, Fr* digests,
                        uint32_t* first_invalid) const {
  const auto run = [&]<uint32_t Arity>() {
    launch_warps(stream, divide_up(count, kLanes),
                 HashMany<Arity + 1>{inputs, static_cast<uint32_t>(count), rounds_.data(),
                                     static_cast<uint32_t>(rounds_.size()), tables_.data(),
                                     constants_.data(), digests, first_invalid});
  };
  if (arity_ == 2) run.template operator()<2>();
  if (arity_ == 8) run.template operator()<8>();
  if (arity_ == 11) run.template operator()<11>();
}

}  // namespace cuzk::gpu
