#include "engine/keys/preloader.h"

#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Preloading : public EngineTest {
 protected:
  Preloading() {
    on_event_ = [this](const Event& event) {
      if (const auto* key = std::get_if<KeyLoaded>(&event)) loaded_.push_back(key->circuit);
      if (const auto* key = std::get_if<PreloadFailed>(&event)) failed_.push_back(key->circuit);
      EXPECT_FALSE(std::holds_alternative<JobAccepted>(event));
    };
  }

  std::filesystem::path path_of(CircuitId id, const char* extension) const {
    return folder_ / (key_stem(id) + extension);
  }

  std::vector<CircuitId> loaded_;
  std::vector<CircuitId> failed_;
  Engine engine_ = make_engine();
};

TEST_F(Preloading, WinningPostComesFirstAndIsWarmedUpOnce) {
  int quotients = 0;
  behaviour_.on_quotient = [&](const std::stop_token&) { ++quotients; };
  for (const CircuitId id : {kWindow, kWinning}) write_fake_key(folder_.path(), id);
  const std::array listed = {kFourPartitions, kWindow, kWinning};
  std::vector wishes = Preloader::winning_keys(listed);
  std::ranges::copy(Preloader::other_keys(listed), std::back_inserter(wishes));
  Preloader preloader(engine_, wishes, true, on_event_);
  preloader.poll({});
  preloader.poll({});
  EXPECT_THAT(loaded_, ElementsAre(kWinning, kWindow));
  EXPECT_THAT(failed_, ElementsAre(kFourPartitions));
  EXPECT_EQ(quotients, 1);
  EXPECT_EQ(engine_.status().jobs.completed(), 0);
}

TEST_F(Preloading, KeysThatComeLaterAreLoadedOnceTheyAreWhole) {
  for (const CircuitId id : {kWindow, kWinning}) write_file(path_of(id, ".params.aria2"), "");
  Preloader preloader(engine_, {{kWinning, false}, {kWindow}}, false, on_event_);
  preloader.poll({});
  write_fake_key(folder_.path(), kWinning);
  resize_file(path_of(kWinning, ".params"), 5000);
  preloader.poll({});
  EXPECT_THAT(failed_, IsEmpty());

  remove(path_of(kWinning, ".params.aria2"));
  preloader.poll({});
  preloader.poll({});
  EXPECT_THAT(failed_, ElementsAre(kWinning));

  for (const CircuitId id : {kWindow, kWinning}) write_fake_key(folder_.path(), id);
  remove(path_of(kWindow, ".params.aria2"));
  preloader.poll({});
  EXPECT_THAT(loaded_, ElementsAre(kWinning, kWindow));
}

TEST_F(Preloading, AListedKeyIsLoadedWhenItAppears) {
  Preloader preloader(engine_, {{kWindow}}, false, on_event_);
  preloader.poll({});
  write_fake_key(folder_.path(), kWindow);
  preloader.poll({});
  EXPECT_THAT(failed_, ElementsAre(kWindow));
  EXPECT_THAT(loaded_, ElementsAre(kWindow));
}

TEST_F(Preloading, APassingFaultIsToldOnceAndTriedAgain) {
  write_fake_key(folder_.path(), kWindow);
  engine_.keys().acquire(kWindow, {});  // Records the circuit, which would lengthen the pause.
  engine_.keys().evict(kWindow, {});
  loaded_.clear();
  int loads = 0;
  behaviour_.on_load = [&](const std::stop_token&) {
    require(++loads > 2, ErrorCode::kKey, "the disk is away");
  };
  Preloader preloader(engine_, {{kWindow}}, false, on_event_, /*least_pause=*/{});
  for (int i = 0; i < 6000 && loaded_.empty(); ++i, sleep_for(Milliseconds(20), {}))
    preloader.poll({});
  EXPECT_THAT(failed_, ElementsAre(kWindow));
  EXPECT_THAT(loaded_, ElementsAre(kWindow));
}

TEST_F(Preloading, AKeyComesBackAfterAFaultButNotAfterAnEviction) {
  write_fake_key(folder_.path(), kWinning);
  Preloader preloader(engine_, {{kWinning}}, false, on_event_);
  preloader.poll({});
  engine_.keys().discard(kWinning);
  preloader.poll({});
  EXPECT_TRUE(engine_.keys().evict(kWinning, {}));
  preloader.poll({});
  EXPECT_THAT(loaded_, ElementsAre(kWinning, kWinning));
}

}  // namespace
}  // namespace cuzk
