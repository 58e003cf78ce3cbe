// A job from its arrival to its answer.
#include <set>

#include "prover/statement_bytes.h"
#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using Proving = EngineTest;

TEST_F(Proving, EveryKindTakesTheSamePath) {
  TestEngine engine = make_engine();
  for (const ProofKind kind : kProofKinds) {
    const Submission job = job_for({kind, SectorSize::k2KiB});
    expect_proof_of(job, engine.prove(job));
  }
}

TEST_F(Proving, AHeldRequestCountsInTheBudgetAndComesWithItsJobsFailure) {
  Submission job = job_for(kWindow);
  job.request.miner_id = 1000;
  std::array<uint64_t, 2> granted{};
  for (const bool holds : {false, true}) {
    TestEngine engine = make_engine(1, {.holds_requests = holds});
    behaviour_.on_task = [&](size_t) { granted.at(holds) = engine.admission().granted_bytes(); };
    expect_proof_of(job, engine.prove(job));
    Submission bad = job;
    bad.request.randomness.clear();
    expect_failure(engine.prove(bad), ErrorCode::kInvalidInput, "randomness");
    eventually([&] { return engine.admission().granted_bytes() == 0; });
  }
  EXPECT_EQ(granted[1] - granted[0], payload_bytes(job.request));
  const std::vector<JobFinished> ends = told<JobFinished>();
  ASSERT_EQ(ends.size(), 4);
  EXPECT_FALSE(ends[0].request || ends[1].request || ends[2].request);
  ASSERT_TRUE(ends[3].request);
  EXPECT_EQ(ends[3].request->vanilla_proofs, job.request.vanilla_proofs);
  EXPECT_EQ(ends[3].origin.miner, 1000);
  EXPECT_EQ(ends[3].origin.sectors.size(), job.request.vanilla_proofs.size());
}

TEST_F(Proving, EachStageIsReportedOnceAndAddsUpInTheResult) {
  const JobResult result = make_engine().prove(job_for(kWindow));
  std::multiset<JobStage> stages;
  JobTimes reported;
  for (const StageFinished& finished : told<StageFinished>()) {
    stages.insert(finished.stage);
    reported[finished.stage] += finished.time;
  }
  using enum JobStage;
  EXPECT_THAT(stages, ElementsAre(kRead, kKey, kQueue, kWitness, kQuotient, kSums, kVerify));
  EXPECT_EQ(result.times.by_stage, reported.by_stage);
}

TEST_F(Proving, WaitingJobsHoldNoThreadAndGiveTheirMemoryBack) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const Submission job = job_for(kWindow);
  write_file(path_of(kWindow, ".params.aria2"), "");
  TestEngine engine = make_engine();
  const auto before = threads();
  std::vector<Ticket> tickets(120);
  for (Ticket& ticket : tickets) ticket = engine.submit(job);
  await_events<JobRead>(tickets.size());
  EXPECT_LT(threads(), before + 5);
  EXPECT_GT(engine.status().host_bytes, 0);
  for (const Ticket& ticket : tickets) EXPECT_TRUE(engine.cancel(ticket.handle));
  EXPECT_EQ(engine.status().host_bytes, 0);
}

TEST_F(Proving, TheStatusSaysWhatQueuedJobsWaitFor) {
  const Submission job = job_for(kWindow);
  const uint64_t witness = Witness::bytes_for(record_circuit(kWindow));
  // The device holds the first job. A second starts if it has memory, and a third never does.
  for (const auto& [host_bytes, wait, queued] :
       {std::tuple(UINT64_MAX, Wait::kForDevice, 1), {2 * witness, Wait::kForMemory, 2}}) {
    Gate release;
    behaviour_.on_task = [&](size_t) { release.wait(); };
    write_file(path_of(kWindow, ".params.aria2"), "");
    // The first round may have moved the clock so far that a file of today would count as old.
    last_write_time(path_of(kWindow, ".params.aria2"), clock_.date());
    TestEngine engine = make_engine(1, {.host_bytes = host_bytes});
    const auto shows = [&](size_t jobs, Wait reason) {
      const JobCounts::Queued now = engine.counts().queued[kWindow];
      return now.jobs == jobs && now.first_waits_for == reason;
    };
    for (int i = 0; i < 3; ++i) engine.submit(job);
    eventually([&] { return shows(3, Wait::kForKey); });
    remove(path_of(kWindow, ".params.aria2"));
    run_clock_until([&, jobs = queued, reason = wait] { return shows(jobs, reason); });
    release.open();
    eventually([&] { return engine.is_idle(); });
    EXPECT_EQ(engine.counts().completed(), 3);
    EXPECT_TRUE(engine.counts().queued.empty());
  }
}

TEST_F(Proving, ASubscriberThatNeverReturnsDelaysNoProof) {
  Gate release;
  on_event_ = [&](const Event&) { release.wait(); };
  const Submission job = job_for(kWindow);
  TestEngine engine = make_engine();
  expect_proof_of(
      job, wait_for_reply<JobResult>([&](const auto& reply) { engine.prove(job, {}, {}, reply); }));
  EXPECT_THAT(told<JobAccepted>(), testing::IsEmpty());
  release.open();
}

TEST_F(Proving, JobsThatShareANameGetTheirOwnIdsAndProofs) {
  TestEngine engine = make_engine(2);
  std::vector<Submission> jobs;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    jobs.push_back(job_for(kWindow, seed));
    jobs.back().priority = static_cast<Priority>(seed % 3);
  }
  std::vector<Ticket> tickets(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) tickets[i] = engine.submit(jobs[i]);
  std::set<JobId> ids;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const JobResult result = engine.result_of(tickets[i]);
    expect_proof_of(jobs[i], result);
    ids.insert(result.id);
  }
  EXPECT_EQ(ids.size(), jobs.size());
}

TEST_F(Proving, EqualJobsFinishInOrderUnlessTheFirstIsASecondLate) {
  for (const bool is_late : {false, true}) {
    forget_events();
    Gate holding;
    Gate release;
    std::atomic<int> tasks = 0;
    const Submission job = job_for(kWindow);
    behaviour_.on_quotient = [&](const std::stop_token&) {
      if (++tasks > 1) return;
      holding.open();
      release.wait();
    };
    TestEngine engine = make_engine(2);
    engine.load_on(2, kWindow);
    const Ticket first = engine.submit(job);
    holding.wait();
    const Ticket second = engine.submit(job);
    eventually([&] { return finished(JobStage::kVerify) == 1; });
    EXPECT_EQ(engine.counts().completed(), 0);
    if (is_late) run_clock_until([&] { return engine.counts().completed() == 1; });
    release.open();
    for (const Ticket& ticket : {first, second}) expect_proof_of(job, engine.result_of(ticket));
    EXPECT_EQ(told<JobFinished>().at(0).result.id, is_late ? second.id : first.id);
  }
}

TEST_F(Proving, BadInputNeverReachesTheDevice) {
  behaviour_.on_quotient = [](const std::stop_token&) { ADD_FAILURE(); };
  TestEngine engine = make_engine();
  Submission job = job_for(kWindow);
  const std::string& element = job.request.vanilla_proofs[1];
  const auto sector = load_little_endian<uint64_t>(as_bytes(element).data());
  job.request.vanilla_proofs[1][element.size() - 104] ^= 1;  // The last path's last sibling.
  const JobResult result = engine.prove(job);
  expect_failure(result, ErrorCode::kInvalidInput, concat("faulty sectors: [", sector, "]"));
  EXPECT_THAT(result.faulty_sectors,
              ElementsAre(testing::Pair(sector, testing::HasSubstr("does not lead to"))));
  job.request.randomness.pop_back();
  expect_failure(engine.prove(job), ErrorCode::kInvalidInput, "randomness");
}

TEST_F(Proving, AnOutlineThatTheDeviceRefusesStillNamesItsSector) {
  behaviour_.prefers_outline = true;
  TestEngine engine = make_engine();
  Submission job = job_for(kWindow);
  expect_proof_of(job, engine.prove(job));

  std::string& element = job.request.vanilla_proofs[1];
  const auto sector = load_little_endian<uint64_t>(as_bytes(element).data());
  element[element.size() - 104] ^= 1;
  std::atomic<bool> reached_device = false;
  behaviour_.on_quotient = [&](const std::stop_token&) {
    reached_device = true;
    fail(ErrorCode::kInvalidInput, "a row is broken");
  };
  expect_failure(engine.prove(job), ErrorCode::kInvalidInput,
                 concat("faulty sectors: [", sector, "]"));
  EXPECT_TRUE(reached_device);
}

TEST_F(Proving, WithNoRoomForAWholeWitnessItTakesTwoDevicesToBlameTheInput) {
  behaviour_.prefers_outline = true;
  behaviour_.on_task = [](size_t) { fail(ErrorCode::kInvalidInput, "a row is broken"); };
  const Submission job = job_for(kWindow);
  const auto result_with = [&](size_t devices) {
    TestEngine engine =
        make_engine(devices, {.host_bytes = Witness::bytes_for(record_circuit(kWindow))});
    engine.load_on(devices, kWindow);
    return engine.prove(job);
  };
  const std::string cause = "a row is broken. To name the faulty sectors, this proof needs";
  const JobResult of_one = result_with(1);
  expect_failure(of_one, ErrorCode::kDevice, cause);
  expect_failure(of_one, ErrorCode::kDevice, "either the input or that device may be at fault");
  expect_failure(result_with(2), ErrorCode::kInvalidInput, cause);
}

TEST_F(Proving, AJobThatOutlastsTheGraceIsToldSo) {
  Gate never;
  behaviour_.on_quotient = [&](const std::stop_token& stop) { never.wait(stop); };
  TestEngine engine = make_engine();
  const Ticket ticket = engine.submit(job_for(kWindow));
  engine.drain({});
  expect_failure(engine.result_of(ticket), ErrorCode::kStopping, "daemon.shutdown_grace");
}

TEST_F(Proving, ABadLastPartitionFailsTheJobWhileItsOthersRun) {
  Gate never;
  behaviour_.on_quotient = [&](const std::stop_token& stop) { never.wait(stop); };
  Submission job = job_for(kFourPartitions);
  std::string& element = job.request.vanilla_proofs.back();
  element[element.size() - 40] ^= 1;  // The last path's last sibling.
  expect_failure(make_engine().prove(job), ErrorCode::kInvalidInput, "vanilla_proofs[3]");
}

TEST_F(Proving, ACrowdWithCancelledAndMalformedJobsIsAllAnswered) {
  constexpr size_t kCallers = 16;
  constexpr size_t kEach = 5;
  behaviour_.room = 1;
  // The clock races for as long as the crowd takes, so results must not expire by their age.
  TestEngine engine =
      make_engine(2, {.board = {.result_age = Milliseconds::max()}, .host_bytes = 4 << 20});
  const std::array jobs = {job_for(kWindow, 1), job_for(kWindow, 2),
                           job_for({ProofKind::kWindow, SectorSize::k8MiB})};
  const std::jthread time([&](const std::stop_token& stop) {
    while (sleep_for(Milliseconds(1), stop)) clock_.advance(Milliseconds(250));
  });
  ThreadPool(kCallers).for_each(kCallers * kEach, [&](size_t i) {
    Submission job = jobs[i % jobs.size()];
    job.name = concat("job ", i);
    const bool malformed = i % 7 == 0;
    const bool cancelled = i % 5 == 0 && !malformed;
    if (malformed) job.request.vanilla_proofs[0].resize(3);
    const Ticket ticket = engine.submit(job);
    if (cancelled) engine.cancel(ticket.handle);
    if (i % 11 == 0) engine.unload(kWindow);
    const JobResult result = engine.result_of(ticket);
    if (malformed) return expect_failure(result, ErrorCode::kInvalidInput, "vanilla_proofs[0]");
    if (cancelled && result.error) return expect_failure(result, ErrorCode::kCancelled, "");
    expect_proof_of(job, result);
  });
  const EngineStatus status = engine.status();
  EXPECT_TRUE(status.jobs.unfinished.empty());
  EXPECT_EQ(status.jobs.failed(), divide_up(kCallers * kEach, 7));
  for (const KeyStatus& key : status.keys) EXPECT_EQ(key.users, 0);
}

}  // namespace
}  // namespace cuzk
