// Key folders as operators really have them.
#include "engine/keys/key_folder.h"

#include <unistd.h>

#include "support/engine_fixture.h"

namespace cuzk {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;

// A look reads the clock after it has listed the files and before it opens them.
struct MeddlingClock : Clock {
  Milliseconds now() const override {
    if (meddle) std::exchange(meddle, nullptr)();
    return Clock::now();
  }
  mutable std::function<void()> meddle;
};

class Folder : public EngineTest {
 protected:
  CircuitHealth health() { return engine_.health().circuits.at(kWindow); }
  // The engine looks at the folder once a second.
  void await_state(KeyState state) {
    run_clock_until([&] { return health().state == state; });
  }
  Health await_stall() {
    Health seen;
    run_clock_until([&] { return (seen = engine_.health()).circuits.at(kWindow).has_stalled; });
    return seen;
  }
  void expect_proof(const Ticket& ticket) {
    run_clock_until([&] { return engine_.is_idle(); });
    expect_proof_of(job_, engine_.result_of(ticket));
  }

  const Submission job_ = job_for(kWindow);
  const fs::path params_ = path_of(kWindow, ".params");
  const uint64_t whole_size_ = file_size(params_);
  KeyFolder looker_{{folder_.path(), true}, clock_};
  TestEngine engine_ = make_engine();
};

TEST_F(Folder, ADownloadHoldsUpOnlyItsOwnJobs) {
  write_file(path_of(kWindow, ".params.aria2"), "");
  const Ticket ticket = engine_.submit(job_);
  await_events<KeyDownloading>();
  EXPECT_EQ(health().state, KeyState::kDownloading);
  const Submission other = job_for({ProofKind::kWindow, SectorSize::k8MiB});
  expect_proof_of(other, engine_.prove(other));
  remove(path_of(kWindow, ".params.aria2"));
  expect_proof(ticket);
}

TEST_F(Folder, AWholeKeyBesideAForgottenMarkerIsUsedAfterAMinuteWithAWarning) {
  write_file(path_of(kWindow, ".params.aria2"), "");
  expect_proof(engine_.submit(job_));
  EXPECT_GE(clock_.now(), KeyFolder::kMarkerPatience);
  EXPECT_THAT(told(&KeyNoted::note), Contains(HasSubstr("old .aria2 file")));
}

// A downloader makes the file at its full size, so only loading it shows the holes.
TEST_F(Folder, AStalledDownloadIsNamedAndItsJobsGoOnWaiting) {
  std::atomic<bool> has_holes = true;
  behaviour_.on_load = [&](const std::stop_token&) {
    require(!has_holes, ErrorCode::kKey, "a hole");
  };
  write_file(path_of(kWindow, ".params.aria2"), "");
  const Ticket ticket = engine_.submit(job_);
  const Health stalled = await_stall();
  EXPECT_THAT(stalled.circuits.at(kWindow).reason, HasSubstr("a hole"));
  EXPECT_EQ(stalled.why_unready(), "no key in its folder is usable");
  EXPECT_FALSE(engine_.is_idle());
  has_holes = false;
  last_write_time(params_, last_write_time(params_) + std::chrono::seconds(1));
  remove(path_of(kWindow, ".params.aria2"));
  expect_proof(ticket);
}

TEST_F(Folder, AKeyThatIsBeingFetchedIsDownloadingUntilItHasItsName) {
  const fs::path partial = path_of(kWindow, ".params.fetching");
  rename(params_, partial);
  last_write_time(partial, clock_.date());
  const File fetcher = File::open_or_create(partial);
  eventually([&] { return fetcher.try_lock(); });
  const Ticket ticket = engine_.submit(job_);
  await_events<KeyDownloading>();
  EXPECT_FALSE(health().has_stalled);
  EXPECT_THAT(await_stall().circuits.at(kWindow).reason, HasSubstr("stop `cuzk keys fetch`"));
  // The partial file stays if another program finishes the key first.
  create_hard_link(partial, params_);
  expect_proof(ticket);
  EXPECT_THAT(told(&KeyNoted::note), testing::Not(Contains(HasSubstr(".aria2"))));
}

TEST_F(Folder, NoJobGoesOnWaitingForAFetchThatWasKilled) {
  const fs::path partial = path_of(kWindow, ".params.fetching");
  rename(params_, partial);
  // The key was written after the clock was made, so its files would be dated in the future.
  for (const fs::path& file : {partial, path_of(kWindow, ".vk")}) {
    last_write_time(file, clock_.date());
  }
  const Ticket ticket = engine_.submit(job_);
  await_events<KeyDownloading>();
  run_clock_until([&] { return engine_.is_idle(); });
  expect_failure(engine_.result_of(ticket), ErrorCode::kKey, "`cuzk keys fetch");
  EXPECT_EQ(looker_.look(kWindow).state, KeyState::kAbsent);
}

TEST_F(Folder, AKeyThatGetsItsNameDuringALookIsJudgedByTheNextLook) {
  MeddlingClock clock;
  const fs::path partial = path_of(kWindow, ".params.fetching");
  rename(params_, partial);
  for (const fs::path& file : {partial, path_of(kWindow, ".vk")}) {
    last_write_time(file, clock.date() - 2 * KeyFolder::kMarkerPatience);
  }
  const File fetcher = File::open_or_create(partial);
  eventually([&] { return fetcher.try_lock(); });
  KeyFolder folder({folder_.path(), true}, clock);
  clock.meddle = [&] { rename(partial, params_); };
  EXPECT_TRUE(folder.look(kWindow).is_growing);
  const KeyFiles files = folder.look(kWindow);
  EXPECT_EQ(files.state, KeyState::kReady);
  EXPECT_FALSE(files.has_old_marker);
}

TEST_F(Folder, AKeyIsDownloadingWhileItGrowsAndDamagedTenSecondsAfterItStops) {
  for (uint64_t size = 0; size < whole_size_; size += whole_size_ / 5 + 1) {
    write_fake_key(folder_.path(), kWindow);
    resize_file(params_, size);
    last_write_time(params_, clock_.date());
    EXPECT_EQ(looker_.look(kWindow).state, KeyState::kDownloading);
    clock_.advance(KeyFolder::kGrowthPatience - std::chrono::seconds(1));
    EXPECT_EQ(looker_.look(kWindow).state, KeyState::kDownloading);
  }
  clock_.advance(std::chrono::seconds(1));
  EXPECT_EQ(looker_.look(kWindow).state, KeyState::kDamaged);
  const Ticket ticket = engine_.submit(job_);
  run_clock_until([&] { return engine_.is_idle(); });
  expect_failure(engine_.result_of(ticket), ErrorCode::kKey, "but this circuit's key has");
}

TEST_F(Folder, AJobWaitsForAKeyThatIsBeingCopied) {
  remove(path_of(kWindow, ".vk"));
  resize_file(params_, whole_size_ / 2);
  const Ticket ticket = engine_.submit(job_);
  await_events<KeyDownloading>();
  write_fake_key(folder_.path(), kWindow);
  expect_proof(ticket);
}

TEST_F(Folder, AnErrorPageUnderTheOnlyKeysNameIsUnhealthy) {
  run_clock_until([&] { return engine_.health().devices_in_service == 1; });
  for (const char* extension : {".vk", ".params"}) {
    write_fake_key(folder_.path(), kWindow);
    await_state(KeyState::kReady);
    EXPECT_EQ(engine_.health().why_unready(), std::nullopt);
    write_file(path_of(kWindow, extension), "<html>" + std::string(2000, ' ') + "</html>");
    await_state(KeyState::kDamaged);
    EXPECT_THAT(health().reason, HasSubstr(path_of(kWindow, extension)));
    EXPECT_EQ(engine_.health().why_unready(), "no key in its folder is usable");
  }
}

TEST_F(Folder, ALinkToAVolumeThatIsNotMountedNamesItsTarget) {
  remove(params_);
  fs::create_symlink(folder_ / "volume/key", params_);
  expect_failure(engine_.prove(job_), ErrorCode::kKey,
                 "is a link to " + (folder_ / "volume/key").string());
  await_state(KeyState::kDamaged);
  EXPECT_TRUE(engine_.health().why_unready());

  fs::create_symlink(folder_ / "volume", folder_ / "keys");
  const KeyFiles files = KeyFolder({folder_ / "keys/v28"}, clock_).look(kWindow);
  EXPECT_EQ(files.state, KeyState::kAbsent);
  EXPECT_THAT(files.reason, HasSubstr("keys is a link to " + (folder_ / "volume").string()));
}

TEST_F(Folder, AFileThatMayNotBeReadNamesTheUser) {
  permissions(params_, fs::perms::none);
  // Root may read every file, so a test that runs as root becomes another user meanwhile.
  const uid_t user = geteuid();
  ASSERT_EQ(seteuid(user == 0 ? 65534 : user), 0);
  const JobResult result = engine_.prove(job_);
  ASSERT_EQ(seteuid(user), 0);
  expect_failure(result, ErrorCode::kKey, "Permission denied for the user ");
}

TEST_F(Folder, TheEngineIsUnhealthyWhileARequiredCircuitCannotBeProved) {
  const KeyOptions options{
      .folder = folder_.path(), .allow_test_keys = true, .required = {kWinning}};
  TestEngine engine(options, fake_backends(behaviour_), pool_, on_event_, {}, clock_);
  const auto await_verdict = [&](const std::optional<std::string>& verdict) {
    run_clock_until([&] { return engine.health().why_unready() == verdict; });
  };
  await_verdict("the required key winning-2k is absent");
  write_file(path_of(kWinning, ".params.aria2"), "");
  last_write_time(path_of(kWinning, ".params.aria2"), clock_.date());
  await_verdict("the required key winning-2k is downloading");
  write_fake_key(folder_.path(), kWinning);
  remove(path_of(kWinning, ".params.aria2"));
  await_verdict(std::nullopt);
  behaviour_.on_device = [](size_t) { fail(ErrorCode::kOutOfMemory, "too small"); };
  EXPECT_THROW(engine.load(kWinning), Error);
  EXPECT_EQ(engine.health().why_unready(), "no device can prove the required circuit winning-2k");
}

}  // namespace
}  // namespace cuzk
