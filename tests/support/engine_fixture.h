// A fixture for engines with real circuits and fake backends.
#pragma once

#include "engine/engine.h"
#include "filecoin/samples/sample.h"
#include "groth16/proof.h"
#include "support/fake_backend.h"
#include "support/gate.h"
#include "support/manual_clock.h"
#include "support/testing.h"

namespace cuzk {

// An engine with calls that block. When one returns, the subscriber has had its events.
class TestEngine : public Engine {
 public:
  using Engine::Engine;
  using Engine::prove;

  JobResult prove(const Submission& job, const std::stop_token& stop = {}) {
    return blocking<JobResult>([&](const auto& reply) { prove(job, {}, stop, reply); });
  }
  JobResult result_of(const Ticket& ticket) {
    return blocking<std::optional<JobResult>>(
               [&](const auto& reply) { await(ticket.handle, {}, {}, reply); })
        .value();
  }
  // Whether the key was loaded already.
  bool load(CircuitId id, const std::stop_token& stop = {}) {
    return blocking<bool>([&](const auto& reply) { preload(id, stop, reply); });
  }
  void load_on(size_t devices, CircuitId id) {
    load(id);
    eventually([&] { return copies_of(id) == devices; });
  }
  std::optional<uint64_t> unload(CircuitId id) {
    return blocking<std::optional<uint64_t>>([&](const auto& reply) { evict(id, {}, reply); });
  }
  size_t copies_of(CircuitId id) {
    for (const KeyStatus& key : status().keys) {
      if (key.circuit == id) return key.copies;
    }
    return 0;
  }
  bool is_idle() { return counts().unfinished.empty(); }

 private:
  template <class T, class Start>
  T blocking(const Start& start) {
    const std::shared_ptr<void> on_leaving(nullptr, [this](void*) { flush_events(); });
    return wait_for_reply<T>(start);
  }
};

class EngineTest : public testing::Test {
 protected:
  static constexpr CircuitId kWindow{ProofKind::kWindow, SectorSize::k2KiB};
  static constexpr CircuitId kWinning{ProofKind::kWinning, SectorSize::k2KiB};
  static constexpr CircuitId kFourPartitions{ProofKind::kSnap, SectorSize::k8MiB};

  // Its time stands still until the test moves `clock_`.
  TestEngine make_engine(size_t devices = 1, const EngineLimits& limits = {}) {
    return make_engine(fake_backends(behaviour_, devices), limits);
  }
  TestEngine make_engine(std::vector<std::unique_ptr<Backend>> backends,
                         const EngineLimits& limits = {}) {
    const auto subscriber = [this](const Event& event) {
      on_event_(event);
      const std::lock_guard lock(events_mutex_);
      events_.push_back(event);
    };
    return {{folder_.path(), true}, std::move(backends), pool_, subscriber, limits, clock_};
  }

  // The events of one type so far, of every engine that this test has made.
  template <class Kind>
  std::vector<Kind> told() {
    const std::lock_guard lock(events_mutex_);
    std::vector<Kind> found;
    for (const Event& event : events_) {
      if (const auto* one = std::get_if<Kind>(&event)) found.push_back(*one);
    }
    return found;
  }
  template <class Kind, class Field>
  std::vector<Field> told(Field Kind::*field) {
    std::vector<Field> found;
    for (const Kind& event : told<Kind>()) found.push_back(event.*field);
    return found;
  }
  size_t finished(JobStage stage) {
    return std::ranges::count(told<StageFinished>(), stage, &StageFinished::stage);
  }
  template <class Kind>
  void await_events(size_t count = 1) {
    eventually([&] { return told<Kind>().size() >= count; });
  }
  void forget_events() {
    const std::lock_guard lock(events_mutex_);
    events_.clear();
  }

  // Moves the clock on, a quarter of a second at a time, until the condition holds.
  template <class Condition>
  void run_clock_until(const Condition& holds) {
    eventually([&] { return holds() || (clock_.advance(Milliseconds(250)), false); });
  }

  std::filesystem::path path_of(CircuitId id, const char* extension) const {
    return folder_ / (key_stem(id) + extension);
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
  ManualClock clock_;
  FakeBehaviour behaviour_;
  Subscriber on_event_ = [](const Event&) {};
  std::map<CircuitId, VerifyingKey> keys_;

 private:
  std::mutex events_mutex_;
  std::vector<Event> events_;
};

}  // namespace cuzk
