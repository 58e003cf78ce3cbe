#include "circuits/likely_shifts.h"

#include "circuits/circuits.h"
#include "filecoin/samples/sample.h"

namespace cuzk {

RowShifts likely_shifts(CircuitId id, const Circuit& circuit, ThreadPool& pool) {
  if (id.kind != ProofKind::kPorep) return {};
  const auto empty_sector = [&](uint64_t seed) {
    const Request request = make_sample(id, {.seed = seed, .is_empty = true}, pool);
    return assign_witness(circuit, read_statement(request, pool), 0, pool);
  };
  return RowShifts::where_equal(circuit, empty_sector(1), empty_sector(2), pool);
}

}  // namespace cuzk
