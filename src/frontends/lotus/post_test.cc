// Both PoSts, from the miner's call through its storage hosts to the answer.
#include "frontends/lotus/sector_reader.h"
#include "support/lotus_fixture.h"
#include "support/manual_clock.h"

namespace cuzk::lotus {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Post : public LotusTest {
 protected:
  // Gives the miner the request's sectors, and makes `call_` the call that asks for their proof.
  void store_sectors(const Request& request) {
    call_ = post_call_of(request);
    miner_.store_sectors(request);
  }

  Submission start_with(CircuitId id) {
    Submission job = job_for(id);
    store_sectors(job.request);
    start();
    return job;
  }

  std::string ask(const std::stop_token& stop = {}) const {
    const bool is_window = call_.type.circuit.kind == ProofKind::kWindow;
    return MockMiner::ask(miner_.worker(is_window ? "window" : "winning"),
                          is_window ? "GenerateWindowPoSt" : "GenerateWinningPoSt",
                          post_params(call_), stop);
  }

  void expect_window_proof(const Submission& job) {
    const std::string text = ask();
    ASSERT_THAT(text, testing::EndsWith(R"(,"Skipped":null})"));
    const JsonDocument json(text, "result", nullptr);
    EXPECT_EQ(json.root()["PoStProofs"]["PoStProof"].integer(), job.request.registered_proof);
    expect_proof(job, read_bytes(json.root()["PoStProofs"]["ProofBytes"]));
  }

  void expect_skipped(std::initializer_list<size_t> positions) const {
    std::string list;
    for (const size_t i : positions) {
      list += (list.empty() ? "" : ",") + sector_json({call_.miner, call_.sectors[i].number});
    }
    EXPECT_EQ(ask(),
              R"({"PoStProofs":{"PoStProof":0,"ProofBytes":null},"Skipped":[)" + list + "]}");
  }

  void change_sector(size_t position, const std::function<void(MockMiner::Sector&)>& body) {
    miner_.change([&](auto& miner) { body(miner.sectors.at(call_.sectors[position].number)); });
  }

  PostCall call_;
};

TEST_F(Post, ProvesAWindowAndAsksForEachSectorAsLotusDoes) {
  const Submission job = start_with(kWindow);
  call_.sectors[1].is_updated = true;
  expect_window_proof(job);
  EXPECT_THAT(miner_.state().file_types, testing::ElementsAre(6, 24));
  EXPECT_THAT(miner_.state().vanilla_requests,
              testing::Contains(concat(R"({"Miner":)", call_.miner, R"(,"Sector":)",
                                       challenge_json(call_.sectors[1]), R"(,"ProofType":10})")));
}

TEST_F(Post, UsesThePartitionsIndex) {
  Submission job = start_with(kWindow);
  job.request = make_sample(kWindow, {.registered_proof = 5, .partition_index = 3}, pool_);
  store_sectors(job.request);
  expect_window_proof(job);
}

TEST_F(Post, ProvesAWinOrSaysWhyNot) {
  const Submission job = start_with(kWinning);
  const std::string text = ask();
  const JsonDocument json(text, "result", nullptr);
  expect_proof(job, read_bytes(json.root().items(1, "proofs")[0]["ProofBytes"]));
  change_sector(0, [](auto& sector) { sector.element[200] ^= 1; });
  EXPECT_THAT(ask(),
              testing::AllOf(testing::StartsWith("error: "), HasSubstr("files are damaged")));
  change_sector(0, [](auto& sector) { sector.storage = {"bad"}; });
  EXPECT_THAT(ask(),
              testing::AllOf(testing::StartsWith("error: "), HasSubstr("input/output error")));
  EXPECT_EQ(status().failed_posts, 2U);
}

TEST_F(Post, ProvesAWinFromASoundCopyWhenTheFirstIsDamaged) {
  const Submission job = start_with(kWinning);
  change_sector(0, [](auto& sector) { sector.storage = {"wrong", "good"}; });
  const std::string text = ask();
  ASSERT_THAT(text, testing::StartsWith("["));
  const JsonDocument json(text, "result", nullptr);
  expect_proof(job, read_bytes(json.root().items(1, "proofs")[0]["ProofBytes"]));
  EXPECT_EQ(status().failed_posts, 0U);
}

TEST_F(Post, TriesEveryPlaceThatHasASector) {
  const Submission job = start_with(kWindow);
  change_sector(0, [](auto& sector) { sector.storage = {"gone", "bad", "good"}; });
  expect_window_proof(job);
}

TEST_F(Post, SkipsUnreadableAndWrongSectorsTogether) {
  start_with(kWindow);
  change_sector(1, [](auto& sector) { sector.element[200] ^= 1; });
  expect_skipped({1});
  change_sector(0, [](auto& sector) { sector.storage = {"bad"}; });
  expect_skipped({0, 1});
  EXPECT_EQ(status().skipped_sectors, 3U);
}

TEST_F(Post, FindsEveryChangeToAVanillaProof) {
  const Request request = make_sample(kWindow, {}, pool_);
  store_sectors(request);
  const std::string& sound = request.vanilla_proofs[0];
  SectorChallenge sector = call_.sectors[0];
  const auto is_refused = [&](const std::string& element) {
    return testing::Matches(FailsWith(ErrorCode::kInvalidInput, ""))(
        [&] { check_vanilla_proof(element, kWindow, sector); });
  };
  EXPECT_FALSE(is_refused(sound));
  for (size_t at = 0; at < sound.size(); at += 31) {
    std::string changed = sound;
    changed[at] ^= 1;
    EXPECT_TRUE(is_refused(changed)) << at;
  }
  EXPECT_TRUE(is_refused(sound + '\0'));
  // A storage host puts the comm_r that it was given on whatever files it finds.
  std::string others = sound;
  others.replace(8, 32, as_text(sector.comm_r = call_.sectors[1].comm_r));
  EXPECT_TRUE(is_refused(others));
  sector = call_.sectors[0];
  sector.leaves[9] ^= 1;
  EXPECT_TRUE(is_refused(sound));
}

TEST_F(Post, GivesTheProofThatTheChainAcceptsForSectorsOutOfOrderAndUnmaskedRandomness) {
  Submission job = start_with(kWindow);
  job.request = make_sample(kWindow, {.registered_proof = 5}, pool_);
  store_sectors(job.request);
  const std::vector<SectorChallenge> sorted = call_.sectors;
  std::swap(call_.sectors[0], call_.sectors[1]);
  std::swap(call_.sectors[0].leaves, call_.sectors[1].leaves);
  call_.randomness.back() |= '\xc0';
  expect_window_proof(job);
  EXPECT_THAT(miner_.state().vanilla_requests,
              testing::Contains(HasSubstr(challenge_json(sorted[0]))));
}

TEST_F(Post, BlamesNoSectorForChallengesThatAreNotTheChains) {
  start_with(kWindow);
  call_.sectors[1].leaves[3] ^= 1;
  EXPECT_THAT(ask(), HasSubstr("do not follow from the randomness, the proof type 10"));
  call_.sectors[1].number = call_.sectors[0].number;
  EXPECT_THAT(ask(), HasSubstr("is listed twice, with different commitments"));
}

TEST_F(Post, IsTriedAgainAfterADeviceHasFailedIt) {
  std::atomic<uint64_t> tries = 0;
  behaviour_.sums_error = [&](size_t) { return ++tries <= 2 ? tries.load() : 0; };
  expect_window_proof(start_with(kWindow));
  EXPECT_EQ(engine_->counts().finished[ProofKind::kWindow].failed, 1U);
  stop();
}

// The miner tries its other workers after a broken connection, but not after an answer.
TEST_F(Post, BreaksItsConnectionAfterAnyFailureThatIsTheDaemonsOwn) {
  std::atomic<ErrorCode> trouble = ErrorCode::kInternal;
  behaviour_.on_sums = [&](size_t) { fail(trouble, "our own trouble"); };
  start_with(kWindow);
  EXPECT_THROW(ask(), Error);
  trouble = ErrorCode::kBusy;
  EXPECT_THROW(ask(), Error);
  EXPECT_EQ(status().failed_posts, 2U);
  stop();
}

TEST_F(Post, BreaksItsConnectionIfItCannotLearnWhereAnySectorIs) {
  settings_.read_timeout = 50ms;
  start_with(kWindow);
  miner_.change([](auto& miner) { miner.find_error = "the index is away"; });
  EXPECT_THROW(ask(), Error);
  EXPECT_EQ(status().skipped_sectors, 0U);
}

// Another daemon may have left for the same trouble, and the miner would panic on coming to it.
TEST_F(Post, AnswersIfItsKeyOrItsMinerIsOutOfReach) {
  settings_.read_timeout = 50ms;
  behaviour_.on_load = [](const std::stop_token&) { fail(ErrorCode::kKey, "its volume is gone"); };
  start_with(kWindow);
  EXPECT_THAT(ask(), HasSubstr("its volume is gone"));
  miner_.change([](auto& miner) { miner.is_up = false; });
  wait_until([&] { return !status().answers; });
  EXPECT_THAT(ask(), HasSubstr("no sector could be read"));
  stop();
}

TEST_F(Post, BreaksItsConnectionAndLeavesTheMinerIfTheBudgetCannotHoldIt) {
  store_sectors(job_for(kWindow).request);
  start({.host_bytes = 1000});
  EXPECT_THROW(ask(), Error);
  EXPECT_EQ(status().failed_posts, 1U);
  wait_until([&] { return !status_of(Role::kWindow).has_joined; });
  wait_until([&] {
    return status_of(Role::kWindow).problem.find("memory.total_budget") != std::string::npos;
  });
}

// These read the sectors of a sample without a worker, by a clock that the test moves.
class Reading : public Post {
 protected:
  Reading() { store_sectors(make_sample(kWindow, {}, pool_)); }
  ~Reading() override {
    loop_.run([this] { reader_.reset(); });
  }

  void begin() {
    const auto promise = std::make_shared<std::promise<Outcome<SectorProofs>>>();
    outcome_ = promise->get_future();
    const ReadLimits limits{
        .per_sector = 1min, .in_all = 10min, .patience = 1min, .asks_again = true};
    loop_.run([&] {
      reader_.emplace(
          room_, client_, call_, limits, Paths::kHashed,
          [promise](Outcome<SectorProofs> made) { promise->set_value(std::move(made)); });
    });
  }
  template <class Condition>
  void tick_until(const Condition& holds, Milliseconds step = 10ms) {
    wait_until([&] {
      clock_.advance(step);
      return holds();
    });
  }
  SectorProofs finish(Milliseconds step = 10ms) {
    tick_until([&] { return outcome_.wait_for(0s) == std::future_status::ready; }, step);
    return std::move(outcome_.get().value());
  }
  size_t count_silent_urls() {
    size_t count = 0;
    loop_.run([&] { count = room_.silent_urls.size(); });
    return count;
  }
  // Nothing listens there until a test starts a mock on that port.
  std::string closed_url() const { return "http://" + settings_.listen.text() + "/good"; }

  ManualClock clock_;
  EventLoop loop_{clock_};
  HttpClient http_{loop_};
  MinerClient client_{miner_.address(), http_};
  ReadingRoom room_{loop_};
  std::optional<SectorReader> reader_;
  std::future<Outcome<SectorProofs>> outcome_;
};

TEST_F(Reading, OutlastsAHostThatRefusesConnections) {
  const MockMiner::Sector sector = miner_.state().sectors.at(call_.sectors[0].number);
  change_sector(0, [&](auto& one) { one.storage = {closed_url()}; });
  begin();
  wait_until([&] { return count_silent_urls() == 1; });
  MockMiner host(settings_.listen.port);
  host.change([&](auto& state) { state.sectors[call_.sectors[0].number] = sector; });
  EXPECT_EQ(finish().elements[0], sector.element);
}

TEST_F(Reading, OutlastsStatusesThatSayNothingAboutASector) {
  call_.sectors.resize(1);
  miner_.change([](auto& miner) { miner.storage_statuses = {429, 502, 503, 504, 401, 200, 500}; });
  begin();
  EXPECT_THAT(finish(20ms).faults, testing::IsEmpty());
  EXPECT_TRUE(miner_.state().storage_statuses.empty());
}

TEST_F(Reading, OutlastsAMinerThatAnswersWithoutAResultOrDoesNotKnowTheSectorYet) {
  const auto sectors = miner_.state().sectors;
  miner_.change([](auto& miner) {
    miner.finds_without_result = 4;
    miner.sectors.clear();
  });
  begin();
  tick_until([&] { return miner_.state().calls["StorageFindSector"] >= 8; });
  miner_.change([&](auto& miner) { miner.sectors = sectors; });
  EXPECT_THAT(finish().faults, testing::IsEmpty());
}

TEST_F(Reading, SkipsOnlyTheSectorOfAHostThatStaysAwayAndOnlyOnceItsTimeIsUp) {
  change_sector(0, [&](auto& one) { one.storage = {closed_url()}; });
  begin();
  wait_until([&] { return miner_.state().vanilla_requests.size() == 1; });
  EXPECT_THAT(finish(250ms).faults, testing::ElementsAre(testing::Pair(call_.sectors[0].number,
                                                                       HasSubstr(closed_url()))));
  EXPECT_GE(clock_.now(), 1min);
}

TEST_F(Reading, ChargesNoSectorWhileTheMinerCannotBeReachedEither) {
  call_.sectors.resize(1);
  miner_.change([](auto& miner) { miner.storage_statuses = {503}; });
  begin();
  wait_until([&] { return miner_.state().storage_statuses.empty(); });
  miner_.change([](auto& miner) { miner.is_up = false; });
  const auto is_a_ping = [](const std::string& body) {
    return body.find("Session") != std::string::npos;
  };
  tick_until([&] { return std::ranges::count_if(miner_.state().missed, is_a_ping) >= 2; });
  tick_until([&] { return clock_.now() > 3min; }, 1s);
  miner_.change([](auto& miner) { miner.is_up = true; });
  EXPECT_THAT(finish().faults, testing::IsEmpty());
}

TEST_F(Reading, BlamesNoSectorWhenTheMinerCannotSayWhereTheyAre) {
  miner_.change([](auto& miner) { miner.find_error = "the index is down"; });
  begin();
  EXPECT_THAT([&] { finish(5s); },
              FailsWith(ErrorCode::kIo, "not the storage's: StorageFindSector"));
}

TEST_F(Reading, AsksPastSilentHostsAndAsksThemLastNextTime) {
  call_.sectors.resize(1);
  const Sockets deaf = Sockets::bind({.host = "127.0.0.1"});
  change_sector(0, [&](auto& one) {
    one.storage = {"hung", "http://" + deaf.address.text(), "good"};
  });
  begin();
  EXPECT_THAT(finish().faults, testing::IsEmpty());
  EXPECT_EQ(count_silent_urls(), 2U);
  // The clock stands still now, so only the first copy is asked.
  begin();
  ASSERT_EQ(outcome_.wait_for(1min), std::future_status::ready);
  EXPECT_THAT(outcome_.get().value().faults, testing::IsEmpty());
}

TEST_F(Post, RefusesABadCallByName) {
  start_with(kWindow);
  call_.sectors[1].leaves.pop_back();
  EXPECT_THAT(ask(), HasSubstr("request.params[2][1].Challenge: has 9 leaves, not 10"));
  call_.sectors.resize(3);
  EXPECT_THAT(ask(), HasSubstr("has 3 sectors"));
  EXPECT_THAT(lost_calls(), testing::ElementsAre(HasSubstr("GenerateWindowPoSt refused: request"),
                                                 HasSubstr("has 3 sectors")));
}

TEST_F(Post, WaitsForAdmissionBeforeItReadsAnySector) {
  const Submission job = job_for(kWindow);
  store_sectors(job.request);
  start({.host_bytes = uint64_t{1} << 30});
  // Small requests have a reserve of their own, so these fill that too.
  std::vector<Admission::Grant> others(1 << 12);
  for (auto& other : others) other = engine_->admission().take(ProofKind::kWindow, 1 << 18);
  auto proved = std::async(std::launch::async, [&] { expect_window_proof(job); });
  wait_until([&] { return engine_->admission().pending_asks() > 0; });
  EXPECT_NE(MockMiner::ask(miner_.worker("window"), "Session"), json_of(kNilUuid));
  EXPECT_TRUE(miner_.state().vanilla_requests.empty());
  others.clear();
  proved.get();
}

TEST_F(Post, IsCancelledWhenTheMinerHangsUp) {
  stall_device();
  start_with(kWindow);
  std::jthread miner([&](const std::stop_token& stop) { EXPECT_THROW(ask(stop), Error); });
  wait_until([&] { return stalled_ > 0; });
  miner = {};
  wait_until([&] { return engine_->counts().finished[ProofKind::kWindow].cancelled == 1; });
  wait_until([&] { return !lost_calls().empty(); });
  EXPECT_THAT(lost_calls(), testing::ElementsAre(HasSubstr("GenerateWindowPoSt abandoned")));
}

// After an error the miner gives up, but after a broken connection it tries its other workers.
TEST_F(Post, BreaksTheConnectionIfAnotherWorkerCouldDoBetter) {
  start_with(kWindow);
  miner_.worker("window");
  engine_->drain({});
  EXPECT_THAT([&] { ask(); }, FailsWith(ErrorCode::kIo, "closed"));
}

}  // namespace
}  // namespace cuzk::lotus
