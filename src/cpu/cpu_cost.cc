#include "cpu/cpu_cost.h"

#include <unistd.h>

#include <fstream>

#include "math/curve.h"
#include "math/domain.h"
#include "math/msm.h"
#include "r1cs/witness.h"

namespace cuzk {
namespace {

// What each of these takes, in additions of G1.
constexpr double kAdditionInG2 = 2.3;
constexpr double kDecodedPoint = 1;
constexpr double kButterfly = 0.12;
constexpr double kRow = 2.5;  // Its share of the witness, and its values.

constexpr size_t kTimedPointsForAThread = 4096;
constexpr size_t kDistinctTimedPoints = 256;

// The buckets of each witness, and three slices: one that is read, one that is summed, and the
// latter's wide terms. Each of those has a scalar, and an entry of eight bytes for each window.
template <class F>
uint64_t sum_bytes(size_t points, size_t wide, size_t witnesses, size_t slice) {
  const ScalarWindows windows(std::min(points, wide));
  return witnesses * windows.buckets * sizeof(Affine<F>) +
         std::min(points, slice) * (3 * sizeof(Affine<F>) + sizeof(Fr) + 8 * windows.all.size());
}

}  // namespace

uint64_t proof_bytes(const KeyFile& file, size_t witnesses, size_t slice) {
  const Circuit& circuit = file.circuit();
  const size_t n = circuit.domain();
  const size_t wide = circuit.wide.size();
  const uint64_t vector = n * sizeof(Fr);
  return witnesses * Witness::bytes_for(circuit) +
         std::max({(file.is_prepared() ? 3 : 2) * vector, vector + sum_bytes<Fp>(n, n, 1, slice),
                   sum_bytes<Fp>(circuit.variables(), wide, witnesses, slice),
                   sum_bytes<Fp2>(circuit.in_b.size(), wide, witnesses, slice)});
}

uint64_t resident_bytes() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

double proof_work(const Circuit& circuit) {
  const auto sum = [](size_t points) {
    return ScalarWindows(points).additions + kDecodedPoint * points;
  };
  return kRow * circuit.rows + 6 * kButterfly * circuit.log_domain() * circuit.domain() / 2 +
         sum(circuit.domain()) + sum(circuit.privates) + sum(circuit.in_a.size()) +
         kAdditionInG2 * sum(circuit.in_b.size());
}

// Other work can only make a run look slower, so the quickest of three counts.
Milliseconds measure_addition_time(ThreadPool& pool) {
  const ThreadPool::Urgency urgency(true);
  std::vector<G1Affine> points(kTimedPointsForAThread * pool.size(), generator<Fp>());
  G1 point = G1::from(points[0]);
  for (size_t i = 1; i < points.size(); ++i) {
    points[i] = i < kDistinctTimedPoints ? (point = point.doubled()).to_affine()
                                         : points[i - kDistinctTimedPoints];
  }
  std::vector<Fr> scalars(points.size());
  fill_powers(scalars, coset_shift(), coset_shift(), pool);
  Milliseconds best = Milliseconds::max();
  for (int run = 0; run < 3; ++run) {
    const Stopwatch clock;
    msm<Fp>(points, scalars, pool);
    best = std::min(best, clock.elapsed());
  }
  return best / ScalarWindows(points.size()).additions;
}

}  // namespace cuzk
