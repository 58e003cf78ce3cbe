// The CUDA backend must give what the CPU backend gives.
#include <future>

#include "circuits/circuits.h"
#include "cuda/runtime/emulated_cards.h"
#include "filecoin/samples/sample.h"
#include "groth16/prepare/prepare.h"
#include "support/gate.h"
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
    const auto cuda = start_cuda_backend(
        {.memory_limit = limit_for(*toy.open(prepared), room, {.partitions = 2})});
    EXPECT_EQ(cuda->load(toy.open(prepared), {})->residence().tier, Tier::kCold);
    EXPECT_EQ(cuda->forecast(*toy.open(prepared), {}).bytes,
              cuda->load(toy.open(prepared), {})->residence().bytes);
    expect_the_cpus_results(*cuda, toy, prepared, 2);
  }
}

// Some points are on the card, some are pinned, and the others come from the file.
TEST_F(CudaProver, AddsAsResiduesWhereverItsPointsComeFrom) {
  ToyKey toy(kEmulated ? ToyShape{3, 5} : kShape);
  const auto file = toy.open(/*prepared=*/true);
  const auto cuda =
      start_cuda_backend({.memory_limit = limit_for(*file, toy.circuit->domain() * 40),
                          .pinned_limit = PinnedCache::kSlabBytes,
                          .always_residues = true});
  const auto ours = cuda->load(file, {}, {.partitions = 2});
  const auto theirs = toy.cpu->load(file, {});
  ASSERT_EQ(ours->residence().tier, Tier::kCold);
  const std::array witnesses = {toy.witness(1), toy.witness(2)};
  const std::array both = {&witnesses.at(0), &witnesses.at(1)};
  const Range all = {0, toy.circuit->variables()};
  TaskContext context;
  TaskContext on_cpu;
  EXPECT_EQ(cuda->quotient(*ours, witnesses[0], context),
            toy.cpu->quotient(*theirs, witnesses[0], on_cpu));
  EXPECT_THAT(context.times.plan, testing::EndsWith("as residues"));
  EXPECT_TRUE(cuda->sums(*ours, both, all, context) == toy.cpu->sums(*theirs, both, all, on_cpu));
}

TEST_F(CudaProver, ProvesWithRoomForOnlyOneVector) {
  ToyKey toy(kEmulated ? ToyShape{2, 60} : kShape);
  for (const bool prepared : {false, true}) {
    const auto cuda = start_cuda_backend({.memory_limit = limit_for(*toy.open(prepared))});
    const ArenaSizes needs = arena_for(*toy.open(prepared));
    ASSERT_LT(needs.least, needs.roomy);
    const auto key = cuda->load(toy.open(prepared), {});
    for (const WitnessForm form : {WitnessForm::kWhole, WitnessForm::kOutline}) {
      const Witness witness = toy_witness(*toy.circuit, toy.shape, 1, pool, form);
      EXPECT_TRUE(
          verify_proof(toy.vk, toy.prove(*cuda, *key, witness), witness.public_inputs(), pool));
    }
  }
}

class SideLane : public ProverTest {
 protected:
  static constexpr KeyUse kUse{.partitions = 3};

  std::vector<Sums> sums_on(Backend& backend, const LoadedKey& key, Range variables,
                            const std::stop_token& stop = {}) const {
    TaskContext context{.stop = stop, .is_in_side_lane = true};
    const std::array<const Witness*, 3> all = {&witnesses_.at(0), &witnesses_.at(1),
                                               &witnesses_.at(2)};
    return backend.sums(key, all, variables, context);
  }
  G1 quotient_on(Backend& backend, const LoadedKey& key) const {
    TaskContext context;
    return backend.quotient(key, witnesses_[0], context);
  }

  // The card holds H, and an arena in which only the first passes fit beside a quotient.
  size_t small_card_bytes(const KeyFile& file) const {
    constexpr size_t kRounding = 4096;
    const KeyDemand demand = demand_of(stream(), file, kUse);
    const ArenaSizes sizes = demand.tasks.arena();
    const size_t arena =
        std::max(sizes.roomy, demand.tasks.first_pass + demand.tasks.least_second_pass) + kRounding;
    return limit_for(file, arena - sizes.least + demand.whole.h, kUse);
  }
  std::unique_ptr<Backend> start_small_card(const KeyFile& file) const {
    return start_cuda_backend({.memory_limit = small_card_bytes(file)});
  }

  // The key is made before a test can be skipped, so it is a small one if there is no card.
  ToyKey toy_{find_cuda_cards().names.empty() ? ToyShape{3, 5} : kShape};
  const Range all_ = {0, toy_.circuit->variables()};
  const std::array<Witness, 3> witnesses_ = {toy_.witness(1), toy_.witness(2), toy_.witness(3)};
};

// On an emulated card the sums stand still in their first pass until a quotient has ended.
TEST_F(SideLane, RunsSumsBesideQuotientsOnASmallCardAndOnALargeOne) {
  for (const bool is_small : {true, false}) {
    Gate sums_have_begun;
    Gate quotient_has_ended;
    [[maybe_unused]] static thread_local bool holds_its_lane = false;
#ifdef CUZK_EMULATED
    const EmulatedCards cards([&](int /*ordinal*/) {
      if (!std::exchange(holds_its_lane, false)) return;
      sums_have_begun.open();
      quotient_has_ended.wait();
    });
#else
    sums_have_begun.open();
#endif
    const auto file = toy_.open(/*prepared=*/is_small);
    const auto cuda = is_small ? start_small_card(*file) : start_cuda_backend();
    const auto ours = cuda->load(file, {}, kUse);
    const auto theirs = toy_.cpu->load(file, {});
    ASSERT_TRUE(ours->has_side_lane());
    ASSERT_EQ(ours->residence().tier == Tier::kHot, !is_small);
    const Range variables = is_small ? all_ : Range{2, all_.end / 2};
    const G1 expected = quotient_on(*toy_.cpu, *theirs);
    auto sums = std::async(std::launch::async, [&] {
      holds_its_lane = true;
      return sums_on(*cuda, *ours, variables);
    });
    sums_have_begun.wait();
    EXPECT_EQ(quotient_on(*cuda, *ours), expected);
    quotient_has_ended.open();
    for (int i = 0; i < 2; ++i) EXPECT_EQ(quotient_on(*cuda, *ours), expected);
    EXPECT_TRUE(sums.get() == sums_on(*toy_.cpu, *theirs, variables));
  }
}

// The engine's knowledge of the side lane may be out of date, so the backend must cope with any
// mix.
TEST_F(SideLane, TakesTurnsWithOtherKeysAndLoadsAndWhenThereIsNoRoomForIt) {
  const auto theirs = toy_.cpu->load(toy_.open(), {});
  for (const bool is_smallest : {true, false}) {
    const auto cuda =
        start_cuda_backend({.memory_limit = is_smallest ? limit_for(*toy_.open(), 0, kUse) : 0});
    const auto key = cuda->load(toy_.open(), {}, kUse);
    EXPECT_EQ(key->has_side_lane(), !is_smallest);
    auto sums = std::async(std::launch::async, [&] { return sums_on(*cuda, *key, all_); });
    const auto other = is_smallest ? nullptr : cuda->load(toy_.open(), {}, kUse);
    EXPECT_EQ(quotient_on(*cuda, other ? *other : *key), quotient_on(*toy_.cpu, *theirs));
    EXPECT_TRUE(sums.get() == sums_on(*toy_.cpu, *theirs, all_));
  }
}

TEST_F(SideLane, PinsBOnceThereIsRoomForItOnTheHost) {
  const auto devices = make_cuda_backends({.ordinals = {0, 0},
                                           .memory_limit = small_card_bytes(*toy_.open()),
                                           .pinned_limit = PinnedCache::kSlabBytes});
  for (const auto& device : devices) device->start();
  Backend& cuda = *devices[0];
  auto in_the_way = devices[1]->load(toy_.open(), {}, kUse);
  const auto key = cuda.load(toy_.open(), {}, kUse);
  in_the_way.reset();
  ASSERT_EQ(cuda.report().pinned_bytes, 0);
  ASSERT_TRUE(key->has_side_lane());
  const std::vector<Sums> from_the_file = sums_on(cuda, *key, all_);
  damage(toy_.params_path, KeyLayout(*toy_.circuit)[KeyVector::kB2].offset + 50);
  EXPECT_TRUE(sums_on(cuda, *key, all_) == from_the_file);
}

#ifdef CUZK_EMULATED
// A PoSt can interrupt the task anywhere. It then takes the same arena, and the task is run again.
TEST_F(SideLane, LeavesNoWorkOnTheCardWhereverItIsStopped) {
  std::stop_source source;
  std::atomic<int> waits_left = 0;
  const EmulatedCards cards([&](int /*ordinal*/) {
    if (--waits_left == 0) source.request_stop();
  });
  const auto expected = sums_on(*toy_.cpu, *toy_.cpu->load(toy_.open(), {}), all_);
  for (const bool is_small : {true, false}) {
    const auto cuda = is_small ? start_small_card(*toy_.open()) : start_cuda_backend();
    const auto key = cuda->load(toy_.open(), {}, kUse);
    // Freeing an array waits for the card, on which each worker is still filling its tables.
    allocate(1).reset();
    int stopped = 0;
    for (int waits = 1;; waits += 1 + waits / 2) {
      source = {};
      waits_left = waits;
      try {
        EXPECT_TRUE(sums_on(*cuda, *key, all_, source.get_token()) == expected);
        break;
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::kCancelled) << error.what();
        ASSERT_TRUE(EmulatedCards::are_idle()) << "after " << waits << " waits";
        ++stopped;
      }
    }
    EXPECT_GE(stopped, 5);
  }
}
#endif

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

TEST_F(CudaProver, UploadsTheNextWitnessEarlyAndIsNotMisledByAWrongGuess) {
  ToyKey toy({3, 5});
  const auto cuda = start_cuda_backend();
  const auto ours = cuda->load(toy.open(/*prepared=*/true), {}, {.partitions = 4});
  const auto theirs = toy.cpu->load(toy.open(/*prepared=*/true), {});
  const auto uploads_of = [&](const Witness& witness, std::shared_ptr<const Witness> next) {
    TaskContext context{.next_witness = std::move(next)};
    TaskContext plain;
    EXPECT_EQ(cuda->quotient(*ours, witness, context), toy.cpu->quotient(*theirs, witness, plain));
    return context.times.link_bytes / Witness::bytes_for(*toy.circuit);
  };
  const auto first = std::make_shared<Witness>(toy.witness(1));
  const auto second = std::make_shared<Witness>(toy.witness(2));
  EXPECT_EQ(uploads_of(*first, second), 2);
  EXPECT_EQ(uploads_of(*second, nullptr), 0);
  EXPECT_EQ(uploads_of(*second, second), 2) << "a task that is redone must not trust the old copy";
  EXPECT_EQ(uploads_of(*first, nullptr), 1);

  // Another witness comes to lie where the one on the card did.
  Witness place = toy.witness(3);
  EXPECT_EQ(uploads_of(*first, std::shared_ptr<Witness>(&place, [](Witness* /*kept*/) {})), 2);
  place = toy.witness(4);
  EXPECT_EQ(uploads_of(place, nullptr), 1);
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

// Its 66 paths have long rows, and are more than two teams of threads solve.
TEST_F(CudaProver, FillsTheOutlineOfARealCircuitAsTheHostDoes) {
  const CircuitId id{ProofKind::kWinning, SectorSize::k2KiB};
  const Circuit circuit = record_circuit(id);
  const Statement statement = read_statement(make_sample(id, {}, pool), pool);
  const Witness whole = assign_witness(circuit, statement, 0, pool, {}, WitnessForm::kWhole);
  const Witness outline = assign_witness(circuit, statement, 0, pool, {}, WitnessForm::kOutline);
  const Array<uint64_t> bits(stream(), outline.bits);
  const Array<Fr> given(stream(), outline.wide);
  const Array<Fr> wide(whole.wide.size());
  const Array<uint8_t> scratch(1024);
  OutlineFiller(stream(), circuit)
      .fill(stream(), Workspace(scratch), DeviceCircuit(stream(), circuit, {}), bits.data(),
            given.data(), wide.data());
  std::vector<Fr> filled(wide.size());
  stream().download(filled.data(), wide.data(), filled.size());
  EXPECT_TRUE(std::ranges::equal(filled, whole.wide));
}

TEST_F(CudaProver, PreparesTheKeyThatTheSecretsGive) {
  ToyKey toy(kEmulated ? ToyShape{2, 6} : kShape);
  const auto path = toy.folder / "by the card";
  prepare_key(*toy.open(), toy.vk, toy.shifts, path, *start_cuda_backend(), pool);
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

TEST_F(CudaProver, NamesAStreamedPointThatWasDamagedAfterLoading) {
  ToyKey toy({3, 5});
  const auto cuda = start_cuda_backend({.memory_limit = limit_for(*toy.open())});
  const auto key = cuda->load(toy.open(), {});
  damage(toy.params_path, KeyLayout(*toy.circuit)[KeyVector::kH].offset + 9 * 96 + 50);
  TaskContext context;
  EXPECT_THAT([&] { cuda->quotient(*key, toy.witness(1), context); },
              FailsWith(ErrorCode::kKey, "entry 9 of H"));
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
  const KeyUse use{.partitions = 10};
  const size_t room =
      demand_of(stream(), *toy.open(), use).tables + toy.circuit->domain() * sizeof(G1Affine);
  const auto cuda = start_cuda_backend({.memory_limit = limit_for(*toy.open(), room, use)});
  int cancelled = 0;
  for (const int steps : {0, 1, 2, 4}) {
    auto other = cuda->load(toy.open(), {}, use);
    const auto key = cuda->load(toy.open(), {}, use);
    other.reset();
    source = {};
    steps_left = steps;
    if (steps == 0) source.request_stop();
    TaskContext context{source.get_token(), {}};
    cancelled += testing::Value([&] { cuda->quotient(*key, witness, context); },
                                FailsWith(ErrorCode::kCancelled, "cancelled"));
    EXPECT_TRUE(EmulatedCards::are_idle());
    EXPECT_TRUE(
        verify_proof(toy.vk, toy.prove(*cuda, *key, witness), witness.public_inputs(), pool));
  }
  EXPECT_EQ(cancelled, 4);
}
#endif

}  // namespace
}  // namespace cuzk::gpu
