// How the tasks of jobs go to devices and lanes, and make way for one another.
#include <set>

#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using Tasks = EngineTest;

TEST_F(Tasks, PartitionsHaveAQuotientEachAndShareOneSum) {
  std::vector<size_t> batches;
  behaviour_.on_sums = [&](size_t witnesses) { batches.push_back(witnesses); };
  const Submission job = job_for(kFourPartitions);
  const JobResult result = make_engine(2).prove(job);
  expect_proof_of(job, result);
  EXPECT_THAT(batches, testing::ElementsAre(4));
  // The fake backend books a millisecond for each quotient.
  EXPECT_EQ(result.times.backend.by_stage[static_cast<size_t>(Stage::kNtt)].count(), 4);
}

TEST_F(Tasks, QuotientsGoOnWhileTheSideLaneHasTheSums) {
  behaviour_.has_side_lane = true;
  Gate sums_have_begun;
  behaviour_.on_quotient = [&](const std::stop_token&) { sums_have_begun.wait(); };
  behaviour_.on_side_sums = [&](const std::stop_token&) {
    sums_have_begun.open();
    eventually([&] { return finished(JobStage::kQuotient) == 4; });
  };
  const Submission job = job_for(kFourPartitions);
  expect_proof_of(job, make_engine().prove(job));
}

TEST_F(Tasks, AQuotientIsToldTheWitnessOfTheNext) {
  std::vector<const Witness*> given;
  std::vector<const Witness*> announced;
  behaviour_.on_witnesses = [&](const Witness& witness, const Witness* next) {
    eventually([&] { return finished(JobStage::kWitness) == 4; });
    given.push_back(&witness);
    announced.push_back(next);
  };
  const Submission job = job_for(kFourPartitions);
  expect_proof_of(job, make_engine().prove(job));
  ASSERT_EQ(given.size(), 4);
  // The first quotient may start before the second witness is made.
  EXPECT_THAT(announced, testing::ElementsAre(testing::_, given[2], given[3], nullptr));
}

TEST_F(Tasks, TwoJobsOnTwoDevicesRunEachTaskOnce) {
  behaviour_.has_side_lane = true;
  std::atomic<int> quotients = 0;
  std::atomic<int> side_sums = 0;
  behaviour_.on_quotient = [&](const std::stop_token&) {
    ++quotients;
    eventually([&] { return finished(JobStage::kWitness) == 8; });
  };
  behaviour_.on_side_sums = [&](const std::stop_token&) { ++side_sums; };
  const Submission job = job_for(kFourPartitions);
  TestEngine engine = make_engine(2);
  engine.load_on(2, kFourPartitions);
  const std::array tickets = {engine.submit(job), engine.submit(job)};
  for (const Ticket& ticket : tickets) expect_proof_of(job, engine.result_of(ticket));
  EXPECT_EQ(quotients, 8);
  EXPECT_EQ(side_sums, 2);
}

TEST_F(Tasks, AWindowPostAloneSplitsItsSumsAmongTheDevices) {
  const Submission job = job_for(kWindow);
  for (const auto& [devices, ranges] : {std::pair(1, 1), {2, 3}, {3, 2}, {4, 3}}) {
    TestEngine engine = make_engine(devices);
    engine.load_on(devices, kWindow);
    const JobResult result = engine.prove(job);
    expect_proof_of(job, result);
    EXPECT_EQ(std::ranges::count(result.spans, JobStage::kSums, &JobSpan::stage), ranges);
    std::set<size_t> used;
    for (const JobSpan& span : result.spans) {
      if (span.device) used.insert(*span.device);
    }
    EXPECT_EQ(used.size(), devices);
  }
}

TEST_F(Tasks, NeitherAWinningPostNorAWindowPostBesideAnotherSplitsItsSums) {
  const auto sums_of = [](const JobResult& result) {
    return std::ranges::count(result.spans, JobStage::kSums, &JobSpan::stage);
  };
  const Submission window = job_for(kWindow);
  const Submission winning = job_for(kWinning);
  TestEngine engine = make_engine(2);
  engine.load_on(2, kWindow);
  engine.load_on(2, kWinning);
  EXPECT_EQ(sums_of(engine.prove(winning)), 1);
  Gate release;
  behaviour_.on_task = [&](size_t) { release.wait(); };
  engine.submit(window);
  const Ticket second = engine.submit(window);
  eventually([&] { return engine.counts().waiting() == 0; });
  release.open();
  EXPECT_EQ(sums_of(engine.result_of(second)), 1);
}

TEST_F(Tasks, TheFirstWitnessGoesToTheDeviceAloneAndVerifyingOverlapsTheLastTask) {
  int quotients = 0;
  behaviour_.on_quotient = [&](const std::stop_token&) {
    if (++quotients == 1) eventually([&] { return finished(JobStage::kWitness) == 4; });
    // Partitions that are complete before their inputs are summed share one verification.
    if (quotients == 4) eventually([&] { return finished(JobStage::kVerify) > 0; });
  };
  const Submission job = job_for(kFourPartitions);
  const JobResult result = make_engine().prove(job);
  expect_proof_of(job, result);
  // The queue's span is recorded when the device is given the first task.
  std::vector<JobStage> first_stages(4);
  for (size_t i = 0; i < 4; ++i) first_stages[i] = result.spans.at(i).stage;
  using enum JobStage;
  EXPECT_THAT(first_stages, testing::ElementsAre(kRead, kKey, kWitness, kQueue));
}

TEST_F(Tasks, AWindowPoStInterruptsBothLanesButEachTaskOnlyOnce) {
  const Submission sealing = job_for(kFourPartitions);
  const Submission window = job_for(kWindow);
  Gate never;
  Gate may_end;
  std::atomic<int> sealing_sums = 0;
  std::atomic<int> quotients = 0;
  behaviour_.has_side_lane = true;
  behaviour_.on_side_sums = [&](const std::stop_token& stop) {
    (++sealing_sums == 1 ? never : may_end).wait(stop);
  };
  behaviour_.on_quotient = [&](const std::stop_token& stop) {
    if (++quotients == 3) never.wait(stop);
  };
  TestEngine engine = make_engine();
  engine.load(kWindow);
  const Ticket first = engine.submit(sealing);
  eventually([&] { return sealing_sums == 1 && quotients == 3; });
  expect_proof_of(window, engine.prove(window));
  EXPECT_THAT(told<TaskReturned>(), testing::SizeIs(2));

  eventually([&] { return sealing_sums == 2 && finished(JobStage::kQuotient) == 4 + 1; });
  const Ticket last = engine.submit(window);
  eventually([&] { return finished(JobStage::kWitness) == 6; });
  may_end.open();
  expect_proof_of(sealing, engine.result_of(first));
  expect_proof_of(window, engine.result_of(last));
  EXPECT_EQ(sealing_sums, 2);
  EXPECT_EQ(quotients, 4 + 2 + 1) << "only the one that was stopped is computed twice";
}

TEST_F(Tasks, AnInterruptedTaskIsReportedAsReturnedEvenIfItReachesItsEnd) {
  Gate is_running;
  std::atomic<int> quotients = 0;
  behaviour_.on_quotient = [&](const std::stop_token& stop) {
    if (++quotients > 1) return;
    is_running.open();
    eventually([&] { return stop.stop_requested(); });
  };
  const Submission sealing = job_for(kFourPartitions);
  const Submission window = job_for(kWindow);
  TestEngine engine = make_engine();
  engine.load(kWindow);
  const Ticket ticket = engine.submit(sealing);
  is_running.wait();
  expect_proof_of(window, engine.prove(window));
  expect_proof_of(sealing, engine.result_of(ticket));
  EXPECT_THAT(told<TaskReturned>(), testing::SizeIs(1));
}

TEST_F(Tasks, ADeviceProvesOnlyItsKinds) {
  std::vector<size_t> devices;
  behaviour_.on_device = [&](size_t device) { devices.push_back(device); };
  const Submission job = job_for(kWindow);
  TestEngine engine =
      make_engine(2, {.kinds_of_device = {{ProofKind::kPorep}, {ProofKind::kWindow}}});
  expect_proof_of(job, engine.prove(job));
  EXPECT_THAT(devices, testing::ElementsAre(1, 1, 1));
  EXPECT_TRUE(engine.health().can_prove(kWindow));
  EXPECT_FALSE(engine.health().circuits.at(kWinning).has_device);
  expect_failure(engine.prove(job_for(kWinning)), ErrorCode::kDevice,
                 "no device in service takes winning");
}

TEST_F(Tasks, AWinningPostPassesATaskThatHoldsTheDevice) {
  behaviour_.has_urgent_lane = true;
  TestEngine engine = make_engine();
  const Submission slow = job_for(kWindow);
  const Submission urgent = job_for(kWinning);
  Gate holding;
  Gate release;
  std::atomic<int> quotients = 0;
  behaviour_.on_quotient = [&](const std::stop_token& stop) {
    if (++quotients > 1) return;
    holding.open();
    release.wait(stop);
  };
  const Ticket held = engine.submit(slow);
  holding.wait();
  expect_proof_of(urgent, engine.prove(urgent));
  release.open();
  expect_proof_of(slow, engine.result_of(held));
}

TEST_F(Tasks, AStopReachesTheRunningTask) {
  std::stop_source source;
  Gate submitted;
  Gate never;
  behaviour_.on_quotient = [&](const std::stop_token& stop) {
    submitted.wait();  // The task can start before `prove` has begun to watch the token.
    source.request_stop();
    EXPECT_TRUE(stop.stop_requested());
    never.wait(stop);
  };
  behaviour_.on_sums = [](size_t) { ADD_FAILURE(); };
  TestEngine engine = make_engine();
  const auto result = wait_for_reply<JobResult>([&](const auto& reply) {
    engine.prove(job_for(kWindow), {}, source.get_token(), reply);
    submitted.open();
  });
  expect_failure(result, ErrorCode::kCancelled, "cancelled");
}

}  // namespace
}  // namespace cuzk
