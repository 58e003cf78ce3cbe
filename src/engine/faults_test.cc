// Faults that are injected through the Backend interface.
#include <barrier>

#include "engine/scheduler.h"
#include "groth16/keys/key_errors.h"
#include "support/engine_fixture.h"

namespace {

std::atomic<bool> storage_is_away = false;

}  // namespace

// The linker sends this program's calls of faccessat through the wrapper.
int real_faccessat(int, const char*, int, int) asm("__real_faccessat");
int wrapped_faccessat(int, const char*, int, int) asm("__wrap_faccessat");

int wrapped_faccessat(int folder, const char* path, int mode, int flags) {
  if (!storage_is_away) return real_faccessat(folder, path, mode, flags);
  errno = ESTALE;
  return -1;
}

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Faults : public EngineTest {
 protected:
  std::vector<size_t> lost() { return told(&DeviceLost::device); }

  JobResult prove_as_time_passes(TestEngine& engine, const Submission& job) {
    const Ticket ticket = engine.submit(job);
    run_clock_until([&] { return engine.is_idle(); });
    return engine.result_of(ticket);
  }

  // The first device to take a task calls `fault`, and no other does.
  void on_first_task(const std::function<void()>& fault) {
    behaviour_.on_task = [this, fault](size_t device) {
      if (struck_.exchange(true)) return;
      victim_ = device;
      fault();
    };
  }

  const Submission job_ = job_for(kWindow);
  std::atomic<bool> struck_ = false;
  std::atomic<size_t> victim_ = 0;
  std::atomic<bool> full_ = true;
};

TEST_F(Faults, AWrongPartitionIsRedoneOnAnotherDevice) {
  TestEngine engine = make_engine(2);
  for (int round = 0; round < 2; ++round) {
    engine.load_on(2, kWindow);
    std::vector<size_t> devices;
    behaviour_.quotient_error = [&](size_t device) {
      devices.push_back(device);
      return devices.size() == 1 ? 1 : 0;
    };
    expect_proof_of(job_, engine.prove(job_));
    EXPECT_THAT(devices, testing::UnorderedElementsAre(0, 1));
  }
  EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(Faults, OneBadDeviceOfTwoCostsNoProofAndLeavesAlone) {
  TestEngine engine = make_engine(2);
  std::barrier one_task_each(2);
  behaviour_.on_task = [&](size_t) { one_task_each.arrive_and_wait(); };
  behaviour_.quotient_error = behaviour_.sums_error = [](size_t device) { return device; };
  for (int round = 0; round < Scheduler::kMostWrongResults; ++round) {
    engine.load_on(2, kWindow);
    expect_proof_of(job_, engine.prove(job_));
  }
  EXPECT_THAT(lost(), ElementsAre(1));
}

TEST_F(Faults, AFlippedBitOnOneOfTwoCardsIsMendedBeforeItCostsTheCard) {
  TestEngine engine = make_engine(2);
  engine.load_on(2, kWindow);
  std::atomic<bool> is_flipped = true;
  behaviour_.on_file = [&](size_t device, const KeyFile&) {
    is_flipped = is_flipped && device != 1;
  };
  std::barrier one_task_each(2);
  behaviour_.on_task = [&](size_t) { one_task_each.arrive_and_wait(); };
  behaviour_.sums_error = [&](size_t device) { return is_flipped ? device : 0; };
  for (int round = 0; round < Scheduler::kMostWrongResults; ++round) {
    engine.load_on(2, kWindow);
    expect_proof_of(job_, engine.prove(job_));
  }
  EXPECT_THAT(told<PartitionRedone>(), testing::SizeIs(1));
  EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(Faults, OneFlippedBitCountsOnceHoweverManyRunningJobsItSpoils) {
  TestEngine engine = make_engine(2);
  engine.load_on(2, kWindow);
  std::atomic<bool> is_flipped = true;
  behaviour_.on_file = [&](size_t, const KeyFile&) { is_flipped = false; };
  // The sound card is held up until the other has spoilt a task of every job.
  behaviour_.on_task = [&](size_t device) {
    if (device != 0) return;
    eventually([&] { return finished(JobStage::kQuotient) + finished(JobStage::kSums) >= 5; });
  };
  behaviour_.quotient_error =
      behaviour_.sums_error = [&](size_t device) { return is_flipped ? device : 0; };
  static_assert(Scheduler::kMostWrongResults == 3);
  const std::array tickets = {engine.submit(job_), engine.submit(job_), engine.submit(job_)};
  for (const Ticket& ticket : tickets) expect_proof_of(job_, engine.result_of(ticket));
  EXPECT_THAT(told<PartitionRedone>(), testing::SizeIs(3));
  EXPECT_EQ(engine.health().devices_in_service, 2);
}

TEST_F(Faults, AKeyFileThatIsWrittenToCountsAgainstNoDevice) {
  const std::filesystem::path path = folder_ / (key_stem(kWindow) + ".params");
  uint64_t calls = 0;
  behaviour_.quotient_error = [&](size_t) {
    last_write_time(path, last_write_time(path) + std::chrono::seconds(1));
    return ++calls;
  };
  TestEngine engine = make_engine();
  for (int round = 0; round <= Scheduler::kMostWrongResults; ++round) {
    expect_failure(engine.prove(job_), ErrorCode::kKey, ".params was changed while in use");
  }
  behaviour_.quotient_error = nullptr;
  expect_proof_of(job_, engine.prove(job_));
  EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(Faults, AKeyOfAnotherCircuitIsNamed) {
  job_for(kWinning);
  for (const char* extension : {".vk", ".params"}) {
    rename(folder_ / (key_stem(kWinning) + extension), folder_ / (key_stem(kWindow) + extension));
  }
  expect_failure(make_engine().prove(job_), ErrorCode::kKey,
                 key_stem(kWindow) + ".params is for another circuit");
  EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(Faults, ADeviceThatKeepsErringLeavesAndNoWrongProofDoes) {
  uint64_t calls = 0;
  behaviour_.quotient_error = [&](size_t) { return ++calls; };
  TestEngine engine = make_engine();
  for (int round = 0; round < Scheduler::kMostWrongResults; ++round) {
    EXPECT_THAT(lost(), IsEmpty());
    expect_failure(engine.prove(job_), ErrorCode::kDevice, "came out differently");
  }
  EXPECT_EQ(calls, 2 * Scheduler::kMostWrongResults);
  EXPECT_THAT(lost(), ElementsAre(0));
  expect_failure(engine.prove(job_), ErrorCode::kDevice, "the last device has left service");
}

TEST_F(Faults, TheSameWrongSumsBlameTheKeyOnceItHasBeenReadAfresh) {
  int loads = 0;
  constexpr int kRounds = Scheduler::kMostWrongResults + 1;
  behaviour_.on_load = [&](const std::stop_token&) { ++loads; };
  behaviour_.quotient_error = [&](size_t) { return loads <= 2 * kRounds ? 1 : 0; };
  TestEngine engine = make_engine();
  for (int round = 0; round < kRounds; ++round) {
    expect_failure(engine.prove(job_), ErrorCode::kKey, key_stem(kWindow) + ".params is damaged");
    EXPECT_EQ(loads, 2 * (round + 1));
  }
  expect_proof_of(job_, engine.prove(job_));
  EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(Faults, AFlippedBitOnTheCardCostsNoProofAndCountsAgainstTheCardUnlessTheFileChanged) {
  for (const bool is_replaced : {true, false}) {
    std::atomic<bool> is_flipped = false;
    behaviour_.on_load = [&](const std::stop_token&) { is_flipped = false; };
    behaviour_.quotient_error = [&](size_t) {
      if (is_flipped && is_replaced) {
        const std::filesystem::path vk = path_of(kWindow, ".vk");
        last_write_time(vk, last_write_time(vk) + std::chrono::seconds(1));
      }
      return is_flipped ? 1 : 0;
    };
    TestEngine engine = make_engine();
    engine.load(kWindow);
    for (int round = 0; round < Scheduler::kMostWrongResults; ++round) {
      EXPECT_THAT(lost(), IsEmpty());
      is_flipped = true;
      expect_proof_of(job_, engine.prove(job_));
      EXPECT_TRUE(engine.health().circuits.at(kWindow).has_usable_key());
    }
    EXPECT_EQ(lost().size(), is_replaced ? 0 : 1);
  }
}

TEST_F(Faults, AKeyThatLooksBadInATaskFailsItsJobOnlyIfItStillDoesWhenReadAfresh) {
  TestEngine engine = make_engine();
  on_first_task([] { fail(ErrorCode::kKey, "it is cut short"); });
  expect_proof_of(job_, engine.prove(job_));
  behaviour_.on_task = [](size_t) { fail(ErrorCode::kKey, "it is cut short"); };
  expect_failure(engine.prove(job_), ErrorCode::kKey, "it is cut short");
  behaviour_.on_task = nullptr;
  EXPECT_FALSE(engine.load(kWindow));
  expect_proof_of(job_, engine.prove(job_));
  EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(Faults, APostOutlastsAShortageOfMemoryOrADiskThatIsAway) {
  const std::vector<std::function<void()>> troubles = {
      [] { throw std::bad_alloc(); },
      [] { as_key_error([] { throw SystemFailure("no descriptor", EMFILE, {}); }); }};
  for (auto* hook : {&behaviour_.on_device, &behaviour_.on_task}) {
    for (const std::function<void()>& trouble : troubles) {
      behaviour_ = {};
      std::atomic<int> tries = 0;
      *hook = [&](size_t) {
        if (++tries <= 4) trouble();
      };
      TestEngine engine = make_engine();
      expect_proof_of(job_, prove_as_time_passes(engine, job_));
      EXPECT_TRUE(engine.health().can_prove(kWindow));
    }
  }
  EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(Faults, APostOutlastsAKeyFolderThatGivesErrors) {
  storage_is_away = true;
  TestEngine engine = make_engine();
  const Ticket ticket = engine.submit(job_);
  run_clock_until([&] { return !told(&JobNoted::note).empty() || engine.is_idle(); });
  storage_is_away = false;
  run_clock_until([&] { return engine.is_idle(); });
  expect_proof_of(job_, engine.result_of(ticket));
  EXPECT_THAT(told(&JobNoted::note), testing::Contains(testing::HasSubstr("Stale file handle")));
}

TEST_F(Faults, TroubleThatStaysEndsAPostInTimeAndASealingJobAtOnce) {
  behaviour_.on_task = [](size_t) { throw UnreadableKey("a bad disk"); };
  TestEngine engine = make_engine();
  expect_failure(engine.prove(job_for({ProofKind::kSnap, SectorSize::k2KiB})), ErrorCode::kKey,
                 "a bad disk");
  const Milliseconds start = clock_.now();
  expect_failure(prove_as_time_passes(engine, job_for(kWinning)), ErrorCode::kKey, "a bad disk");
  EXPECT_GE(clock_.now() - start, std::chrono::seconds(20));
  EXPECT_THAT(told(&JobNoted::note), testing::Contains("a bad disk; trying again for up to 20 s"));
}

TEST_F(Faults, ATaskThatRunsOutOfMemoryFailsOnlyOnceEveryDeviceHasTriedIt) {
  constexpr CircuitId kSealing{ProofKind::kSnap, SectorSize::k2KiB};
  const Submission job = job_for(kSealing);
  TestEngine engine = make_engine(3);
  engine.load_on(3, kSealing);
  for (const int refusals : {2, 3}) {
    std::atomic<int> tries = 0;
    behaviour_.on_quotient = [&](const std::stop_token&) {
      require(++tries > refusals, ErrorCode::kOutOfMemory, "it is too small");
    };
    const JobResult result = engine.prove(job);
    refusals < 3 ? expect_proof_of(job, result)
                 : expect_failure(result, ErrorCode::kOutOfMemory, "it is too small");
    EXPECT_EQ(tries, 3);
  }
}

TEST_F(Faults, ATaskThatRunsOutOfMemoryWaitsForADeviceThatIsStillLoading) {
  const Submission job = job_for({ProofKind::kSnap, SectorSize::k2KiB});
  for (const bool load_fails : {false, true}) {
    forget_events();
    Gate may_load;
    behaviour_.on_file = [&](size_t device, const KeyFile&) {
      if (device == 0) return;
      may_load.wait();
      require(!load_fails, ErrorCode::kDevice, "it broke");
    };
    behaviour_.on_task = [](size_t device) {
      require(device == 1, ErrorCode::kOutOfMemory, "it is too small");
    };
    TestEngine engine = make_engine(2);
    const Ticket ticket = engine.submit(job);
    await_events<TaskReturned>();
    may_load.open();
    const JobResult result = engine.result_of(ticket);
    load_fails ? expect_failure(result, ErrorCode::kOutOfMemory, "it is too small")
               : expect_proof_of(job, result);
  }
}

TEST_F(Faults, ABudgetThatCanNeverHoldTheJobSaysWhatItNeeds) {
  TestEngine engine = make_engine(1, {.host_bytes = 1 << 16});
  expect_failure(engine.prove(job_), ErrorCode::kOutOfMemory,
                 "KiB of host memory, but memory.total_budget leaves its kind 64.0 KiB");
  EXPECT_FALSE(engine.health().would_try(kWindow));
  EXPECT_THAT(engine.health().why_unready(),
              testing::Optional(testing::EndsWith("needs more than memory.total_budget")));
}

TEST_F(Faults, TheWorkOfADeviceThatFailsMoves) {
  for (auto* hook : {&behaviour_.on_device, &behaviour_.on_task}) {
    forget_events();
    struck_ = false;
    behaviour_ = {};
    *hook = [&](size_t device) {
      if (struck_.exchange(true)) return;
      victim_ = device;
      fail(ErrorCode::kDevice, "it broke");
    };
    TestEngine engine = make_engine(2);
    expect_proof_of(job_, engine.prove(job_));
    await_events<DeviceLost>();
    EXPECT_THAT(lost(), ElementsAre(victim_.load()));
    EXPECT_EQ(engine.status().devices.size(), 1);
  }
}

TEST_F(Faults, WithNoDeviceLeftEveryJobIsAnswered) {
  TestEngine engine = make_engine(2);
  behaviour_.on_quotient = [](const std::stop_token&) { fail(ErrorCode::kDevice, "it broke"); };
  ThreadPool(6).for_each(6, [&](size_t) {
    expect_failure(engine.prove(job_), ErrorCode::kDevice, "left service: it broke");
  });
  EXPECT_THAT(lost(), testing::UnorderedElementsAre(0, 1));
}

TEST_F(Faults, AnOutlineThatADeviceRefusesWronglyIsProvedAndCountsAgainstTheDevice) {
  behaviour_.prefers_outline = true;
  // The second budget has no room for a whole witness, so the outline is tried once more.
  for (const uint64_t bytes : {UINT64_MAX, Witness::bytes_for(record_circuit(kWindow))}) {
    forget_events();
    on_first_task([] { fail(ErrorCode::kInvalidInput, "a row is broken"); });
    TestEngine engine = make_engine(1, {.host_bytes = bytes});
    for (int round = 0; round < Scheduler::kMostWrongResults; ++round) {
      EXPECT_THAT(lost(), IsEmpty());
      struck_ = false;
      expect_proof_of(job_, engine.prove(job_));
    }
    EXPECT_THAT(lost(), ElementsAre(0));
  }
}

TEST_F(Faults, ADeviceThatKeepsRefusingSoundInputIsNamedAsTheCause) {
  behaviour_.prefers_outline = true;
  behaviour_.on_task = [](size_t) { fail(ErrorCode::kInvalidInput, "a row is broken"); };
  expect_failure(make_engine().prove(job_), ErrorCode::kDevice,
                 "a witness that the host had checked");
}

TEST_F(Faults, JobsWaitForACardThatIsFullAtTheStartAtALoadOrAtATaskAndThatIsNoStall) {
  for (auto* hook : {&behaviour_.on_start, &behaviour_.on_device, &behaviour_.on_task}) {
    forget_events();
    full_ = true;
    behaviour_ = {};
    std::atomic<int> tries = 0;
    *hook = [&](size_t) {
      ++tries;
      if (full_) throw CardIsFull("it is full");
    };
    std::atomic<int> reports = 0;
    behaviour_.on_report = [&](size_t) { ++reports; };
    // run_clock_until gives up long before it has moved the clock by half of this.
    constexpr std::chrono::hours kLimit{24};
    TestEngine engine = make_engine(1, {.stall = kLimit});
    const Ticket ticket = engine.submit(job_);
    eventually([&] { return told<DeviceWaiting>().size() + told<KeyWaitsForRoom>().size() > 0; });
    // The job waits for twice the limit in all, but no single try lasts that long.
    for (int step = 0; step < 4; ++step) {
      clock_.advance(kLimit / 2);
      // A call that was running during the jump has ended once two more of its sort are counted.
      // A card that has not started is not asked for its figures.
      const int tries_before = tries;
      const int reports_before = reports;
      run_clock_until([&] {
        return tries >= tries_before + 2 &&
               (hook == &behaviour_.on_start || reports >= reports_before + 2);
      });
    }
    full_ = false;
    run_clock_until([&] { return engine.is_idle(); });
    expect_proof_of(job_, engine.result_of(ticket));
    EXPECT_THAT(lost(), IsEmpty());
  }
}

TEST_F(Faults, AFullCardHoldsUpNoOtherAndGetsTheKeyWhenItHasRoom) {
  behaviour_.on_device = [&](size_t device) {
    if (device != 0 && full_) throw CardIsFull("it is full");
  };
  TestEngine engine = make_engine(2);
  expect_proof_of(job_, engine.prove(job_));
  EXPECT_EQ(engine.copies_of(kWindow), 1);
  full_ = false;
  run_clock_until([&] { return engine.copies_of(kWindow) == 2; });
  EXPECT_EQ(engine.status().keys.at(0).residence.bytes, 2 * FakeBackend::kKeyBytes);
}

TEST_F(Faults, ACardThatCannotLoadAKeyOrRunItsTasksLeavesThemToTheOther) {
  using enum ErrorCode;
  using Hook = std::function<void(size_t)> FakeBehaviour::*;
  const std::vector<std::pair<Hook, std::function<void()>>> faults = {
      {&FakeBehaviour::on_device, [] { fail(kOutOfMemory, "it is too small"); }},
      {&FakeBehaviour::on_device, [] { fail(kKey, "it cannot"); }},
      {&FakeBehaviour::on_task, [] { fail(kOutOfMemory, "it is too small"); }},
      {&FakeBehaviour::on_task, [] { throw CardIsFull("it is full"); }}};
  for (const auto& fault : faults) {
    behaviour_ = {};
    // The other device is loading the key by the time that this one refuses it.
    Gate other_is_loading;
    behaviour_.on_load = [&](const std::stop_token&) { other_is_loading.open(); };
    behaviour_.*fault.first = [&](size_t device) {
      if (device == 1) return;
      other_is_loading.wait();
      fault.second();
    };
    TestEngine engine = make_engine(2);
    engine.load_on(fault.first == &FakeBehaviour::on_task ? 2 : 1, kWindow);
    expect_proof_of(job_, engine.prove(job_));
    EXPECT_TRUE(engine.health().can_prove(kWindow));
  }
  EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(Faults, AJobThatWaitsForTwoFullCardsTakesWhicheverIsFreed) {
  for (const size_t freed : {0, 1}) {
    forget_events();
    full_ = true;
    behaviour_.on_device = [&](size_t device) {
      if (device != freed || full_) throw CardIsFull("it is full");
    };
    TestEngine engine = make_engine(2);
    const Ticket ticket = engine.submit(job_);
    await_events<KeyWaitsForRoom>();
    full_ = false;
    run_clock_until([&] { return engine.is_idle(); });
    expect_proof_of(job_, engine.result_of(ticket));
  }
}

TEST_F(Faults, ACardThatCannotStartIsLost) {
  behaviour_.on_start = [](size_t device) { require(device == 0, ErrorCode::kDevice, "too old"); };
  TestEngine engine = make_engine(2);
  expect_proof_of(job_, engine.prove(job_));
  await_events<DeviceLost>();
  EXPECT_THAT(lost(), ElementsAre(1));
}

}  // namespace
}  // namespace cuzk
