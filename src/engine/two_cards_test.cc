// The engine over the real CUDA backend, on two emulated cards, with a real circuit and test key.
#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "cuda/memory/card_memory.h"
#include "cuda/prover/tasks.h"
#include "cuda/runtime/emulated_cards.h"
#include "groth16/prepare/setup.h"
#include "support/engine_fixture.h"

namespace cuzk::gpu {
namespace {

using testing::ElementsAre;

constexpr int kLarge = 0;
constexpr int kSmall = 1;

class TwoCards : public EngineTest {
 protected:
  // The large card holds the whole key. The small one has room for less than half of its points.
  CudaOptions make_key_and_options() {
    auto circuit = std::make_shared<const Circuit>(record_circuit(kWindow));
    generate_test_key(*circuit, folder_ / key_stem(kWindow), *make_cpu_backend(pool_), pool_);
    const OpenedKey key = open_key({folder_.path(), true}, kWindow, [&] { return circuit; });
    keys_[kWindow] = key.vk;
    const KeyDemand demand = demand_of(Stream(Card::find(kSmall)), *key.plain);
    const size_t least = demand.tasks.arena().least + demand.tables;
    const size_t room = (least + KeyLayout(*circuit).params_bytes / 4) * 10 / 9;
    return {.ordinals = {kLarge, kSmall},
            .limits_of_card = {{kSmall, {.memory_limit = kContextBytes + room}}}};
  }

  static std::vector<size_t> devices_of(const JobResult& result) {
    std::vector<size_t> devices;
    for (const JobSpan& span : result.spans) {
      if (span.device) devices.push_back(*span.device);
    }
    return devices;
  }

  // The large card fails at this many more waits for a stream, and at every wait after that.
  std::atomic<int> waits_left_ = INT_MAX;
  const EmulatedCards cards_{[this](int ordinal) {
                               require(ordinal != kLarge || --waits_left_ > 0, ErrorCode::kDevice,
                                       "it fell off the bus");
                             },
                             {size_t{5} << 30, size_t{2} << 30}};
};

TEST_F(TwoCards, ShareAProofAndTheSmallOneFinishesItWhenTheLargeOneFails) {
  TestEngine engine = make_engine(make_cuda_backends(make_key_and_options()));
  engine.load_on(2, kWindow);
  EXPECT_EQ(engine.status().keys.at(0).residence.tier, Tier::kCold);
  const Submission job = job_for(kWindow);

  const JobResult shared = engine.prove(job);
  expect_proof_of(job, shared);
  EXPECT_THAT(devices_of(shared), testing::IsSupersetOf({kLarge, kSmall}));

  waits_left_ = 2;  // Every task waits more often than that, so the card fails inside its first.
  const JobResult rescued = engine.prove(job);
  expect_proof_of(job, rescued);
  EXPECT_THAT(devices_of(rescued), ElementsAre(kSmall, kSmall, kSmall, kSmall));
  EXPECT_THAT(told(&DeviceLost::device), ElementsAre(kLarge));
  EXPECT_THAT(told<PartitionRedone>(), testing::IsEmpty());
  EXPECT_TRUE(engine.health().can_prove(kWindow));
}

}  // namespace
}  // namespace cuzk::gpu
