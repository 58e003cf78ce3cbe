#include "r1cs/rows.h"

#include <mutex>

namespace cuzk {
namespace {

constexpr size_t kPlacementsAtATime = 8;

}  // namespace

Fr row_value(const Circuit& circuit, const WitnessView& witness, const Placement& placement,
             size_t row, Side side) {
  const auto terms = circuit.template_of(placement).side(row, side);
  return witness.sum(terms.data(), terms.data() + terms.size(), circuit.slots_of(placement),
                     circuit.coefficients.data());
}

void for_each_placement(const Circuit& circuit, ThreadPool& pool,
                        const std::function<void(const Placement&)>& body) {
  pool.for_ranges(circuit.placements.size(), kPlacementsAtATime, [&](Range range) {
    for (size_t i = range.begin; i < range.end; ++i) body(circuit.placements[i]);
  });
}

void evaluate_rows(const Circuit& circuit, const Witness& witness, Side side, std::span<Fr> values,
                   ThreadPool& pool) {
  const WitnessView view = witness.view(circuit);
  for_each_placement(circuit, pool, [&](const Placement& placement) {
    for (size_t row = 0; row < circuit.template_of(placement).rows(); ++row) {
      values[placement.first_row + row] = row_value(circuit, view, placement, row, side);
    }
  });
}

std::optional<size_t> first_unsatisfied_row(const Circuit& circuit, const Witness& witness,
                                            ThreadPool& pool) {
  const WitnessView view = witness.view(circuit);
  size_t first = circuit.rows;
  std::mutex mutex;
  for_each_placement(circuit, pool, [&](const Placement& placement) {
    for (size_t row = 0; row < circuit.template_of(placement).rows(); ++row) {
      const auto value = [&](Side side) { return row_value(circuit, view, placement, row, side); };
      if (value(Side::kA) * value(Side::kB) == value(Side::kC)) continue;
      const std::scoped_lock lock(mutex);
      first = std::min(first, placement.first_row + row);
      return;
    }
  });
  return first < circuit.rows ? std::optional(first) : std::nullopt;
}

}  // namespace cuzk
