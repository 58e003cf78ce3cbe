// When a full device gives the room of a sealing key that is in use to a WindowPoSt's key.
#include "engine/keys/key_store.h"

#include "support/testing.h"

namespace cuzk {
namespace {

// Device 0 has begun to load the WindowPoSt's key, and a sealing job's key fills device 1.
class Displacing : public testing::Test {
 protected:
  static constexpr CircuitId kSealing{ProofKind::kPorep, SectorSize::k32GiB};
  static constexpr CircuitId kPost{ProofKind::kWindow, SectorSize::k32GiB};

  Displacing() {
    for (DeviceState& device : devices_) {
      device.phase = DeviceState::Phase::kInService;
      device.tuning = DeviceState::Tuning::kDone;
    }
    devices_[0].kinds = {ProofKind::kWindow};
    open(kSealing);
    store_.loaded(1, kSealing);
    sealing_job_ = store_.lease(kSealing);
    open(kPost);
  }

  void open(CircuitId id) {
    store_.set_has_waiting_jobs(id, true);
    store_.plan("");
    store_.opened(id, 1, /*has_fallback=*/false);
    store_.plan("");
  }

  void start_the_post() {
    store_.loaded(0, kPost);
    post_job_ = store_.lease(kPost);
  }

  // Device 1 finds no room for the key, and tries again after a tick.
  bool displaces() {
    store_.lacks_room(1, kPost, "it is full");
    store_.tick();
    store_.plan("");
    return store_.ready_copies(kSealing) == 0;
  }

  void expect_the_post_to_get_the_room() {
    ASSERT_TRUE(displaces());
    actions_.clear();
    store_.freed(1, kSealing);
    store_.plan("");
    ASSERT_EQ(actions_.size(), 1);
    EXPECT_EQ(std::get<action::LoadKey>(actions_[0]).circuit, kPost);
  }

  std::vector<DeviceState> devices_ = std::vector<DeviceState>(2);
  std::vector<Action> actions_;
  KeyStore store_{devices_, actions_};
  KeyStore::Lease sealing_job_;
  KeyStore::Lease post_job_;
};

TEST_F(Displacing, WaitsForAnotherDevicesLoadButNotForLong) {
  for (uint64_t tick = 0; tick < KeyStore::kTicksToCountOnALoad; ++tick) ASSERT_FALSE(displaces());
  expect_the_post_to_get_the_room();
}

TEST_F(Displacing, HappensWhileAnotherProgramHoldsTheMemoryOfTheOtherCopy) {
  start_the_post();
  store_.pause(0, kPost, "it is full");
  store_.task_ended(0, kPost);
  ASSERT_FALSE(displaces());
  store_.pause(0, kPost, "it is full");
  expect_the_post_to_get_the_room();
}

TEST_F(Displacing, HappensIfATaskIsTooLargeForTheOtherDevice) {
  start_the_post();
  ASSERT_FALSE(displaces());
  store_.set_outgrown(kPost, {0});
  expect_the_post_to_get_the_room();
}

}  // namespace
}  // namespace cuzk
