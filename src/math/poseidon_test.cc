#include "math/poseidon.h"

#include "math/poseidon_batch.h"
#include "support/field_cases.h"
#include "support/testing.h"

namespace cuzk {
namespace {

Fr plain_hash(const Fr& tag, const std::vector<Fr>& inputs) {
  const PoseidonDefinition definition(inputs.size());
  std::vector<Fr> state = inputs;
  state.insert(state.begin(), tag);
  for (size_t round = 0; round < definition.round_constants.size(); ++round) {
    const bool full = round < 4 || round >= 4 + definition.partial_rounds;
    std::vector<Fr> next(state.size());
    for (size_t j = 0; j < state.size(); ++j) {
      const Fr sum = state[j] + definition.round_constants[round][j];
      const Fr value = full || j == 0 ? sum.power(5) : sum;
      for (size_t i = 0; i < state.size(); ++i) next[i] += definition.mds[i][j] * value;
    }
    state = next;
  }
  return state[1];
}

// The digests are from neptune's tests.
TEST(Poseidon, MatchesPublishedDigests) {
  const auto count_up = [](size_t arity) {
    std::vector<Fr> inputs(arity);
    for (size_t i = 0; i < arity; ++i) inputs[i] = Fr::from(i);
    return to_hex(Poseidon::get(arity).hash(inputs));
  };
  EXPECT_EQ(count_up(2), "396508d75e76a56b739e0fd902efe161a6fba9339d05a69d2e203c369a02e7ff");
  EXPECT_EQ(count_up(8), "2394611da3a5de5512010042116770774b682e9d9cc4aed92a9934f56d38a5e6");
  EXPECT_EQ(count_up(11), "0c0fc1b2e5227f286ca537e232ebe87a09f3dcd8ccb08fc1cee3bbc32b693163");
}

TEST(Poseidon, SumsOfProductsEqualPlainOnes) {
  Random random(2);
  Fr largest{FrTraits::modulus()};
  --largest.montgomery[0];
  for (size_t trial = 0; trial < 5000; ++trial) {
    const size_t count = trial % (Poseidon::kMaxWidth + 1);
    std::vector<Fr> values = random_frs(random, 2 * count);
    // Of every four trials, the later ones have ever more of the largest words that there are.
    for (Fr& value : values) value = random() % 3 < trial % 4 ? largest : value;
    Fr plain;
    for (size_t i = 0; i < count; ++i) plain += values[i] * values[count + i];
    ASSERT_EQ(sum_of_products(values.data(), std::span(values).last(count)), plain) << trial;
  }
}

TEST(Poseidon, OptimisedRoundsEqualPlainOnes) {
  Random random(1);
  for (const Poseidon* poseidon : {&Poseidon::get(2), &Poseidon::get(8), &Poseidon::get(11),
                                   &Poseidon::get(2, PoseidonTag::kRandomness)}) {
    const std::vector<Fr> inputs = random_frs(random, poseidon->arity());
    EXPECT_EQ(poseidon->hash(inputs), plain_hash(poseidon->tag(), inputs));
  }
}

// The counts fill the lanes to every extent. The longest has digests that leave their last
// reduction above the modulus.
TEST(Poseidon, HashesMadeTogetherEqualSingleOnes) {
  Random random(3);
  const std::vector<Fr> awkward = awkward_elements<Fr>(40);
  for (const size_t arity : {2, 8, 11}) {
    for (const size_t count : {0, 1, 2, 3, 4, 5, 203}) {
      std::vector<Fr> inputs = random_frs(random, count * arity);
      for (Fr& input : std::span(inputs).first(inputs.size() / 2)) {
        input = awkward[random() % awkward.size()];
      }
      std::vector<Fr> expected(count);
      for (size_t i = 0; i < count; ++i) {
        expected[i] = Poseidon::get(arity).hash(std::span(inputs).subspan(i * arity, arity));
      }
      EXPECT_EQ(poseidon_of_each(inputs, arity), expected) << count << " of arity " << arity;
    }
  }
  EXPECT_THAT([&] { poseidon_of_each(std::span(awkward).first(9), 8); },
              FailsWith(ErrorCode::kInternal, "wrong input count"));
}

}  // namespace
}  // namespace cuzk
