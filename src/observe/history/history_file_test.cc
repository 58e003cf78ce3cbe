// What the history's file keeps through upgrades, crashes and damage, and how it is searched.
#include "observe/history/history_file.h"

#include "base/file.h"
#include "support/gate.h"
#include "support/history_fixture.h"

namespace cuzk {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

JobRecord window_post(JobId number, std::vector<uint64_t> sectors, SectorFaults faults = {}) {
  return tidied({.id = number,
                 .ended = unix_time(),
                 .number = number,
                 .sectors = std::move(sectors),
                 .faults = std::move(faults),
                 .kind = ProofKind::kWindow,
                 .outcome = "failed"});
}

TEST_F(KeptHistory, FindsEveryJobThatTouchedASector) {
  restart();
  history_->add(window_post(1, {41, 42, 43}, {{42, "one cause"}, {43, "another"}}), nullptr);
  history_->add(window_post(2, {42}), nullptr);
  history_->add(window_post(3, {4, 142, 420}), nullptr);
  history_->add(window_post(4, {41, 42, 43}, {{43, "another"}}), nullptr);
  EXPECT_THAT(find("sector=42"), ElementsAre(4, 2, 1));
  EXPECT_THAT(find("sector=4"), ElementsAre(3));
  EXPECT_THAT(find("sector=2"), IsEmpty());
  EXPECT_THAT(
      read("id=1"),
      AllOf(HasSubstr(R"([{"sector":42,"cause":"one cause"},{"sector":43,"cause":"another"}])"),
            HasSubstr(R"("sector":null,"sector_count":3,)"), HasSubstr(R"("sectors":[41,42,43])")));

  SectorFaults many;
  for (uint64_t sector = 100; sector < 200; ++sector) many[sector] = "bad";
  history_->add(window_post(5, {}, many), nullptr);
  EXPECT_THAT(read("sector=190"),
              AllOf(HasSubstr(R"({"sector":190,)"), Not(HasSubstr(R"({"sector":191,)"))));
  EXPECT_THAT(read("id=5"), HasSubstr(R"({"sector":191,)"));
}

TEST_F(KeptHistory, ComesInPagesThatNeitherMissNorRepeatAJob) {
  HistoryFile file(file_);
  for (JobId number = 1; number <= 5; ++number)
    file.add({proof(number, 1, number == 1 ? 2000 : 1000)});
  EXPECT_THAT(numbers_in(file.read({.limit = 2})), ElementsAre(1, 5));
  EXPECT_THAT(numbers_in(file.read({.before = 5, .limit = 2})), ElementsAre(4, 3));
  EXPECT_THAT(file.read({.before = 5, .limit = 2}), HasSubstr(R"("has_more":true)"));
  EXPECT_THAT(file.read({.before = 4, .limit = 2}), HasSubstr(R"("has_more":false)"));
}

TEST_F(KeptHistory, ShowsTheJobsThatAnEarlierDaemonLeftUnfinished) {
  restart();
  for (const JobId number : {1, 2}) {
    JobRecord arrival = window_post(number, {42});
    arrival.outcome = outcomes::kUnfinished;
    history_->add(arrival, nullptr);
  }
  history_->add(window_post(1, {42}), nullptr);
  EXPECT_THAT(find(), ElementsAre(1));
  EXPECT_THAT(find("id=2"), ElementsAre(2));
  restart();
  EXPECT_THAT(find("sector=42"), ElementsAre(1, 2));
  EXPECT_THAT(find("outcome=interrupted"), ElementsAre(2));
}

TEST_F(KeptHistory, LetsNoFloodOfRefusedCallsDisplaceAJob) {
  HistoryFile file(file_, {.calls = 2});
  file.add({proof(1)});
  for (int i = 0; i < 5; ++i)
    file.add({{.ended = unix_time(), .method = "Prove", .outcome = "refused"}});
  EXPECT_THAT(numbers_in(file.read({})), ElementsAre(0, 0, 1));
}

TEST_F(KeptHistory, TakesAJobsArrivalAndItsEndInOneCommit) {
  JobRecord arrival = window_post(1, {42});
  arrival.outcome = outcomes::kUnfinished;
  HistoryFile file(file_);
  file.add({arrival, window_post(2, {42}), window_post(1, {42})});
  EXPECT_THAT(numbers_in(file.read({})), testing::UnorderedElementsAre(1, 2));
  EXPECT_THAT(numbers_in(file.read({.outcome = outcomes::kUnfinished})), ElementsAre());
}

// The tables and rows are as the release e5233a9 wrote them.
TEST_F(KeptHistory, MigratesVersion1Whole) {
  const std::string kept = folder_ / "\xc3\xa9.pb";
  write_file(kept, "");
  Database(file_).execute(concat(R"(
    PRAGMA journal_mode = WAL;
    CREATE TABLE conditions (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
    CREATE TABLE jobs (
      id INTEGER PRIMARY KEY, ended REAL NOT NULL, number INTEGER NOT NULL, request_id TEXT NOT NULL,
      miner TEXT, sector TEXT, proof_kind TEXT NOT NULL, circuit_id TEXT, outcome TEXT NOT NULL,
      error TEXT, request_file TEXT, times_ms TEXT NOT NULL, had_company INTEGER NOT NULL,
      conditions INTEGER NOT NULL REFERENCES conditions);
    CREATE INDEX jobs_by_time ON jobs (ended);
    CREATE INDEX jobs_by_circuit ON jobs (circuit_id);
    PRAGMA user_version = 1;
    INSERT INTO conditions VALUES (1, '{"build":"old"}');
    INSERT INTO jobs VALUES
      (1, 1740787200.25, 7, 'caf\xc3\xa9\x0a', '1000', '18446744073709551615', 'porep-c2',
       'porep-32g', 'completed', NULL, NULL, '{"total":3.5,"work":2.0}', 1, 1),
      (2, 1740787201, 8, '', '1000', NULL, 'window-post', 'wpost-32g', 'failed',
       'faulty sectors: [42, 43]; in sector 42, its cause', ')",
                                 folder_.path().string(), R"(/\xc3\xa9.pb', '{}', 0, 1),
      (3, 1740787202, 9, '', NULL, NULL, 'window-post', NULL, 'failed',
       'faulty sectors: [43, 44, 4', NULL, '{}', 0, 1),
      (4, 1740787203, 10, '', NULL, '42', 'window-post', NULL, 'failed',
       'faulty sectors: [42]; in sector 42, alone', NULL, '{}', 0, 1))")
                              .c_str());
  for (int start = 0; start < 2; ++start) {
    restart();
    EXPECT_THAT(find(), ElementsAre(10, 9, 8, 7));
    EXPECT_THAT(find("sector=42"), ElementsAre(10, 8));
    EXPECT_THAT(find("sector=43"), ElementsAre(9, 8));
    EXPECT_THAT(find("sector=4"), IsEmpty());
    EXPECT_THAT(
        read("request_id=caf%c3%a9%0a"),
        AllOf(
            HasSubstr(R"("ended":"2025-03-01T00:00:00.250Z","number":7,)"),
            HasSubstr("\"request_id\":\"caf\xc3\xa9\\\\x0a\""),
            HasSubstr(R"("miner":1000,"sector":18446744073709551615,)"),
            HasSubstr(R"("proof_kind":"porep-c2","circuit_id":"porep-32g","outcome":"completed",)"),
            HasSubstr(
                R"({"total":3.5,"work":2.0},"had_company":true,"conditions":{"build":"old"})")));
    EXPECT_THAT(
        read("id=2"),
        AllOf(HasSubstr(R"([{"sector":42,"cause":"its cause"},{"sector":43,"cause":null}])"),
              HasSubstr(R"("error":"faulty sectors: [42, 43]; in sector 42, its cause")"),
              HasSubstr(kept)));
  }
}

TEST_F(KeptHistory, IsMadeAgainOnceItsFileOrItsFolderIsGone) {
  restart();
  history_->add(proof(1), nullptr);
  read();
  rename(file_, folder_ / "moved.db");
  history_->add(proof(2), nullptr);
  EXPECT_THAT(find(), ElementsAre(2));
  EXPECT_THAT(numbers_in(HistoryFile(folder_ / "moved.db").read({})), ElementsAre(1));
  remove_all(folder_.path());
  history_->add(proof(3), nullptr);
  restart();
  EXPECT_THAT(find(), ElementsAre(3));
}

TEST_F(KeptHistory, ListsEveryJobWhateverOneRowHolds) {
  restart();
  for (const JobId number : {1, 2}) history_->add(proof(number), nullptr);
  read();
  for (const char* value : {"'{'", "x'ff00fe'", "-1e300", "'[1,'"}) {
    for (const char* column :
         {"ended", "number", "request_id", "miner", "sector", "sectors", "faults", "proof_kind",
          "circuit_id", "error", "request_file", "times_ms", "conditions", "method", "is_repeat"}) {
      Database(file_).execute(
          concat("UPDATE jobs SET ", column, " = ", value, " WHERE id = 1").c_str());
      EXPECT_THAT(find(), AllOf(testing::SizeIs(2), testing::Contains(2))) << column << value;
    }
    restart();
  }
  EXPECT_THAT(find("id=1"), testing::SizeIs(1));
  EXPECT_FALSE(history_->status().damaged_file);
}

TEST_F(KeptHistory, SetsEachFileWithDamagedTablesAside) {
  restart();
  for (JobId number = 1; number <= 10; ++number) {
    history_->add(proof(number), nullptr);
    read();
    // While this reader is open, the job stays in the journal.
    Database reader(file_);
    reader.execute(number % 2 == 0 ? "DROP TABLE conditions"
                                   : "ALTER TABLE jobs DROP COLUMN miner");
    EXPECT_THAT(find(), IsEmpty()) << number;
    EXPECT_TRUE(history_->status().damaged_file) << number;
  }
  const std::string aside = file_.string() + ".damaged";
  EXPECT_EQ(history_->status().damaged_file, aside);
  for (const auto& [suffix, number] : {std::pair{"", 1}, {".2", 2}, {".8", 8}, {".9", 10}}) {
    Database kept(aside + suffix);
    EXPECT_EQ(kept.run("SELECT count(*) FROM jobs"), 1) << suffix;
    EXPECT_EQ(kept.run("SELECT number FROM jobs"), number);
  }
  EXPECT_FALSE(std::filesystem::exists(aside + ".10"));
  std::filesystem::remove(aside);
  eventually([&] { return history_->status().damaged_file == aside + ".2"; });
}

}  // namespace
}  // namespace cuzk
