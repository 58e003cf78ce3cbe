#include "engine/jobs/job_board.h"

#include <future>

#include "support/gate.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::MatchesRegex;

JobBoard::Ticket add(JobBoard& board, const std::string& name, ProofKind kind = ProofKind::kPorep) {
  return board.add({name, {}, {.kind = kind}}, false);
}

// The id in the result, or 0 if there is none yet.
JobId fetch(JobBoard& board, const std::string& handle) {
  return board.await(handle, Milliseconds(1), {}).value_or(JobResult{}).id;
}

TEST(Board, AHandleFindsOneJobOnly) {
  JobBoard board({});
  const auto first = add(board, "a");
  const auto meanwhile = add(board, "a");
  EXPECT_EQ(first.handle, "a");
  EXPECT_THAT(meanwhile.handle, MatchesRegex("a#[0-9a-f]{32}"));
  board.finish({.id = meanwhile.id});
  EXPECT_EQ(fetch(board, "a"), 0);
  board.finish({.id = first.id});
  EXPECT_NE(add(board, "a").handle, "a");
  EXPECT_EQ(fetch(board, "a"), first.id);
  EXPECT_EQ(fetch(board, "a"), first.id);
  EXPECT_EQ(fetch(board, meanwhile.handle), meanwhile.id);

  EXPECT_EQ(add(board, "a").handle, "a");
  EXPECT_EQ(fetch(board, "a"), 0);
  EXPECT_THAT(add(board, "").handle, MatchesRegex("[0-9a-f]{32}"));
  EXPECT_THAT(add(board, std::string(257, 'x')).handle, MatchesRegex("[0-9a-f]{32}"));
}

TEST(Board, ResultsExpireByCountAndByAge) {
  JobBoard few({.results = 2});
  for (const char* name : {"a", "b", "b"}) {
    few.finish({.id = add(few, name).id});
    fetch(few, name);
  }
  EXPECT_THAT([&] { fetch(few, "a"); }, FailsWith(ErrorCode::kNotFound, "no job \"a\""));
  few.finish({.id = add(few, "c").id});
  EXPECT_EQ(fetch(few, "b"), 3);

  JobBoard brief({.result_age = {}});
  const JobId id = add(brief, "a").id;
  EXPECT_EQ(fetch(brief, "a"), 0);
  brief.finish({.id = id});
  EXPECT_THAT([&] { fetch(brief, "a"); }, FailsWith(ErrorCode::kNotFound, "expired"));
}

TEST(Board, AFullQueueOfOneKindLeavesRoomForTheOthers) {
  JobBoard board({.jobs_of_a_kind = 2});
  const JobId first = add(board, "").id;
  EXPECT_EQ(add(board, "").jobs_ahead, 1);
  EXPECT_THAT([&] { add(board, ""); }, FailsWith(ErrorCode::kBusy, "2 unfinished porep jobs"));
  EXPECT_EQ(add(board, "", ProofKind::kWindow).jobs_ahead, 0);
  board.finish({.id = first});
  EXPECT_EQ(add(board, "").jobs_ahead, 2);
}

TEST(Board, DrainingTakesPostsUntilNoJobIsLeft) {
  JobBoard board({});
  const auto sealing = add(board, "");
  auto drained = std::async(std::launch::async, [&] { board.drain(std::chrono::minutes(1)); });
  const auto seal_until_refused = [&] {
    for (;;) board.finish({.id = add(board, "", ProofKind::kSnap).id});
  };
  EXPECT_THAT(seal_until_refused, FailsWith(ErrorCode::kStopping, "stopping"));
  const auto post = add(board, "", ProofKind::kWinning);
  board.finish({.id = sealing.id});
  board.finish({.id = post.id});
  drained.get();
  EXPECT_FALSE(sealing.stop.stop_requested() || post.stop.stop_requested());
  EXPECT_THAT([&] { add(board, "", ProofKind::kWindow); }, FailsWith(ErrorCode::kStopping, ""));
}

TEST(Board, DrainingCancelsWhatOutlastsTheGrace) {
  JobBoard board({});
  const auto slow = add(board, "");
  auto drained = std::async(std::launch::async, [&] { board.drain(Milliseconds(1)); });
  EXPECT_THAT([&] { Gate().wait(slow.stop.get_token()); }, FailsWith(ErrorCode::kCancelled, ""));
  board.finish({.id = slow.id});
  drained.get();
}

}  // namespace
}  // namespace cuzk
