// Turns the bytes of a key's points into the forms that the card adds, where they lie.
#pragma once

#include <optional>

#include "base/range.h"
#include "cuda/memory/point_forms.h"
#include "cuda/runtime/profile.h"

namespace cuzk::gpu {

// Decodes points on a stream. It notes the first encoding that is not a point of the curve, or is
// the identity where that is not allowed.
class Decoder {
 public:
  // `word` is scratch memory on the card.
  Decoder(const Stream& stream, uint32_t* word, bool allow_identity, Arithmetic arithmetic);

  // `at` holds the points with these numbers. Neither call waits for the stream.
  void decode(HessianAffine* at, Range numbers) const;
  void decode(G2Affine* at, Range numbers) const;
  // Waits for the stream.
  std::optional<size_t> first_bad() const;

 private:
  const Stream& stream_;
  uint32_t* word_;
  bool allow_identity_;
  Arithmetic arithmetic_;
};

}  // namespace cuzk::gpu
