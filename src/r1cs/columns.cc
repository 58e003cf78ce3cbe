#include "r1cs/columns.h"

namespace cuzk {

void add_column_sums(const Circuit& circuit, Side side, std::span<const Fr> weights,
                     std::span<Fr> sums, ThreadPool& pool) {
  // Placements run in parallel and may share their input variables. The sums for the inputs are
  // therefore collected for each binding, and added to the variables afterwards.
  Buffer<Fr> by_binding(circuit.bindings.size());
  for_each_placement(circuit, pool, [&](const Placement& placement) {
    const Template& shape = circuit.template_of(placement);
    for (size_t row = 0; row < shape.rows(); ++row) {
      const Fr& weight = weights[placement.first_row + row];
      for (const Term& term : shape.side(row, side)) {
        Fr& sum = term.slot < shape.inputs
                      ? by_binding[placement.first_binding + term.slot]
                      : sums[placement.first_variable + (term.slot - shape.inputs)];
        if (term.coefficient == kPlusOne) {
          sum += weight;
        } else if (term.coefficient == kMinusOne) {
          sum -= weight;
        } else {
          sum += weight * circuit.coefficients[term.coefficient];
        }
      }
    }
  });
  for (size_t i = 0; i < by_binding.size(); ++i) sums[circuit.bindings[i]] += by_binding[i];
}

}  // namespace cuzk
