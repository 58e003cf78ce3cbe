// How the workers join a miner and leave it, and whom they let in.
#include "frontends/lotus/checkup.h"
#include "support/lotus_fixture.h"
#include "support/raw_socket.h"

namespace cuzk::lotus {
namespace {

using testing::HasSubstr;

class Registration : public LotusTest {
 protected:
  Registration() { write_fake_key(folder_.path(), kWindow); }

  static bool is_current(const std::string& url) {
    const std::string session = MockMiner::ask(url, "Session");
    const std::string own = json_of(url.substr(url.rfind('/') + 1));
    EXPECT_THAT(session, testing::AnyOf(own, json_of(kNilUuid)));
    return session == own;
  }

  void expect_miner_problem(const std::string& text) const {
    wait_until([&] { return status().problem.find(text) != std::string::npos; });
    EXPECT_FALSE(status().answers);
    EXPECT_TRUE(miner_.state().urls.empty());
  }
};

TEST_F(Registration, MakesOneWorkerForEachRole) {
  write_fake_key(folder_.path(), kWinning);
  write_fake_key(folder_.path(), kSnap);
  start();
  EXPECT_EQ(MockMiner::ask(miner_.worker("window"), "TaskTypes"), R"({"post/v0/windowproof":{}})");
  EXPECT_EQ(MockMiner::ask(miner_.worker("winning"), "TaskTypes"),
            R"({"post/v0/winningproof":{}})");
  const std::string sealing = miner_.worker("seal");
  EXPECT_EQ(MockMiner::ask(sealing, "TaskTypes"), R"({"seal/v0/provereplicaupdate/2":{}})");
  EXPECT_THAT(sealing, testing::StartsWith("http://" + settings_.listen.text() + '/'));
  EXPECT_EQ(MockMiner::ask(sealing, "Paths"), "[]");
  EXPECT_THAT(MockMiner::ask(sealing, "AddPiece"), HasSubstr("does not serve the method"));
  EXPECT_THAT(MockMiner::post(sealing, "{").body, HasSubstr("is not JSON"));
  let_heartbeats_pass();
  EXPECT_EQ(miner_.state().calls["WorkerConnect"], 3U);
  EXPECT_EQ(status().actor, "f01000");
  EXPECT_TRUE(status_of(Role::kSealing).has_joined);
  EXPECT_EQ(status_of(Role::kSealing).problem, "the key porep-2k is absent");
}

TEST_F(Registration, IsOnlyForTheChosenRolesAndIsWithEveryMiner) {
  write_fake_key(folder_.path(), kWinning);
  MockMiner other;
  settings_.miners.push_back(other.address());
  settings_.roles = {Role::kWinning};
  start();
  EXPECT_NE(miner_.worker("winning"), other.worker("winning"));
  let_heartbeats_pass();
  EXPECT_EQ(miner_.state().calls["WorkerConnect"], 1U);
  stop();  // Once `other` has gone, its port may be another test's.
}

TEST_F(Registration, WaitsForAMinerThatStartsLaterAndRepeatsWhenItRestarts) {
  miner_.change([](auto& miner) { miner.is_up = false; });
  start();
  expect_miner_problem("Session: ");
  miner_.change([](auto& miner) { miner.is_up = true; });
  const std::string first = miner_.worker("window");
  EXPECT_TRUE(is_current(first));
  miner_.change([](auto& miner) { miner.session = random_uuid(); });
  EXPECT_TRUE(is_current(miner_.worker("window", 2)));
  EXPECT_FALSE(is_current(first));
}

TEST_F(Registration, RepeatsWhenTheDaemonRestartsAndEndsTheEarlierWorker) {
  start();
  const std::string first = miner_.worker("window");
  stop();
  start();
  EXPECT_TRUE(is_current(miner_.worker("window", 2)));
  EXPECT_FALSE(is_current(first));
}

TEST_F(Registration, OfAPostWorkerWaitsAfterACrashUntilTheMinerHasDroppedTheOldOne) {
  settings_.timing.forgetting = std::chrono::hours(1);
  start();
  const std::string first = miner_.worker("window");
  stop();
  start();
  wait_until([&] { return status_of(Role::kWindow).problem.ends_with("which crashed"); });
  EXPECT_FALSE(is_current(first));
  const std::string second = miner_.worker("window", 2);
  auto left = std::async(std::launch::async, [&] { worker_->leave(std::chrono::minutes(1)); });
  wait_until([&] { return !is_current(second); });
  left.get();
  stop();
  start();
  EXPECT_TRUE(is_current(miner_.worker("window", 3)));
}

TEST_F(Registration, RepeatsWhenTheSealingWorkerCanOfferMore) {
  write_fake_key(folder_.path(), kSnap);
  start();
  miner_.worker("seal");
  write_fake_key(folder_.path(), kPorep);
  EXPECT_THAT(MockMiner::ask(miner_.worker("seal", 2), "TaskTypes"), HasSubstr("commit/2"));
}

TEST_F(Registration, SaysSoIfTheAddressIsAChainNodes) {
  miner_.change([](auto& miner) { miner.is_a_chain_node = true; });
  start();
  expect_miner_problem("the address of a chain node");
}

TEST_F(Registration, TellsWhoeverTakesOurPortForAStorageHost) {
  start();
  EXPECT_THAT(
      MockMiner::post("http://" + settings_.listen.text() + "/remote/vanilla/single", "").body,
      HasSubstr("set --listen of the lotus-worker"));
  EXPECT_THAT(lost_calls(), testing::IsEmpty());
}

TEST_F(Registration, RepeatsWhenTheMinerStopsAsking) {
  settings_.timing.silence = Milliseconds(50);
  start();
  EXPECT_NE(miner_.worker("window", 2), miner_.worker("window", 1));
}

// One UUID that is registered twice has two watchers, and the second can crash the miner.
TEST_F(Registration, TakesANewUuidForEachAttempt) {
  miner_.change([](auto& miner) { miner.connect_error = "timed out"; });
  start();
  const std::string second = miner_.worker("window", 2);
  EXPECT_NE(miner_.worker("window", 1), second);
  EXPECT_FALSE(is_current(miner_.worker("window", 1)));
  EXPECT_THAT(status_of(Role::kWindow).problem,
              testing::AllOf(HasSubstr("timed out"), HasSubstr("lotus.advertise")));
}

TEST_F(Registration, UsesTheAdvertisedAddress) {
  start();
  miner_.worker("window");
  stop();
  settings_.advertise = {.host = "localhost", .port = settings_.listen.port};
  start();
  EXPECT_THAT(miner_.worker("window", 2), testing::StartsWith("http://localhost:"));
}

// The miner stops proving for itself as soon as a PoSt worker has joined.
TEST_F(Registration, FollowsTheKeysInTheFolder) {
  start();
  const std::string window = miner_.worker("window");
  let_heartbeats_pass();
  EXPECT_EQ(miner_.state().calls["WorkerConnect"], 1U);
  EXPECT_EQ(status_of(Role::kWinning).problem, "the key winning-2k is absent");
  write_fake_key(folder_.path(), kWinning);
  EXPECT_TRUE(is_current(miner_.worker("winning")));
  std::filesystem::remove(folder_ / (key_stem(kWindow) + ".params"));
  wait_until([&] { return !is_current(window); });
}

TEST_F(Registration, NeedsADeviceInService) {
  behaviour_.on_start = [](size_t) { throw CardIsFull("the card is full"); };
  start();
  wait_until([&] { return status_of(Role::kWindow).problem == "no device is in service"; });
  let_heartbeats_pass();
  EXPECT_EQ(miner_.state().calls["WorkerConnect"], 0U);
}

TEST_F(Registration, OfAPostWorkerEndsWhileTheMinerOrItsStorageIsOutOfReach) {
  write_fake_key(folder_.path(), kSnap);
  settings_.timing.probe = settings_.timing.out_of_reach = Milliseconds(50);
  start();
  const std::string sealing = miner_.worker("seal");
  const std::string first = miner_.worker("window");
  EXPECT_TRUE(is_current(first));
  miner_.change([](auto& miner) { miner.is_up = false; });
  wait_until([&] { return !is_current(first); });
  EXPECT_TRUE(is_current(sealing));
  miner_.change([](auto& miner) { miner.is_up = true; });
  const std::string second = miner_.worker("window", 2);
  miner_.change([](auto& miner) { miner.own_storage = "elsewhere"; });
  wait_until([&] { return !is_current(second); });
  miner_.change([](auto& miner) { miner.own_storage = "good"; });
  EXPECT_TRUE(is_current(miner_.worker("window", 3)));
}

TEST_F(Registration, OfAPostWorkerThatHasLeftWaitsUntilTheMinerHasDroppedIt) {
  settings_.timing.forgetting = std::chrono::hours(1);
  start();
  const std::string first = miner_.worker("window");
  wait_until([&] { return status_of(Role::kWindow).has_joined; });
  std::filesystem::remove(folder_ / (key_stem(kWindow) + ".params"));
  wait_until([&] { return !status_of(Role::kWindow).has_joined; });
  write_fake_key(folder_.path(), kWindow);
  wait_until([&] { return status_of(Role::kWindow).problem.ends_with("has just left"); });
  EXPECT_FALSE(is_current(first));
  EXPECT_TRUE(is_current(miner_.worker("window", 2)));
}

// A miner on another machine names its storage by 127.0.0.1 unless it is told otherwise.
TEST_F(Registration, OfAPostWorkerNeedsTheMinersStorage) {
  miner_.change([](auto& miner) { miner.own_storage = "elsewhere"; });
  start();
  wait_until([&] { return status_of(Role::kWindow).problem.starts_with("storage elsewhere"); });
  EXPECT_THAT(status_of(Role::kWindow).problem, HasSubstr("RemoteListenAddress"));
  EXPECT_TRUE(miner_.state().urls.empty());
  miner_.change([](auto& miner) { miner.own_storage = "good"; });
  EXPECT_TRUE(is_current(miner_.worker("window")));
}

TEST_F(Registration, NeedsAKnownApiAndAnAdminToken) {
  miner_.change([](auto& miner) { miner.api_version = 0x020300; });
  start();
  expect_miner_problem("its API version is 2.3.0");
  miner_.change([](auto& miner) {
    miner.api_version = 0x010501;
    miner.permission = "write";
  });
  expect_miner_problem("lacks the admin permission");
  stop();
  settings_.miners[0].token = Secret("another");
  start();
  expect_miner_problem("does not accept the token");
}

TEST_F(Registration, KeepsTheTokenOutOfWhatTheMinerSays) {
  miner_.change(
      [](auto& miner) { miner.connect_error = concat("\n<", MockMiner::kOwnToken, '>'); });
  start();
  miner_.worker("window", 2);
  EXPECT_THAT(status_of(Role::kWindow).problem, HasSubstr("WorkerConnect: \\x0a<<token>> at"));
}

TEST_F(Registration, EndsOnlyOnceTheMinerKnows) {
  start();
  const std::string url = miner_.worker("window");
  wait_until([&] { return status_of(Role::kWindow).has_joined; });
  auto left = std::async(std::launch::async, [&] { worker_->leave(std::chrono::minutes(1)); });
  wait_until([&] { return status_of(Role::kWindow).problem == "the daemon is stopping"; });
  // Only a heartbeat tells the miner, so other calls do not end the wait.
  for (const char* method : {"Version", "Info", "TaskTypes"}) MockMiner::ask(url, method);
  EXPECT_EQ(left.wait_for(Milliseconds(0)), std::future_status::timeout);
  EXPECT_FALSE(is_current(url));
  EXPECT_EQ(left.wait_for(std::chrono::seconds(30)), std::future_status::ready);
}

TEST_F(Registration, LetsInOnlyTheMinersAdminsAndAsksOnceAboutEach) {
  start();
  const std::string url = miner_.worker("window");
  const std::string call = rpc_call("Version", {});
  for (const char* token : {"", "forged", "a.readers.token"}) {
    EXPECT_EQ(MockMiner::post(url, call, token).status, 401U) << token;
  }
  EXPECT_EQ(MockMiner::post("http://" + settings_.listen.text(), call).status, 404U);
  const size_t asked = miner_.state().calls["AuthVerify"];
  EXPECT_EQ(MockMiner::post(url, call).status, 200U);
  EXPECT_EQ(miner_.state().calls["AuthVerify"], asked);
  const auto no_admin = HasSubstr("Lotus call refused: the call needs an admin token");
  EXPECT_THAT(lost_calls(),
              testing::ElementsAre(no_admin, no_admin, no_admin, HasSubstr("names no worker")));
}

TEST_F(Registration, RefusesAStrangerBeforeReadingItsBody) {
  start();
  const Url url = Url::parse(miner_.worker("window"));
  const RawSocket stranger = RawSocket::connect_to(url.port);
  stranger.write(concat("POST ", url.path, " HTTP/1.1\r\nAuthorization: Bearer forged\r\n",
                        "Content-Length: 52000000\r\n\r\n"));
  EXPECT_THAT(stranger.read("of the miner\n"), testing::StartsWith("HTTP/1.1 401"));
}

TEST(Checkup, SaysWhatAMinerLacks) {
  MockMiner miner;
  const auto report = [&](const std::vector<Role>& roles) {
    std::string text;
    const auto has_key = [](CircuitId id) { return id.kind != ProofKind::kSnap; };
    for (const Finding& finding : examine_miner(miner.address(), roles, has_key)) {
      text += concat(finding.is_fault ? "FIX " : "ok ", finding.text, '\n');
    }
    return text;
  };
  EXPECT_THAT(report({Role::kSealing, Role::kWindow}),
              testing::AllOf(HasSubstr("ok it is f01000, with 2KiB sectors"),
                             HasSubstr("ok the sealing worker has the key porep-2k"),
                             HasSubstr("FIX the sealing worker lacks the key snap-2k"),
                             HasSubstr("ok storage good"), HasSubstr("FIX storage gone"),
                             testing::Not(HasSubstr("scratch"))));
  EXPECT_THAT(report({Role::kSealing}), testing::Not(HasSubstr("storage")));
  miner.change([](auto& state) { state.permission = "sign"; });
  EXPECT_THAT(report({}), testing::StartsWith("FIX the token lacks the admin permission"));
  miner.change([](auto& state) { state.is_up = false; });
  EXPECT_THAT(report({}), testing::StartsWith("FIX Version: "));
}

}  // namespace
}  // namespace cuzk::lotus
