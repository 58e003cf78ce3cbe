// The CUDA backend must give what the CPU backend gives.
#include "cuda/runtime/emulated_cards.h"
#include "groth16/prepare/prepare.h"
#include "support/gpu_prover_fixture.h"

namespace cuzk::gpu {
namespace {

using CudaProver = ProverTest;

TEST_F(CudaProver, AgreesWithTheCpuOnBothFormsOfKey) {
  ToyKey toy(kShape);
  const auto cuda = start_cuda_backend();
  EXPECT_EQ(cuda->load(toy.open(), {})->residence().tier, Tier::kHot);
  EXPECT_GT(cuda->report().total_bytes, cuda->report().free_bytes);
  expect_the_cpus_results(*cuda, toy, /*prepared=*/false, 1);
  expect_the_cpus_results(*cuda, toy, /*prepared=*/true, kEmulated ? 3 : Backend::kMaxWitnesses);
}

TEST_F(CudaProver, ReadsFromTheFileWhatDoesNotFit) {
  ToyKey toy(kShape);
  for (const size_t room : {size_t{0}, toy.circuit->domain() * 120}) {
    const bool prepared = room == 0;
    const auto cuda = start_cuda_backend({.memory_limit = limit_for(*toy.open(prepared), room)});
    EXPECT_EQ(cuda->load(toy.open(prepared), {})->residence().tier, Tier::kCold);
    EXPECT_EQ(cuda->forecast(*toy.open(prepared), {}).bytes,
              cuda->load(toy.open(prepared), {})->residence().bytes);
    expect_the_cpus_results(*cuda, toy, prepared, 2);
  }
}

TEST_F(CudaProver, ProvesWithRoomForOnlyOneVector) {
  ToyKey toy(kEmulated ? ToyShape{2, 60} : kShape);
  for (const bool prepared : {false, true}) {
    const auto cuda = start_cuda_backend({.memory_limit = limit_for(*toy.open(prepared))});
    const ArenaNeeds needs = arena_needs(stream(), *toy.open(prepared));
    ASSERT_LT(needs.least, needs.roomy);
    const auto key = cuda->load(toy.open(prepared), {});
    for (const WitnessForm form : {WitnessForm::kWhole, WitnessForm::kOutline}) {
      const Witness witness = toy_witness(*toy.circuit, toy.shape, 1, pool, form);
      EXPECT_TRUE(
          verify_proof(toy.vk, toy.prove(*cuda, *key, witness), witness.public_inputs(), pool));
    }
  }
}

TEST_F(CudaProver, CountsTheBytesThatCrossTheLinkAndNamesItsPlan) {
  ToyKey toy({3, 5});
  const Witness witness = toy.witness(1);
  const auto moved_with = [&](size_t limit) {
    const auto cuda = start_cuda_backend({.memory_limit = limit});
    TaskContext context;
    cuda->quotient(*cuda->load(toy.open(/*prepared=*/true), {}), witness, context);
    EXPECT_THAT(context.times.plan, testing::MatchesRegex("(one|two) vectors? and [0-9]+ windows"));
    return context.times.link_bytes;
  };
  const uint64_t hot = moved_with(0);
  EXPECT_EQ(hot, witness.bits.size() * sizeof(uint64_t) + witness.wide.size() * sizeof(Fr));
  EXPECT_GE(moved_with(limit_for(*toy.open(/*prepared=*/true))),
            hot + toy.circuit->rows * sizeof(G1Affine));
}

TEST_F(CudaProver, MeasuresTheCardOnlyIfTuningIsOn) {
  for (const bool tunes : {false, true}) {
    const auto cuda = start_cuda_backend({.tunes = tunes, .link_limit = 100'000'000});
    EXPECT_THAT(cuda->report().profile, testing::HasSubstr("link 0.1 GB/s (the maker's"));
    cuda->tune();
    EXPECT_EQ(cuda->report().profile.ends_with("(measured)"), tunes);
  }
}

TEST_F(CudaProver, FillsAnOutlineAndChecksIt) {
  ToyKey toy(kShape);
  const auto cuda = start_cuda_backend();
  const auto key = cuda->load(toy.open(), {});
  Witness outline = toy_witness(*toy.circuit, toy.shape, 1, pool, WitnessForm::kOutline);
  ASSERT_LT(outline.wide.size(), toy.circuit->wide.size());
  EXPECT_TRUE(verify_proof(toy.vk, toy.prove(*cuda, *key, outline), outline.public_inputs(), pool));
  outline.wide[outline.wide.size() - 1] += Fr::one();
  EXPECT_THAT([&] { toy.prove(*cuda, *key, outline); },
              FailsWith(ErrorCode::kInvalidInput, "breaks a row"));
}

TEST_F(CudaProver, PreparesTheKeyThatTheSecretsGive) {
  ToyKey toy(kEmulated ? ToyShape{2, 6} : kShape);
  const auto path = toy.folder / "by the card";
  prepare_key(*toy.open(), toy.vk, path, *start_cuda_backend(), pool);
  EXPECT_TRUE(read_file(path) == read_file(toy.prepared_path));
}

TEST_F(CudaProver, SaysHowMuchMemoryItLacks) {
  ToyKey toy({2, 3});
  const auto cuda = start_cuda_backend({.memory_limit = limit_for(*toy.open()) - 1});
  EXPECT_THAT([&] { cuda->load(toy.open(), {}); },
              FailsWith(ErrorCode::kOutOfMemory, "this circuit needs"));
}

TEST_F(CudaProver, MakesTheSameKeysAsTheCpu) {
  const ToyKey ours(kShape, start_cuda_backend().get());
  const ToyKey theirs(kShape);
  EXPECT_TRUE(read_file(ours.params_path) == read_file(theirs.params_path));
  EXPECT_TRUE(read_file(ours.prepared_path) == read_file(theirs.prepared_path));
}

TEST_F(CudaProver, NamesADamagedPointWhetherHotOrCold) {
  ToyKey toy({3, 5});
  damage(toy.params_path, KeyLayout(*toy.circuit)[KeyVector::kB2].offset + 3 * 192 + 100);
  for (const size_t limit : {size_t{0}, limit_for(*toy.open())}) {
    EXPECT_THAT([&] { start_cuda_backend({.memory_limit = limit})->load(toy.open(), {}); },
                FailsWith(ErrorCode::kKey, "entry 3 of B in G2"));
  }
}

#ifdef CUZK_EMULATED
// Each task is cancelled at a later step. It starts by reading points back, since another key left.
TEST_F(CudaProver, GoesOnAfterACancelledTask) {
  ToyKey toy({3, 5});
  const Witness witness = toy.witness(1);
  std::stop_source source;
  std::atomic<int> steps_left = 0;
  const EmulatedCards cards([&](int /*ordinal*/) {
    if (--steps_left == 0) source.request_stop();
  });
  const size_t room =
      DeviceCircuit::bytes_for(*toy.circuit) + toy.circuit->domain() * sizeof(G1Affine);
  const auto cuda = start_cuda_backend({.memory_limit = limit_for(*toy.open(), room)});
  int cancelled = 0;
  for (const int steps : {0, 1, 2, 4}) {
    auto other = cuda->load(toy.open(), {}, {.partitions = 10});
    const auto key = cuda->load(toy.open(), {}, {.partitions = 10});
    other.reset();
    source = {};
    steps_left = steps;
    if (steps == 0) source.request_stop();
    TaskContext context{source.get_token(), {}};
    cancelled += testing::Value([&] { cuda->quotient(*key, witness, context); },
                                FailsWith(ErrorCode::kCancelled, "cancelled"));
    EXPECT_TRUE(
        verify_proof(toy.vk, toy.prove(*cuda, *key, witness), witness.public_inputs(), pool));
  }
  EXPECT_EQ(cancelled, 4);
}
#endif

}  // namespace
}  // namespace cuzk::gpu
