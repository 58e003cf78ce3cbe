#include "observe/status_json.h"

#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "support/raw_client.h"
#include "support/serving_fixture.h"

namespace cuzk {
namespace {

class StatusJson : public Serving {
 protected:
  // Returns the value at a JSON pointer, as JSON.
  std::string at(const char* pointer) {
    rapidjson::Document document;
    document.Parse<rapidjson::kParseValidateEncodingFlag>(
        status_json(observer_.snapshot()).c_str());
    const rapidjson::Value* value = rapidjson::Pointer(pointer).Get(document);
    if (value == nullptr) return "absent";
    rapidjson::StringBuffer text;
    rapidjson::Writer writer(text);
    value->Accept(writer);
    return text.GetString();
  }
};

TEST_F(StatusJson, HasEveryObjectThatItsReadersNeed) {
  client_.prove(sample());
  for (const char* pointer :
       {"/uptime_secs", "/memory/total_bytes", "/memory/used_bytes", "/memory/available_bytes",
        "/synthesis/max_concurrent", "/synthesis/active", "/pipelines/0/started_secs_ago",
        "/pipelines/0/partitions/0/synth_ms", "/pipelines/0/partitions/0/gpu_ms",
        "/gpu_workers/0/gpu_ordinal", "/allocations/srs/0/last_used_secs_ago",
        "/counters/queue_depth", "/buffers/synth_in_flight", "/buffers/provers_in_flight",
        "/buffers/aux_in_flight", "/buffers/shells_in_flight", "/buffers/pending_handles"}) {
    EXPECT_THAT(at(pointer), testing::MatchesRegex("[0-9.]+")) << pointer;
  }
  EXPECT_EQ(at("/allocations/pce"), "[]");
  EXPECT_EQ(at("/allocations/srs/0/evictable"), "true");
  EXPECT_EQ(at("/counters/completed_by_kind"), R"({"window-post":1})");
  EXPECT_EQ(at("/pipelines/0/partitions_done"), "1");
  EXPECT_EQ(at("/gpu_workers/0/current_job"), "null");
}

TEST_F(StatusJson, FollowsAJobOntoTheDeviceAndOff) {
  stall_device();
  v1::SubmitProofRequest request = sample();
  request.set_request_id("mine");
  client_.submit(request);
  stalled_.wait();
  EXPECT_EQ(at("/pipelines/0/partitions/0/state"), R"("gpu")");
  EXPECT_EQ(at("/gpu_workers/0/current_job"), R"("mine")");
  EXPECT_EQ(at("/gpu_workers/0/current_partition"), "0");
  EXPECT_EQ(at("/timeline/0/ended_secs_ago"), "null");
  client_.cancel("mine");
  client_.await("mine");
  EXPECT_EQ(at("/pipelines/0/state"), R"("cancelled")");
  EXPECT_EQ(at("/gpu_workers/0/state"), R"("idle")");
  EXPECT_EQ(at("/failures"), "[]");
}

TEST_F(StatusJson, CallsAJobRunningOnlyWhileOneOfItsStepsRuns) {
  stall_device();
  for (int i = 0; i < 3; ++i) client_.submit(sample());
  stalled_.wait();
  eventually([&] { return at("/pipelines/1/partitions/0/state") == R"("synth_done")"; });
  eventually([&] { return at("/counters/queue_depth") == "2"; });
  EXPECT_EQ(at("/pipelines/0/state"), R"("running")");
  for (const std::string job : {"/pipelines/1", "/pipelines/2"}) {
    EXPECT_EQ(at((job + "/state").c_str()), R"("waiting")");
    eventually([&] { return at((job + "/waiting_for").c_str()) == R"("device")"; });
  }
  EXPECT_EQ(at("/allocations/srs/0/test_key"), "true");
}

TEST_F(StatusJson, KeepsTheLatestFailuresWithTheirCallersTextAsText) {
  v1::SubmitProofRequest request = sample();
  client_.prove(request);
  request.clear_randomness();
  for (int i = 0; i < 25; ++i) {
    request.set_request_id(concat("\"\n", i));
    client_.prove(request);
  }
  EXPECT_EQ(at("/failures/0/job_id"), R"("\"\\x0a24")");
  EXPECT_THAT(at("/failures/19/message"), testing::HasSubstr("randomness"));
  EXPECT_EQ(at("/failures/20"), "absent");
  EXPECT_EQ(at("/failures/0/number"), "26");
  EXPECT_EQ(at("/counters/failed_by_kind/window-post"), "25");
}

TEST_F(StatusJson, ListsTheCallsThatWereRefusedOrAbandoned) {
  stall_device();
  v1::SubmitProofRequest request = sample();
  request.set_request_id("left");
  request.set_is_repeat(true);
  request.mutable_vanilla_proofs()->DeleteSubrange(1, request.vanilla_proofs_size() - 1);
  const std::string body = prove_body(request.SerializeAsString());
  std::optional<RawClient> leaver(address_.socket);
  leaver->start(kProvePath, body);
  leaver->run_until([&] { return !engine_.counts().unfinished.empty(); });
  leaver.reset();
  eventually([&] { return at("/counters/abandoned_calls") == "1"; });
  request.set_request_id("odd\n");
  request.set_proof_kind(static_cast<v1::ProofKind>(9));
  EXPECT_THROW(client_.prove(request), Error);
  EXPECT_EQ(at("/counters/refused_calls"), "1");
  EXPECT_EQ(at("/lost_calls/0/job_id"), R"("odd\\x0a")");
  EXPECT_EQ(at("/lost_calls/0/proof_kind"), "null");
  EXPECT_THAT(at("/lost_calls/0/message"), testing::HasSubstr("proof_kind is 9"));
  EXPECT_EQ(at("/lost_calls/1/outcome"), R"("abandoned")");
  EXPECT_EQ(at("/lost_calls/1/job_id"), R"("left")");
  EXPECT_EQ(at("/lost_calls/1/proof_kind"), R"("window-post")");
  EXPECT_EQ(at("/lost_calls/1/repeat"), "true");
  EXPECT_EQ(observer_.activity().view().lost_post_calls, 0U);
  EXPECT_THAT(at("/lost_calls/1/miner"), testing::HasSubstr(std::to_string(request.miner_id())));
  EXPECT_EQ(
      at("/lost_calls/1/sector"),
      std::to_string(load_little_endian<uint64_t>(as_bytes(request.vanilla_proofs(0)).data())));
}

TEST_F(StatusJson, NamesTheSectorOfACallThatAFullQueueRefuses) {
  stall_device();
  engine_.reconfigure(/*queue_limit=*/1, {}, {});
  v1::SubmitProofRequest request = sample();
  request.mutable_vanilla_proofs()->DeleteSubrange(1, request.vanilla_proofs_size() - 1);
  const std::string body = prove_body(request.SerializeAsString());
  RawClient first(address_.socket);
  first.start(kProvePath, body);
  first.run_until([&] { return !engine_.counts().unfinished.empty(); });
  EXPECT_THROW(client_.prove(request), Error);
  EXPECT_THAT(at("/lost_calls/0/message"), testing::HasSubstr("queue_limit"));
  EXPECT_THAT(at("/lost_calls/0/sector"), testing::MatchesRegex("[0-9]+"));
  EXPECT_EQ(observer_.activity().view().lost_post_calls, 1U);
}

TEST(KeptProofs, AreTheLatestAndAnEvenSampleOfAllEarlierOnes) {
  ActivityView::Proofs proofs;
  for (JobId id = 0; id < 20'000; ++id) {
    proofs.add({.job = id});
    ASSERT_LE(proofs.kept.size(), 130);
  }
  const size_t earlier = proofs.kept.size() - 30;
  EXPECT_GE(earlier, 50);
  for (size_t i = 0; i < proofs.kept.size(); ++i) {
    EXPECT_EQ(proofs.kept[i].job, i < earlier ? i * proofs.stride : 19'970 + i - earlier);
  }
}

TEST_F(StatusJson, ShowsEachMinerAndSoDoTheMetrics) {
  EXPECT_EQ(at("/miners"), "[]");
  observer_.record_miners({{.address = "http://host:1/\"",
                            .answers = true,
                            .workers = {{"window", false, "no key"}},
                            .calls_to_return = 2}});
  EXPECT_EQ(at("/miners/0/workers"), R"([{"role":"window","joined":false,"problem":"no key"}])");
  EXPECT_EQ(at("/miners/0/calls_to_return"), "2");
  for (const char* line :
       {R"(cuzk_lotus_miner_up{miner="http://host:1/\""} 1)",
        R"(cuzk_lotus_calls_to_return{miner="http://host:1/\""} 2)",
        R"(cuzk_lotus_worker_joined{miner="http://host:1/\"",role="window"} 0)"}) {
    EXPECT_THAT(client_.metrics(), testing::HasSubstr(line));
  }
}

TEST_F(StatusJson, FaultySectorsAreCountedApartFromOtherFailuresAndRepeatsFromBoth) {
  v1::SubmitProofRequest request = sample();
  std::string& element = *request.mutable_vanilla_proofs(1);
  element[element.size() - 104] ^= 1;  // This is in the last path's last sibling.
  EXPECT_THAT(client_.prove(request).faulty_sectors().at(0).cause(),
              testing::HasSubstr("does not lead"));
  v1::SubmitProofRequest repeat = request;
  repeat.set_is_repeat(true);
  client_.prove(repeat);
  EXPECT_EQ(at("/failures/0/repeat"), "true");
  request.clear_randomness();
  client_.prove(request);
  for (const char* line : {"\ncuzk_faulty_sector_errors_total 1\n",
                           "\ncuzk_proofs_failed_total 2\n", "\ncuzk_repeats_total 1\n"}) {
    EXPECT_THAT(client_.metrics(), testing::HasSubstr(line));
  }
}

}  // namespace
}  // namespace cuzk
