// Transforms over Fr on the card, in place. As on the CPU, values are in natural order and
// coefficients in bit-reversed order, so nothing is ever permuted.
#pragma once

#include "cuda/ntt/row_reader.h"
#include "cuda/ntt/twiddles.h"

namespace cuzk::gpu {

// What is done to each result of a transform, at no cost in memory traffic.
struct Finish {
  enum class Scale : uint8_t {
    kNone,
    // These two are for an inverse transform.
    kPowers,  // Coefficient k is multiplied by first * ratio^k; see Ntt::powers.
    kDegree,  // Coefficient k is multiplied by k / 2^32, which is far cheaper than a product.
  };
  enum class Combine : uint8_t { kNone, kTimes, kSubtractFrom };

  Scale scale = Scale::kNone;
  const Fr* powers = nullptr;
  Combine combine = Combine::kNone;
  const Fr* other = nullptr;  // A vector of the same length, for `combine`.
};

class Ntt {
 public:
  static constexpr uint32_t kSmallestLog = 3;
  static constexpr uint32_t kLargestLog = 3 * kPassBits;

  // One Finish for each transform of a chain. The transforms alternate in direction. The last pass
  // of one and the first pass of the next work on the same tiles, so they are one kernel.
  using Chain = std::initializer_list<Finish>;

  Ntt(const Stream& stream, const Twiddles& twiddles)
      : stream_(stream), twiddles_(twiddles.view()) {}

  // The first transform goes from values to n times the coefficients.
  void inverse(Fr* data, uint32_t log_size, Chain chain = {Finish{}}) const;
  // The same, with values that the first pass takes from `rows`.
  void inverse(const RowReader& rows, Fr* data, uint32_t log_size, Chain chain) const;
  // The first transform goes from coefficients to values.
  void forward(Fr* data, uint32_t log_size, Chain chain = {Finish{}}) const;

  // The table takes at most this, and the room of 512 more elements.
  static size_t powers_bytes(size_t size) {
    return std::min<size_t>(size, 1 << 2 * kPassBits) * sizeof(Fr);
  }
  Finish powers(Workspace& workspace, uint32_t log_size, const Fr& first, const Fr& ratio) const;

 private:
  template <class Source>
  void transform(const Source& source, Fr* data, uint32_t log_size, bool is_forward,
                 Chain chain) const;

  const Stream& stream_;
  TwiddleView twiddles_;
};

}  // namespace cuzk::gpu
