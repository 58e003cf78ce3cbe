#include <set>

#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using Proving = EngineTest;

TEST_F(Proving, EveryKindTakesTheSamePath) {
  Engine engine = make_engine();
  for (const ProofKind kind : kProofKinds) {
    const Submission job = job_for({kind, SectorSize::k2KiB});
    expect_proof_of(job, engine.prove(job));
  }
}

TEST_F(Proving, PartitionsHaveAQuotientEachAndShareOneSum) {
  std::vector<size_t> batches;
  behaviour_.on_sums = [&](size_t witnesses) { batches.push_back(witnesses); };
  const Submission job = job_for(kFourPartitions);
  const JobResult result = make_engine(2).prove(job);
  expect_proof_of(job, result);
  EXPECT_THAT(batches, ElementsAre(4));
  // The fake backend books a millisecond for each quotient.
  EXPECT_EQ(result.times.backend.by_stage[static_cast<size_t>(Stage::kNtt)].count(), 4);
}

TEST_F(Proving, TheDeviceStartsOnTheFirstWitness) {
  Gate device_started;
  behaviour_.on_quotient = [&](const std::stop_token&) { device_started.open(); };
  on_event_ = [&](const Event& event) {
    const auto* finished = std::get_if<StageFinished>(&event);
    if (finished != nullptr && finished->stage == JobStage::kWitness && finished->partition == 1) {
      device_started.wait();
    }
  };
  const Submission job = job_for(kFourPartitions);
  expect_proof_of(job, make_engine().prove(job));
}

TEST_F(Proving, EachStageIsReportedOnceAndAddsUpInTheResult) {
  std::mutex mutex;
  std::multiset<JobStage> stages;
  JobTimes reported;
  on_event_ = [&](const Event& event) {
    const std::lock_guard lock(mutex);
    if (const auto* finished = std::get_if<StageFinished>(&event)) {
      stages.insert(finished->stage);
      reported[finished->stage] += finished->time;
    }
  };
  const JobResult result = make_engine().prove(job_for(kWindow));
  using enum JobStage;
  EXPECT_THAT(stages, ElementsAre(kRead, kKey, kQueue, kWitness, kQuotient, kSums, kVerify));
  EXPECT_EQ(result.times.by_stage, reported.by_stage);
}

TEST_F(Proving, JobsThatShareANameGetTheirOwnIdsAndProofs) {
  Engine engine = make_engine(2);
  std::vector<Submission> jobs;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    jobs.push_back(job_for(kWindow, seed));
    jobs.back().priority = static_cast<Priority>(seed % 3);
  }
  std::vector<std::future<JobResult>> results(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    results[i] = std::async(std::launch::async, [&, i] { return engine.prove(jobs[i]); });
  }
  std::set<JobId> ids;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const JobResult result = results[i].get();
    expect_proof_of(jobs[i], result);
    ids.insert(result.id);
  }
  EXPECT_EQ(ids.size(), jobs.size());
}

TEST_F(Proving, EqualJobsFinishInTheOrderTheyCameHoweverSlowTheFirstIsToRead) {
  constexpr JobId kJobs = 5;
  std::mutex mutex;
  std::vector<JobId> finished;
  Gate last_is_read;
  on_event_ = [&](const Event& event) {
    const auto* stage = std::get_if<StageFinished>(&event);
    if (stage != nullptr && stage->id == kJobs) last_is_read.open();
    if (stage != nullptr && stage->id == 1) last_is_read.wait();
    const std::lock_guard lock(mutex);
    if (const auto* job = std::get_if<JobFinished>(&event)) finished.push_back(job->result.id);
  };
  const Submission job = job_for(kWindow);
  Engine engine = make_engine(3);
  for (JobId id = 1; id <= kJobs; ++id) engine.submit(job);
  engine.jobs().drain(std::chrono::minutes(1));
  EXPECT_THAT(finished, ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(Proving, AJobThatWaitsForAnOlderOneDoesNotHoldTheKeyThatItNeeds) {
  Gate second_is_read;
  Gate evicted;
  on_event_ = [&](const Event& event) {
    const auto* stage = std::get_if<StageFinished>(&event);
    if (stage != nullptr && stage->id == 2) second_is_read.open();
    if (stage != nullptr && stage->id == 1) evicted.wait();
  };
  const Submission job = job_for(kWindow);
  Engine engine = make_engine();
  engine.keys().acquire(kWindow, {});
  const std::array tickets = {engine.submit(job), engine.submit(job)};
  second_is_read.wait();
  sleep_for(std::chrono::milliseconds(50), {});
  EXPECT_EQ(engine.keys().status().at(0).users, 0);
  engine.keys().discard(kWindow);
  evicted.open();
  for (const Ticket& ticket : tickets) {
    expect_proof_of(
        job,
        engine.jobs().await(ticket.handle, std::chrono::seconds(30), {}).value_or(JobResult{}));
  }
}

TEST_F(Proving, BadInputNeverReachesTheDevice) {
  behaviour_.on_quotient = [](const std::stop_token&) { ADD_FAILURE(); };
  Engine engine = make_engine();
  Submission job = job_for(kWindow);
  const std::string& element = job.request.vanilla_proofs[1];
  const auto sector = load_little_endian<uint64_t>(as_bytes(element).data());
  job.request.vanilla_proofs[1][element.size() - 104] ^= 1;  // The last path's last sibling.
  expect_failure(engine.prove(job), ErrorCode::kInvalidInput,
                 concat("faulty sectors: [", sector, "]"));
  job.request.randomness.pop_back();
  expect_failure(engine.prove(job), ErrorCode::kInvalidInput, "randomness");
}

TEST_F(Proving, AnOutlineThatTheDeviceRefusesStillNamesItsSector) {
  behaviour_.prefers_outline = true;
  Engine engine = make_engine();
  Submission job = job_for(kWindow);
  expect_proof_of(job, engine.prove(job));

  std::string& element = job.request.vanilla_proofs[1];
  const auto sector = load_little_endian<uint64_t>(as_bytes(element).data());
  element[element.size() - 104] ^= 1;
  bool reached_device = false;
  behaviour_.on_quotient = [&](const std::stop_token&) {
    reached_device = true;
    fail(ErrorCode::kInvalidInput, "a row is broken");
  };
  expect_failure(engine.prove(job), ErrorCode::kInvalidInput,
                 concat("faulty sectors: [", sector, "]"));
  EXPECT_TRUE(reached_device);
  expect_failure(
      make_engine(1, {.host_bytes = Witness::bytes_for(record_circuit(kWindow))}).prove(job),
      ErrorCode::kInvalidInput, "a row is broken. To name the faulty sectors, this proof needs");
}

TEST_F(Proving, AJobThatOutlastsTheGraceIsToldSo) {
  Gate never;
  behaviour_.on_quotient = [&](const std::stop_token& stop) { never.wait(stop); };
  Engine engine = make_engine();
  const std::string handle = engine.submit(job_for(kWindow)).handle;
  engine.jobs().drain({});
  expect_failure(engine.jobs().await(handle, {}, {}).value_or(JobResult{}), ErrorCode::kCancelled,
                 "daemon.shutdown_grace");
}

TEST_F(Proving, ABadLastPartitionFailsTheJobWhileItsOthersRun) {
  Gate never;
  behaviour_.on_quotient = [&](const std::stop_token& stop) { never.wait(stop); };
  Submission job = job_for(kFourPartitions);
  std::string& element = job.request.vanilla_proofs.back();
  element[element.size() - 40] ^= 1;  // The last path's last sibling.
  expect_failure(make_engine().prove(job), ErrorCode::kInvalidInput, "vanilla_proofs[3]");
}

TEST_F(Proving, AWinningPostPassesATaskThatHoldsTheDevice) {
  behaviour_.has_urgent_lane = true;
  Engine engine = make_engine();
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
  auto held = std::async(std::launch::async, [&] { return engine.prove(slow); });
  holding.wait();
  expect_proof_of(urgent, engine.prove(urgent));
  release.open();
  expect_proof_of(slow, held.get());
}

TEST_F(Proving, ACrowdWithCancelledAndMalformedJobsIsAllAnswered) {
  constexpr size_t kCallers = 16;
  constexpr size_t kEach = 5;
  behaviour_.room = 1;
  Engine engine = make_engine(2, {.host_bytes = 4 << 20});
  const std::array jobs = {job_for(kWindow, 1), job_for(kWindow, 2),
                           job_for({ProofKind::kWindow, SectorSize::k8MiB})};
  ThreadPool(kCallers).for_each(kCallers * kEach, [&](size_t i) {
    Submission job = jobs[i % jobs.size()];
    job.name = concat("job ", i);
    const bool malformed = i % 7 == 0;
    const bool cancelled = i % 5 == 0 && !malformed;
    if (malformed) job.request.vanilla_proofs[0].resize(3);
    const std::string handle = engine.submit(job).handle;
    if (cancelled) engine.jobs().cancel(handle);
    if (i % 11 == 0) engine.keys().evict(kWindow, {});
    const JobResult result = engine.jobs().await(handle, {}, {}).value_or(JobResult{});
    if (malformed) return expect_failure(result, ErrorCode::kInvalidInput, "vanilla_proofs[0]");
    if (cancelled && result.error) return expect_failure(result, ErrorCode::kCancelled, "");
    expect_proof_of(job, result);
  });
  const EngineStatus status = engine.status();
  EXPECT_TRUE(status.jobs.unfinished.empty());
  EXPECT_EQ(status.jobs.failed(), divide_up(kCallers * kEach, 7));
  for (const KeyStatus& key : status.keys) EXPECT_EQ(key.users, 0);
}

TEST_F(Proving, AStopReachesTheRunningTask) {
  std::stop_source source;
  Gate never;
  behaviour_.on_quotient = [&](const std::stop_token& stop) {
    source.request_stop();
    EXPECT_TRUE(stop.stop_requested());
    never.wait(stop);
  };
  behaviour_.on_sums = [](size_t) { ADD_FAILURE(); };
  expect_failure(make_engine().prove(job_for(kWindow), source.get_token()), ErrorCode::kCancelled,
                 "cancelled");
}

}  // namespace
}  // namespace cuzk
