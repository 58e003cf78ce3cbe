#include "support/toy_key.h"

namespace cuzk {
namespace {

class CpuProver : public testing::TestWithParam<bool> {
 protected:
  ToyKey toy{{.items = 5, .steps = 11}};
  std::unique_ptr<LoadedKey> key = toy.cpu->load(toy.open(/*prepared=*/GetParam()), {});
  Witness witness = toy.witness(1);
};

TEST_P(CpuProver, ProofVerifiesOnlyForItsOwnInputs) {
  const Proof proof = toy.prove(*toy.cpu, *key, witness);
  EXPECT_TRUE(verify_proof(toy.vk, proof, witness.public_inputs(), toy.pool));
  EXPECT_FALSE(verify_proof(toy.vk, proof, toy.witness(2).public_inputs(), toy.pool));
}

TEST_P(CpuProver, EachProofIsBlindedAnew) {
  EXPECT_NE(toy.prove(*toy.cpu, *key, witness), toy.prove(*toy.cpu, *key, witness));
}

TEST_P(CpuProver, BadWitnessGivesAnInvalidProof) {
  witness.wide[witness.wide.size() - 1] += Fr::one();
  EXPECT_FALSE(
      verify_proof(toy.vk, toy.prove(*toy.cpu, *key, witness), witness.public_inputs(), toy.pool));
}

TEST_P(CpuProver, SumsOverRangesAddUp) {
  TaskContext context;
  const auto over = [&](size_t begin, size_t end) {
    return toy.cpu->sums(*key, std::array{&std::as_const(witness)}, {begin, end}, context)[0];
  };
  const size_t count = toy.circuit->variables();
  Sums parts = over(0, 3);
  parts += over(3, 70);
  parts += over(70, count);
  EXPECT_EQ(parts, over(0, count));
}

TEST_P(CpuProver, AKeyThatIsStreamedInSlicesGivesTheSameSums) {
  const auto streaming =
      make_cpu_backend(toy.pool, {.largest_held_key = 0, .slice_for_a_thread = 37});
  const auto streamed = streaming->load(toy.open(GetParam()), {});
  EXPECT_EQ(streamed->residence().tier, Tier::kCold);
  const Witness other = toy.witness(2);
  const std::array both = {&std::as_const(witness), &other};
  TaskContext context;
  const size_t count = toy.circuit->variables();
  for (const Range range : {Range{0, count}, Range{2, count / 3}, Range{7, 7}}) {
    EXPECT_EQ(streaming->sums(*streamed, both, range, context),
              toy.cpu->sums(*key, both, range, context));
  }
  EXPECT_EQ(streaming->quotient(*streamed, witness, context),
            toy.cpu->quotient(*key, witness, context));
}

TEST_P(CpuProver, StoppedTasksFail) {
  std::stop_source source;
  source.request_stop();
  TaskContext context{source.get_token(), {}};
  const auto cancelled = FailsWith(ErrorCode::kCancelled, "cancelled");
  EXPECT_THAT([&] { toy.cpu->quotient(*key, witness, context); }, cancelled);
  EXPECT_THAT(
      [&] {
        toy.cpu->sums(*key, std::array{&std::as_const(witness)}, {0, 9}, context);
      },
      cancelled);
  EXPECT_THAT([&] { toy.cpu->load(toy.open(GetParam()), source.get_token()); }, cancelled);
}

INSTANTIATE_TEST_SUITE_P(, CpuProver, testing::Bool(),
                         [](const auto& test) { return test.param ? "prepared" : "published"; });

}  // namespace
}  // namespace cuzk
