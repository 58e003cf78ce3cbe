#include "observe/snapshot.h"

#include "observe/metrics.h"
#include "support/testing.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Problems : public testing::Test {
 protected:
  static constexpr CircuitId kWindow{ProofKind::kWindow, SectorSize::k32GiB};

  std::vector<std::string> listed() const {
    std::vector<std::string> lines;
    for (const Problem& problem : now_.problems()) lines.push_back(problem.message + problem.link);
    return lines;
  }
  std::string metrics() const { return Metrics().text(now_); }

  Snapshot now_;
  CircuitHealth& key_ = now_.engine.health.circuits[kWindow];
};

TEST_F(Problems, IncludeAKeyThatIsDamagedStalledOrRequiredAndAbsent) {
  key_ = {.state = KeyState::kReady, .has_device = true};
  EXPECT_THAT(listed(), IsEmpty());
  key_ = {.state = KeyState::kDamaged, .reason = "it is short"};
  EXPECT_THAT(listed(), ElementsAre("The key of wpost-32g is damaged: it is short#circuits"));
  key_ = {.state = KeyState::kDownloading, .reason = "it has stalled"};
  EXPECT_THAT(listed(), IsEmpty());
  key_.has_stalled = true;
  EXPECT_THAT(listed(), ElementsAre(HasSubstr("it has stalled")));
  key_ = {.is_required = true};
  EXPECT_THAT(listed(), ElementsAre(HasSubstr("is required, but is absent")));
  key_ = {.state = KeyState::kReady, .has_device = true, .lack_of_memory = "it needs more"};
  EXPECT_THAT(listed(), ElementsAre(HasSubstr("is of no use, since it needs more")));
}

TEST_F(Problems, IncludeAKeyThatIsGoneOnlyIfItWasUsedLately) {
  key_.lacks_files = true;
  EXPECT_THAT(listed(), IsEmpty());
  now_.activity.proofs[kWindow].add({.at = -std::chrono::days(8)});
  EXPECT_THAT(listed(), IsEmpty());
  now_.activity.proofs[kWindow].add({.at = -std::chrono::days(6)});
  EXPECT_THAT(listed(), ElementsAre(HasSubstr("its files are gone")));
  EXPECT_THAT(metrics(), HasSubstr("\ncuzk_key_gone{circuit_id=\"wpost-32g\"} 1\n"));
}

TEST_F(Problems, IncludeMinersTheHistoryAndReloads) {
  now_.miners = {{.address = "host", .problem = "it rejects the token"}};
  now_.history.damaged_file = "aside";
  now_.reload = {"line 3 is wrong", {"gpus.reserve from 0 to 1"}};
  now_.build = {{"version", "1"}, {"commit", "a\"b"}};
  EXPECT_THAT(listed(), ElementsAre(HasSubstr("it rejects the token#miners"),
                                    HasSubstr("Delete aside"), HasSubstr("line 3 is wrong"),
                                    HasSubstr("a restart to change gpus.reserve")));
  for (const char* line : {"\ncuzk_reload_failed 1\n", "\ncuzk_changes_awaiting_restart 1\n",
                           R"(cuzk_build_info{version="1",commit="a\"b"} 1)"}) {
    EXPECT_THAT(metrics(), HasSubstr(line));
  }
}

TEST_F(Problems, IncludeSkippedSectorsAndFailedPostsButNoRepeats) {
  std::vector<JobRecord> kept;
  Activity activity([&](JobRecord record) { kept.push_back(std::move(record)); });
  const auto failed = [](double seconds_ago, bool is_repeat) {
    return JobRecord{.id = 1,
                     .ended = unix_time() - seconds_ago,
                     .is_repeat = is_repeat,
                     .kind = ProofKind::kWindow,
                     .outcome = "failed"};
  };
  activity.recall({failed(4000, false), failed(10, true)});
  now_.activity = activity.view();
  EXPECT_EQ(now_.activity.failures.size(), 2);
  EXPECT_THAT(listed(), IsEmpty());
  activity.record_lost_call(
      {.method = "GenerateWindowPoSt", .kind = ProofKind::kWindow, .skipped = {{42, "no file"}}});
  now_.activity = activity.view();
  ASSERT_EQ(kept.size(), 1);
  EXPECT_EQ(kept[0].outcome, "skipped");
  EXPECT_EQ(now_.activity.refused_calls, 0);
  EXPECT_THAT(listed(), ElementsAre(HasSubstr(concat("in sector 42, no file?id=", kept[0].id))));
  activity.record_lost_call(
      {.method = "GenerateWinningPoSt", .kind = ProofKind::kWinning, .message = "no copy"});
  now_.activity = activity.view();
  now_.history.problem = "there is no folder";
  EXPECT_THAT(listed(), ElementsAre(HasSubstr("no copy#lost")));
}

}  // namespace
}  // namespace cuzk
