// PoSts on the CPU, when no card is left.
#include "engine/scheduler.h"
#include "groth16/time_estimator.h"
#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::HasSubstr;

class FakeCpu : public FakeBackend, public TimeEstimator {
 public:
  using FakeBackend::FakeBackend;
  Milliseconds proof_time(const Circuit& /*circuit*/) const override { return Milliseconds(2700); }
};

class Fallback : public EngineTest {
 protected:
  Fallback() {
    behaviour_.prefers_outline = true;
    cpu_.on_task = [this](size_t) { ++cpu_tasks_; };
  }

  TestEngine with_cards(size_t cards, EngineLimits limits = {}) {
    std::vector<std::unique_ptr<Backend>> backends = fake_backends(behaviour_, cards);
    backends.push_back(std::make_unique<FakeCpu>(cpu_, cards));
    limits.last_is_fallback = true;
    return make_engine(std::move(backends), limits);
  }

  FakeBehaviour cpu_;
  std::atomic<int> cpu_tasks_ = 0;
  const Submission job_ = job_for(kWindow);
};

TEST_F(Fallback, DoesNothingWhileACardIsLeft) {
  cpu_.on_start = [](size_t) { ADD_FAILURE(); };
  behaviour_.on_start = [](size_t device) {
    require(device == 1, ErrorCode::kDevice, "it is gone");
  };
  TestEngine engine = with_cards(2);
  expect_proof_of(job_, engine.prove(job_));
  await_events<DeviceLost>();
  EXPECT_THAT(told(&DeviceLost::devices_left), testing::ElementsAre(1));
  EXPECT_EQ(engine.health().why_unready(), std::nullopt);
  EXPECT_EQ(engine.status().devices.size(), 1);
}

TEST_F(Fallback, FinishesAPostWhoseCardDiesAndTakesNoSealing) {
  behaviour_.on_task = [](size_t) { fail(ErrorCode::kDevice, "it fell off the bus"); };
  TestEngine engine = with_cards(1);
  uint64_t bytes_in_use = 0;
  cpu_.on_sums = [&](size_t) { bytes_in_use = engine.status().host_bytes; };
  const Ticket ticket = engine.submit(job_);
  run_clock_until([&] { return engine.is_idle(); });
  expect_proof_of(job_, engine.result_of(ticket));
  EXPECT_EQ(cpu_tasks_, 2);
  EXPECT_GE(bytes_in_use, Witness::bytes_for(record_circuit(kWindow))) << "its witness is whole";
  EXPECT_THAT(told(&DeviceLost::devices_left), testing::ElementsAre(0));

  const Health health = engine.health();
  EXPECT_THAT(health.why_unready(),
              testing::Optional(HasSubstr("on the CPU: it fell off the bus")));
  EXPECT_FALSE(health.can_prove(kWindow)) << "Lotus's workers make way by this";
  expect_failure(engine.prove(job_for({ProofKind::kSnap, SectorSize::k2KiB})), ErrorCode::kDevice,
                 "the last device has left service: it fell off the bus");
}

TEST_F(Fallback, SavesThePostAtWhichACardIsRetiredForItsErrors) {
  for (const bool second_tries_are_right : {true, false}) {
    forget_events();
    uint64_t tries = 0;
    behaviour_.quotient_error = [&](size_t) {
      return ++tries % 2 == 0 && second_tries_are_right ? 0 : tries;
    };
    TestEngine engine = with_cards(1);
    for (int round = 1; round < Scheduler::kMostWrongResults; ++round) engine.prove(job_);
    const Ticket ticket = engine.submit(job_);
    run_clock_until([&] { return engine.is_idle(); });
    expect_proof_of(job_, engine.result_of(ticket));
    EXPECT_THAT(told<DeviceLost>(), testing::SizeIs(1));
    EXPECT_EQ(cpu_tasks_, second_tries_are_right ? 0 : 2);
  }
}

TEST_F(Fallback, SavesAPostWhoseTimeForRetriesRanOutOnTheCard) {
  std::atomic<int> quotients = 0;
  Gate card_dies;
  behaviour_.on_quotient = [&](const std::stop_token&) {
    if (++quotients == 1) throw std::bad_alloc();
    card_dies.wait();
    fail(ErrorCode::kDevice, "it fell off the bus");
  };
  const Submission job = job_for(kWinning);
  TestEngine engine = with_cards(1);
  const Ticket ticket = engine.submit(job);
  run_clock_until([&] { return quotients == 2; });
  const Milliseconds later = clock_.now() + 10 * class_of(kWinning.kind).retries_for;
  run_clock_until([&] { return clock_.now() >= later; });
  card_dies.open();
  run_clock_until([&] { return engine.is_idle(); });
  expect_proof_of(job, engine.result_of(ticket));
}

TEST_F(Fallback, ServesWithoutACardFromTheStartAndRefusesWhatWouldBeLate) {
  behaviour_.on_start = [](size_t) { fail(ErrorCode::kDevice, "it is gone"); };
  Gate release;
  cpu_.on_task = [&](size_t) { release.wait(); };
  const Submission job = job_for(kWinning);
  TestEngine engine = with_cards(1);
  std::vector<Ticket> tickets(7);
  for (Ticket& ticket : tickets) ticket = engine.submit(job);
  expect_failure(engine.prove(job), ErrorCode::kDevice,
                 "it is gone; the CPU would need about 22 s");
  release.open();
  for (const Ticket& ticket : tickets) expect_proof_of(job, engine.result_of(ticket));
}

TEST_F(Fallback, RefusesWhatAStoppingDaemonWouldHaveToCancel) {
  behaviour_.on_start = [](size_t) { fail(ErrorCode::kDevice, "it is gone"); };
  TestEngine engine = with_cards(1);
  engine.expect_end_within(std::chrono::seconds(3));
  expect_proof_of(job_, engine.prove(job_));
  engine.expect_end_within(std::chrono::seconds(2));
  expect_failure(engine.prove(job_), ErrorCode::kStopping, "the daemon stops within 2 s");
}

// Callers send a job again after a device's error, and the next daemon may have the memory.
TEST_F(Fallback, BlamesTheLostCardIfItHasTooLittleMemory) {
  behaviour_.on_start = [](size_t) { fail(ErrorCode::kDevice, "it is gone"); };
  cpu_.on_load = [](const std::stop_token&) { fail(ErrorCode::kOutOfMemory, "it needs more"); };
  TestEngine engine = with_cards(1);
  expect_failure(engine.prove(job_), ErrorCode::kDevice, "it is gone; it needs more");
}

TEST_F(Fallback, LeavesTheEngineUnhealthyEvenIfACardForSealingIsLeft) {
  behaviour_.on_start = [](size_t card) { require(card > 0, ErrorCode::kDevice, "it is gone"); };
  write_fake_key(folder_.path(), {ProofKind::kSnap, SectorSize::k2KiB});
  TestEngine engine =
      with_cards(2, {.kinds_of_device = {{ProofKind::kWindow}, {ProofKind::kSnap}}});
  expect_proof_of(job_, engine.prove(job_));
  run_clock_until([&] { return engine.health().devices_in_service == 1; });
  EXPECT_THAT(engine.health().why_unready(), testing::Optional(testing::HasSubstr("on the CPU")));
}

TEST_F(Fallback, TakesOnlyAKindThatALostCardTook) {
  behaviour_.on_start = [](size_t) { fail(ErrorCode::kDevice, "it is gone"); };
  TestEngine engine = with_cards(1, {.kinds_of_device = {{ProofKind::kWindow}}});
  expect_proof_of(job_, engine.prove(job_));
  expect_failure(engine.prove(job_for(kWinning)), ErrorCode::kDevice, "it is gone");
}

}  // namespace
}  // namespace cuzk
