#include "frontends/lotus/messages.h"

#include "base/file.h"
#include "filecoin/cid.h"
#include "frontends/lotus/settings.h"
#include "support/testing.h"

namespace cuzk::lotus {
namespace {

TEST(MinerAddress, ReadsWhatPeoplePaste) {
  for (const char* text :
       {"a.b-c:/ip4/10.0.0.1/tcp/2345/http", "a.b-c:/ip4/10.0.0.1/tcp/2345",
        "a.b-c:/dns/10.0.0.1/tcp/2345/ws/", "a.b-c:http://10.0.0.1:2345/",
        "a.b-c:ws://10.0.0.1:2345/rpc/v0", "MINER_API_INFO=a.b-c:/ip4/10.0.0.1/tcp/2345/http\n",
        "\ufeffexport MINER_API_INFO=\"a.b-c:/ip4/10.0.0.1/tcp/2345/http\"\r\n",
        "STORAGE_API_INFO=a.b-c:/ip4/10.0.0.1/tcp/2345/http",
        "Environment=\"MINER_API_INFO=a.b-c:http://10.0.0.1:2345\"",
        "export FULLNODE_API_INFO=x:ws://y MINER_API_INFO=a.b-c:http://10.0.0.1:2345",
        ("# MINER_API_INFO=old:/ip4/10.0.0.9/tcp/1\r\nFULLNODE_API_INFO=x:/ip4/10.0.0.9/tcp/1\r\n"
         "export MINER_API_INFO='a.b-c:http://10.0.0.1:2345' # "
         "ours\r\nSTORAGE_API_INFO=y:ws://z\r\n")}) {
    const MinerAddress address = MinerAddress::parse(text).at(0);
    EXPECT_EQ(address.token.reveal() + ' ' + address.url.text(), "a.b-c http://10.0.0.1:2345")
        << text;
  }
  EXPECT_EQ(MinerAddress::parse("t:/ip6/fd00::1/tcp/1/http")[0].url.text(), "http://[fd00::1]:1");
  const auto two = MinerAddress::parse("one:http://a:2345/, two:/dns/b/tcp/2345/http,");
  ASSERT_EQ(two.size(), 2U);
  EXPECT_EQ(two[0].url.text() + ' ' + two[1].url.text(), "http://a:2345 http://b:2345");
  EXPECT_EQ(two[1].token.reveal(), "two");
}

TEST(MinerAddress, NamesTheMistakeButNeverTheToken) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"secret", "not TOKEN:ADDRESS"},
      {"/ip6/::1/tcp/1/http:secret", "not TOKEN:ADDRESS"},
      {"http://host:1/secret", "not TOKEN:ADDRESS"},
      {"sec ret:/ip4/10.0.0.1/tcp/1", "has a space"},
      {"secret:/ip4/10.0.0.1/udp/1", "not like /ip4/"},
      {"secret:/ip4/10.0.0.1/tcp/1/http secret:/ip4/10.0.0.2/tcp/1/http", "not like /ip4/"},
      {"secret:http://a:1/;secret:http://b:1/", "join several by commas"},
      {"secret:http://a:1/?token=secret", "followed by other text"},
      {"file:secret:/ip4/10.0.0.1/tcp/1/http", "needs no \"file:\""},
      {"file:secret", "No such file"},
      {"A=secret\nB=secret", "none sets MINER_API_INFO"},
      {"T=secret\nMINER_API_INFO=\"$T:http://a:1\"", "not expanded"},
      {"MINER_API_INFO=\"secret:http://a:1,\nsecret:http://b:1\"", "on one line"},
      {"", "not TOKEN:ADDRESS"},
      {"secret:/ip4/10.0.0.1/tcp/99999", "port"},
      {"secret:/dns/host/tcp/443/wss", "TLS"},
      {"secret:wss://host", "TLS"},
      {"FULLNODE_API_INFO=secret:/ip4/10.0.0.1/tcp/1234/http", "chain node"}};
  for (const auto& one : cases) {
    EXPECT_THAT([&] { MinerAddress::load(one.first); },
                testing::ThrowsMessage<Error>(testing::AllOf(
                    testing::HasSubstr(one.second), testing::Not(testing::HasSubstr("secret")))))
        << one.first;
  }
}

TEST(MinerAddress, ComesFromAFileOrTheEnvironment) {
  const TempDir folder;
  write_file(folder / "miner", "MINER_API_INFO=filed:/ip4/10.0.0.1/tcp/2345/http\n");
  EXPECT_EQ(MinerAddress::load("file:" + (folder / "miner").string())[0].token.reveal(), "filed");
  setenv("STORAGE_API_INFO", "older:/ip4/10.0.0.1/tcp/2345/http", 1);
  EXPECT_EQ(MinerAddress::load("$MINER_API_INFO")[0].token.reveal(), "older");
  setenv("MINER_API_INFO", "set:/ip4/10.0.0.1/tcp/2345/http", 1);
  EXPECT_EQ(MinerAddress::load("$MINER_API_INFO")[0].token.reveal(), "set");
  unsetenv("STORAGE_API_INFO");
  unsetenv("MINER_API_INFO");
  EXPECT_THAT([] { MinerAddress::load("$MINER_API_INFO"); },
              FailsWith(ErrorCode::kInvalidInput, "is not set"));
}

TEST(LotusMessages, TheStartOfASealingCallIsEnough) {
  const auto start = read_sealing_start(
      R"({"jsonrpc":"2.0","id":"}","method":"Filecoin.ProveReplicaUpdate2","params":[)"
      R"({"ID":{"Miner":1000,"Number":7},"ProofType":8},{"/":"bag)");
  ASSERT_TRUE(start);
  EXPECT_EQ(start->request_id, "\"}\"");
  EXPECT_EQ(start->kind, ProofKind::kSnap);
  EXPECT_EQ(start->sector, (SectorId{1000, 7}));
  EXPECT_EQ(start->seal_type, 8U);
  EXPECT_FALSE(read_sealing_start(R"({"id":1,"method":"Filecoin.Session","params":[]})"));
  EXPECT_FALSE(read_sealing_start(R"({"id":1,"method":"Filecoin.SealCommit2","params":[{},"")"));
}

TEST(LotusMessages, ACommitBecomesItsBareInput) {
  const std::string sector = R"({"ID":{"Miner":1,"Number":7},"ProofType":8})";
  EXPECT_EQ(read_sealing_call(RpcRequest(rpc_call("SealCommit2", {sector, "\"e30=\""}))).phase1,
            "{}");
}

TEST(LotusMessages, AnUpdateOfASectorThatWasSealedWithoutInteractionIsLikeAnyOther) {
  EXPECT_EQ(sealing_type(ProofKind::kSnap, 18).number, sealing_type(ProofKind::kSnap, 8).number);
}

TEST(Secrets, CannotBePrintedAndAreHiddenEvenInPart) {
  static_assert(!std::is_convertible_v<Secret, std::string_view>);
  const Secret token("0123456789.abcdefghijklmnop");
  EXPECT_EQ(token.hidden_in("bad header \"Bearer 0123456789.abc\"...", "*"),
            "bad header \"Bearer *\"...");
  EXPECT_EQ(token.hidden_in("0123456789.a\nbcdefghijklmnop!", "*"), "*\n*!");
}

TEST(LotusMessages, AnUpdateIsRefusedByItsCountOfPartitions) {
  const auto cid = [](Commitment kind) { return concat(R"({"/":")", to_cid({}, kind), R"("},)"); };
  const std::string text =
      rpc_call("ProveReplicaUpdate2",
               {concat(R"({"ID":{"Miner":1,"Number":7},"ProofType":8},)", cid(Commitment::kReplica),
                       cid(Commitment::kReplica), cid(Commitment::kData), R"(["?","?"])")});
  EXPECT_THAT([&] { read_sealing_call(RpcRequest(text)); },
              FailsWith(ErrorCode::kInvalidInput, "request.params[4]: has 2 partitions"));
}

TEST(LotusMessages, AResponseHasAResultOrAnError) {
  const auto ignore = [](const std::optional<JsonValue>&) {};
  EXPECT_EQ(read_rpc_response(rpc_error("1", "a \"b\""), ignore), "a \"b\"");
  EXPECT_EQ(read_rpc_response(R"({"jsonrpc":"2.0","id":1})", ignore), std::nullopt);
  EXPECT_THAT([&] { read_rpc_response(R"({"status":"ok"})", ignore); },
              FailsWith(ErrorCode::kInvalidInput, "jsonrpc"));
}

TEST(LotusMessages, InfoListsEverySealTypeUnderEveryTask) {
  const std::string text = worker_info_json("host", {ProofKind::kSnap, ProofKind::kWindow}, 3);
  const JsonDocument info(text, "info", nullptr);
  const JsonValue has = info.root()["Resources"];
  EXPECT_EQ(has["CPUs"].integer(), 3U);
  EXPECT_THAT(has["Resources"].keys(),
              testing::ElementsAre("seal/v0/provereplicaupdate/2", "post/v0/windowproof"));
  for (const std::string_view task : has["Resources"].keys()) {
    const size_t seal_types = 20;
    EXPECT_EQ(has["Resources"][task].keys().size(), seal_types);
    for (size_t seal = 0; seal < seal_types; ++seal) {
      const JsonValue needs = has["Resources"][task][std::to_string(seal)];
      EXPECT_EQ(3 * needs["MaxMemory"].integer(), has["MemPhysical"].integer());
    }
  }
}

}  // namespace
}  // namespace cuzk::lotus
