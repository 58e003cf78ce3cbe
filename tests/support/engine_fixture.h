// A fixture for engines with real circuits and fake backends.
#pragma once

#include "engine/engine.h"
#include "filecoin/samples/sample.h"
#include "groth16/proof.h"
#include "support/fake_backend.h"
#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {

class EngineTest : public testing::Test {
 protected:
  static constexpr CircuitId kWindow{ProofKind::kWindow, SectorSize::k2KiB};
  static constexpr CircuitId kWinning{ProofKind::kWinning, SectorSize::k2KiB};
  static constexpr CircuitId kFourPartitions{ProofKind::kSnap, SectorSize::k8MiB};

  Engine make_engine(size_t devices = 1, const EngineLimits& limits = {}) {
    return {{folder_.path(), true},
            fake_backends(behaviour_, devices),
            pool_,
            [this](const Event& event) { on_event_(event); },
            limits};
  }

  // Its key is written if it is not there yet.
  Submission job_for(CircuitId id, uint64_t seed = 1) {
    if (!keys_.contains(id)) keys_[id] = write_fake_key(folder_.path(), id);
    return {.name = "one name for all", .request = make_sample(id, {.seed = seed}, pool_)};
  }

  void expect_proof_of(const Submission& job, const JobResult& result) {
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
    EXPECT_THAT(result.error->what(), testing::HasSubstr(text));
    EXPECT_TRUE(result.proof.empty());
  }

  TempDir folder_;
  ThreadPool pool_{2};
  FakeBehaviour behaviour_;
  Subscriber on_event_ = [](const Event&) {};
  std::map<CircuitId, VerifyingKey> keys_;
};

}  // namespace cuzk
