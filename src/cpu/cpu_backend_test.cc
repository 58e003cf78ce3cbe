#include "cpu/cpu_cost.h"
#include "groth16/time_estimator.h"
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
  const auto streaming = make_cpu_backend(toy.pool, {.largest_held_key = 0, .slice = 74});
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

TEST_P(CpuProver, ADamagedPointOfAStreamedKeyIsNamed) {
  const auto streaming = make_cpu_backend(toy.pool, {.largest_held_key = 0, .slice = 16});
  const auto file = toy.open(GetParam());
  const auto streamed = streaming->load(file, {});
  const KeyLayout::Section& section = file->layout()[KeyVector::kB2];
  damage(toy.params_path, section.offset + 40 * section.point_bytes + 7);
  TaskContext context;
  EXPECT_THAT(
      [&] {
        streaming->sums(*streamed, std::array{&std::as_const(witness)},
                        {0, toy.circuit->variables()}, context);
      },
      FailsWith(ErrorCode::kKey, "entry 40 of B in G2"));
}

TEST_P(CpuProver, AKeyIsRefusedIfItsProofWouldNotFitTheMemory) {
  const auto file = toy.open(GetParam());
  const uint64_t needed = proof_bytes(*file, 1, CpuOptions().slice);
  EXPECT_GT(needed, Witness::bytes_for(*toy.circuit) + 2 * toy.circuit->domain() * sizeof(Fr));
  const auto load_in = [&](uint64_t memory) {
    make_cpu_backend(toy.pool, {.largest_held_key = 0, .memory = memory})->load(file, {});
  };
  load_in(needed);
  EXPECT_THAT([&] { load_in(needed - 1); }, FailsWith(ErrorCode::kOutOfMemory, "it may use only"));
  const auto crowded =
      make_cpu_backend(toy.pool, {.largest_held_key = 0, .machine_memory = needed});
  EXPECT_THAT([&] { crowded->load(file, {}); }, FailsWith(ErrorCode::kOutOfMemory, "daemon holds"));
  make_cpu_backend(toy.pool, {.machine_memory = needed + 2 * resident_bytes()})->load(file, {});
}

TEST(CpuBackend, EstimatesAProofsTimeOnceItHasTimedTheMachine) {
  ToyKey small({.items = 2, .steps = 3});
  ToyKey large({.items = 5, .steps = 11});
  const auto cpu = make_cpu_backend(small.pool, {.is_timed = true});
  cpu->start();
  const auto& estimator = dynamic_cast<const TimeEstimator&>(*cpu);
  EXPECT_GT(estimator.proof_time(*small.circuit), Milliseconds());
  EXPECT_GT(estimator.proof_time(*large.circuit), estimator.proof_time(*small.circuit));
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
