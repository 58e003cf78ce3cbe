#include "math/field.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/hash.h"

namespace cuzk {

static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(Fr) == sizeof(blst_fr) && sizeof(Fp2) == sizeof(blst_fp2));

std::optional<Fr> fr_from_bytes(const Bytes32& bytes) {
  const auto integer = std::bit_cast<Fr::Words>(bytes);
  // The top word nearly always decides, and a request has hundreds of thousands of scalars.
  if (integer.back() >= FrTraits::modulus().back() && !Fr::is_reduced(integer)) return std::nullopt;
  return Fr::from_integer(integer);
}

Fr fr_from_digest(Bytes32 digest) {
  digest.back() &= 0x3f;
  return Fr::from_integer(std::bit_cast<Fr::Words>(digest));
}

Bytes32 to_bytes(const Fr& value) { return std::bit_cast<Bytes32>(value.to_integer()); }

std::string to_hex(const Fr& value) {
  Bytes32 bytes = to_bytes(value);
  std::reverse(bytes.begin(), bytes.end());
  return to_hex(bytes);
}

Fr random_nonzero_fr() {
  for (Bytes32 bytes{};;) {
    fill_from_system_random(bytes);
    bytes.back() &= 0x7f;
    const std::optional<Fr> value = fr_from_bytes(bytes);
    if (value && !value->is_zero()) return *value;
  }
}

void invert_all(std::span<Fr> values) {
  std::vector<Fr> before(values.size());
  Fr product = Fr::one();
  for (size_t i = 0; i < values.size(); ++i) {
    before[i] = product;
    product *= values[i];
  }
  // At step i of the loop, this is the inverse of the product of values[0..i].
  Fr inverse = product.inverse();
  for (size_t i = values.size(); i-- > 0;) {
    const Fr value = values[i];
    values[i] = inverse * before[i];
    inverse *= value;
  }
}

}  // namespace cuzk
