// Transforms over Fr on the card, in place. As on the CPU, values are in natural order and
// coefficients in bit-reversed order, so nothing is ever permuted.
#pragma once

#include "cuda/memory/memory.h"
#include "cuda/ntt/row_reader.h"

namespace cuzk::gpu {

// What the last pass does to each result before it stores it.
struct Finish {
  enum class Scale : uint8_t {
    kNone,
    kPowers,  // Coefficient k times first * ratio^k; see Ntt::powers.
    kDegree,  // Coefficient k times k / 2^256, for the cost of one product.
  };
  enum class Combine : uint8_t { kNone, kTimes, kSubtractFrom };

  Scale scale = Scale::kNone;
  const Fr* powers = nullptr;
  Combine combine = Combine::kNone;
  const Fr* other = nullptr;  // Of the same length, for `combine`.
};

class Ntt {
 public:
  static constexpr uint32_t kSmallestLog = 3;
  static constexpr uint32_t kLargestLog = 27;

  explicit Ntt(const Stream& stream);

  // From values to n times the coefficients.
  void inverse(Fr* data, uint32_t log_size, const Finish& finish = {}) const;
  // The same, with values that the first pass takes from `rows`.
  void inverse(const RowReader& rows, Fr* data, uint32_t log_size, const Finish& finish) const;
  // From coefficients to values.
  void forward(Fr* data, uint32_t log_size, const Finish& finish = {}) const;

  Finish powers(Workspace& workspace, uint32_t log_size, const Fr& first, const Fr& ratio) const;

 private:
  template <bool Forward, class Source>
  void transform(const Source& source, Fr* data, uint32_t log_size, const Finish& finish) const;

  const Stream& stream_;
  Array<Fr> roots_;
};

}  // namespace cuzk::gpu
