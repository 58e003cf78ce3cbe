#include "base/hash.h"
#include "gadgets/merkle.h"
#include "r1cs/assigner.h"
#include "r1cs/recorder.h"
#include "r1cs/rows.h"
#include "support/random.h"
#include "support/testing.h"

namespace cuzk {
namespace {

// Runs a gadget under both builders, checks that the witness satisfies its rows, and returns its
// result under the Assigner.
template <class Gadget>
auto checked_result(const Gadget& gadget) {
  ThreadPool pool(1);
  Recorder recorder;
  auto result = gadget(recorder);
  const Circuit circuit = std::move(recorder).finish();
  const Witness witness =
      Assigner::run(circuit, pool, {}, [&](Assigner& b) { result = gadget(b); });
  EXPECT_EQ(first_unsatisfied_row(circuit, witness, pool), std::nullopt);
  return result;
}

// Makes a bit in one of six forms: a constant, a variable or a negated variable, each first false
// and then true.
template <class B>
Bit bit_in_form(B& b, int form) {
  const bool value = form % 2 == 1;
  if (form < 2) return Bit::constant(value);
  return form < 4 ? make_bit(b, value) : !make_bit(b, !value);
}

TEST(Bits, GatesAreRightForEveryFormOfOperand) {
  for (int forms = 0; forms < 6 * 6 * 6; ++forms) {
    const auto [x, y, z, either, both, chosen, most] = checked_result([&](auto& b) {
      const Bit p = bit_in_form(b, forms % 6);
      const Bit q = bit_in_form(b, forms / 6 % 6);
      const Bit r = bit_in_form(b, forms / 36);
      return std::array{
          p, q, r, xor_bits(b, p, q), and_bits(b, p, q), choose(b, p, q, r), majority(b, p, q, r)};
    });
    EXPECT_EQ(either.value, x.value != y.value) << forms;
    EXPECT_EQ(both.value, x.value && y.value) << forms;
    EXPECT_EQ(chosen.value, x.value ? y.value : z.value) << forms;
    EXPECT_EQ(most.value, x.value + y.value + z.value >= 2) << forms;
  }
}

TEST(Sha256Gadget, AgreesWithOpenSsl) {
  Random random(1);
  for (const size_t count : {1, 2, 5}) {
    std::vector<Fr> values = random_frs(random, count);
    values[0] = -Fr::one();
    Bytes message;
    for (const Fr& value : values) std::ranges::copy(to_bytes(value), std::back_inserter(message));
    EXPECT_EQ(
        checked_result([&](auto& b) { return sha256_of_nums(b, make_nums(b, values)); }).value,
        fr_from_digest(sha256({message})));
  }
}

// Each word of the message is all constants, all variables, or any mixture.
template <class W, class B>
Num hash_of_mixed_words(B& b, uint64_t seed) {
  Random random(seed);
  std::vector<Word> message(1 + random() % 30);
  for (Word& word : message) {
    const auto [first, count] =
        std::array{std::pair(0, 2), std::pair(2, 4), std::pair(0, 6)}[random() % 3];
    for (Bit& bit : word) bit = bit_in_form(b, first + static_cast<int>(random() % count));
  }
  return sha256_to_num<B, W>(b, message);
}

TEST(Sha256Gadget, PackedWordsWriteWhatPlainOnesDo) {
  ThreadPool pool(1);
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Recorder recorder;
    hash_of_mixed_words<Word>(recorder, seed);
    const Circuit circuit = std::move(recorder).finish();
    const Witness plain =
        Assigner::run(circuit, pool, {}, [&](Assigner& b) { hash_of_mixed_words<Word>(b, seed); });
    const Witness packed = Assigner::run(
        circuit, pool, {}, [&](Assigner& b) { hash_of_mixed_words<PackedWord>(b, seed); });
    EXPECT_TRUE(std::ranges::equal(packed.bits, plain.bits)) << seed;
    EXPECT_TRUE(std::ranges::equal(packed.wide, plain.wide)) << seed;
  }
}

TEST(PoseidonGadget, AgreesWithThePlainHash) {
  Random random(2);
  for (const size_t arity : {2, 8, 11}) {
    const std::vector<Fr> values = random_frs(random, arity);
    EXPECT_EQ(checked_result([&](auto& b) { return poseidon(b, make_nums(b, values)); }).value,
              Poseidon::get(arity).hash(values));
  }
}

TEST(Merkle, BothGadgetsPutTheLeafAtItsIndex) {
  Random random(3);
  const std::array<uint32_t, 2> arities = {8, 2};
  const PathShape tree{TreeHash::kPoseidon, arities};
  const std::vector<Fr> siblings = random_frs(random, 8);
  const Fr leaf = random_fr(random);
  for (int index = 0; index < 16; ++index) {
    std::vector<Fr> low(siblings.begin(), siblings.begin() + 7);
    low.insert(low.begin() + index % 8, leaf);
    std::vector<Fr> high = {siblings[7]};
    high.insert(high.begin() + index / 8, Poseidon::get(8).hash(low));
    const auto [opened, followed] = checked_result([&](auto& b) {
      const Num start = b.num(leaf);
      const std::vector<Bit> bits = make_bits(b, index, 4);
      return std::array{open_path(b, tree, start, index, siblings),
                        follow_path(b, tree, start, bits, make_nums(b, siblings))};
    });
    EXPECT_EQ(opened.value, Poseidon::get(2).hash(high)) << index;
    EXPECT_EQ(followed.value, opened.value) << index;
  }
}

TEST(Numbers, SelectTakesTheChoiceAtItsIndex) {
  Random random(4);
  const std::vector<Fr> choices = random_frs(random, 8);
  for (size_t index = 0; index < choices.size(); ++index) {
    const Num chosen = checked_result([&](auto& b) {
      const std::vector<Bit> bits = make_bits(b, index, 3);
      return select(b, make_nums(b, choices), bits);
    });
    EXPECT_EQ(chosen.value, choices[index]);
  }
}

}  // namespace
}  // namespace cuzk
