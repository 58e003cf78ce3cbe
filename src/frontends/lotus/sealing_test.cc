// Sealing calls, from the miner's call to their return.
#include <sys/syscall.h>

#include "frontends/lotus/incoming_call.h"
#include "frontends/lotus/sealing_queue.h"
#include "support/lotus_fixture.h"

namespace {

enum class Flushes : uint8_t { kWork, kFailOnce, kFailOnceAndLoseData };
std::atomic<Flushes> flushes = Flushes::kWork;

}  // namespace

// This takes the place of the C library's function in this program.
extern "C" int fdatasync(int descriptor) {
  const Flushes next = flushes.exchange(Flushes::kWork);
  if (next == Flushes::kWork) return static_cast<int>(syscall(SYS_fdatasync, descriptor));
  if (next == Flushes::kFailOnceAndLoseData) {
    EXPECT_EQ(pwrite(descriptor, "lost", 4, 2000), 4);
  }
  errno = EIO;
  return -1;
}

namespace cuzk::lotus {
namespace {

namespace fs = std::filesystem;

class Sealing : public LotusTest {
 protected:
  Sealing() : job_(job_for(kSnap)) {
    miner_.change([&](auto& miner) { miner.actor = job_.request.miner_id; });
    on_event_ = [this](const Event& event) {
      if (std::holds_alternative<JobRead>(event)) ++jobs_read_;
      const auto* finished = std::get_if<StageFinished>(&event);
      if (finished != nullptr && finished->stage == JobStage::kWitness) ++witnesses_;
    };
  }
  // The engine's events use this class's members.
  void TearDown() override { stop(); }

  // Gives the call's id. It uses the first worker's URL, even after a restart.
  std::string call(const Request& request) const {
    return MockMiner::ask(miner_.worker("seal"), sealing_method(request.kind),
                          sealing_params(request));
  }
  std::string call() const { return call(job_.request); }

  void expect_returned_proof(const std::string& id, size_t n = 1) {
    const MockMiner::Returned returned = miner_.returned(n);
    EXPECT_EQ(returned.call, id);
    ASSERT_FALSE(returned.result.error) << returned.result.error->message;
    expect_proof(job_, returned.result.proof);
  }

  void expect_returned_error(uint64_t code, const std::string& text, size_t n = 1) const {
    const CallError error = miner_.returned(n).result.error.value();
    EXPECT_EQ(error.code, code);
    EXPECT_THAT(error.message, testing::HasSubstr(text));
  }

  // Stops the daemon and leaves its folder as it was before, which is what `kill -9` would leave.
  void crash() {
    const TempDir copy;
    fs::copy(state_.path(), copy.path());
    stop();
    fs::remove_all(state_.path());
    fs::copy(copy.path(), state_.path());
  }

  std::vector<StoredCall> stored() const { return CallStore(state_.path()).recover(); }

  fs::path stored_file(const std::string& extension) const {
    return *std::find_if(fs::directory_iterator(state_.path()), {},
                         [&](const auto& file) { return file.path().extension() == extension; });
  }

  Submission job_;
  std::atomic<size_t> jobs_read_ = 0;
  std::atomic<size_t> witnesses_ = 0;
};

TEST_F(Sealing, ReturnsAnUpdateProofAndThenForgetsTheCall) {
  start();
  expect_returned_proof(call());
  EXPECT_EQ(miner_.returned().method, "ReturnProveReplicaUpdate2");
  wait_until([&] { return !holds_a_call(); });
}

TEST_F(Sealing, ReturnsACommitProof) {
  job_ = job_for(kPorep);
  start();
  expect_returned_proof(call());
  EXPECT_EQ(miner_.returned().method, "ReturnSealCommit2");
}

// If the call itself failed, the miner would fail every retry of that input until it restarts.
TEST_F(Sealing, GivesACallEvenForABadInputAndReturnsTheCause) {
  start();
  Request damaged = job_.request;
  damaged.vanilla_proofs[0].pop_back();
  EXPECT_THAT(call(damaged), testing::StartsWith(R"({"Sector":)"));
  expect_returned_error(0, "vanilla_proofs[0]");
  const std::string sector = concat(R"({"ID":{"Miner":)", damaged.miner_id, R"(,"Number":1},)");
  const std::string url = miner_.worker("seal");
  MockMiner::ask(url, "ProveReplicaUpdate2", sector + R"("ProofType":5},not JSON)");
  expect_returned_error(0, "is not JSON", 2);
  MockMiner::ask(url, "SealCommit2", sector + R"("ProofType":99},"AAAA")");
  expect_returned_error(0, "99", 3);
  MockMiner::ask(url, "SealCommit2", sector + R"("ProofType":15},"AAAA")");
  expect_returned_error(0, "non-interactive", 4);
  // The first call became a job, which the engine lists among its failures.
  EXPECT_THAT(lost_calls(), testing::ElementsAre(testing::StartsWith("ProveReplicaUpdate2 refused"),
                                                 testing::StartsWith("SealCommit2 refused"),
                                                 testing::StartsWith("SealCommit2 refused")));
}

TEST_F(Sealing, GivesACallForAnInputThatIsTooLarge) {
  start();
  MockMiner::ask(miner_.worker("seal"), "SealCommit2",
                 concat(R"({"ID":{"Miner":)", job_.request.miner_id, R"(,"Number":1},)",
                        R"("ProofType":5},")", std::string(IncomingCall::kMostBytes, 'A'), '"'));
  expect_returned_error(0, "takes at most 128");
  EXPECT_THAT(lost_calls(), testing::ElementsAre(testing::HasSubstr("takes at most 128")));
}

// The third failure would redo the sector.
TEST_F(Sealing, MakesCallsWaitWhileTheDaemonIsBusyAndStillAnswersHeartbeats) {
  constexpr size_t kCalls = 5;
  stall_device();
  start({.board = {.jobs_of_a_kind = 1}, .host_bytes = uint64_t{1} << 30});
  const std::string url = miner_.worker("seal");
  Admission::Grant others = engine_->admission().take(ProofKind::kSnap, uint64_t{1} << 30);
  std::set<std::string> ids;
  for (size_t i = 0; i < kCalls; ++i) ids.insert(call());
  wait_until([&] { return engine_->admission().pending_asks() > 0; });
  EXPECT_NE(MockMiner::ask(url, "Session"), json_of(kNilUuid));
  EXPECT_EQ(status().calls_to_prove, kCalls);
  others = {};
  wait_until([&] { return stalled_ > 0; });
  resume_.open();
  for (size_t n = 1; n <= kCalls; ++n) {
    expect_proof(job_, miner_.returned(n).result.proof);
    EXPECT_EQ(ids.erase(miner_.returned(n).call), 1U);
  }
}

TEST_F(Sealing, TriesAgainAfterAFailureThatIsNotTheInputs) {
  std::atomic<int> tries = 0;
  behaviour_.on_sums = [&](size_t) {
    require(++tries > 3, ErrorCode::kInternal, "a passing fault");
  };
  start();
  expect_returned_proof(call());
  EXPECT_EQ(tries, 4);
  stop();
}

TEST_F(Sealing, WaitsForItsKey) {
  start();
  const std::string url = miner_.worker("seal");
  fs::remove(folder_ / (key_stem(kSnap) + ".params"));
  wait_until([&] { return MockMiner::ask(url, "TaskTypes") == "{}"; });
  const std::string id = call();
  let_heartbeats_pass();
  EXPECT_TRUE(miner_.state().returned.empty());
  write_fake_key(folder_.path(), kSnap);
  expect_returned_proof(id);
}

TEST_F(Sealing, WaitsForTheDiskAndOffersNothingMeanwhile) {
  start();
  const std::string url = miner_.worker("seal");
  fs::remove_all(state_.path());
  write_file(state_.path(), "a file in the folder's place");
  auto id = std::async(std::launch::async, [&] { return call(); });
  wait_until(
      [&] { return status_of(Role::kSealing).problem.find("cannot create") != std::string::npos; });
  EXPECT_EQ(MockMiner::ask(url, "TaskTypes"), "{}");
  fs::remove(state_.path());
  expect_returned_proof(id.get());
}

// The second piece arrives while the first still waits for the disk. One call ends with a whole
// piece, so its last read gives nothing.
TEST_F(Sealing, StoresALongCallWholeThoughItsPiecesOvertakeTheDisk) {
  miner_.change([](auto& miner) { miner.return_error = "not now"; });
  start();
  const std::string url = miner_.worker("seal");
  size_t calls = 0;
  for (const size_t extra : {0, 1000}) {
    std::string body = rpc_call(sealing_method(ProofKind::kSnap), {sealing_params(job_.request)});
    const size_t size = 5 * InputChecksum::kPieceBytes + extra;
    while (body.size() < size) body += body.size() % 1009 == 0 ? '\n' : ' ';
    fs::remove_all(state_.path());
    write_file(state_.path(), "a file in the folder's place");
    auto answer = std::async(std::launch::async, [&] { return MockMiner::post(url, body); });
    wait_until([&] {
      return status_of(Role::kSealing).problem.find("cannot create") != std::string::npos;
    });
    fs::remove(state_.path());
    EXPECT_THAT(answer.get().body, testing::HasSubstr(R"("result")"));
    ++calls;
    wait_until([&] { return status().calls_to_return == calls; });
    EXPECT_TRUE(read_file(stored_file(".input")) == body);
  }
}

TEST_F(Sealing, BelievesNoSecondFlushAfterOneHasFailed) {
  start();
  miner_.worker("seal");
  flushes = Flushes::kFailOnce;
  expect_returned_proof(call());
  wait_until([&] { return !holds_a_call(); });
  flushes = Flushes::kFailOnceAndLoseData;
  call();
  expect_returned_error(101, "was damaged", 2);
  EXPECT_EQ(jobs_read_, 1U);
}

TEST(IncomingCalls, WriteNoSecondInputWhenOnlyTheirRecordCouldNotBeWritten) {
  const TempDir folder;
  const CallStore store(folder.path());
  IncomingCall incoming(store, {.kind = ProofKind::kSnap}, "http://miner:2345");
  incoming.append("input");
  const fs::path input = fs::directory_iterator(folder.path())->path();
  // A folder in the place of its draft keeps a file from being written.
  const fs::path records_draft = fs::path(input).replace_extension(".json.new");
  fs::create_directory(records_draft);
  fs::create_directory(input.string() + ".new");
  EXPECT_THAT([&] { incoming.commit(); }, FailsWith(ErrorCode::kIo, ".json.new"));
  fs::remove(records_draft);
  EXPECT_EQ(store.read_input(incoming.commit()), "input");
}

TEST_F(Sealing, MakesItsFolderAgainIfItWasRemoved) {
  start();
  miner_.worker("seal");
  fs::remove_all(state_.path());
  expect_returned_proof(call());
}

TEST_F(Sealing, ProvesACallAgainIfItsStoredProofWasChanged) {
  miner_.change([](auto& miner) { miner.return_error = "not now"; });
  start();
  const std::string id = call();
  wait_until([&] { return status().calls_to_return == 1; });
  stop();
  std::string record = read_file(stored_file(".json"));
  char& letter = record.at(record.find(R"("proof":")") + 20);
  letter = letter == 'A' ? 'B' : 'A';
  write_file(stored_file(".json"), record);
  miner_.change([](auto& miner) { miner.return_error = ""; });
  start();
  expect_returned_proof(id);
  EXPECT_EQ(jobs_read_, 2U);
}

TEST_F(Sealing, ProvesAndReturnsACallThatWasStoredInVersion1) {
  const CallId id{ProofKind::kSnap, {job_.request.miner_id, 7}, random_uuid()};
  const std::string stem = state_ / concat("snap-", id.sector.miner, "-7-", id.uuid);
  const std::string input = rpc_call("ProveReplicaUpdate2", {sealing_params(job_.request)});
  write_file(stem + ".input", input);
  write_file(
      stem + ".json",
      concat(R"({"version":1,"miner":"http://old:1","seal_type":5,"received_ms":1,)",
             R"("input_bytes":)", input.size(), R"(,"crashes":0,"proof":null,"error":null})"));
  start();
  expect_returned_proof(call_json(id));
}

TEST_F(Sealing, KeepsAResultUntilTheMinerTakesItEvenAcrossARestart) {
  miner_.change([](auto& miner) { miner.return_error = "not now"; });
  start();
  const std::string id = call();
  wait_until([&] { return miner_.state().calls["ReturnProveReplicaUpdate2"] >= 3; });
  EXPECT_EQ(status().calls_to_return, 1U);
  crash();
  miner_.change([](auto& miner) { miner.return_error = ""; });
  stall_device();
  start();
  expect_returned_proof(id);
  EXPECT_EQ(stalled_, 0U);
}

TEST_F(Sealing, StopsReturningWhatTheMinerHasAlready) {
  start();
  for (const char* error :
       {"result for call 1 already reported", "callRes channel already has a response"}) {
    miner_.change([&](auto& miner) { miner.return_error = error; });
    call();
    wait_until([&] { return !holds_a_call(); });
  }
  EXPECT_EQ(miner_.state().calls["ReturnProveReplicaUpdate2"], 2U);
}

TEST_F(Sealing, SurvivesACrashAndAnyNumberOfStops) {
  stall_device();
  start();
  const std::string id = call();
  for (size_t run = 1; run <= 3; ++run) {
    wait_until([&] { return stalled_ == run; });
    run == 1 ? crash() : stop();
    EXPECT_EQ(stored().at(0).crashes, 1U);
    start();
  }
  resume_.open();
  expect_returned_proof(id);
}

TEST_F(Sealing, GivesUpOnlyTheInputThatWasRunningAtTwoCrashes) {
  stall_device();
  start();
  const std::string first = call();
  wait_until([&] { return stalled_ == 1; });
  const std::string second = call();
  wait_until([&] { return witnesses_ == 2; });
  crash();
  stalled_ = 0;
  start();
  wait_until([&] { return stalled_ == 1; });
  let_heartbeats_pass();
  crash();
  resume_.open();
  start();
  EXPECT_EQ(miner_.returned().call, first);
  expect_returned_error(101, "crashed twice");
  expect_returned_proof(second, 2);
}

TEST(SealingOrder, TheOldestCallGoesFirstOnceItsCircuitIsProvable) {
  const QueuedCall queued{.call = {.id = {.kind = ProofKind::kPorep}, .seal_type = 5}};
  std::list<QueuedCall> calls(2, queued);
  Health health;
  CircuitHealth& circuit = health.circuits[{ProofKind::kPorep, SectorSize::k2KiB}];
  circuit.state = KeyState::kReady;
  EXPECT_EQ(next_to_prove(calls, health), calls.end());
  circuit.has_device = true;
  EXPECT_EQ(next_to_prove(calls, health), calls.begin());
}

// One device has two jobs started, so the third waits behind them.
TEST_F(Sealing, BlamesNoCrashOnACallThatOnlyWaited) {
  stall_device();
  start();
  for (size_t calls = 1; calls <= 3; ++calls) {
    call();
    wait_until([&] { return jobs_read_ == calls; });
  }
  wait_until([&] { return witnesses_ == 2; });
  crash();
  std::multiset<uint64_t> crashes;
  for (const StoredCall& one : stored()) crashes.insert(one.crashes);
  EXPECT_THAT(crashes, testing::ElementsAre(0, 1, 1));
}

TEST_F(Sealing, ReturnsAProofToAMinerThatRestartedMeanwhile) {
  stall_device();
  start();
  const std::string id = call();
  miner_.change([](auto& miner) { miner.is_up = false; });
  resume_.open();
  wait_until([&] { return status().calls_to_return == 1 && !status().answers; });
  miner_.change([](auto& miner) {
    miner.session = random_uuid();
    miner.is_up = true;
  });
  expect_returned_proof(id);
}

TEST_F(Sealing, FinishesTheStoredCallsWithoutAnyRole) {
  stall_device();
  start();
  const std::string id = call();
  stop();
  settings_.roles = {};
  resume_.open();
  start();
  expect_returned_proof(id);
  let_heartbeats_pass();
  EXPECT_EQ(miner_.state().calls["WorkerConnect"], 1U);
}

TEST_F(Sealing, WarnsOnceOfAResultThatNoMinerOwns) {
  CallStore(state_.path())
      .save({.id = {ProofKind::kSnap, {999, 7}, random_uuid()}, .result = CallResult{"proof"}});
  testing::internal::CaptureStdout();
  start();
  // The thread that takes each of these calls looks at every stored call first.
  for (size_t n = 1; n <= 2; ++n) expect_returned_proof(call(), n);
  wait_until([&] { return status().calls_to_return == 0; });
  stop();
  const std::string log = testing::internal::GetCapturedStdout();
  const std::string warning = "lotus-snap-999-7: its result cannot be returned";
  EXPECT_THAT(log, testing::HasSubstr(warning));
  EXPECT_EQ(log.find(warning), log.rfind(warning));
  EXPECT_EQ(stored().size(), 1U);
}

TEST_F(Sealing, DoesNotBlameTheMinerForAnInputThatWasDamagedOnOurDisk) {
  stall_device();
  start();
  call();
  stop();
  File::open_or_create(stored_file(".input")).write(4096, Bytes(4096));
  start();
  expect_returned_error(101, "was damaged");
}

TEST_F(Sealing, GivesUpAnInputThatStaysUnreadable) {
  stall_device();
  start();
  call();
  stop();
  const fs::path input = stored_file(".input");
  fs::remove(input);
  fs::create_symlink(input, input);
  settings_.timing.retry = Milliseconds(5);
  start();
  expect_returned_error(101, "was damaged");
}

// The miner may use a worker's old URL until its next heartbeat, with a token that is new to us.
TEST_F(Sealing, TakesACallThatWasMeantForAnEarlierRun) {
  start();
  miner_.worker("seal");
  stop();
  miner_.change([](auto& miner) { miner.is_up = false; });
  start();
  auto id = std::async(std::launch::async, [&] { return call(); });
  const auto asks_about_the_token = [](const std::string& body) {
    return body.find(MockMiner::kCallerToken) != std::string::npos;
  };
  wait_until(
      [&] { return std::ranges::count_if(miner_.state().missed, asks_about_the_token) > 1; });
  EXPECT_EQ(id.wait_for(Milliseconds(0)), std::future_status::timeout);
  miner_.change([](auto& miner) { miner.is_up = true; });
  expect_returned_proof(id.get());
}

TEST_F(Sealing, FollowsAMinerToItsNewAddressAndToNoOtherMiner) {
  stall_device();
  start();
  const std::string id = call();
  stop();
  MockMiner moved;
  moved.change([&](auto& miner) { miner.actor = job_.request.miner_id; });
  miner_.change([](auto& miner) { miner.actor = 999; });
  settings_.miners.push_back(moved.address());
  start();
  miner_.worker("seal", 2);
  resume_.open();
  EXPECT_EQ(moved.returned().call, id);
  EXPECT_TRUE(miner_.state().returned.empty());
  stop();  // Once `moved` has gone, its port may be another test's.
}

}  // namespace
}  // namespace cuzk::lotus
