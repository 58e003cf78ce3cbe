#include "r1cs/wires.h"

#include <algorithm>

namespace cuzk {

void Lc::add(const Bit& bit, const Fr& coefficient) {
  if (bit.is(false)) return;
  if (bit.negated) entries.push_back({0, coefficient});
  entries.push_back({bit.variable, bit.negated ? -coefficient : coefficient});
}

void Lc::merge() {
  if (!std::ranges::is_sorted(entries, {}, &Entry::variable)) {
    std::ranges::sort(entries, {}, &Entry::variable);
  }
  size_t kept = 0;
  for (const Entry& entry : entries) {
    if (kept > 0 && entries[kept - 1].variable == entry.variable) {
      entries[kept - 1].coefficient += entry.coefficient;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
  std::erase_if(entries, [](const Entry& entry) { return entry.coefficient.is_zero(); });
}

void Lc::append(const Lc& other) {
  entries.insert(entries.end(), other.entries.begin(), other.entries.end());
}

Lc operator+(Lc a, const Lc& b) {
  a.append(b);
  a.merge();
  return a;
}

Lc operator-(Lc a, Lc b) {
  for (Lc::Entry& entry : b.entries) entry.coefficient = -entry.coefficient;
  return std::move(a) + b;
}

Lc operator*(Lc a, const Fr& factor) {
  for (Lc::Entry& entry : a.entries) entry.coefficient *= factor;
  return a;
}

}  // namespace cuzk
