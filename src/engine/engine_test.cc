#include "engine/engine.h"

#include <future>
#include <set>

#include "filecoin/sample.h"
#include "groth16/proof.h"
#include "support/fake_backend.h"
#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr CircuitId kWindow{ProofKind::kWindow, SectorSize::k2KiB};
constexpr CircuitId kFourPartitions{ProofKind::kSnap, SectorSize::k8MiB};

class Proving : public testing::Test {
 protected:
  Engine make_engine(size_t devices = 1) {
    return {{folder_.path(), true},
            fake_backends(behaviour_, devices),
            pool_,
            [this](const Event& event) { on_event_(event); }};
  }

  // Its key is written if it is not there yet.
  Job job_for(CircuitId id, uint64_t seed = 1) {
    if (!keys_.contains(id)) keys_[id] = write_fake_key(folder_.path(), id);
    return {.name = "one name for all", .request = make_sample(id, {.seed = seed}, pool_)};
  }

  void expect_proof_of(const Job& job, const JobResult& result) {
    ASSERT_FALSE(result.error) << result.error->what();
    const Statement statement = read_statement(job.request, pool_);
    ASSERT_EQ(result.proof.size(), statement.public_inputs.size() * sizeof(Proof));
    for (size_t i = 0; i < statement.public_inputs.size(); ++i) {
      Proof proof;
      std::copy_n(&result.proof[i * proof.size()], proof.size(), proof.begin());
      EXPECT_TRUE(verify_proof(keys_.at(statement.id), proof, statement.public_inputs[i], pool_));
    }
  }

  static void expect_failure(const JobResult& result, ErrorCode code, const std::string& text) {
    ASSERT_TRUE(result.error);
    EXPECT_EQ(result.error->code(), code);
    EXPECT_THAT(result.error->what(), HasSubstr(text));
    EXPECT_TRUE(result.proof.empty());
  }

  TempDir folder_;
  ThreadPool pool_{2};
  FakeBehaviour behaviour_;
  Subscriber on_event_ = [](const Event&) {};
  std::map<CircuitId, VerifyingKey> keys_;
};

TEST_F(Proving, EveryKindTakesTheSamePath) {
  Engine engine = make_engine();
  for (const ProofKind kind : kProofKinds) {
    const Job job = job_for({kind, SectorSize::k2KiB});
    expect_proof_of(job, engine.prove(job));
  }
}

TEST_F(Proving, PartitionsHaveAQuotientEachAndShareOneSum) {
  std::vector<size_t> batches;
  behaviour_.on_sums = [&](size_t witnesses) { batches.push_back(witnesses); };
  const Job job = job_for(kFourPartitions);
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
  const Job job = job_for(kFourPartitions);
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
  std::vector<Job> jobs;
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

TEST_F(Proving, BadInputNeverReachesTheDevice) {
  behaviour_.on_quotient = [](const std::stop_token&) { ADD_FAILURE(); };
  Engine engine = make_engine();
  Job job = job_for(kWindow);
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
  Job job = job_for(kWindow);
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
}

TEST_F(Proving, ABadLastPartitionFailsTheJobWhileItsOthersRun) {
  Gate never;
  behaviour_.on_quotient = [&](const std::stop_token& stop) { never.wait(stop); };
  Job job = job_for(kFourPartitions);
  std::string& element = job.request.vanilla_proofs.back();
  element[element.size() - 40] ^= 1;  // The last path's last sibling.
  expect_failure(make_engine().prove(job), ErrorCode::kInvalidInput, "vanilla_proofs[3]");
}

TEST_F(Proving, AWrongProofNeverLeaves) {
  behaviour_.miscalculates = true;
  expect_failure(make_engine().prove(job_for(kWindow)), ErrorCode::kInternal,
                 "partition 0 does not verify");
}

TEST_F(Proving, ADeviceErrorFailsOneJob) {
  Engine engine = make_engine();
  const Job job = job_for(kWindow);
  behaviour_.on_sums = [](size_t) { fail(ErrorCode::kDevice, "it broke"); };
  expect_failure(engine.prove(job), ErrorCode::kDevice, "it broke");
  behaviour_.on_sums = [](size_t) { throw std::bad_alloc(); };
  expect_failure(engine.prove(job), ErrorCode::kOutOfMemory, "host memory");
  behaviour_.on_sums = nullptr;
  expect_proof_of(job, engine.prove(job));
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
