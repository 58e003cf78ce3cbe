// The CUDA backend must give what the CPU backend gives.
#include "cuda/gpu_test.h"
#include "cuda/tasks.h"
#include "groth16/prepare.h"
#include "support/toy_key.h"

namespace cuzk::gpu {
namespace {

constexpr ToyShape kShape = kEmulated ? ToyShape{4, 17} : ToyShape{40, 300};

class CudaProver : public GpuTest {
 protected:
  void expect_the_cpus_results(Backend& cuda, ToyKey& toy, bool prepared, size_t witness_count) {
    const auto ours = cuda.load(toy.open(prepared), {});
    const auto theirs = toy.cpu->load(toy.open(prepared), {});
    std::vector<Witness> witnesses(witness_count);
    std::vector<const Witness*> pointers(witness_count);
    for (size_t i = 0; i < witness_count; ++i)
      pointers[i] = &(witnesses[i] = toy.witness(random()));

    TaskContext context;
    const size_t count = toy.circuit->variables();
    for (const Range range : {Range{0, count}, Range{2, count / 3}, Range{7, 7}}) {
      EXPECT_TRUE(cuda.sums(*ours, pointers, range, context) ==
                  toy.cpu->sums(*theirs, pointers, range, context))
          << "variables " << range.begin << " to " << range.end;
    }
    EXPECT_EQ(cuda.quotient(*ours, witnesses[0], context),
              toy.cpu->quotient(*theirs, witnesses[0], context));
  }

  size_t least_memory(const Circuit& circuit) const {
    return arena_needs(stream(), circuit).least + DeviceCircuit::bytes_for(circuit);
  }
};

TEST_F(CudaProver, AgreesWithTheCpuOnBothFormsOfKey) {
  ToyKey toy(kShape);
  const auto cuda = make_cuda_backend({});
  EXPECT_TRUE(cuda->has_room_for(*toy.circuit));
  EXPECT_TRUE(cuda->load(toy.open(), {})->is_whole);
  EXPECT_GT(cuda->report().total_bytes, cuda->report().free_bytes);
  expect_the_cpus_results(*cuda, toy, /*prepared=*/false, 1);
  expect_the_cpus_results(*cuda, toy, /*prepared=*/true, kEmulated ? 3 : Backend::kMaxWitnesses);
}

TEST_F(CudaProver, ReadsFromTheFileWhatDoesNotFit) {
  ToyKey toy(kShape);
  for (const size_t room : {size_t{0}, toy.circuit->domain() * 120}) {
    const auto cuda = make_cuda_backend({.memory_limit = least_memory(*toy.circuit) + room});
    EXPECT_FALSE(cuda->has_room_for(*toy.circuit));
    EXPECT_FALSE(cuda->load(toy.open(), {})->is_whole);
    expect_the_cpus_results(*cuda, toy, /*prepared=*/room == 0, 2);
  }
}

TEST_F(CudaProver, FillsAnOutlineAndChecksIt) {
  ToyKey toy(kShape);
  const auto cuda = make_cuda_backend({});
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
  prepare_key(*toy.open(), toy.vk, path, *make_cuda_backend({}), pool);
  EXPECT_TRUE(read_file(path) == read_file(toy.prepared_path));
}

TEST_F(CudaProver, SaysHowMuchMemoryItLacks) {
  ToyKey toy({2, 3});
  const auto cuda = make_cuda_backend({.memory_limit = least_memory(*toy.circuit) - 1});
  EXPECT_THAT([&] { cuda->load(toy.open(), {}); },
              FailsWith(ErrorCode::kOutOfMemory, "this circuit needs"));
}

TEST_F(CudaProver, MakesTheSameKeysAsTheCpu) {
  const ToyKey ours(kShape, make_cuda_backend({}).get());
  const ToyKey theirs(kShape);
  EXPECT_TRUE(read_file(ours.params_path) == read_file(theirs.params_path));
  EXPECT_TRUE(read_file(ours.prepared_path) == read_file(theirs.prepared_path));
}

TEST_F(CudaProver, NamesADamagedPointWhetherHotOrCold) {
  ToyKey toy({3, 5});
  damage(toy.params_path, KeyLayout(*toy.circuit)[KeyVector::kB2].offset + 3 * 192 + 100);
  for (const size_t limit : {size_t{0}, least_memory(*toy.circuit)}) {
    EXPECT_THAT([&] { make_cuda_backend({.memory_limit = limit})->load(toy.open(), {}); },
                FailsWith(ErrorCode::kKey, "entry 3 of B in G2"));
  }
}

TEST_F(CudaProver, GoesOnAfterACancelledTask) {
  ToyKey toy({3, 5});
  const auto cuda = make_cuda_backend({});
  const auto key = cuda->load(toy.open(), {});
  const Witness witness = toy.witness(1);
  std::stop_source source;
  source.request_stop();
  TaskContext context{source.get_token(), {}};
  EXPECT_THAT([&] { cuda->quotient(*key, witness, context); },
              FailsWith(ErrorCode::kCancelled, "cancelled"));
  EXPECT_TRUE(verify_proof(toy.vk, toy.prove(*cuda, *key, witness), witness.public_inputs(), pool));
}

}  // namespace
}  // namespace cuzk::gpu
