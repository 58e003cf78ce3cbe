#include "circuits/circuits.h"

#include <fstream>

#include "circuits/likely_shifts.h"
#include "circuits/report.h"
#include "filecoin/samples/sample.h"
#include "r1cs/fingerprint.h"
#include "r1cs/rows.h"
#include "support/random.h"
#include "support/testing.h"

namespace cuzk {
namespace {

std::vector<CircuitId> all_circuits() {
  std::vector<CircuitId> ids;
  for (const ProofKind kind : kProofKinds) {
    for (const SectorSize size : kSectorSizes) ids.push_back({kind, size});
  }
  return ids;
}

std::vector<std::string> expected_lines(const std::string& name) {
  std::ifstream file(std::string(CUZK_EXPECTED_DIR) + "/" + name);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

class EveryCircuit : public testing::TestWithParam<CircuitId> {
 protected:
  ThreadPool pool;
};

TEST_P(EveryCircuit, EqualsTheOfficialOne) {
  const std::string start =
      concat(R"({"kind":")", name_of(GetParam().kind), R"(","size":")", name_of(GetParam().size));
  EXPECT_THAT(expected_lines("circuits.txt"),
              testing::Contains(testing::AllOf(testing::StartsWith(start),
                                               circuit_report(GetParam(), std::nullopt, pool))));
}

INSTANTIATE_TEST_SUITE_P(, EveryCircuit, testing::ValuesIn(all_circuits()), [](const auto& test) {
  return concat(name_of(test.param.kind), "_", name_of(test.param.size));
});

// Each line of the expected file has a kind, a size, a partition, and the fingerprints that the
// official circuit gives for our sample.
TEST_P(EveryCircuit, WitnessEqualsTheOfficialOne) {
  const std::string start = concat(name_of(GetParam().kind), " ", name_of(GetParam().size), " ");
  const std::vector<std::string> lines = expected_lines("witnesses.txt");
  const auto line =
      std::ranges::find_if(lines, [&](auto& text) { return text.starts_with(start); });
  ASSERT_NE(line, lines.end());
  const size_t partition = std::stoul(line->substr(start.size()));
  const Circuit circuit = record_circuit(GetParam());
  const Statement statement = read_statement(make_sample(GetParam(), {}, pool), pool);
  const Witness witness = assign_witness(circuit, statement, partition, pool);
  const auto [publics, privates] = fingerprint_witness(circuit, witness, pool);
  EXPECT_EQ(concat(start, partition, " ", to_hex(publics), " ", to_hex(privates)), *line);
}

TEST(LikelyShifts, ClearTreeDInAnEmptySectorAndCostOneWithDataNothing) {
  ThreadPool pool;
  const CircuitId id{ProofKind::kPorep, SectorSize::k2KiB};
  const Circuit circuit = record_circuit(id);
  const Buffer<ShiftCode> plain = RowShifts().by_row(circuit, pool);
  const Buffer<ShiftCode> likely = likely_shifts(id, circuit, pool).by_row(circuit, pool);
  // Returns how many more rows equal their shifts, as a share of the rows in tree D's paths.
  const auto gain = [&](bool is_empty) {
    const Request request = make_sample(id, {.seed = 7, .is_empty = is_empty}, pool);
    const Witness witness = assign_witness(circuit, read_statement(request, pool), 0, pool);
    Buffer<Fr> a(circuit.rows);
    Buffer<Fr> b(circuit.rows);
    evaluate_rows(circuit, witness, Side::kA, a, pool);
    evaluate_rows(circuit, witness, Side::kB, b, pool);
    double rows = 0;
    for (size_t i = 0; i < circuit.rows; ++i) {
      if (a[i] == shift_of(likely[i], Side::kA) && b[i] == shift_of(likely[i], Side::kB)) ++rows;
      if (a[i] == shift_of(plain[i], Side::kA) && b[i] == shift_of(plain[i], Side::kB)) --rows;
    }
    constexpr double kRowsOfALevel = 45'382;
    return rows / (kRowsOfALevel * shape_of(id).log_nodes * shape_of(id).challenges);
  };
  EXPECT_GT(gain(true), 0.6);
  EXPECT_NEAR(gain(false), 0, 0.02);
}

class Faults : public testing::Test {
 protected:
  template <class Input>
  Input& start(ProofKind kind, SectorSize size = SectorSize::k2KiB) {
    circuit = record_circuit({kind, size});
    statement = read_statement(make_sample({kind, size}, {}, pool), pool);
    return std::get<Input>(statement.input);
  }

  // Alters `value`, expects the witness to be refused, and restores it.
  void expect_fault(Fr& value, const std::string& message) {
    value += Fr::one();
    EXPECT_THAT([&] { assign_witness(circuit, statement, 0, pool); },
                FailsWith(ErrorCode::kInvalidInput, message));
    value -= Fr::one();
  }

  ThreadPool pool;
  Circuit circuit;
  Statement statement;
};

TEST_F(Faults, PorepNamesTheChallengeAndThePath) {
  auto& input = start<PorepInput>(ProofKind::kPorep);
  PorepChallenge& challenge = input.partitions[0][1];
  expect_fault(input.comm_c, "comm_r: it is not the hash");
  expect_fault(challenge.data.siblings[3], "vanilla_proofs[0][1].comm_d_proofs");
  expect_fault(challenge.parents[2].labels[1], "drg_parents[2]");
  expect_fault(challenge.parents[13].path.siblings[8], "exp_parents[7]");
  expect_fault(challenge.replica.siblings[0], "comm_r_last_proof");
  expect_fault(challenge.column.siblings[13], "c_x");
  expect_fault(statement.public_inputs[0][5], "other public inputs");
}

TEST_F(Faults, SnapNamesTheChallengeAndThePath) {
  SnapPartition& partition = start<SnapInput>(ProofKind::kSnap).partitions[0];
  expect_fault(partition.comm_c, "do not hash to comm_r_old");
  expect_fault(partition.apex_leaves[3], "do not lead to comm_d_new");
  expect_fault(partition.challenges[4].old_replica.siblings[9], "challenge 4: the old replica's");
  expect_fault(partition.challenges[5].new_data.leaf, "challenge 5: the encoded data");
  expect_fault(partition.challenges[6].new_data.siblings[0], "challenge 6: the new data's");
}

TEST_F(Faults, WindowPostListsEveryFaultySectorAndNoOther) {
  std::vector<PostSlot>& slots = start<PostInput>(ProofKind::kWindow).slots;
  slots[0].sector_number = 12;
  slots[1].sector_number = 7;
  expect_fault(slots[0].paths[9].leaf, "faulty sectors: [12]; in sector 12, the path of node");
  expect_fault(slots[1].comm_c, "faulty sectors: [7]; in sector 7, comm_r is not");
  slots[1] = {.sector_number = 7, .defect = "it is cut short"};
  expect_fault(slots[0].paths[0].siblings[0], "faulty sectors: [7, 12]; in sector 7, it is cut");
}

using Outlines = Faults;

TEST_F(Outlines, HoldTheWholeWitnessLessItsPathHashes) {
  start<PostInput>(ProofKind::kWindow, SectorSize::k8MiB);
  const Witness whole = assign_witness(circuit, statement, 0, pool);
  const Witness outline = assign_witness(circuit, statement, 0, pool, {}, WitnessForm::kOutline);
  EXPECT_EQ(first_unsatisfied_row(circuit, whole, pool), std::nullopt);
  EXPECT_TRUE(std::ranges::equal(outline.bits, whole.bits));
  EXPECT_LT(outline.wide.size(), whole.wide.size() / 20);
  for (size_t i = 0; i < outline.wide.size(); ++i) {
    ASSERT_EQ(outline.wide[i], whole.view(circuit)[circuit.in_outline.select(i)]) << i;
  }
}

}  // namespace
}  // namespace cuzk
