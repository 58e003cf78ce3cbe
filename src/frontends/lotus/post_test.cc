// Both PoSts, from the miner's call through its storage hosts to the answer.
#include "filecoin/challenges.h"
#include "frontends/lotus/sector_reader.h"
#include "support/lotus_fixture.h"

namespace cuzk::lotus {
namespace {

using testing::HasSubstr;

class Post : public LotusTest {
 protected:
  // Gives the miner the request's sectors, and makes `call_` the call that asks for their proof.
  void store_sectors(const Request& request) {
    call_ = {proof_type(request.kind, request.registered_proof),
             request.miner_id,
             {},
             request.partition_index,
             request.randomness};
    Bytes32 randomness{};
    std::ranges::copy(as_bytes(request.randomness), randomness.begin());
    for (const std::string& element : request.vanilla_proofs) {
      SectorChallenge sector{5, load_little_endian<uint64_t>(as_bytes(element).data())};
      std::ranges::copy(as_bytes(element).subspan(8, 32), sector.comm_r.begin());
      sector.leaves = post_challenges(call_.type, randomness, sector.number,
                                      request.partition_index, call_.sectors.size());
      call_.sectors.push_back(sector);
      miner_.change([&](auto& miner) { miner.sectors[sector.number] = {element}; });
    }
  }

  Submission start_with(CircuitId id) {
    Submission job = job_for(id);
    store_sectors(job.request);
    start();
    return job;
  }

  static std::string challenge_json(const SectorChallenge& sector) {
    std::string leaves;
    for (const uint64_t leaf : sector.leaves) leaves += concat(leaves.empty() ? "" : ",", leaf);
    return concat(R"({"SealProof":5,"SectorNumber":)", sector.number, R"(,"SealedCID":)",
                  cid_json(as_text(sector.comm_r), Commitment::kReplica), R"(,"Challenge":[)",
                  leaves, R"(],"Update":)", sector.is_updated ? "true}" : "false}");
  }

  std::string ask(const std::stop_token& stop = {}) const {
    const bool is_window = call_.type.circuit.kind == ProofKind::kWindow;
    std::string list;
    for (const auto& sector : call_.sectors)
      list += (list.empty() ? "" : ",") + challenge_json(sector);
    return MockMiner::ask(miner_.worker(is_window ? "window" : "winning"),
                          is_window ? "GenerateWindowPoSt" : "GenerateWinningPoSt",
                          concat(call_.type.number, ',', call_.miner, ",[", list, "],",
                                 is_window ? concat(call_.partition_index, ',') : "", '"',
                                 to_base64(as_bytes(call_.randomness)), '"'),
                          stop);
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

  // Puts `kHung` sectors of a storage that never answers at the start of `call_`.
  void prepend_hung_sectors() {
    miner_.change([&](auto& miner) {
      for (uint64_t number = 1'000'000 + kHung; number > 1'000'000; --number) {
        call_.sectors.insert(call_.sectors.begin(), SectorChallenge{.number = number});
        miner.sectors[number].storage = {"hung"};
      }
    });
  }

  static constexpr uint64_t kHung = 200;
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
  change_sector(0, [](auto& sector) { sector.storage = {}; });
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

// The sound sectors come last, and yet are read before any hung read has ended.
TEST_F(Post, AHungStorageDoesNotCostTheOthersTheirSectors) {
  store_sectors(make_sample(kWindow, {}, pool_));
  const size_t sound = call_.sectors.size();
  prepend_hung_sectors();
  auto reading = std::async(std::launch::async, [&] {
    return read_sector_proofs(MinerClient(miner_.address()), call_, std::chrono::hours(1), {});
  });
  EXPECT_NO_THROW(wait_until([&] { return miner_.state().vanilla_requests.size() >= sound; }));
  miner_.end_hang();
  const SectorProofs proofs = reading.get();
  EXPECT_EQ(proofs.faults.size(), kHung);
  EXPECT_FALSE(proofs.elements.back().empty());
}

TEST_F(Post, GivesUpAHungStorage) {
  store_sectors(make_sample(kWindow, {}, pool_));
  call_.sectors.clear();
  prepend_hung_sectors();
  const SectorProofs proofs =
      read_sector_proofs(MinerClient(miner_.address()), call_, std::chrono::seconds(2), {});
  ASSERT_EQ(proofs.faults.size(), kHung);
  EXPECT_THAT(proofs.faults.begin()->second, HasSubstr("no answer within 2 s"));
  EXPECT_THAT(proofs.faults.rbegin()->second, HasSubstr("it has stopped answering"));
}

TEST_F(Post, BlamesNoSectorWhenTheMinerCannotSayWhereTheyAre) {
  start_with(kWindow);
  miner_.change([](auto& miner) { miner.find_error = "the index is down"; });
  EXPECT_THAT(ask(),
              testing::AllOf(testing::StartsWith("error: "), HasSubstr("the index is down")));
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
  Admission::Grant others = engine_->admission().take(ProofKind::kWindow, uint64_t{1} << 30);
  auto proved = std::async(std::launch::async, [&] { expect_window_proof(job); });
  wait_until([&] { return engine_->admission().pending_asks() > 0; });
  EXPECT_NE(MockMiner::ask(miner_.worker("window"), "Session"), json_string(kNilUuid));
  EXPECT_TRUE(miner_.state().vanilla_requests.empty());
  others = {};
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
  EXPECT_THAT([&] { ask(); }, FailsWith(ErrorCode::kIo, "closed the connection"));
}

}  // namespace
}  // namespace cuzk::lotus
