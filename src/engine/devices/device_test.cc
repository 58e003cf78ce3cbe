// Cards that hang, and disks that are slow.
#include "engine/devices/device.h"

#include "engine/keys/open_key.h"
#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using std::chrono::minutes;
using testing::ElementsAre;
using testing::IsEmpty;

class Hanging : public EngineTest {
 protected:
  static constexpr minutes kLimit{5};

  // A hook that hangs on device 0, until `release_` opens.
  std::function<void(size_t)> hang_first_device() {
    return [this](size_t device) {
      if (device != 0) return;
      hung_.open();
      release_.wait();
    };
  }

  // No call that is as old as the hung one may be running on a healthy device, since the clock
  // jumps.
  void expect_retired_at_the_limit(const std::string& what, Milliseconds hung_for = {}) {
    EXPECT_THAT(told<DeviceLost>(), IsEmpty());
    clock_.advance(kLimit - hung_for);
    await_events<DeviceLost>();
    EXPECT_THAT(told(&DeviceLost::device), ElementsAre(0));
    EXPECT_THAT(told(&DeviceLost::why), ElementsAre(what + " stalled for 300 s"));
  }

  void expect_others_go_on(std::function<void(size_t)>& hook, const std::string& what) {
    hook = hang_first_device();
    TestEngine engine = make_engine(2, {.stall = kLimit});
    expect_proof_of(job_, engine.prove(job_));
    hung_.wait();
    expect_retired_at_the_limit(what);
    expect_proof_of(job_, engine.prove(job_));
    release_.open();
  }

  const Submission job_ = job_for(kWindow);
  Gate hung_;
  Gate release_;
};

TEST_F(Hanging, WhileStartingHoldsUpNoOtherCard) {
  expect_others_go_on(behaviour_.on_start, "starting");
}

TEST_F(Hanging, KeepsTheCardsKeysOnlyUntilItsLastCallHasReturned) {
  std::atomic<int> freed = 0;
  behaviour_.on_free = [&](size_t) { ++freed; };
  behaviour_.on_task = hang_first_device();
  TestEngine engine = make_engine(1, {.stall = kLimit});
  engine.submit(job_);
  hung_.wait();
  expect_retired_at_the_limit("a task");
  EXPECT_EQ(freed, 0);
  release_.open();
  eventually([&] { return freed == 1; });
}

TEST_F(Hanging, WhileTuningHoldsUpNoOtherCard) {
  expect_others_go_on(behaviour_.on_tune, "tuning");
}

TEST_F(Hanging, WhileLoadingHoldsUpNoOtherCard) {
  expect_others_go_on(behaviour_.on_device, "loading a key");
}

TEST_F(Hanging, WhileFreeingHoldsUpNoOtherCard) {
  behaviour_.on_free = hang_first_device();
  TestEngine engine = make_engine(2, {.stall = kLimit});
  engine.load_on(2, kWindow);
  Gate evicted;
  engine.evict(kWindow, {}, [&](const auto&) { evicted.open(); });
  hung_.wait();
  expect_proof_of(job_, engine.prove(job_));
  expect_retired_at_the_limit("freeing a key");
  evicted.wait();
  release_.open();
}

TEST_F(Hanging, WhileAnIdleCardIsAskedForItsFiguresRetiresIt) {
  std::atomic<int> reports = 0;
  behaviour_.on_report = [&](size_t device) {
    if (++reports > 1) hang_first_device()(device);  // The first is a part of starting.
  };
  TestEngine engine = make_engine(1, {.stall = kLimit});
  eventually([&] { return engine.health().devices_in_service == 1; });
  // The clock moves once, so that it stands still from the moment that the call begins.
  clock_.advance(minutes(1));
  hung_.wait();
  expect_retired_at_the_limit("reading the card's figures");
  release_.open();
}

TEST_F(Hanging, InATaskMovesItAndTheTaskMayEndAfterItsJob) {
  behaviour_.on_task = hang_first_device();
  TestEngine engine = make_engine(2, {.stall = kLimit});
  engine.load_on(2, kWindow);
  const Ticket ticket = engine.submit(job_);
  hung_.wait();
  const Submission other = job_for({ProofKind::kWindow, SectorSize::k8MiB});
  expect_proof_of(other, engine.prove(other));
  eventually([&] { return engine.copies_of({ProofKind::kWindow, SectorSize::k8MiB}) == 2; });
  expect_retired_at_the_limit("a task");
  expect_proof_of(job_, engine.result_of(ticket));
  EXPECT_TRUE(engine.unload(kWindow));
  release_.open();
}

TEST_F(Hanging, OnTheLastCardFailsTheJob) {
  behaviour_.on_task = hang_first_device();
  TestEngine engine = make_engine(1, {.stall = kLimit});
  const Ticket ticket = engine.submit(job_);
  hung_.wait();
  expect_retired_at_the_limit("a task");
  expect_failure(engine.result_of(ticket), ErrorCode::kDevice,
                 "the last device has left service: a task stalled");
  release_.open();
}

TEST_F(Hanging, AWinningPostMovesLongBeforeTheLimitWhichStillHolds) {
  behaviour_.has_urgent_lane = true;
  behaviour_.on_task = hang_first_device();
  const Submission winning = job_for(kWinning);
  TestEngine engine = make_engine(2, {.stall = kLimit});
  engine.load_on(2, kWinning);
  const Ticket ticket = engine.submit(winning);
  hung_.wait();
  const Milliseconds patience = class_of(ProofKind::kWinning).patience;
  clock_.advance(patience);
  expect_proof_of(winning, engine.result_of(ticket));
  expect_proof_of(winning, engine.prove(winning));
  expect_retired_at_the_limit("a task", patience);
  release_.open();
}

TEST_F(Hanging, IsNotWhatAWaitForTheOtherLaneIsTakenFor) {
  const auto circuit = [] { return std::make_shared<const Circuit>(record_circuit(kWindow)); };
  const auto file = open_key({folder_.path(), true}, kWindow, circuit).plain;
  Gate loaded;
  Gate sums_have_begun;
  Gate sums_may_end;
  Gate sums_have_ended;
  Device device(std::make_unique<FakeBackend>(behaviour_, 0), clock_, kLimit);
  device.load(kWindow, *file, false, [&](const auto&, const auto&) { loaded.open(); });
  loaded.wait();
  const auto sums = [&](Backend&, const LoadedKey&) {
    sums_have_begun.open();
    sums_may_end.wait();
  };
  device.run(Lane::kSide, kWindow, sums, [&](const auto&) { sums_have_ended.open(); });
  sums_have_begun.wait();
  const auto quotient = [&](Backend&, const LoadedKey&) { hang_first_device()(0); };
  device.run(Lane::kMain, kWindow, quotient, [](const auto&) {});
  hung_.wait();
  EXPECT_EQ(device.find_stall(), std::nullopt);
  clock_.advance(kLimit - minutes(1));
  sums_may_end.open();
  sums_have_ended.wait();
  clock_.advance(kLimit - minutes(1));
  EXPECT_EQ(device.find_stall(), std::nullopt);
  clock_.advance(minutes(1));
  EXPECT_EQ(device.find_stall(), "a task stalled for 300 s");
  release_.open();
  device.close();
}

TEST_F(Hanging, IsNotWhatASlowDiskIsTakenFor) {
  std::array<Gate, 4> may_read;
  std::array<Gate, 4> has_read;
  behaviour_.on_file = [&](size_t, const KeyFile& file) {
    std::array<uint8_t, KeyLayout::kG1Bytes> point{};
    hung_.open();
    for (size_t i = 0; i < may_read.size(); ++i) {
      may_read[i].wait();
      file.read(KeyVector::kH, 0, point);
      has_read[i].open();
    }
    release_.wait();
  };
  Device device(std::make_unique<FakeBackend>(behaviour_, 0), clock_, kLimit);
  const OpenedKey key = open_key({folder_.path(), true}, kWindow,
                                 [] { return std::make_shared<Circuit>(record_circuit(kWindow)); });
  device.load(kWindow, *key.plain, false, [](const auto&, const auto&) {});
  hung_.wait();
  for (size_t i = 0; i < may_read.size(); ++i) {
    clock_.advance(2 * kLimit);
    may_read[i].open();
    has_read[i].wait();
    EXPECT_EQ(device.find_stall(), std::nullopt);
  }
  // What other devices read from the same file is no progress of this one.
  std::array<uint8_t, KeyLayout::kG1Bytes> point{};
  key.plain->read(KeyVector::kH, 0, point);
  clock_.advance(kLimit);
  EXPECT_EQ(device.find_stall(), "loading a key stalled for 300 s");
  release_.open();
}

using Idle = EngineTest;

TEST_F(Idle, ADeviceRestsOnceAfterEachSpellOfWorkAndKeepsRoomForAWindowPost) {
  std::atomic<int> rests = 0;
  std::atomic<size_t> room = SIZE_MAX;
  behaviour_.has_urgent_lane = true;
  behaviour_.idle_release = std::chrono::seconds(10);
  behaviour_.on_rest = [&](const KeyFile* file) {
    room = file == nullptr ? 0 : file->circuit().variables();
    ++rests;
  };
  const Submission sealing = job_for({ProofKind::kSnap, SectorSize::k2KiB});
  const Submission winning = job_for(kWinning);
  TestEngine engine = make_engine();
  engine.load(kWinning);
  const auto expect_a_rest_after_a_proof = [&] {
    const int before = rests;
    expect_proof_of(sealing, engine.prove(sealing));
    clock_.advance(std::chrono::seconds(9));
    expect_proof_of(winning, engine.prove(winning));  // This is no work for the main lane.
    EXPECT_EQ(rests, before);
    clock_.advance(std::chrono::seconds(1));
    eventually([&] { return rests > before; });
  };
  expect_a_rest_after_a_proof();
  EXPECT_EQ(room, 0);
  write_fake_key(folder_.path(), kWindow);
  run_clock_until([&] { return engine.health().can_prove(kWindow); });
  expect_a_rest_after_a_proof();
  EXPECT_EQ(room, record_circuit(kWindow).variables());
  EXPECT_EQ(rests, 2);
}

}  // namespace
}  // namespace cuzk
