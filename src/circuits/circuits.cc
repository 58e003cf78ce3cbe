#include "circuits/circuits.h"

#include <algorithm>

#include "circuits/synthesize.h"

namespace cuzk {

Circuit record_circuit(CircuitId id, const std::stop_token& stop) {
  const Shape& shape = shape_of(id);
  Recorder recorder(/*use_templates=*/true, stop);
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

}  // namespace cuzk
