// How keys, lanes and other programs share a card.
#include <future>

#include "cuda/runtime/emulated_cards.h"
#include "support/gate.h"
#include "support/gpu_prover_fixture.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kGiB = size_t{1} << 30;
constexpr KeyUse kSealing{.partitions = 10};
constexpr KeyUse kUrgent{.is_urgent = true};

class Sharing : public ProverTest {
 protected:
  void expect_a_proof(Backend& cuda, const LoadedKey& key) {
    EXPECT_TRUE(verify_proof(toy.vk, toy.prove(cuda, key, witness), witness.public_inputs(), pool));
  }

  // Acts as another program that leaves only this much free.
  Array<uint8_t> fill_the_card(size_t left) const {
    return Array<uint8_t>(card.memory().free - left);
  }

  void SetUp() override {
    ProverTest::SetUp();
    if (IsSkipped()) return;
    card = Card::find(0);
    const KeyDemand demand = demand_of(stream(), *toy.open(), kSealing);
    tables = demand.tables;
    side = demand.tasks.first_pass;
  }

  size_t sealing_limit(size_t room = 0) { return limit_for(*toy.open(), room, kSealing); }

  ToyKey toy{{3, 9}};
  const Witness witness = toy.witness(1);
  const size_t h_bytes = toy.open()->count(KeyVector::kH) * sizeof(G1Affine);
  size_t tables = 0;  // Of a sealing key.
  // A sealing key's arena gets this much more before any of its points is hot.
  size_t side = 0;
  Card card;
};

TEST_F(Sharing, AKeyTakesPointsFromAnotherOnlyOnceThatIsIdle) {
  for (const bool is_idle : {false, true}) {
    const auto cuda =
        start_cuda_backend({.memory_limit = sealing_limit(side + tables + h_bytes + 100),
                            .min_idle = std::chrono::hours(is_idle ? 0 : 1)});
    const auto first = cuda->load(toy.open(), {}, kSealing);
    const auto second = cuda->load(toy.open(), {}, kSealing);
    for (const LoadedKey* key : {second.get(), first.get(), second.get()}) {
      expect_a_proof(*cuda, *key);
      EXPECT_GE((is_idle ? key : first.get())->residence().bytes, tables + h_bytes);
      EXPECT_LT(first->residence().bytes + second->residence().bytes, 2 * tables + h_bytes + 400);
    }
  }
}

TEST_F(Sharing, ATaskReadsBackThePointsThatThereIsRoomForAgain) {
  const auto cuda = start_cuda_backend({.memory_limit = sealing_limit(side + tables + h_bytes)});
  auto first = cuda->load(toy.open(), {}, kSealing);
  const auto second = cuda->load(toy.open(), {}, kSealing);
  EXPECT_LT(second->residence().bytes, tables + h_bytes);
  first.reset();
  expect_a_proof(*cuda, *second);
  EXPECT_GE(second->residence().bytes, tables + h_bytes);
}

TEST_F(Sharing, AnHAndABThatDoNotFitArePinnedOnceForAllDevices) {
  const auto devices = make_cuda_backends(
      {.ordinals = {0, 0}, .memory_limit = sealing_limit(), .pinned_limit = kGiB});
  const auto file = toy.open();
  std::vector<std::unique_ptr<LoadedKey>> keys;
  std::vector<uint64_t> pinned;
  for (const auto& device : devices) {
    device->start();
    keys.push_back(device->load(file, {}, kSealing));
    pinned.push_back(device->report().pinned_bytes);
  }
  EXPECT_THAT(pinned, testing::Each(testing::AllOf(testing::Ge(h_bytes), pinned[0])));
  damage(toy.params_path, file->layout()[KeyVector::kH].offset + 50);
  damage(toy.params_path, file->layout()[KeyVector::kB2].offset + 50);
  for (size_t i = 0; i < keys.size(); ++i) expect_a_proof(*devices[i], *keys[i]);
  keys.clear();
  EXPECT_EQ(devices[0]->report().pinned_bytes, 0);
}

TEST_F(Sharing, AnUrgentKeyIsWholeAndRunsBesideAnotherOnAFullBudget) {
  Gate main_lane_is_held;
  Gate urgent_is_proved;
  [[maybe_unused]] static thread_local bool holds_its_lane = false;
#ifdef CUZK_EMULATED
  const EmulatedCards cards([&](int /*ordinal*/) {
    if (!std::exchange(holds_its_lane, false)) return;
    main_lane_is_held.open();
    urgent_is_proved.wait();
  });
#else
  main_lane_is_held.open();  // A real card cannot be held in the middle of a task.
#endif
  const auto cuda =
      start_cuda_backend({.memory_limit = 2 * sealing_limit(6 * h_bytes) - kContextBytes});
  const auto usual = cuda->load(toy.open(), {}, kSealing);
  const auto urgent = cuda->load(toy.open(), {}, kUrgent);
  ASSERT_NE(usual->residence().tier, Tier::kHot) << "the budget is not full";
  EXPECT_EQ(urgent->residence().tier, Tier::kHot);
  auto main_lane = std::async(std::launch::async, [&] {
    holds_its_lane = true;
    expect_a_proof(*cuda, *usual);
  });
  main_lane_is_held.wait();
  expect_a_proof(*cuda, *urgent);
  urgent_is_proved.open();
  main_lane.get();
}

TEST_F(Sharing, TheReserveIsNotTakenAndAPlanSaysSoAtOnce) {
  const auto cuda = start_cuda_backend({.reserve = card.memory().total});
  EXPECT_THAT([&] { cuda->load(toy.open(), {}); },
              FailsWith(ErrorCode::kOutOfMemory, "this circuit needs"));
}

TEST_F(Sharing, ACardThatAnotherProgramFillsHasNoRoomUntilItIsFreed) {
  const auto cuda = start_cuda_backend({.reserve = 0});
  Array<uint8_t> taken = fill_the_card(kGiB / 8);
  EXPECT_THAT(std::get<NoRoom>(cuda->try_load(toy.open(), {}, {})).why,
              testing::HasSubstr("is free"));
  taken = {};
  const auto key = cuda->load(toy.open(), {});
  taken = fill_the_card(kGiB / 8);
  expect_a_proof(*cuda, *key);
}

#ifdef CUZK_EMULATED
// The memory goes after the backend has seen that it is free, just before one of its allocations.
TEST_F(Sharing, MemoryThatIsTakenAtTheLastMomentMakesATaskWaitAtWorst) {
  const EmulatedCards cards(nullptr);
  Array<uint8_t> taken;
  int allocations_left = 0;
  EmulatedCards::before_allocating([&](int /*ordinal*/) {
    if (--allocations_left == 0) taken = fill_the_card(0);
  });
  TaskContext context;
  const G1 expected = toy.cpu->quotient(*toy.cpu->load(toy.open(), {}), witness, context);
  const auto cuda = start_cuda_backend({.reserve = 0});
  for (const KeyUse use : {kSealing, kUrgent}) {
    int refused = 0;
    int proved_on_a_full_card = 0;
    // The last round makes too few allocations to lose its memory, so it must succeed.
    for (int round = 1; std::exchange(allocations_left, round) <= 0; ++round) {
      try {
        EXPECT_EQ(cuda->quotient(*cuda->load(toy.open(), {}, use), witness, context), expected);
        proved_on_a_full_card += taken.size() > 0;
      } catch (const CardIsFull& error) {
        ASSERT_GT(taken.size(), 0) << "round " << round << ": " << error.what();
        ++refused;
      }
      taken = {};
    }
    allocations_left = 0;
    EXPECT_GT(refused, 0);
    // Points that find no room are streamed, except those of an urgent key.
    EXPECT_EQ(proved_on_a_full_card > 0, !use.is_urgent);
  }
}
#endif

TEST_F(Sharing, UnloadingTheKeysFreesTheArenas) {
  const auto cuda = start_cuda_backend();
  std::vector<size_t> free;
  for (int round = 0; round < 2;
       ++round) {  // The first leaves buffers and the driver's own memory.
    {
      const auto usual = cuda->load(toy.open(), {});
      const auto urgent = cuda->load(toy.open(), {}, kUrgent);
      free.push_back(card.memory().free);
    }
    free.push_back(card.memory().free);
  }
  EXPECT_GE(free[3], free[2] + 2 * arena_for(*toy.open()).least);
}

TEST_F(Sharing, ARestingDeviceKeepsOnlyTheUrgentKeyAndTheRoomThatItIsAskedFor) {
  const auto cuda = start_cuda_backend({.reserve = 0});
  const auto usual = cuda->load(toy.open(), {}, kSealing);
  const auto urgent = cuda->load(toy.open(), {}, kUrgent);
  const uint64_t whole = usual->residence().bytes;
  const uint64_t urgent_whole = urgent->residence().bytes;
  // The driver takes memory for each kernel when that first runs.
  expect_a_proof(*cuda, *usual);
  expect_a_proof(*cuda, *urgent);
  cuda->rest(toy.open().get());
  EXPECT_EQ(usual->residence().bytes, tables);
  EXPECT_EQ(urgent->residence().bytes, urgent_whole);
  const size_t free_with_room = card.memory().free;
  {
    const Array<uint8_t> taken = fill_the_card(kEmulated ? 0 : kGiB / 8);
    expect_a_proof(*cuda, *usual);
    expect_a_proof(*cuda, *urgent);
  }
  cuda->rest(nullptr);
  EXPECT_GE(card.memory().free, free_with_room + arena_for(*toy.open()).least);
  {
    const Array<uint8_t> taken = fill_the_card(kEmulated ? 0 : kGiB / 8);
    EXPECT_THAT([&] { expect_a_proof(*cuda, *usual); },
                testing::ThrowsMessage<CardIsFull>(testing::HasSubstr("is free")));
  }
  expect_a_proof(*cuda, *usual);
  EXPECT_EQ(usual->residence().bytes, whole);
}

TEST_F(Sharing, TheRoomThatIsKeptServesAKeyThatIsNotLoadedYet) {
  const auto cuda = start_cuda_backend({.reserve = 0});
  const auto sealing = cuda->load(toy.open(), {}, kSealing);
  expect_a_proof(*cuda, *sealing);
  cuda->rest(toy.open().get());
  const Array<uint8_t> taken = fill_the_card(kEmulated ? 0 : kGiB / 8);
  // Another key's task may borrow the room meanwhile, but must not give any of it away.
  expect_a_proof(*cuda, *sealing);
  cuda->rest(toy.open().get());
  expect_a_proof(*cuda, *cuda->load(toy.open(), {}));
}

#ifdef CUZK_EMULATED
TEST_F(Sharing, OnlyASmallCardWithTheDefaultReserveRestsUnlessTheSettingsSayOtherwise) {
  const EmulatedCards cards(nullptr, {16 * kGiB, 24 * kGiB});
  const auto times_of = [](CudaOptions options) {
    options.ordinals = {0, 1};
    std::vector<std::optional<Milliseconds>> times;
    for (const auto& device : make_cuda_backends(options)) times.push_back(device->idle_release());
    return times;
  };
  using testing::ElementsAre;
  const Milliseconds second(1000);
  EXPECT_THAT(times_of({}), ElementsAre(10 * second, std::nullopt));
  EXPECT_THAT(times_of({.reserve = 0}), ElementsAre(std::nullopt, std::nullopt));
  EXPECT_THAT(times_of({.idle_release = Milliseconds::max(),
                        .limits_of_card = {{1, {.idle_release = second}}}}),
              ElementsAre(std::nullopt, second));
}
#endif

TEST(RightOfWay, HoldsOtherThreadsBack) {
  RightOfWay way(std::chrono::milliseconds(2));
  std::atomic<bool> released = false;
  std::optional<RightOfWay::Hold> hold(way);
  Gate is_about_to_wait;
  auto other = std::async(std::launch::async, [&] {
    is_about_to_wait.open();
    way.wait();
    return released.load();
  });
  is_about_to_wait.wait();
  released = true;
  const Stopwatch since_release;
  hold.reset();
  way.wait();
  EXPECT_GE(since_release.elapsed().count(), 2) << "the hold lasts a little longer";
  EXPECT_TRUE(other.get());
}

}  // namespace
}  // namespace cuzk::gpu
