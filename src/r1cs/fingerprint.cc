#include "r1cs/fingerprint.h"

#include <mutex>

#include "base/error.h"
#include "base/hash.h"
#include "math/domain.h"

namespace cuzk {
namespace {

// Gives any power below 2^32 of a base, at the cost of one multiplication. The base is the SHA-256
// of a label.
class Powers {
 public:
  Powers(std::string_view label, ThreadPool& pool) : low_(kStep), high_(kStep) {
    const Fr base = fr_from_digest(sha256({as_bytes(label)}));
    fill_powers(low_, Fr::one(), base, pool);
    fill_powers(high_, Fr::one(), base.power(kStep), pool);
  }
  Fr operator[](size_t i) const { return i < kStep ? low_[i] : low_[i % kStep] * high_[i / kStep]; }

 private:
  static constexpr uint32_t kStep = 1U << 16;
  Buffer<Fr> low_;
  Buffer<Fr> high_;
};

// A template's share of a fingerprint, as if it were placed at row 0 and private variable 0.
struct TemplateSummary {
  uint64_t nonzeros = 0;
  std::vector<Fr> by_input;  // Still to be multiplied by the weight of the bound variable.
  Fr own;
};

TemplateSummary summarize(const Circuit& circuit, const Template& shape, Side side, size_t rows,
                          const Powers& rho, const Powers& sigma) {
  TemplateSummary summary{.by_input = std::vector<Fr>(shape.inputs)};
  for (size_t row = 0; row < rows; ++row) {
    for (const Term& term : shape.side(row, side)) {
      const Fr entry = circuit.coefficients[term.coefficient] * rho[row];
      ++summary.nonzeros;
      if (term.slot < shape.inputs) {
        summary.by_input[term.slot] += entry;
      } else {
        summary.own += entry * sigma[term.slot - shape.inputs];
      }
    }
  }
  return summary;
}

}  // namespace

MatrixSummary summarize_matrix(const Circuit& circuit, Side side, size_t rows, ThreadPool& pool,
                               const std::stop_token& stop) {
  const Powers rho("row", pool);
  const Powers tau("public", pool);
  const Powers sigma("private", pool);
  std::vector<TemplateSummary> whole(circuit.templates.size());
  pool.for_each(whole.size(), [&](size_t t) {
    throw_if_stopped(stop);
    const Template& shape = circuit.templates[t];
    whole[t] = summarize(circuit, shape, side, shape.rows(), rho, sigma);
  });

  MatrixSummary total;
  for (const Placement& placement : circuit.placements) {
    if (placement.first_row >= rows) break;
    throw_if_stopped(stop);
    const Template& shape = circuit.template_of(placement);
    TemplateSummary& part = whole[placement.template_index];
    if (rows - placement.first_row < shape.rows()) {  // Only the last can be cut short.
      part = summarize(circuit, shape, side, rows - placement.first_row, rho, sigma);
    }
    const Slots slots = circuit.slots_of(placement);
    Fr sum = part.own * sigma[placement.first_variable - circuit.publics];
    for (uint32_t slot = 0; slot < shape.inputs; ++slot) {
      const uint32_t j = slots[slot];
      sum += part.by_input[slot] * (j < circuit.publics ? tau[j] : sigma[j - circuit.publics]);
    }
    total.nonzeros += part.nonzeros;
    total.fingerprint += sum * rho[placement.first_row];
  }
  return total;
}

WitnessFingerprints fingerprint_witness(const Circuit& circuit, const Witness& witness,
                                        ThreadPool& pool) {
  const WitnessView values = witness.view(circuit);
  const auto weigh = [&](std::string_view label, size_t first, size_t count) {
    const Powers weights(label, pool);
    Fr total;
    std::mutex mutex;
    pool.for_ranges(count, 1 << 16, [&](Range range) {
      Fr sum;
      for (size_t j = range.begin; j < range.end; ++j) {
        if (circuit.wide.contains(first + j)) {
          sum += values[first + j] * weights[j - range.begin];
        } else if (test_bit(values.bits, first + j)) {
          sum += weights[j - range.begin];
        }
      }
      const std::scoped_lock lock(mutex);
      total += sum * weights[range.begin];
    });
    return total;
  };
  return {weigh("public", 0, circuit.publics), weigh("private", circuit.publics, circuit.privates)};
}

}  // namespace cuzk
