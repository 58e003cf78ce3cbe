// A line of damocles's, as a task of each stage. The scan for its id is also
// compared with the full JSON parser.
#include "frontends/damocles/line_scans.h"
#include "frontends/damocles/tasks.h"
#include "fuzz/target.h"
#include "support/damocles_lines.h"

namespace cuzk {

std::vector<std::string> fuzz_seeds() {
  using namespace damocles;
  const std::string digest(32, 'd');
  const Request snap{.kind = ProofKind::kSnap,
                     .registered_proof = 1,
                     .vanilla_proofs = {"abc", "", "\xff"},
                     .comm_r_old = digest,
                     .comm_r_new = digest,
                     .comm_d_new = digest};
  const PostSector sector{7, {1}, {"/sealed/s-t01000-7", "/cache/s-t01000-7"}};
  return {task_line(1, R"({"c1out":{"a":["\"]"],"registered_proof":"StackedDrg2KiBV1_1"},)"
                       R"("sector_id":7,"miner_id":1000})"),
          task_line(2, snap_task(snap)),
          task_line(3, post_task("StackedDrgWindow32GiBV1_2", {2}, {sector, {.number = 3}})),
          task_line(4, post_task("StackedDrgWinning2KiBV1", {2}, {sector}))};
}

void fuzz_one(std::string_view input) {
  using namespace damocles;
  const std::optional<uint64_t> id = read_id(input);
  for (const ProofKind kind : kProofKinds) {
    accepts(ErrorCode::kInvalidInput, [&] {
      const Task task = read_task(kind, std::string(input));
      const auto* post = std::get_if<PostTask>(&task);
      expect((post != nullptr ? post->type.circuit.kind : std::get<Request>(task).kind) == kind,
             "a task is of its stage's kind");
      if (post == nullptr) return;
      expect(!post->sectors.empty() &&
                 std::ranges::adjacent_find(post->sectors, std::greater_equal(),
                                            &PostSector::number) == post->sectors.end(),
             "the sectors' numbers ascend");
    });
  }

  const std::string answer = error_answer(id.value_or(0), input);
  expect(answer.find('\n') == answer.size() - 1, "an answer is one line");
  expect(JsonDocument(answer, "answer", nullptr).root()["id"].integer() == id.value_or(0),
         "an answer is JSON");

  accepts(ErrorCode::kInvalidInput, [&] {
    const uint64_t parsed = JsonDocument(input, "line", nullptr).root()["id"].integer();
    expect(!input.starts_with('{') || id == parsed, "both readers find the same id");
  });
}

}  // namespace cuzk
