// Records, their comparison, and traces.
#include <rapidjson/document.h>

#include "cuzk-bench/compare.h"
#include "cuzk-bench/proving.h"
#include "support/serving_fixture.h"

namespace cuzk {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// As format version 1 has it. Every later release must read this.
const std::string kFirstVersion = R"({"format": "cuzk-bench-record", "version": 1,
  "time": "2026-01-02T03:04:05Z", "workload": {"circuit_id": "porep-32g"},
  "build": {"commit": "aaa"}, "devices": {"0": "a card"}, "settings": {},
  "stages_ms": {"key": [0], "ntt": [1500, 1510, 1490], "read": [20.5], "witness": [500, 700, 900],
                "client": [7000, 7010, 9000]}})";

class Comparing : public Serving {
 protected:
  std::vector<std::string> regressed_with(const std::string& stage,
                                          const std::vector<double>& times) {
    const Record before = Record::parse(kFirstVersion, "old");
    Record after = before;
    for (auto& [name, values] : after.stages) values = name == stage ? times : values;
    return compare_records(before, after, out_);
  }

  Record record(const char* name) {
    write_file(folder_ / "request", sample().SerializeAsString());
    prove_and_report(client_, {.request = {.request_file = folder_ / "request"},
                               .count = 3,
                               .concurrency = 1,
                               .record_path = folder_ / name,
                               .trace_path = folder_ / "trace"});
    return Record::parse(read_file(folder_ / name), name);
  }

  std::ostringstream out_;
};

TEST_F(Comparing, OnlyAChangePastTheNoiseThatMattersIsARegression) {
  EXPECT_THAT(regressed_with("ntt", {1515, 1525, 1505}), IsEmpty());
  EXPECT_THAT(regressed_with("witness", {700, 900, 1100}), IsEmpty());
  EXPECT_THAT(out_.str(), testing::Not(HasSubstr("slower")));
  EXPECT_THAT(regressed_with("read", {41}), IsEmpty());
  EXPECT_THAT(regressed_with("key", {5000}), IsEmpty());
  EXPECT_THAT(regressed_with("ntt", {1000}), IsEmpty());
  EXPECT_THAT(out_.str(), testing::AllOf(HasSubstr("slower"), HasSubstr("faster")));
  EXPECT_THAT(regressed_with("ntt", {1600, 1610, 5000}), ElementsAre("ntt"));
}

TEST_F(Comparing, NamesTheStagesThatOnlyOneRecordHas) {
  const Record before = Record::parse(kFirstVersion, "old");
  Record after = before;
  after.stages[1].first = "fft";
  compare_records(before, after, out_);
  EXPECT_THAT(out_.str(), HasSubstr(R"("ntt" is only in the old record)"));
  EXPECT_THAT(out_.str(), HasSubstr(R"("fft" is only in the new record: 1500 ms)"));
}

TEST_F(Comparing, FindsTheStageThatWasSlowedAndTheBuildThatDidIt) {
  observer_.record_start({{"commit", "aaa"}, {"compiler", "the same"}}, 1, {});
  const Record before = record("old");
  observer_.record_start({{"commit", "bbb"}, {"compiler", "the same"}}, 1, {});
  Record after = record("new");
  for (auto& [stage, times] : after.stages) {
    if (stage == "sums") std::ranges::fill(times, 3'600'000);
  }
  EXPECT_THAT(compare_records(before, after, out_), Contains("sums"));
  EXPECT_THAT(out_.str(), HasSubstr(R"(build "commit": "aaa" -> "bbb")"));
  EXPECT_THAT(out_.str(), testing::Not(HasSubstr("compiler")));
  EXPECT_THAT([&] { compare_records(before, Record::parse(kFirstVersion, ""), out_); },
              FailsWith(ErrorCode::kInvalidInput, "different circuits"));
}

TEST_F(Comparing, ATracesSlicesNeverOverlapOnOneTrack) {
  record("unused");
  rapidjson::Document trace;
  trace.Parse(read_file(folder_ / "trace").c_str());
  std::map<int, std::map<double, double>> tracks;
  size_t slices = 0;
  for (const auto& event : trace["traceEvents"].GetArray()) {
    if (event["ph"] != "X") continue;
    tracks[event["tid"].GetInt()][event["ts"].GetDouble()] = event["dur"].GetDouble();
    ++slices;
  }
  EXPECT_EQ(slices, 3 * kJobStageNames.size());
  for (const auto& [track, starts] : tracks) {
    double end = 0;
    for (const auto& [start, length] : starts) EXPECT_GE(start, std::exchange(end, start + length));
  }
}

TEST(Records, ComeBackWholeOrSayWhatIsWrong) {
  const Record record = Record::parse(kFirstVersion, "f");
  const Record again = Record::parse("\xef\xbb\xbf" + record.json(), "f");
  EXPECT_EQ(std::tie(again.time, again.facts, again.stages),
            std::tie(record.time, record.facts, record.stages));
  for (const auto& [from, to, error] : std::vector<std::array<std::string, 3>>{
           {"{", "[", "f is not a record"},
           {"bench-record", "other", "f is not a record"},
           {"\"version\": 1", "\"version\": 2", "unknown format version 2"},
           {"\"devices\"", "\"cards\"", "it lacks devices"},
           {"\"aaa\"", "1", "\"commit\" is not text"},
           {"client", "other", "it lacks the times at the client"},
           {"[20.5]", "[]", "\"read\" is not a list of times"},
           {"[20.5]", "[\"1\"]", "\"read\" is not a list of times"}}) {
    const std::string text =
        std::string(kFirstVersion).replace(kFirstVersion.find(from), from.size(), to);
    EXPECT_THAT([&] { Record::parse(text, "f"); }, FailsWith(ErrorCode::kInvalidInput, error));
  }
}

}  // namespace
}  // namespace cuzk
