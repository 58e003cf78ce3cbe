// Handles, results, limits and stopping, as the engine's callers see them.
#include "support/engine_fixture.h"

namespace cuzk {
namespace {

using testing::MatchesRegex;

// Its jobs wait for a key that is downloading, until they are cancelled.
class Board : public EngineTest {
 protected:
  Board() { write_file(path_of(kWindow, ".params.aria2"), ""); }

  Ticket add(Engine& engine, const std::string& name) {
    Submission job = job_;
    job.name = name;
    return engine.submit(job);
  }
  // This job has no input, so it fails by itself.
  static Ticket add_bad(Engine& engine, const std::string& name,
                        ProofKind kind = ProofKind::kPorep) {
    return engine.submit({.name = name, .request = {.kind = kind}});
  }
  // The id in the result, or 0 if there is none yet.
  static JobId fetch(Engine& engine, const std::string& handle) {
    return wait_for_reply<std::optional<JobResult>>(
               [&](const auto& reply) { engine.await(handle, Milliseconds(0), {}, reply); })
        .value_or(JobResult{})
        .id;
  }

  const Submission job_ = job_for(kWindow);
};

TEST_F(Board, AHandleFindsOneJobOnly) {
  TestEngine engine = make_engine();
  const Ticket first = add(engine, "a");
  const Ticket meanwhile = add_bad(engine, "a");
  EXPECT_EQ(first.handle, "a");
  EXPECT_THAT(meanwhile.handle, MatchesRegex("a#[0-9a-f]{32}"));
  EXPECT_EQ(engine.result_of(meanwhile).id, meanwhile.id);
  EXPECT_EQ(fetch(engine, "a"), 0);
  EXPECT_TRUE(engine.cancel("a"));
  EXPECT_FALSE(engine.cancel("a"));
  EXPECT_EQ(fetch(engine, "a"), first.id);
  EXPECT_EQ(fetch(engine, "a"), first.id);

  // A result that nobody has fetched keeps its name.
  const Ticket unfetched = add_bad(engine, "a");
  EXPECT_EQ(unfetched.handle, "a");
  eventually([&] { return engine.is_idle(); });
  EXPECT_NE(add(engine, "a").handle, "a");
  EXPECT_EQ(fetch(engine, "a"), unfetched.id);
  EXPECT_THAT(add(engine, "").handle, MatchesRegex("[0-9a-f]{32}"));
  EXPECT_THAT(add(engine, std::string(257, 'x')).handle, MatchesRegex("[0-9a-f]{32}"));
}

TEST_F(Board, ANameCancelsTheJobsThatShareItOldestFirst) {
  TestEngine engine = make_engine();
  add(engine, "");
  const std::array tickets = {add(engine, "a"), add(engine, "a"), add(engine, "a")};
  EXPECT_FALSE(engine.cancel(""));
  for (const Ticket& ticket : tickets) {
    ASSERT_TRUE(engine.cancel("a"));
    EXPECT_EQ(engine.result_of(ticket).error.value().code(), ErrorCode::kCancelled);
  }
  EXPECT_FALSE(engine.cancel("a"));
}

TEST_F(Board, AJobThatEndsEarlyKeepsItsWaitAndARepeatIsNotCounted) {
  TestEngine engine = make_engine();
  const Ticket ticket = add(engine, "a");
  await_events<KeyDownloading>();
  const Stopwatch waited;
  engine.result_of(engine.submit({.request = {.kind = ProofKind::kPorep}, .is_repeat = true}));
  const Milliseconds least = waited.elapsed();
  engine.cancel("a");
  EXPECT_GE(engine.result_of(ticket).times[JobStage::kKey], least);
  EXPECT_EQ(engine.counts().failed(), 0);
  engine.result_of(add_bad(engine, ""));
  EXPECT_EQ(engine.counts().failed(), 1);
}

TEST_F(Board, ResultsExpireByCountAndByAge) {
  TestEngine engine = make_engine(1, {.board = {.results = 2}});
  for (const char* name : {"a", "b", "b"}) engine.cancel(add(engine, name).handle);
  EXPECT_THAT([&] { fetch(engine, "a"); }, FailsWith(ErrorCode::kNotFound, "no job \"a\""));
  engine.cancel(add(engine, "c").handle);
  EXPECT_EQ(fetch(engine, "b"), 3);
  clock_.advance(BoardLimits().result_age);
  EXPECT_THAT([&] { fetch(engine, "b"); }, FailsWith(ErrorCode::kNotFound, "expired"));
}

TEST_F(Board, AWaitEndsOnceWithItsTimeoutItsStopOrTheResult) {
  TestEngine engine = make_engine();
  add(engine, "a");
  std::array<std::atomic<int>, 3> answers{};
  const std::stop_source stop;
  engine.await("a", std::chrono::seconds(5), {},
               [&](auto outcome) { answers[0] += outcome.value() ? 10 : 1; });
  engine.await("a", {}, stop.get_token(),
               [&](const auto& outcome) { answers[1] += outcome.error() ? 1 : 10; });
  engine.await("a", {}, {}, [&](auto outcome) { answers[2] += outcome.value() ? 1 : 10; });
  clock_.advance(std::chrono::seconds(5));
  eventually([&] { return answers[0] > 0; });
  stop.request_stop();
  EXPECT_EQ(answers[2], 0);
  engine.cancel("a");
  for (const std::atomic<int>& count : answers) EXPECT_EQ(count, 1);
}

TEST_F(Board, AFullQueueOfOneKindLeavesRoomForTheOthers) {
  TestEngine engine = make_engine(1, {.board = {.jobs_of_a_kind = 2}});
  add(engine, "first");
  EXPECT_EQ(add(engine, "").jobs_ahead, 1);
  EXPECT_THAT([&] { add(engine, ""); }, FailsWith(ErrorCode::kBusy, "2 unfinished window jobs"));
  const Ticket urgent = add_bad(engine, "", ProofKind::kWinning);
  EXPECT_EQ(urgent.jobs_ahead, 0);
  engine.result_of(urgent);
  engine.cancel("first");
  EXPECT_EQ(add(engine, "").jobs_ahead, 1);
  Submission patient = job_;
  patient.ignores_queue_limit = true;
  EXPECT_EQ(engine.submit(patient).jobs_ahead, 2);
}

TEST_F(Board, DrainingTakesPostsUntilNoJobIsLeft) {
  TestEngine engine = make_engine();
  add(engine, "a");
  std::jthread drainer([&] { engine.drain(std::chrono::minutes(1)); });
  const auto seal_until_refused = [&] {
    for (;;) engine.result_of(add_bad(engine, "", ProofKind::kSnap));
  };
  EXPECT_THAT(seal_until_refused, FailsWith(ErrorCode::kStopping, "stopping"));
  add(engine, "b");
  for (const char* name : {"a", "b"}) EXPECT_TRUE(engine.cancel(name));
  drainer.join();
  EXPECT_THAT([&] { add(engine, ""); }, FailsWith(ErrorCode::kStopping, ""));
}

TEST_F(Board, DestroyingTheEngineAnswersEveryCall) {
  std::atomic<int> answers = 0;
  {
    TestEngine engine = make_engine();
    engine.prove(job_, {}, {}, [&](auto outcome) { answers += outcome.value().is_cancelled(); });
    engine.await(add(engine, "a").handle, {}, {},
                 [&](auto outcome) { answers += outcome.value().has_value(); });
    engine.preload(kWindow, {},
                   [&](const auto& outcome) { answers += outcome.error() != nullptr; });
  }
  EXPECT_EQ(answers, 3);
}

}  // namespace
}  // namespace cuzk
