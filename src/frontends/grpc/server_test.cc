#include <future>

#include "support/serving_fixture.h"

namespace cuzk {
namespace {

using Answer = v1::AwaitProofResponse;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Serving, TheAnswerBearsTheCallersIdOrElseTheJobs) {
  v1::SubmitProofRequest request = sample();
  EXPECT_EQ(client_.prove(request).job_id(), "1");
  request.set_request_id("mine");
  const Answer answer = client_.prove(request);
  EXPECT_EQ(answer.job_id(), "mine");
  EXPECT_EQ(answer.status(), Answer::COMPLETED);
  EXPECT_EQ(answer.proof().size(), 192);
}

TEST_F(Serving, PriorityDefaultsByKind) {
  std::vector<Priority> seen;
  on_event_ = [&](const Event& event) {
    if (const auto* accepted = std::get_if<JobAccepted>(&event)) {
      seen.push_back(accepted->priority);
    }
  };
  for (const auto& [kind, priority] : std::vector<std::pair<int, int>>{
           {1, 0}, {2, 0}, {3, 0}, {4, 0}, {4, 1}, {4, 2}, {4, 3}, {1, 4}, {4, 99}}) {
    v1::SubmitProofRequest request;
    request.set_proof_kind(static_cast<v1::ProofKind>(kind));
    request.set_priority(static_cast<v1::Priority>(priority));
    client_.prove(request);
  }
  engine_.flush_events();
  using enum Priority;
  EXPECT_THAT(seen, ElementsAre(kNormal, kNormal, kHigh, kCritical, kLow, kNormal, kHigh, kCritical,
                                kNormal));
}

TEST_F(Serving, BadInputFailsItsJobAndABadKindItsCall) {
  v1::SubmitProofRequest request = sample();
  request.set_randomness("short");
  const Answer answer = client_.prove(request);
  EXPECT_EQ(answer.status(), Answer::FAILED);
  EXPECT_THAT(answer.error_message(), HasSubstr("randomness"));
  EXPECT_THAT([&] { client_.prove({}); },
              FailsWith(ErrorCode::kIo, "INVALID_ARGUMENT: proof_kind is 0"));
  EXPECT_EQ(client_.prove(sample()).status(), Answer::COMPLETED);
}

TEST_F(Serving, AMessageThatCannotBeParsedHarmsNoOther) {
  v1::SubmitProofRequest request = sample();
  request.set_request_id("not UTF-8: \xff");
  EXPECT_THAT([&] { client_.prove(request); },
              FailsWith(ErrorCode::kIo, "not a valid cuzk.v1.ProveRequest"));
  EXPECT_EQ(client_.prove(sample()).status(), Answer::COMPLETED);
}

TEST_F(Serving, OddBytesStayTextInTheAnswerAndTheLog) {
  behaviour_.on_sums = [](size_t) { fail(ErrorCode::kInternal, "a\n\xff"); };
  v1::SubmitProofRequest request = sample();
  request.set_request_id("b\n\x1b" + std::string(1000, 'c'));
  testing::internal::CaptureStdout();
  EXPECT_EQ(client_.prove(request).error_message(), R"(a\x0a\xff)");
  engine_.flush_events();
  const std::string log = testing::internal::GetCapturedStdout();
  EXPECT_THAT(log, HasSubstr(R"(a\x0a\xff)"));
  EXPECT_THAT(log, HasSubstr(R"(request_id="b\x0a\x1bccc)"));
  EXPECT_THAT(log, testing::Not(HasSubstr(std::string(100, 'c'))));
}

TEST_F(Serving, AnOddityThatHarmsNoProofIsLogged) {
  v1::SubmitProofRequest request = sample();
  request.set_sector_size(7);
  testing::internal::CaptureStdout();
  EXPECT_EQ(client_.prove(request).status(), Answer::COMPLETED);
  client_.status();  // It waits for the job's events.
  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              testing::ContainsRegex("job 1: sector_size is 7"));
}

TEST_F(Serving, PreloadSaysWhetherTheKeyWasLoaded) {
  EXPECT_FALSE(client_.preload("wpost-2k").already_loaded());
  EXPECT_TRUE(client_.preload("wpost-2k").already_loaded());
  EXPECT_THAT([&] { client_.preload("wpost-8m"); },
              FailsWith(ErrorCode::kIo, "`cuzk keys fetch 8MiB window --keys "));
  EXPECT_THAT([&] { client_.preload("wpost"); }, FailsWith(ErrorCode::kIo, "unknown circuit id"));
}

TEST_F(Serving, ASubmittedJobIsAwaitedBeforeDuringAndAfter) {
  EXPECT_THAT([&] { client_.await("mine"); }, FailsWith(ErrorCode::kIo, "NOT_FOUND"));
  Gate release;
  behaviour_.on_quotient = [&](const std::stop_token& stop) { release.wait(stop); };
  v1::SubmitProofRequest request = sample();
  request.set_request_id("mine");
  EXPECT_EQ(client_.submit(request).job_id(), "mine");
  request.set_randomness("short");
  const v1::SubmitProofResponse namesake = client_.submit(request);
  EXPECT_EQ(namesake.queue_position(), 1);
  EXPECT_EQ(client_.await(namesake.job_id()).status(), Answer::FAILED);

  EXPECT_EQ(client_.await("mine", 1).status(), Answer::TIMEOUT);
  auto during = std::async(std::launch::async, [&] { return client_.await("mine", UINT64_MAX); });
  release.open();
  const Answer answer = during.get();
  EXPECT_EQ(answer.status(), Answer::COMPLETED);
  EXPECT_EQ(client_.await("mine", 1).proof(), answer.proof());
  EXPECT_FALSE(client_.cancel("mine").was_running());
}

TEST_F(Serving, TheStatusShowsAFullQueueAndCancellingEmptiesIt) {
  behaviour_.on_quotient = [&](const std::stop_token& stop) {
    stalled_.open();
    stopped_.wait(stop);
  };
  std::vector ids = {client_.submit(sample()).job_id()};
  stalled_.wait();
  ids.insert(ids.end(), {client_.submit(sample()).job_id(), client_.submit(sample()).job_id()});
  EXPECT_THAT([&] { client_.prove(sample()); }, FailsWith(ErrorCode::kIo, "RESOURCE_EXHAUSTED"));

  const v1::GetStatusResponse status = client_.status();
  ASSERT_EQ(status.gpus_size(), 1);
  EXPECT_EQ(status.gpus(0).current_job_id(), ids[0]);
  EXPECT_EQ(status.gpus(0).current_proof_kind(), "window-post");
  EXPECT_EQ(status.gpus(0).vram_free_bytes(), FakeBackend::kKeyBytes);
  ASSERT_EQ(status.queues_size(), 1);
  EXPECT_GE(status.queues(0).pending(), 1);
  EXPECT_GE(status.queues(0).in_progress(), 1);
  EXPECT_EQ(status.queues(0).pending() + status.queues(0).in_progress(), 3);
  ASSERT_EQ(status.loaded_srs_size(), 1);
  EXPECT_EQ(status.loaded_srs(0).circuit_id(), "wpost-2k");

  for (const std::string& id : ids) {
    EXPECT_TRUE(client_.cancel(id).was_running());
    EXPECT_EQ(client_.await(id).status(), Answer::CANCELLED);
  }
  EXPECT_EQ(client_.status().queues_size(), 0);
  EXPECT_EQ(client_.status().total_proofs_failed(), 0);
}

TEST_F(Serving, MetricsCountByKindAndTimeByStage) {
  v1::SubmitProofRequest request = sample();
  client_.prove(request);
  client_.prove(request);
  request.set_proof_kind(v1::WINNING_POST);
  client_.prove(request);
  const std::string text = client_.metrics();
  // The fake backend books a millisecond for each quotient.
  for (const std::string line :
       {"cuzk_proofs_completed_total 2", "cuzk_proofs_failed_total 1", "cuzk_gpu_workers 1",
        R"(cuzk_proofs_completed{proof_kind="window_post"} 2)",
        R"(cuzk_proofs_failed{proof_kind="winning_post"} 1)",
        R"(cuzk_proof_duration_seconds_count{proof_kind="window_post"} 2)",
        R"(cuzk_stage_duration_seconds_bucket{proof_kind="window_post",stage="ntt",le="0.01"} 2)",
        R"(cuzk_stage_duration_seconds_sum{proof_kind="window_post",stage="ntt"} 0.002)"}) {
    EXPECT_THAT(text, HasSubstr(concat('\n', line, '\n')));
  }
}

TEST_F(Serving, EvictingSaysWhatWasFreed) {
  client_.prove(sample());
  EXPECT_EQ(client_.status().total_proofs_completed(), 1);
  EXPECT_EQ(client_.evict("wpost-2k").freed_bytes(), FakeBackend::kKeyBytes);
  EXPECT_FALSE(client_.evict("wpost-2k").was_loaded());
  EXPECT_EQ(client_.status().loaded_srs_size(), 0);
  EXPECT_THAT([&] { client_.evict("wpost"); }, FailsWith(ErrorCode::kIo, "INVALID_ARGUMENT"));
}

TEST_F(Serving, StoppingTheServerStopsItsJobs) {
  stall_device();
  auto call = std::async(std::launch::async, [&] { return client_.prove(sample()); });
  stalled_.wait();
  server_.reset();
  EXPECT_NO_THROW(stopped_.wait());
  EXPECT_THROW(call.get(), Error);
}

TEST_F(Serving, ACallThatComesBeforeTheEngineWaitsForIt) {
  Readiness early;
  Observer observer(early);
  const Address address{.socket = folder_ / "early.sock"};
  const Server server(Sockets::bind(address), {}, early, observer);
  const Client client(address);
  auto call = std::async(std::launch::async, [&] { return client.prove(sample()); });
  EXPECT_THAT(client.metrics(), HasSubstr("\ncuzk_gpu_workers 0\n"));
  EXPECT_EQ(early.why_unready(), "starting");
  early.attach(engine_);
  EXPECT_EQ(call.get().status(), Answer::COMPLETED);
}

TEST_F(Serving, AnAnswerCarriesItsStagesAndWhenEachRan) {
  const Answer answer = client_.prove(sample());
  EXPECT_EQ(answer.circuit_id(), "wpost-2k");
  std::map<std::string, double> sums;
  for (const v1::Span& span : answer.spans()) {
    EXPECT_EQ(span.has_device(), span.name() == "quotient" || span.name() == "sums");
    EXPECT_LE(span.start_ms() + span.ms() - answer.spans(0).start_ms(), answer.total_ms() + 1);
    sums[span.name()] += span.ms();
    for (const v1::StageTime& part : span.parts()) sums[part.name()] += part.ms();
  }
  ASSERT_EQ(answer.stages_size(), kJobStageNames.size() + kStageNames.size());
  for (const v1::StageTime& stage : answer.stages()) EXPECT_EQ(stage.ms(), sums.at(stage.name()));
  EXPECT_EQ(sums.at("ntt"), 1);
}

}  // namespace
}  // namespace cuzk
