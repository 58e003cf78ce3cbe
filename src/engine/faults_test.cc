// Faults that are injected through the Backend interface.
#include <barrier>

#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Faults : public EngineTest {
 protected:
  Faults() {
    on_event_ = [this](const Event& event) {
      if (std::holds_alternative<DeviceWaiting>(event)) waiting_.open();
      if (std::holds_alternative<DeviceJoined>(event) && !full_) joined_.open();
      if (const auto* lost = std::get_if<DeviceLost>(&event)) lost_.push_back(lost->device);
    };
  }

  // The first device to take a task calls `fault`, and no other does.
  void on_first_task(const std::function<void()>& fault) {
    behaviour_.on_device = [this, fault](size_t device) {
      if (struck_.exchange(true)) return;
      victim_ = device;
      fault();
    };
  }

  const Submission job_ = job_for(kWindow);
  std::vector<size_t> lost_;
  std::atomic<bool> struck_ = false;
  std::atomic<size_t> victim_ = 0;
  std::atomic<bool> full_ = true;
  Gate waiting_;
  Gate joined_;
};

TEST_F(Faults, AWrongPartitionIsRedoneOnAnotherDevice) {
  Engine engine = make_engine(2);
  for (int round = 0; round < 2; ++round) {
    std::vector<size_t> devices;
    behaviour_.quotient_error = [&](size_t device) {
      devices.push_back(device);
      return devices.size() == 1 ? 1 : 0;
    };
    expect_proof_of(job_, engine.prove(job_));
    EXPECT_THAT(devices, testing::UnorderedElementsAre(0, 1));
  }
  EXPECT_THAT(lost_, IsEmpty());
}

TEST_F(Faults, OneBadDeviceOfTwoCostsNoProofAndLeavesAlone) {
  Engine engine = make_engine(2);
  engine.keys().acquire(kWindow, {});
  std::barrier one_task_each(2);
  behaviour_.on_device = [&](size_t) { one_task_each.arrive_and_wait(); };
  behaviour_.quotient_error = behaviour_.sums_error = [](size_t device) { return device; };
  for (int round = 0; round < Dispatcher::kMostWrongResults; ++round) {
    expect_proof_of(job_, engine.prove(job_));
  }
  EXPECT_THAT(lost_, ElementsAre(1));
}

TEST_F(Faults, AKeyFileThatIsWrittenToCountsAgainstNoDevice) {
  const std::filesystem::path path = folder_ / (key_stem(kWindow) + ".params");
  uint64_t calls = 0;
  behaviour_.quotient_error = [&](size_t) {
    last_write_time(path, last_write_time(path) + std::chrono::seconds(1));
    return ++calls;
  };
  Engine engine = make_engine();
  for (int round = 0; round <= Dispatcher::kMostWrongResults; ++round) {
    expect_failure(engine.prove(job_), ErrorCode::kKey, ".params was changed while in use");
  }
  behaviour_.quotient_error = nullptr;
  expect_proof_of(job_, engine.prove(job_));
  EXPECT_THAT(lost_, IsEmpty());
}

TEST_F(Faults, AKeyOfAnotherCircuitIsNamed) {
  job_for(kWinning);
  for (const char* extension : {".vk", ".params"}) {
    rename(folder_ / (key_stem(kWinning) + extension), folder_ / (key_stem(kWindow) + extension));
  }
  expect_failure(make_engine().prove(job_), ErrorCode::kKey,
                 key_stem(kWindow) + ".params is for another circuit");
  EXPECT_THAT(lost_, IsEmpty());
}

TEST_F(Faults, ADeviceThatKeepsErringLeavesAndNoWrongProofDoes) {
  uint64_t calls = 0;
  behaviour_.quotient_error = [&](size_t) { return ++calls; };
  Engine engine = make_engine();
  for (int round = 0; round < Dispatcher::kMostWrongResults; ++round) {
    EXPECT_THAT(lost_, IsEmpty());
    expect_failure(engine.prove(job_), ErrorCode::kDevice, "came out differently");
  }
  EXPECT_EQ(calls, 2 * Dispatcher::kMostWrongResults);
  EXPECT_THAT(lost_, ElementsAre(0));
  expect_failure(engine.prove(job_), ErrorCode::kDevice, "the last device has left service");
}

TEST_F(Faults, TheSameWrongSumsBlameTheKeyWhichIsLoadedAgain) {
  int loads = 0;
  constexpr int kBadLoads = Dispatcher::kMostWrongResults + 1;
  behaviour_.on_load = [&](const std::stop_token&) { ++loads; };
  behaviour_.quotient_error = [&](size_t) { return loads <= kBadLoads ? 1 : 0; };
  Engine engine = make_engine();
  for (int round = 0; round < kBadLoads; ++round) {
    expect_failure(engine.prove(job_), ErrorCode::kKey, key_stem(kWindow) + ".params is damaged");
  }
  expect_proof_of(job_, engine.prove(job_));
  EXPECT_THAT(lost_, IsEmpty());
}

TEST_F(Faults, AKeyThatChangesWhileInUseFailsOnlyItsJob) {
  Engine engine = make_engine();
  engine.keys().acquire(kWindow, {});
  on_first_task([] { fail(ErrorCode::kKey, "it is cut short"); });
  expect_failure(engine.prove(job_), ErrorCode::kKey, "it is cut short");
  EXPECT_FALSE(engine.keys().acquire(kWindow, {}).was_loaded);
  expect_proof_of(job_, engine.prove(job_));
  EXPECT_THAT(lost_, IsEmpty());
}

TEST_F(Faults, ALackOfMemoryFailsOneJob) {
  Engine engine = make_engine();
  behaviour_.on_sums = [](size_t) { throw std::bad_alloc(); };
  expect_failure(engine.prove(job_), ErrorCode::kOutOfMemory, "host memory");
  behaviour_.on_sums = nullptr;
  expect_proof_of(job_, engine.prove(job_));
}

TEST_F(Faults, ABudgetThatCanNeverHoldTheJobSaysWhatItNeeds) {
  expect_failure(make_engine(1, {.host_bytes = 1 << 16}).prove(job_), ErrorCode::kOutOfMemory,
                 "KiB of host memory, but memory.total_budget leaves its kind 64.0 KiB");
}

TEST_F(Faults, TheWorkOfADeviceThatFailsMoves) {
  for (const bool while_loading : {true, false}) {
    lost_.clear();
    behaviour_.on_device = nullptr;
    Engine engine = make_engine(2);
    if (!while_loading) engine.keys().acquire(kWindow, {});
    struck_ = false;
    on_first_task([] { fail(ErrorCode::kDevice, "it broke"); });
    expect_proof_of(job_, engine.prove(job_));
    EXPECT_THAT(lost_, ElementsAre(victim_.load()));
    EXPECT_EQ(engine.status().devices.size(), 1);
  }
}

TEST_F(Faults, WithNoDeviceLeftEveryJobIsAnswered) {
  Engine engine = make_engine(2);
  behaviour_.on_quotient = [](const std::stop_token&) { fail(ErrorCode::kDevice, "it broke"); };
  ThreadPool(6).for_each(6, [&](size_t) {
    expect_failure(engine.prove(job_), ErrorCode::kDevice, "left service: it broke");
  });
  EXPECT_THAT(lost_, testing::UnorderedElementsAre(0, 1));
}

TEST_F(Faults, JobsWaitForACardThatIsFullAtTheStartOrAtALoad) {
  for (auto* hook : {&behaviour_.on_start, &behaviour_.on_device}) {
    Gate waiting;
    on_event_ = [&](const Event& event) {
      if (std::holds_alternative<DeviceWaiting>(event)) waiting.open();
      if (std::holds_alternative<KeyWaitsForRoom>(event)) waiting.open();
    };
    full_ = true;
    *hook = [&](size_t) { require(!full_, ErrorCode::kBusy, "it is full"); };
    Engine engine = make_engine();
    auto result = std::async(std::launch::async, [&] { return engine.prove(job_); });
    waiting.wait();
    full_ = false;
    expect_proof_of(job_, result.get());
    *hook = nullptr;
  }
}

TEST_F(Faults, AFullCardHoldsUpNoOtherAndGetsTheKeysWhenItJoins) {
  behaviour_.on_device = [&](size_t device) {
    require(device == 0 || !full_, ErrorCode::kBusy, "it is full");
    require(device == 1 || full_, ErrorCode::kDevice, "it broke");
  };
  Engine engine = make_engine(2);
  expect_proof_of(job_, engine.prove(job_));
  waiting_.wait();
  EXPECT_EQ(engine.status().devices.size(), 1);
  full_ = false;
  expect_proof_of(job_, engine.prove(job_));
  joined_.wait();
  EXPECT_EQ(engine.status().keys.at(0).residence.bytes, 2 * FakeBackend::kKeyBytes);
}

TEST_F(Faults, AJobThatWaitsForTwoFullCardsTakesWhicheverIsFreed) {
  for (const size_t freed : {0, 1}) {
    Gate waiting;
    on_event_ = [&](const Event& event) {
      if (std::holds_alternative<KeyWaitsForRoom>(event)) waiting.open();
    };
    full_ = true;
    behaviour_.on_device = [&](size_t device) {
      require(device == freed && !full_, ErrorCode::kBusy, "it is full");
    };
    Engine engine = make_engine(2);
    auto result = std::async(std::launch::async, [&] { return engine.prove(job_); });
    waiting.wait();
    full_ = false;
    expect_proof_of(job_, result.get());
  }
}

TEST_F(Faults, ACardThatCannotStartIsLost) {
  behaviour_.on_start = [](size_t device) { require(device == 0, ErrorCode::kDevice, "too old"); };
  expect_proof_of(job_, make_engine(2).prove(job_));
  EXPECT_THAT(lost_, ElementsAre(1));
}

TEST_F(Faults, ALoadDoesNotWaitForADeviceThatHasStalled) {
  Gate release;
  Gate stalled;
  Engine engine = make_engine(2, {.stall = std::chrono::seconds(2)});
  const Submission other = job_for({ProofKind::kWindow, SectorSize::k8MiB});
  engine.keys().acquire(kWindow, {});
  static thread_local size_t own_device = 0;
  behaviour_.on_device = [&](size_t device) { own_device = device; };
  behaviour_.on_quotient = [&](const std::stop_token&) {
    if (struck_.exchange(true)) return;
    victim_ = own_device;
    stalled.open();
    release.wait();
  };
  behaviour_.on_load = [&](const std::stop_token&) {
    if (own_device == victim_) release.wait();
  };
  auto first = std::async(std::launch::async, [&] { return engine.prove(job_); });
  stalled.wait();
  expect_proof_of(other, engine.prove(other));
  expect_proof_of(job_, first.get());
  release.open();
}

class UrgentFaults : public Faults {
 protected:
  UrgentFaults() { behaviour_.has_urgent_lane = true; }

  const Submission winning_ = job_for(kWinning);
  Gate release_;
};

TEST_F(UrgentFaults, AWinningPostLeavesAHungDeviceLongBeforeTheStallLimit) {
  Engine engine = make_engine(2, {.stall = std::chrono::hours(1)});
  engine.keys().acquire(kWinning, {});
  on_first_task([&] { release_.wait(); });
  for (int round = 0; round < 2; ++round) expect_proof_of(winning_, engine.prove(winning_));
  EXPECT_THAT(lost_, IsEmpty());
  release_.open();
}

TEST_F(UrgentFaults, ADeviceThatAWinningPostHasLeftStillMeetsTheStallLimit) {
  Gate lost;
  on_event_ = [&](const Event& event) {
    if (std::holds_alternative<DeviceLost>(event)) lost.open();
  };
  Engine engine = make_engine(2, {.stall = 2 * Dispatcher::kUrgentPatience});
  engine.keys().acquire(kWinning, {});
  on_first_task([&] { release_.wait(); });
  expect_proof_of(winning_, engine.prove(winning_));
  lost.wait();
  EXPECT_EQ(engine.status().devices.at(0).index, 1 - victim_);
  release_.open();
}

TEST_F(UrgentFaults, AWinningPostThatIsSlowBesideAHungDeviceIsStillProved) {
  Engine engine = make_engine(2, {.stall = std::chrono::hours(1)});
  engine.keys().acquire(kWinning, {});
  std::atomic<int> tasks = 0;
  behaviour_.on_device = [&](size_t) {
    const int task = tasks++;
    if (task == 0) release_.wait();
    if (task == 1) sleep_for(1.25 * Dispatcher::kUrgentPatience, {});
  };
  expect_proof_of(winning_, engine.prove(winning_));
  release_.open();
}

TEST_F(Faults, AStalledTaskIsGivenUpAndMayEndAfterItsJob) {
  for (const size_t devices : {1, 2}) {
    lost_.clear();
    behaviour_.on_device = nullptr;
    Gate release;
    Engine engine = make_engine(devices, {.stall = std::chrono::seconds(2)});
    engine.keys().acquire(kWindow, {});
    struck_ = false;
    on_first_task([&] { release.wait(); });
    const JobResult result = engine.prove(job_);
    if (devices == 1) expect_failure(result, ErrorCode::kDevice, "stalled for 2 s");
    if (devices == 2) expect_proof_of(job_, result);
    EXPECT_THAT(lost_, ElementsAre(victim_.load()));
    EXPECT_TRUE(engine.keys().evict(kWindow, {}));
    release.open();
  }
}

}  // namespace
}  // namespace cuzk
