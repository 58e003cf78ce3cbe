#include "engine/keys/preloader.h"

#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Preloading : public EngineTest {
 protected:
  void keep_loaded(const std::vector<CircuitId>& listed, bool warms_up = false) {
    engine_.keep_loaded(listed, warms_up, [this] { ready_.open(); });
    ready_.wait();
    ASSERT_TRUE(engine_.flush_events());  // The engine waits only a second for its subscriber.
  }
  std::vector<CircuitId> loaded() { return told(&KeyLoaded::circuit); }
  std::vector<CircuitId> failed() { return told(&PreloadFailed::circuit); }

  Gate ready_;
  std::vector<std::string> calls_;
  std::atomic<int> loads_ = 0;
  TestEngine engine_ = make_engine();
};

TEST_F(Preloading, WinningPostIsLoadedAndWarmedUpFirstAndThenTheDeviceIsTuned) {
  behaviour_.on_load = [&](const std::stop_token&) { calls_.emplace_back("load"); };
  behaviour_.on_quotient = [&](const std::stop_token&) { calls_.emplace_back("warm-up"); };
  behaviour_.on_tune = [&](size_t) { calls_.emplace_back("tune"); };
  for (const CircuitId id : {kWindow, kWinning}) write_fake_key(folder_.path(), id);
  keep_loaded({kFourPartitions, kWindow, kWinning}, /*warms_up=*/true);
  EXPECT_THAT(calls_, ElementsAre("load", "warm-up", "tune", "load"));
  EXPECT_THAT(loaded(), ElementsAre(kWinning, kWindow));
  EXPECT_THAT(failed(), ElementsAre(kFourPartitions));
  EXPECT_EQ(engine_.health().why_unready(), "a key cannot be preloaded");
  EXPECT_THAT(told<JobAccepted>(), IsEmpty());
  EXPECT_EQ(engine_.counts().completed(), 0);
  EXPECT_EQ(engine_.submit(job_for(kWindow)).id, 1);
}

TEST_F(Preloading, KeysThatComeLaterAreLoadedOnceTheyAreWhole) {
  for (const CircuitId id : {kWindow, kWinning}) write_file(path_of(id, ".params.aria2"), "");
  write_fake_key(folder_.path(), kWinning);
  resize_file(path_of(kWinning, ".params"), 5000);
  keep_loaded({kWindow});
  EXPECT_THAT(failed(), IsEmpty());

  remove(path_of(kWinning, ".params.aria2"));
  run_clock_until([&] { return !failed().empty(); });
  EXPECT_THAT(failed(), ElementsAre(kWinning));

  for (const CircuitId id : {kWindow, kWinning}) write_fake_key(folder_.path(), id);
  remove(path_of(kWindow, ".params.aria2"));
  run_clock_until([&] { return loaded().size() == 2 && !engine_.health().why_unready(); });
}

TEST_F(Preloading, AListedKeyIsLoadedWhenItAppears) {
  keep_loaded({kWindow});
  EXPECT_THAT(failed(), ElementsAre(kWindow));
  write_fake_key(folder_.path(), kWindow);
  run_clock_until([&] { return engine_.copies_of(kWindow) == 1; });
}

TEST_F(Preloading, APassingFaultIsToldOnceAndTriedAgain) {
  write_fake_key(folder_.path(), kWindow);
  behaviour_.on_load = [&](const std::stop_token&) {
    require(++loads_ > 2, ErrorCode::kKey, "the disk is away");
  };
  keep_loaded({kWindow});
  run_clock_until([&] {
    clock_.advance(std::chrono::seconds(5));
    return !loaded().empty();
  });
  EXPECT_GE(clock_.now(), 2 * Preloader::kLeastPause);
  EXPECT_THAT(failed(), ElementsAre(kWindow));
}

TEST_F(Preloading, AKeyComesBackAfterAFaultButNotAfterAnEviction) {
  const Submission job = job_for(kWinning);
  keep_loaded({});
  behaviour_.on_task = [](size_t) { fail(ErrorCode::kKey, "it is cut short"); };
  expect_failure(engine_.prove(job), ErrorCode::kKey, "cut short");
  run_clock_until([&] { return told<Preloaded>().size() == 2; });
  EXPECT_TRUE(engine_.unload(kWinning));
  // The preloader looks at this key after the evicted one.
  constexpr CircuitId kLater{ProofKind::kWinning, SectorSize::k8MiB};
  write_fake_key(folder_.path(), kLater);
  run_clock_until([&] { return loaded().size() == 4; });
  // The job had the key read afresh before it failed.
  EXPECT_THAT(loaded(), ElementsAre(kWinning, kWinning, kWinning, kLater));
}

}  // namespace
}  // namespace cuzk
