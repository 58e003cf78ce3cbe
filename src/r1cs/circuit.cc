#include "r1cs/circuit.h"

namespace cuzk {

bool Template::is_boolean_row(size_t row) const {
  const auto a = side(row, Side::kA);
  const auto b = side(row, Side::kB);
  if (a.size() != 2 || b.size() != 1 || !side(row, Side::kC).empty()) return false;
  return a[0].slot == 0 && a[0].coefficient == kPlusOne && a[1].slot == b[0].slot &&
         a[1].coefficient == kMinusOne && b[0].coefficient == kPlusOne;
}

}  // namespace cuzk
