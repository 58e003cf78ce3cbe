#include "base/hash.h"
#include "r1cs/assigner.h"
#include "r1cs/fingerprint.h"
#include "r1cs/recorder.h"
#include "r1cs/row_shifts.h"
#include "r1cs/rows.h"
#include "support/testing.h"
#include "support/toy_circuit.h"

namespace cuzk {
namespace {

class R1cs : public testing::Test {
 protected:
  ThreadPool pool{3};
  ToyShape shape{.items = 9, .steps = 7};
  Circuit circuit = toy_circuit(shape);
};

TEST_F(R1cs, ShiftsShareEqualCodesAndSurviveBeingStored) {
  const Bytes codes = {15, 4, 2, 9, 7, 3};
  RowShifts shifts;
  for (const size_t first_row : {3, 20}) shifts.add_run(first_row, codes);
  const Bytes stored = shifts.serialize();
  EXPECT_EQ(stored.size(), 4 + 2 * 12 + codes.size());
  Buffer<ShiftCode> expected = RowShifts().by_row(circuit, pool);
  for (const size_t first_row : {3, 20}) std::ranges::copy(codes, &expected[first_row]);
  EXPECT_TRUE(std::ranges::equal(
      RowShifts::parse(stored, 26).value_or(RowShifts()).by_row(circuit, pool), expected));

  EXPECT_FALSE(RowShifts::parse(stored, 25));
  for (size_t length = 1; length < stored.size(); ++length) {
    EXPECT_FALSE(RowShifts::parse(ByteView(stored).first(length), circuit.rows)) << length;
  }
  // Too many runs, runs that overlap, codes past the end, and an unknown code.
  for (const auto& [at, byte] : {std::pair{3, 255}, {16, 8}, {24, 1}, {28, 16}}) {
    Bytes damaged = stored;
    damaged[at] = byte;
    EXPECT_FALSE(RowShifts::parse(damaged, circuit.rows)) << at;
  }
}

TEST_F(R1cs, WitnessSatisfiesItsCircuitUntilAValueChanges) {
  Witness witness = toy_witness(circuit, shape, 1, pool);
  EXPECT_EQ(first_unsatisfied_row(circuit, witness, pool), std::nullopt);
  witness.wide[witness.wide.size() / 2] += Fr::one();
  EXPECT_NE(first_unsatisfied_row(circuit, witness, pool), std::nullopt);
}

TEST_F(R1cs, TemplatesGiveTheMatricesOfPlainRecording) {
  Recorder recorder(/*use_templates=*/false);
  synthesize_toy(recorder, shape, 0);
  const Circuit plain = std::move(recorder).finish();
  ASSERT_EQ(plain.templates.size(), 1);
  EXPECT_LT(circuit.templates.size(), circuit.placements.size());
  EXPECT_EQ(circuit.wide.words(), plain.wide.words());
  EXPECT_EQ(circuit.in_a.words(), plain.in_a.words());
  EXPECT_EQ(circuit.in_b.words(), plain.in_b.words());
  for (const Side side : kSides) {
    for (const size_t rows : {circuit.rows, circuit.rows / 2 + 1}) {
      const MatrixSummary ours = summarize_matrix(circuit, side, rows, pool);
      const MatrixSummary theirs = summarize_matrix(plain, side, rows, pool);
      EXPECT_EQ(ours.nonzeros, theirs.nonzeros);
      EXPECT_EQ(ours.fingerprint, theirs.fingerprint);
    }
  }
}

TEST_F(R1cs, WitnessDoesNotDependOnTheThreadCount) {
  ThreadPool single(1);
  const Witness many = toy_witness(circuit, shape, 2, pool);
  const Witness one = toy_witness(circuit, shape, 2, single);
  EXPECT_TRUE(std::ranges::equal(many.bits, one.bits));
  EXPECT_TRUE(std::ranges::equal(many.wide, one.wide));
}

TEST_F(R1cs, WitnessFingerprintFollowsItsDefinition) {
  const Witness witness = toy_witness(circuit, shape, 3, pool);
  const Fr sigma = fr_from_digest(sha256({as_bytes("private")}));
  Fr expected;
  for (size_t j = circuit.variables(); j-- > circuit.publics;) {
    expected = expected * sigma + witness.view(circuit)[j];
  }
  EXPECT_EQ(fingerprint_witness(circuit, witness, pool).privates, expected);
}

TEST_F(R1cs, AssigningAnotherCircuitFails) {
  for (const ToyShape other : {ToyShape{9, 8}, ToyShape{9, 6}, ToyShape{10, 7}, ToyShape{8, 7}}) {
    ThreadPool single(1);
    EXPECT_THAT([&] { toy_witness(circuit, other, 1, single); },
                FailsWith(ErrorCode::kInternal, "shape of its circuit"));
  }
}

TEST(Recorder, RefusesAnUndeclaredInput) {
  Recorder recorder;
  const Num declared = recorder.num({});
  const Num hidden = recorder.num({});
  EXPECT_THAT(
      [&] {
        recorder.repeated("sum", declared, [&] { return recorder.settle(declared + hidden); });
      },
      FailsWith(ErrorCode::kInternal, "not among its inputs"));
}

TEST(Recorder, CancelledTermsPutNoPointInTheKey) {
  Recorder recorder;
  const Num x = recorder.num({});
  const Bit bit = recorder.bit(false);
  recorder.enforce([&] { return Row{x + bit - x, Lc(bit) + !bit, bit}; });
  recorder.enforce([&] { return Row{!bit, bit, {}}; });
  const Circuit circuit = std::move(recorder).finish();
  EXPECT_FALSE(circuit.in_a.contains(1));
  EXPECT_TRUE(circuit.in_a.contains(2));
  EXPECT_FALSE(circuit.templates[0].is_boolean_row(0));
  EXPECT_TRUE(circuit.templates[0].is_boolean_row(1));
}

}  // namespace
}  // namespace cuzk
