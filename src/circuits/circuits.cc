#include "circuits/circuits.h"

#include <algorithm>

#include "circuits/synthesize.h"

namespace cuzk {

Circuit record_circuit(CircuitId id) {
  const Shape& shape = shape_of(id);
  Recorder recorder;
  switch (id.kind) {
    case ProofKind::kPorep:
      synthesize(recorder, shape, blank_porep(shape), 0);
      break;
    case ProofKind::kSnap:
      synthesize(recorder, shape, blank_snap(shape), 0);
      break;
    case ProofKind::kWindow:
    case ProofKind::kWinning:
      synthesize(recorder, shape, blank_post(shape), 0);
      break;
  }
  return std::move(recorder).finish();
}

Witness assign_witness(const Circuit& circuit, const Statement& statement, size_t partition,
                       ThreadPool& pool, const std::stop_token& stop, WitnessForm form) {
  require(partition < statement.public_inputs.size(), ErrorCode::kInternal, "no such partition");
  const auto assign = [&](Assigner& assigner) {
    std::visit(
        [&](const auto& input) { synthesize(assigner, shape_of(statement.id), input, partition); },
        statement.input);
  };
  Witness witness = Assigner::run(circuit, pool, stop, assign, form);
  require(std::ranges::equal(witness.public_inputs(), statement.public_inputs[partition]),
          ErrorCode::kInvalidInput, "the vanilla proofs of partition ", partition,
          " are for other public inputs than the request's");
  return witness;
}

// A backend fills all the paths at once, in about the time that a core takes for 2^20 values.
bool gains_from_outline(const Circuit& circuit) {
  return circuit.wide.size() - circuit.in_outline.size() > size_t{1} << 23;
}

}  // namespace cuzk
