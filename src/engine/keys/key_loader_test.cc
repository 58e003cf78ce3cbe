// Loading, sharing and evicting keys, as the engine's callers see it.
#include "filecoin/published_keys.h"
#include "groth16/keys/prepared_file.h"
#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr CircuitId kA{ProofKind::kWindow, SectorSize::k2KiB};
constexpr CircuitId kB{ProofKind::kWindow, SectorSize::k512MiB};
constexpr CircuitId kC{ProofKind::kWindow, SectorSize::k8MiB};

class Keys : public EngineTest {
 protected:
  Keys() {
    for (const CircuitId id : {kA, kB, kC}) keys_[id] = write_fake_key(folder_.path(), id);
  }

  std::future<bool> load_later(CircuitId id, const std::stop_token& stop = {}) {
    return std::async(std::launch::async, [=, this] { return engine_.load(id, stop); });
  }
  std::vector<CircuitId> evicted() { return told(&KeyEvicted::circuit); }

  // Returns once the job's first task is on the device, where it stays until `release_` opens.
  Ticket hold(CircuitId id) {
    behaviour_.on_quotient = [this](const std::stop_token&) {
      holding_.open();
      release_.wait();
    };
    Ticket ticket = engine_.submit(job_for(id));
    holding_.wait();
    return ticket;
  }
  // The first load stays on the device until `release_` opens.
  void hold_first_load() {
    behaviour_.on_load = [this](const std::stop_token&) {
      if (++loads_ > 1) return;
      holding_.open();
      release_.wait();
    };
  }

  Gate holding_;
  Gate release_;
  std::atomic<int> loads_ = 0;
  TestEngine engine_ = make_engine();
};

TEST_F(Keys, ATestKeyIsRefusedUnlessAllowed) {
  TestEngine strict({.folder = folder_.path()}, fake_backends(behaviour_), pool_, on_event_);
  const auto load = [&] { strict.load(kA); };
  EXPECT_THAT(load, FailsWith(ErrorCode::kKey, key_stem(kA) + ".vk is not the published key"));
  EXPECT_THAT(load, FailsWith(ErrorCode::kKey, std::string(published_key(kA).vk_digest)));
}

TEST_F(Keys, AFailedLoadEvictsNothingAndIsTriedAgain) {
  behaviour_.room = 1;
  engine_.load(kB);
  const auto expect_failure_that_names = [&](const char* extension) {
    std::future<bool> load = load_later(kA);
    run_clock_until([&] { return load.wait_for(Milliseconds(0)) == std::future_status::ready; });
    EXPECT_THAT([&] { load.get(); }, FailsWith(ErrorCode::kKey, path_of(kA, extension)));
  };
  remove(path_of(kA, ".vk"));
  expect_failure_that_names(".vk");
  write_fake_key(folder_.path(), kA);
  resize_file(path_of(kA, ".params"), 5000);
  expect_failure_that_names(".params");
  EXPECT_THAT(evicted(), IsEmpty());
  write_fake_key(folder_.path(), kA);
  EXPECT_FALSE(engine_.load(kA));
}

TEST_F(Keys, TheLongestIdleGoesFirst) {
  behaviour_.room = 2;
  for (const CircuitId id : {kA, kB}) EXPECT_FALSE(engine_.load(id));
  EXPECT_TRUE(engine_.load(kA));
  engine_.load(kC);
  EXPECT_THAT(evicted(), ElementsAre(kB));
  engine_.load(kB);
  EXPECT_THAT(evicted(), ElementsAre(kB, kA));
}

TEST_F(Keys, OneInUseStaysWhileIdleOnesGo) {
  behaviour_.room = 1;
  hold(kA);
  engine_.load(kB);
  engine_.load(kC);
  EXPECT_THAT(evicted(), ElementsAre(kB));
  release_.open();
}

TEST_F(Keys, ALoadThatNeedsTheRoomWaitsForIt) {
  behaviour_.room = 1;
  behaviour_.needs_room = true;
  const Ticket ticket = hold(kA);
  std::future<bool> waiting = load_later(kB);
  await_events<KeyWaitsForRoom>();
  release_.open();
  EXPECT_FALSE(engine_.result_of(ticket).error);
  run_clock_until([&] { return engine_.copies_of(kB) == 1; });
  EXPECT_FALSE(waiting.get());
  EXPECT_THAT(evicted(), ElementsAre(kA));
}

TEST_F(Keys, APostTakesTheRoomOfASealingKeyBetweenTwoTasks) {
  constexpr CircuitId kSealing{ProofKind::kSnap, SectorSize::k2KiB};
  behaviour_.room = 1;
  behaviour_.needs_room = true;
  const Ticket sealing = hold(kSealing);
  const Ticket post = engine_.submit(job_for(kA));
  await_events<KeyWaitsForRoom>();
  release_.open();
  run_clock_until([&] { return engine_.is_idle(); });
  expect_proof_of(job_for(kA), engine_.result_of(post));
  expect_proof_of(job_for(kSealing), engine_.result_of(sealing));
  EXPECT_EQ(told<JobFinished>().at(0).result.id, post.id);
  EXPECT_THAT(evicted(), ElementsAre(kSealing, kA));
}

TEST_F(Keys, OneThatCanNeverFitFails) {
  behaviour_.room = 0;
  behaviour_.needs_room = true;
  EXPECT_THAT([&] { engine_.load(kA); }, FailsWith(ErrorCode::kOutOfMemory, "no room"));
  EXPECT_FALSE(engine_.health().can_prove(kA));
  EXPECT_TRUE(engine_.health().circuits.at(kA).has_usable_key());
}

TEST_F(Keys, ALoadIsSharedAndHoldsUpNoOtherKey) {
  engine_.load(kA);
  hold_first_load();
  std::future<bool> first = load_later(kB);
  holding_.wait();
  std::future<bool> second = load_later(kB);
  EXPECT_TRUE(engine_.load(kA));
  EXPECT_FALSE(engine_.load(kC));
  EXPECT_EQ(engine_.health().circuits.at(kB).state, KeyState::kLoading);
  release_.open();
  EXPECT_FALSE(first.get());
  second.get();
  EXPECT_EQ(loads_, 2);
}

TEST_F(Keys, AWinningPostKeyNeitherWaitsForAnothersLoadNorGivesWay) {
  write_fake_key(folder_.path(), kWinning);
  behaviour_.room = 1;
  hold_first_load();
  std::future<bool> slow = load_later(kA);
  holding_.wait();
  engine_.load(kWinning);
  release_.open();
  slow.get();
  engine_.load(kB);
  EXPECT_THAT(evicted(), ElementsAre(kA));
}

TEST_F(Keys, AnEvictedKeyOutlastsItsJobsAndIsThenLoadedAfresh) {
  const Ticket ticket = hold(kA);
  std::atomic<uint64_t> freed = 0;
  engine_.evict(kA, {}, [&](auto outcome) { freed = outcome.value().value_or(1); });
  const Ticket next = engine_.submit(job_for(kA));
  await_events<JobRead>(2);
  EXPECT_EQ(engine_.status().keys.at(0).users, 1);
  EXPECT_THAT(evicted(), IsEmpty());
  release_.open();
  for (const Ticket& one : {ticket, next}) EXPECT_FALSE(engine_.result_of(one).error);
  eventually([&] { return freed == FakeBackend::kKeyBytes; });
  EXPECT_THAT(told(&KeyLoaded::circuit), ElementsAre(kA, kA));
  EXPECT_EQ(engine_.unload(kA), FakeBackend::kKeyBytes);
  EXPECT_EQ(engine_.unload(kA), std::nullopt);
}

TEST_F(Keys, ALoadWhoseCallerLeftGoesOnForTheNext) {
  hold_first_load();
  const std::stop_source stop;
  std::future<bool> stopped = load_later(kA, stop.get_token());
  holding_.wait();
  stop.request_stop();
  EXPECT_THAT([&] { stopped.get(); }, FailsWith(ErrorCode::kCancelled, "cancelled"));
  release_.open();
  engine_.load(kA);
  EXPECT_EQ(loads_, 1);
}

using KeysAndDevices = EngineTest;

TEST_F(KeysAndDevices, TheEngineIsUnhealthyIfNoDeviceTakesOrFitsAnyOfItsKeys) {
  const std::string verdict = "no device can prove with any usable key";
  write_fake_key(folder_.path(), kWindow);
  const auto verdict_of = [](TestEngine& engine) {
    eventually([&] { return engine.health().devices_in_service > 0; });
    return engine.health().why_unready();
  };
  TestEngine choosy = make_engine(1, {.kinds_of_device = {{ProofKind::kWinning}}});
  EXPECT_EQ(verdict_of(choosy), verdict);

  behaviour_.room = 0;
  behaviour_.needs_room = true;
  TestEngine small = make_engine();
  EXPECT_EQ(verdict_of(small), std::nullopt);
  EXPECT_THROW(small.load(kWindow), Error);
  EXPECT_EQ(verdict_of(small), verdict);
}

TEST(FirstLoad, RecordingAndFingerprintingCanBeStopped) {
  const std::stop_source source;
  source.request_stop();
  ThreadPool pool(1);
  const auto stopped = FailsWith(ErrorCode::kCancelled, "cancelled");
  EXPECT_THAT([&] { record_circuit(kA, source.get_token()); }, stopped);
  EXPECT_THAT([&] { KeyIdentity::of(record_circuit(kA), {}, pool, source.get_token()); }, stopped);
}

}  // namespace
}  // namespace cuzk
