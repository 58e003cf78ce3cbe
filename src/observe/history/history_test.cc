#include "observe/history/history.h"

#include <sys/resource.h>

#include <csignal>
#include <latch>

#include "base/file.h"
#include "observe/history/history_file.h"
#include "observe/history/record_maker.h"
#include "support/gate.h"
#include "support/history_fixture.h"

namespace cuzk {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(KeptHistory, FindsJobsByEachFilterAfterARestart) {
  restart();
  history_->add(proof(1, 1000, unix_time() - 7200), nullptr);
  history_->add({.ended = unix_time(),
                 .number = 2,
                 .request_id = "'); DROP\n\xff&",
                 .miner = 1000,
                 .sector = UINT64_MAX,
                 .kind = ProofKind::kWindow,
                 .outcome = "failed",
                 .error = "a \"cause\""},
                nullptr);
  restart();
  EXPECT_THAT(find(), ElementsAre(2, 1));
  for (const char* query : {"kind=window", "outcome=Failed", "miner=f01000", "miner=1000",
                            "limit=1", "sector=18446744073709551615", "since=1h",
                            "since=3600&until=0", "request_id=');%20DROP%0a%FF%26"}) {
    EXPECT_THAT(find(query), ElementsAre(2)) << query;
  }
  EXPECT_THAT(find("until=1h&since=1d"), ElementsAre(1));
  EXPECT_THAT(find("kind=porep&outcome=failed"), IsEmpty());
  EXPECT_THAT(read(), HasSubstr(R"("miner":1000,"sector":18446744073709551615,)"));
  EXPECT_THAT(read(), HasSubstr(R"("conditions":{"build":"of 1000"})"));
}

TEST(HistoryQuery, ReadsEachFormOfATimeAndNamesABadFilter) {
  for (const std::string time :
       {"2025-03-01", "2025-03-01T00:00", "2025-03-01%2000:00:00.0", "2025-03-01t00:00:00z",
        "2025-03-01T02:00+02:00", "1740787200", "1m40s", "100"}) {
    EXPECT_EQ(HistoryQuery::parse("since=" + time, 1740787300).since, 1740787200) << time;
  }
  EXPECT_NEAR(HistoryQuery::parse("until=2025-02-28", 0).until.value(), 1740787200 - 0.001,
              0.00095);
  for (const std::string filter : {"since=yesterday", "until=2025-13-01", "sector=-1", "miner=f3a",
                                   "outcome=", "limit=10001", "colour=red", "kind=%", "sector"}) {
    EXPECT_THAT([&] { HistoryQuery::parse(filter, 0); },
                FailsWith(ErrorCode::kInvalidInput, '"' + filter.substr(0, filter.find('='))));
  }
}

TEST(RecordMaker, NotesTheCardsThePlansTheKeyAndWhetherAJobHadCompany) {
  CardWatch cards;
  RecordMaker maker(cards);
  maker.lasting = {{"build", "b"}};
  maker.follow(DeviceJoined{.device = 1, .name = "a card"});
  const auto start = [&](JobId id) { maker.follow(StageStarted{{id, JobStage::kWitness}}); };
  const auto finish = [&](JobId id) {
    JobFinished event{{.id = id}};
    for (const char* plan : {"p", "q", "p", ""}) {
      event.result.spans.push_back({.device = 1, .backend = {.plan = plan}});
    }
    event.key.emplace().is_prepared = true;
    event.key->residence = {uint64_t{3} << 30, Tier::kWarm};
    return maker.follow(event).value();
  };
  start(1);
  start(2);
  EXPECT_TRUE(finish(1).had_company);
  EXPECT_TRUE(finish(2).had_company);
  start(3);
  const JobRecord alone = finish(3);
  EXPECT_FALSE(alone.had_company);
  EXPECT_EQ(alone.conditions, (Conditions{{"build", "b"},
                                          {"card", "1: a card"},
                                          {"key", "prepared, with 3 GiB on the devices"},
                                          {"key_read_from_disk", "no"},
                                          {"key_tier", "warm"},
                                          {"plan", "p, q"}}));
}

TEST(RecordMaker, SaysThatAKeyWasReadFromDiskOnlyIfItIsColdAndMuchWasRead) {
  CardWatch cards;
  uint64_t disk_bytes = 0;
  RecordMaker maker(cards, [&] { return disk_bytes; });
  const auto verdict = [&](Tier tier, uint64_t mebibytes) {
    maker.follow(StageStarted{{1, JobStage::kWitness}});
    disk_bytes += mebibytes << 20;
    JobFinished event{{.id = 1}};
    event.key.emplace().residence.tier = tier;
    return maker.follow(event).value().conditions.at("key_read_from_disk");
  };
  EXPECT_EQ(verdict(Tier::kCold, 256), "yes");
  EXPECT_EQ(verdict(Tier::kCold, 255), "no");
  EXPECT_EQ(verdict(Tier::kWarm, 256), "no");
}

constexpr double kNoon = 43'200;
constexpr double kOneDay = 86'400;

TEST_F(KeptHistory, LosesNoJobToAClockThatLeapsAhead) {
  HistoryFile file(file_, {.days = 2});
  file.add({proof(1, 1, kNoon + kOneDay), proof(2, 1, kNoon + 2 * kOneDay)});
  file.add({proof(3, 1, kNoon + 5000 * kOneDay)});
  file.add({proof(4, 1, kNoon + 3 * kOneDay)});
  EXPECT_THAT(numbers_in(file.read({})), ElementsAre(3, 4, 2, 1));
  file.add({proof(5, 1, kNoon + 4 * kOneDay)});
  EXPECT_THAT(numbers_in(file.read({})), ElementsAre(3, 5, 4, 2));
}

TEST_F(KeptHistory, IsBoundedByAgeAndBySize) {
  HistoryFile file(file_, {.days = 1, .bytes = 96 << 10});
  const double last = kNoon + 2 * kOneDay;
  file.add({proof(1, 1, kNoon)});
  file.add({proof(2, 2, kNoon + kOneDay)});
  file.add({proof(3, 3, last)});
  EXPECT_THAT(numbers_in(file.read({})), ElementsAre(3, 2));
  for (JobId number = 4; number <= 600; ++number) file.add({proof(number, number, last)});
  const std::vector<uint64_t> kept = numbers_in(file.read({.limit = 1000}));
  EXPECT_EQ(kept.front(), 600);
  EXPECT_THAT(kept.size(), testing::AllOf(testing::Gt(50), testing::Lt(500)));
  Database database(file_);
  EXPECT_EQ(database.run("SELECT count(*) FROM conditions"), kept.size());
  EXPECT_LE(database.run("PRAGMA page_count") * 4096, 128 << 10);
}

TEST_F(KeptHistory, SetsADamagedFileAsideAndLeavesALaterVersionAlone) {
  write_file(file_, std::string(5000, 'x'));
  restart();
  history_->add(proof(1), nullptr);
  EXPECT_THAT(find(), ElementsAre(1));
  EXPECT_EQ(read_file(file_.string() + ".damaged"), std::string(5000, 'x'));
  restart();
  read();
  EXPECT_EQ(history_->status().damaged_file, file_.string() + ".damaged");
  std::filesystem::remove(file_.string() + ".damaged");
  eventually([&] { return !history_->status().damaged_file; });

  history_.reset();
  Database(file_).execute("PRAGMA user_version = 3");
  const std::string before = read_file(file_);
  restart();
  history_->add(proof(2), nullptr);
  EXPECT_THAT([&] { read(); }, FailsWith(ErrorCode::kIo, "has format version 3"));
  EXPECT_THAT(history_->status().problem.value(), HasSubstr("version 3"));
  EXPECT_EQ(read_file(file_), before);
}

TEST_F(KeptHistory, CountsWhatADiskRefusesAndGoesOnWhenItHasRoomAgain) {
  restart();
  history_->add(proof(1), nullptr);
  read();
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const rlimit full{0, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &full);
  history_->add(proof(2), nullptr);
  failure_of([&] { read(); });
  setrlimit(RLIMIT_FSIZE, &usual);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_EQ(history_->status().jobs_not_stored, 1);
  EXPECT_TRUE(history_->status().problem);
  history_->add(proof(3), nullptr);
  EXPECT_THAT(find(), ElementsAre(3, 1));
  EXPECT_FALSE(history_->status().problem);
}

TEST_F(KeptHistory, ReadsAReadOnlyFileAndCountsWhatItCannotStore) {
  // Permissions do not bind root. SQLite also opens a file read-only if this byte is above 2.
  const auto set_write_version = [&](uint8_t version) {
    File::open_or_create(file_).write(18, std::array{version});
  };
  HistoryFile(file_).add({proof(1)});
  set_write_version(3);
  restart();
  EXPECT_THAT(find(), ElementsAre(1));
  history_->add(proof(2), nullptr);
  history_->flush(std::chrono::minutes(1));
  EXPECT_THAT(history_->status().problem.value(), HasSubstr("readonly"));
  EXPECT_EQ(history_->status().jobs_not_stored, 1);
  set_write_version(2);
  history_->add(proof(3), nullptr);
  EXPECT_THAT(find(), ElementsAre(3, 1));
}

TEST_F(KeptHistory, NamesNoFileForARequestThatItsDiskHasNoRoomFor) {
  history_.emplace().keep_in(folder_.path(), write_vanilla, /*least_free_bytes=*/UINT64_MAX);
  read();
  testing::internal::CaptureStdout();
  EXPECT_EQ(history_->add(proof(1), std::make_shared<Request>()), "");
  EXPECT_THAT(read(), HasSubstr(R"("request_file":null)"));
  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              HasSubstr("the request of job 1 is not kept: its disk would have less than"));
}

TEST_F(KeptHistory, NeverWaitsForADiskThatHangsAndHoldsOnlySoMuchForIt) {
  static std::latch disk_answers(1);
  restart([](const Request&, const std::string&, int) {
    disk_answers.wait();
    return true;
  });
  // Opening the file takes a reader's place, which must not come free after the others are taken.
  history_->flush(std::chrono::minutes(1));
  const auto request = std::make_shared<Request>(Request{.phase1 = std::string(60 << 20, 0)});
  EXPECT_NE(history_->add(proof(1), request), "");
  EXPECT_NE(history_->add(proof(2), request), "");
  testing::internal::CaptureStdout();
  EXPECT_EQ(history_->add(proof(3), request), "");
  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              HasSubstr("the request of job 3 is not kept: more than 128"));
  for (int reader = 0; reader < 100; ++reader) history_->read("", [](const auto&) {});
  EXPECT_THAT([&] { read(); }, FailsWith(ErrorCode::kBusy, "too slow"));
  for (JobId number = 4; number <= 4096; ++number) history_->add(proof(number), nullptr);
  EXPECT_EQ(history_->status().jobs_not_stored, 0);
  history_->add(proof(4097), nullptr);
  EXPECT_EQ(history_->status().jobs_not_stored, 1);
  disk_answers.count_down();
}

TEST_F(KeptHistory, NoticesThatANewBuildIsSlowerThanTheLastDaemons) {
  restart();
  for (JobId number = 1; number <= 30; ++number) history_->add(proof(number, 1000), nullptr);
  restart();
  for (JobId number = 1; number <= 10; ++number) history_->add(proof(number, 1200), nullptr);
  read();
  EXPECT_EQ(history_->status().slowdowns.at(parse_circuit_id("porep-32g")).text(),
            "20% slower (1.20 s, was 1.00 s); the stage witness grew most; "
            "build changed from of 1000 to of 1200");
}

TEST_F(KeptHistory, ReportsASlowdownForADayEvenIfNoProofFollows) {
  for (const double hours_ago : {23, 25}) {
    History history;
    for (JobId number = 1; number <= 40; ++number) {
      history.add(proof(number, number <= 30 ? 1000 : 1200, unix_time() - 3600 * hours_ago),
                  nullptr);
    }
    history.flush(std::chrono::minutes(1));
    EXPECT_EQ(history.status().slowdowns.size(), hours_ago < 24 ? 1 : 0);
  }
}

TEST_F(KeptHistory, KeepsTheLatestRequestsForTheDaemonsUserAlone) {
  using std::filesystem::perms;
  restart();
  std::vector<std::filesystem::path> paths;
  for (JobId number = 0; number <= FailedRequests::kMostFiles; ++number) {
    const Request request{.phase1 = "bytes", .sector_number = number};
    paths.emplace_back(
        history_->add(proof(number, 1, unix_time() + number), std::make_shared<Request>(request)));
  }
  EXPECT_THAT(read("limit=1"), HasSubstr(paths.back().string()));
  EXPECT_FALSE(exists(paths[0]));
  EXPECT_THAT(read(), testing::Not(HasSubstr(paths[0].string())));
  EXPECT_EQ(read_file(paths[1]), "bytes");
  EXPECT_EQ(status(paths[1]).permissions(), perms::owner_read | perms::owner_write);
  EXPECT_EQ(status(paths[1].parent_path()).permissions(), perms::owner_all);

  const auto written = last_write_time(paths[40]);
  resize_file(paths[40], FailedRequests::kMostBytes);
  last_write_time(paths[40], written);
  history_->add(proof(99, 1, unix_time() + 99), std::make_shared<Request>());
  read();
  EXPECT_FALSE(exists(paths[40]));
  EXPECT_TRUE(exists(paths[41]));
}

TEST_F(KeptHistory, StoresEqualRequestsOnceAndKeepsThemWhileTheyRecur) {
  restart();
  const auto fail_with = [&](std::vector<std::string> elements) {
    const Request request{.vanilla_proofs = std::move(elements)};
    return std::filesystem::path(history_->add(proof(1), std::make_shared<Request>(request)));
  };
  const std::filesystem::path incident = fail_with({"a", "bc"});
  std::set<std::filesystem::path> others;
  for (int i = 0; i < 55; ++i) others.insert(fail_with({"ab", "c"}));
  read();
  ASSERT_EQ(others.size(), 1);
  EXPECT_NE(*others.begin(), incident);
  EXPECT_TRUE(exists(incident));
  fail_with({"a", "bc"});
  for (size_t i = 1; i < FailedRequests::kMostFiles; ++i) fail_with({concat(i)});
  read();
  EXPECT_TRUE(exists(incident));
  EXPECT_FALSE(exists(*others.begin()));
}

}  // namespace
}  // namespace cuzk
