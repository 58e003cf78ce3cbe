#include "frontends/damocles/tasks.h"

#include <random>

#include "filecoin/samples/sample.h"
#include "frontends/damocles/line_scans.h"
#include "support/damocles_lines.h"
#include "support/refuses.h"

namespace cuzk::damocles {
namespace {

using enum ProofKind;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

auto reading(ProofKind kind, const std::string& task) {
  return [kind, line = task_line(1, task)] { read_task(kind, line); };
}

Request small_sample(ProofKind kind) {
  ThreadPool pool(1);
  return make_sample({kind, SectorSize::k2KiB}, {}, pool);
}

TEST(Tasks, AC2BecomesTheRequestThatCurioWouldSend) {
  const Request sample = small_sample(kPorep);
  const auto request = std::get<Request>(read_task(kPorep, task_line(1, c2_task(sample))));
  EXPECT_EQ(request.kind, kPorep);
  EXPECT_TRUE(request.phase1 == sample.phase1);
  EXPECT_EQ(request.registered_proof, 5);
  EXPECT_EQ(request.sector_size, 2048);
  EXPECT_EQ(request.sector_number, sample.sector_number);
  EXPECT_EQ(request.miner_id, sample.miner_id);
}

TEST(Tasks, ASnapTaskBecomesTheRequestThatCurioWouldSend) {
  const Request sample = small_sample(kSnap);
  const auto request = std::get<Request>(read_task(kSnap, task_line(1, snap_task(sample))));
  EXPECT_EQ(request.kind, kSnap);
  EXPECT_TRUE(request.vanilla_proofs == sample.vanilla_proofs);
  EXPECT_EQ(request.comm_r_old, sample.comm_r_old);
  EXPECT_EQ(request.comm_r_new, sample.comm_r_new);
  EXPECT_EQ(request.comm_d_new, sample.comm_d_new);
}

// A space before a list's first number leaves the whole list to the general parser.
TEST(Tasks, CompactBytesAreReadAsTheGeneralParserReadsThem) {
  const auto proofs_in = [](const std::string& list) -> std::optional<std::vector<std::string>> {
    try {
      return take_snap_proofs(concat(R"({"task":{"vannilla_proofs":[[)", list, "]]}}")).proofs;
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  const std::array kItems = {"0",   "7",    "10", "99", "100", "255", "1",  "42", "200", "9",
                             "256", "1000", "00", "01", "",    " 5",  "5 ", "-1", "1.0", "1],[2"};
  std::mt19937 random(1);
  size_t accepted = 0;
  for (size_t round = 0; round < 2000; ++round) {
    std::string list = kItems.at(random() % kItems.size());
    for (size_t i = random() % 5; i > 0; --i)
      list += concat(',', kItems.at(random() % kItems.size()));
    const auto plain = proofs_in(" " + list);
    EXPECT_EQ(proofs_in(list), plain) << list;
    accepted += plain ? 1 : 0;
  }
  EXPECT_GT(accepted, 500U);
}

TEST(Tasks, KeysMayComeInAnyOrderAmongSpacesAndUnknownOnes) {
  const std::string line = R"( { "task" : { "new\"}" : ["]", {"a": "\\"}], "miner_id" : 7 ,
      "sector_id":8, "c1out": {"x": [[]], "registered_proof": "StackedDrg64GiBV1"} }, "id": 3 } )";
  EXPECT_EQ(read_id(line), 3);
  const auto request = std::get<Request>(read_task(kPorep, line + "\r"));
  EXPECT_EQ(request.miner_id, 7);
  EXPECT_EQ(request.sector_number, 8);
  EXPECT_EQ(request.registered_proof, 4);
}

TEST(Tasks, EveryPostTypeHasItsNumber) {
  const auto number = [](ProofKind kind, const std::string& name) {
    return std::get<PostTask>(read_task(kind, task_line(1, post_task(name, {}, {{}})))).type.number;
  };
  uint64_t i = 0;
  for (const char* size : {"2KiB", "8MiB", "512MiB", "32GiB", "64GiB"}) {
    EXPECT_EQ(number(kWinning, concat("StackedDrgWinning", size, "V1")), i);
    EXPECT_EQ(number(kWindow, concat("StackedDrgWindow", size, "V1")), 5 + i);
    EXPECT_EQ(number(kWindow, concat("StackedDrgWindow", size, "V1_2")), 10 + i);
    ++i;
  }
}

TEST(Tasks, ABadTaskIsRefusedWithItsCause) {
  const std::string c2 =
      R"({"c1out":{"registered_proof":"StackedDrg2KiBV1"},"sector_id":1,"miner_id":2})";
  const std::string snap = snap_task({.kind = kSnap, .vanilla_proofs = {"a"}});
  const std::string window = post_task("StackedDrgWindow2KiBV1", {}, {{.number = 1}});
  const std::vector<std::tuple<ProofKind, std::string, std::string>> cases = {
      {kPorep, "null", "line.task: is missing"},
      {kPorep, "[]", "task: must be an object"},
      {kPorep, window, "task.c1out: is missing"},
      {kPorep, replaced(c2, "registered", "x"), "task.c1out.registered_proof: is missing"},
      {kPorep, replaced(c2, "2KiB", "3KiB"), "\"StackedDrg3KiBV1\" is no known seal type"},
      {kPorep, replaced(c2, "V1", "V1_2_Feat_NonInteractivePoRep"), "non-interactive PoRep"},
      {kPorep, replaced(c2, ":2", ":-2"), "task.miner_id: must be an unsigned"},
      {kPorep, replaced(c2, ":2", ":2,\"miner_id\":2"), "task: has the key \"miner_id\" twice"},
      {kSnap, snap, "task.comm_r_old: must be an array of 32"},
      {kSnap, replaced(snap, "97", "256"), "lists of numbers from 0 to 255"},
      {kSnap, replaced(snap, "97", "-1"), "lists of numbers from 0 to 255"},
      {kSnap, replaced(snap, "97", "4294967393"), "lists of numbers from 0 to 255"},
      {kSnap, replaced(snap, "97", "9.7"), "lists of numbers from 0 to 255"},
      {kSnap, replaced(snap, "[97]", "97"), "task.vannilla_proofs: must be a list"},
      {kSnap, replaced(snap, "[97]", "[[97]]"), "task.vannilla_proofs: must be a list"},
      {kSnap, replaced(snap, "[[97]]", "{}"), "task.vannilla_proofs: must be an array"},
      {kWinning, window, "is no proof type of the stage winning_post"},
      {kWindow, replaced(window, "cache_dir", "x"), "task.replicas[0].cache_dir: is missing"},
      {kWindow, post_task("StackedDrgWindow2KiBV1", {}, {}), "task.replicas: is empty"},
      {kWinning, post_task("StackedDrgWinning2KiBV1", {}, {{1}, {2}}), "has 2 sectors"}};
  for (const auto& [kind, task, cause] : cases) EXPECT_THAT(reading(kind, task), Refuses(cause));
}

// An answer under another id would fail somebody else's task.
TEST(Tasks, ALineThatIsCutShortKeepsItsWholeIdOrHasNone) {
  const std::string line = task_line(123, R"({"c1out":{"a":"\"","b":[1]},"sector_id":1})");
  for (size_t length = 0; length < line.size(); ++length) {
    const std::string start = line.substr(0, length);
    EXPECT_EQ(read_id(start), length > line.find(',') ? std::optional(123) : std::nullopt) << start;
    EXPECT_THAT([&] { read_task(kPorep, start); }, Refuses("line: ")) << start;
  }
}

TEST(Tasks, AnIdIsAnyUnsignedNumberOf64Bits) {
  EXPECT_EQ(read_id(task_line(UINT64_MAX, "{}")), UINT64_MAX);
  for (const char* id : {"18446744073709551616", "-1", "1.5", R"("1")", "[1]"}) {
    EXPECT_EQ(read_id(concat(R"({"id":)", id, R"(,"task":{"id":2}})")), std::nullopt) << id;
  }
}

TEST(Tasks, EachStageHasItsOwnFormOfAnswer) {
  EXPECT_EQ(proof_answer(1, kPorep, "a\xff"),
            "{\"id\":1,\"err_msg\":null,\"output\":{\"proof\":[97,255]}}\n");
  EXPECT_EQ(proof_answer(2, kSnap, "a\xff"), "{\"id\":2,\"err_msg\":null,\"output\":[97,255]}\n");
  EXPECT_EQ(proof_answer(3, kWindow, "a"),
            "{\"id\":3,\"err_msg\":null,\"output\":{\"proofs\":[\"YQ==\"],\"faults\":[]}}\n");
  EXPECT_EQ(proof_answer(4, kWinning, "a"),
            "{\"id\":4,\"err_msg\":null,\"output\":{\"proofs\":[\"YQ==\"]}}\n");
  EXPECT_EQ(error_answer(5, "\"a\"\n\xff"), R"({"id":5,"err_msg":"\"a\"\\x0a\\xff","output":null})"
                                            "\n");
}

}  // namespace
}  // namespace cuzk::damocles
