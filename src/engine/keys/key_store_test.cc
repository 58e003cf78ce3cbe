#include "engine/keys/key_store.h"

#include <future>

#include "filecoin/published_keys.h"
#include "groth16/keys/prepared_file.h"
#include "support/fake_backend.h"
#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr CircuitId kA{ProofKind::kWindow, SectorSize::k2KiB};
constexpr CircuitId kB{ProofKind::kWindow, SectorSize::k512MiB};
constexpr CircuitId kUrgent{ProofKind::kWinning, SectorSize::k2KiB};
constexpr CircuitId kC{ProofKind::kWindow, SectorSize::k8MiB};

class Keys : public testing::Test {
 protected:
  Keys() {
    for (const CircuitId id : {kA, kB, kC}) write_fake_key(folder_.path(), id);
  }

  KeyStore::Lease acquire(CircuitId id) { return store_.acquire(id, {}); }
  std::future<KeyStore::Lease> acquire_later(CircuitId id, const std::stop_token& stop = {}) {
    return std::async(std::launch::async, [=, this] { return store_.acquire(id, stop); });
  }
  std::filesystem::path path_of(CircuitId id, const char* extension) const {
    return folder_ / (key_stem(id) + extension);
  }

  TempDir folder_;
  FakeBehaviour behaviour_;
  std::vector<std::unique_ptr<Backend>> backends_ = fake_backends(behaviour_);
  std::vector<CircuitId> evicted_;
  Gate waits_for_download_;
  Dispatcher dispatcher_{std::vector<Scheduler::Device>(1), {}, [](const Event&) {}};
  KeyStore store_{{folder_.path(), true}, backends_, dispatcher_, [this](const Event& event) {
                    if (std::holds_alternative<KeyDownloading>(event)) waits_for_download_.open();
                    if (const auto* evicted = std::get_if<KeyEvicted>(&event)) {
                      evicted_.push_back(evicted->circuit);
                    }
                  }};
};

TEST_F(Keys, ATestKeyIsRefusedUnlessAllowed) {
  KeyStore strict({.folder = folder_.path()}, backends_, dispatcher_, [](const Event&) {});
  const auto load = [&] { strict.acquire(kA, {}); };
  EXPECT_THAT(load, FailsWith(ErrorCode::kKey, key_stem(kA) + ".vk is not the published key"));
  EXPECT_THAT(load, FailsWith(ErrorCode::kKey, std::string(published_key(kA).vk_digest)));
}

TEST_F(Keys, AFailedLoadEvictsNothingAndIsTriedAgain) {
  behaviour_.room = 1;
  acquire(kB);
  remove(path_of(kA, ".vk"));
  EXPECT_THAT([&] { acquire(kA); }, FailsWith(ErrorCode::kKey, path_of(kA, ".vk")));
  write_fake_key(folder_.path(), kA);
  resize_file(path_of(kA, ".params"), 5000);
  EXPECT_THAT([&] { acquire(kA); }, FailsWith(ErrorCode::kKey, path_of(kA, ".params")));
  EXPECT_THAT(evicted_, IsEmpty());
  write_fake_key(folder_.path(), kA);
  EXPECT_FALSE(acquire(kA).was_loaded);
}

TEST_F(Keys, TheLongestIdleGoesFirstAndItsCircuitIsKept) {
  behaviour_.room = 2;
  acquire(kA);
  const std::shared_ptr<const Circuit> circuit = acquire(kB).key->circuit;
  EXPECT_TRUE(acquire(kA).was_loaded);
  acquire(kC);
  EXPECT_THAT(evicted_, ElementsAre(kB));
  EXPECT_EQ(acquire(kB).key->circuit, circuit);
  EXPECT_THAT(evicted_, ElementsAre(kB, kA));
}

TEST_F(Keys, OneInUseIsNeverEvicted) {
  behaviour_.room = 1;
  const KeyStore::Lease held = acquire(kA);
  acquire(kB);
  acquire(kC);
  EXPECT_THAT(evicted_, ElementsAre(kB));
}

TEST_F(Keys, ALoadThatNeedsTheRoomWaitsForIt) {
  behaviour_ = {.room = 1, .needs_room = true};
  KeyStore::Lease held = acquire(kA);
  Gate tried;
  behaviour_.on_load = [&](const std::stop_token&) { tried.open(); };
  auto waiting = acquire_later(kB);
  tried.wait();
  held.key.reset();
  EXPECT_FALSE(waiting.get().was_loaded);
  EXPECT_THAT(evicted_, ElementsAre(kA));
}

TEST_F(Keys, SealingThatNeverPausesStillMakesRoomForAPost) {
  constexpr CircuitId kSealing{ProofKind::kSnap, SectorSize::k2KiB};
  write_fake_key(folder_.path(), kSealing);
  behaviour_ = {.room = 1, .needs_room = true};
  KeyStore::Lease held = acquire(kSealing);
  auto post = acquire_later(kA);
  // Each job takes the key before the one before it lets go, for as long as it is let.
  for (int job = 0; job < 200; ++job) {
    auto next = acquire_later(kSealing);
    if (next.wait_for(std::chrono::milliseconds(300)) == std::future_status::ready) {
      held = next.get();
      sleep_for(std::chrono::milliseconds(10), {});
      continue;
    }
    held.key.reset();
    EXPECT_FALSE(post.get().was_loaded);
    EXPECT_FALSE(next.get().was_loaded);
    EXPECT_THAT(evicted_, ElementsAre(kSealing, kA));
    return;
  }
  ADD_FAILURE() << "the PoSt never got its turn";
  held.key.reset();
}

TEST_F(Keys, OneThatCanNeverFitFails) {
  behaviour_ = {.room = 0, .needs_room = true};
  EXPECT_THAT([&] { acquire(kA); }, FailsWith(ErrorCode::kOutOfMemory, "no room"));
}

TEST_F(Keys, ALoadIsSharedAndHoldsUpNoOtherKey) {
  acquire(kA);
  Gate started;
  Gate finish;
  std::atomic<int> loads = 0;
  behaviour_.on_load = [&](const std::stop_token&) {
    if (++loads > 1) return;
    started.open();
    finish.wait();
  };
  auto first = acquire_later(kB);
  started.wait();
  auto second = acquire_later(kB);
  EXPECT_TRUE(acquire(kA).was_loaded);
  EXPECT_FALSE(acquire(kC).was_loaded);
  finish.open();
  EXPECT_EQ(first.get().key.get(), second.get().key.get());
}

TEST_F(Keys, AWinningPostKeyNeitherWaitsForAnothersLoadNorGivesWay) {
  write_fake_key(folder_.path(), kUrgent);
  behaviour_.room = 1;
  Gate started;
  Gate finish;
  std::atomic<int> loads = 0;
  behaviour_.on_load = [&](const std::stop_token&) {
    if (++loads > 1) return;
    started.open();
    finish.wait();
  };
  auto slow = acquire_later(kA);
  started.wait();
  acquire(kUrgent);
  finish.open();
  slow.get();
  acquire(kB);
  EXPECT_THAT(evicted_, ElementsAre(kA));
}

TEST_F(Keys, ADownloadHoldsUpOnlyItsOwnJobs) {
  write_file(path_of(kA, ".params.aria2"), "");
  resize_file(path_of(kA, ".params"), 5000);
  auto waiting = acquire_later(kA);
  waits_for_download_.wait();
  EXPECT_FALSE(acquire(kB).was_loaded);
  write_fake_key(folder_.path(), kA);
  remove(path_of(kA, ".params.aria2"));
  EXPECT_FALSE(waiting.get().was_loaded);
}

TEST_F(Keys, ADiscardedKeyOutlastsItsUsersAndIsThenLoadedAfresh) {
  KeyStore::Lease held = acquire(kA);
  store_.discard(kA);
  auto next = acquire_later(kA);
  EXPECT_THAT(evicted_, IsEmpty());
  held.key.reset();
  EXPECT_FALSE(next.get().was_loaded);
  EXPECT_EQ(store_.evict(kA, {}), FakeBackend::kKeyBytes);
  EXPECT_EQ(store_.evict(kA, {}), std::nullopt);
  EXPECT_THAT(evicted_, ElementsAre(kA, kA));
}

TEST_F(Keys, AStoppedLoadIsTakenUpByTheNextJob) {
  Gate started;
  Gate never;
  int loads = 0;
  behaviour_.on_load = [&](const std::stop_token& stop) {
    started.open();
    if (++loads == 1) never.wait(stop);
  };
  std::stop_source stop;
  auto stopped = acquire_later(kA, stop.get_token());
  started.wait();
  auto next = acquire_later(kA);
  stop.request_stop();
  EXPECT_THROW(stopped.get(), Error);
  EXPECT_FALSE(next.get().was_loaded);
}

TEST(FirstLoad, RecordingAndFingerprintingCanBeStopped) {
  constexpr CircuitId kId{ProofKind::kWindow, SectorSize::k2KiB};
  const std::stop_source source;
  source.request_stop();
  ThreadPool pool(1);
  const auto stopped = FailsWith(ErrorCode::kCancelled, "cancelled");
  EXPECT_THAT([&] { record_circuit(kId, source.get_token()); }, stopped);
  EXPECT_THAT([&] { KeyIdentity::of(record_circuit(kId), {}, pool, source.get_token()); }, stopped);
}

}  // namespace
}  // namespace cuzk
