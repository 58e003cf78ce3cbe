#include "r1cs/fingerprint.h"

#include <mutex>

#include "base/error.h"
#include "base/hash.h"
#include "math/domain.h"

namespace cuzk {
namespace {

// Gives the powers of a base up to a given exponent, each at the cost of one multiplication. The
// base is the SHA-256 of a label.
class Powers {
 public:
  static constexpr uint32_t kStep = 1U << 16;

  Powers(std::string_view label, size_t most, ThreadPool& pool)
      : low_(std::min<size_t>(most + 1, kStep)), high_(most / kStep + 1) {
    const Fr base = fr_from_digest(sha256({as_bytes(label)}));
    fill_powers(low_, Fr::one(), base, pool);
    fill_powers(high_, Fr::one(), base.power(kStep), pool);
  }
  Fr operator[](size_t i) const { return i < kStep ? low_[i] : low_[i % kStep] * high_[i / kStep]; }

 private:
  Buffer<Fr> low_;
  Buffer<Fr> high_;
};

// A sum of values times powers. Neighbouring exponents share the product by their high part.
class PowerSum {
 public:
  explicit PowerSum(const Powers& powers) : powers_(powers) {}

  void add(const Fr& value, size_t exponent) {
    const size_t low = exponent % Powers::kStep;
    if (exponent - low != high_) {
      earlier_ = total();
      near_ = {};
      high_ = exponent - low;
    }
    near_ += value * powers_[low];
  }
  Fr total() const { return earlier_ + near_ * powers_[high_]; }

 private:
  const Powers& powers_;
  size_t high_ = 0;
  Fr near_;
  Fr earlier_;
};

// A template's share of a fingerprint, as if it were placed at row 0 and private variable 0.
struct TemplateSummary {
  uint64_t nonzeros = 0;
  std::vector<Fr> by_input;  // Still to be multiplied by the weight of the bound variable.
  Fr own;
};

TemplateSummary summarize(const Circuit& circuit, const Template& shape, Side side, size_t rows,
                          const Powers& rho, const Powers& sigma) {
  std::vector<Fr> by_slot(shape.inputs + shape.variables);
  TemplateSummary summary;
  for (size_t row = 0; row < rows; ++row) {
    const Fr weight = rho[row];
    for (const Term& term : shape.side(row, side)) {
      by_slot[term.slot] +=
          term.coefficient == kPlusOne ? weight : circuit.coefficients[term.coefficient] * weight;
      ++summary.nonzeros;
    }
  }
  for (uint32_t i = 0; i < shape.variables; ++i) {
    if (const Fr& sum = by_slot[shape.inputs + i]; !sum.is_zero()) summary.own += sum * sigma[i];
  }
  summary.by_input.assign(by_slot.begin(), by_slot.begin() + shape.inputs);
  return summary;
}

}  // namespace

MatrixSummary summarize_matrix(const Circuit& circuit, Side side, size_t rows, ThreadPool& pool,
                               const std::stop_token& stop) {
  const Powers rho("row", circuit.rows, pool);
  const Powers tau("public", circuit.publics, pool);
  const Powers sigma("private", circuit.privates, pool);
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
    Fr of_publics;
    PowerSum of_privates(sigma);
    for (uint32_t slot = 0; slot < shape.inputs; ++slot) {
      const Fr& value = part.by_input[slot];
      if (value.is_zero()) continue;
      const uint32_t j = slots[slot];
      if (j < circuit.publics) {
        of_publics += value * tau[j];
      } else {
        of_privates.add(value, j - circuit.publics);
      }
    }
    of_privates.add(part.own, placement.first_variable - circuit.publics);
    total.nonzeros += part.nonzeros;
    total.fingerprint += (of_publics + of_privates.total()) * rho[placement.first_row];
  }
  return total;
}

WitnessFingerprints fingerprint_witness(const Circuit& circuit, const Witness& witness,
                                        ThreadPool& pool) {
  const WitnessView values = witness.view(circuit);
  const auto weigh = [&](std::string_view label, size_t first, size_t count) {
    const Powers weights(label, count, pool);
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
