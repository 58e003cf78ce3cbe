// What the two ways of computing a job's sums have in common: sums_task.cc and gathered_sums.cc.
#pragma once

#include "cuda/prover/task_run.h"

namespace cuzk::gpu {

template <class F>
constexpr Stage kWideStage = std::is_same_v<F, Fp> ? Stage::kWideG1 : Stage::kWideG2;

// The arena beyond which sums in one pass gain nothing.
size_t best_one_pass_bytes(const Stream& stream, const Circuit& circuit);

// The share of the wide variables that have a point in the vector with that index. It is judged
// from a sample.
double wide_density(const Circuit& circuit, const HostPointIndex& index);

// The sums over one of the key's vectors, with one entry for each witness.
template <class F>
struct VectorSums {
  // Waits for the host's last steps. It may be called once for each witness.
  Point<F> take(size_t witness) {
    Point<F> sum = of_wide[witness].get();
    return sum += of_bits[witness];
  }

  std::vector<Point<F>> of_bits;
  std::vector<std::future<Point<F>>> of_wide;
};

// Calls sum(vector, index) for A, B and L. Each call returns a VectorSums.
template <class Sum>
std::vector<Sums> sum_each_vector(const DeviceKey& key, const Sum& sum) {
  const Circuit& circuit = key.file->circuit();
  const auto first_in_l = static_cast<uint32_t>(key.file->first_in_l());
  VectorSums<Fp> a = sum(key.a, HostPointIndex{&circuit.in_a, {key.circuit.in_a()}});
  VectorSums<Fp2> b = sum(key.b, HostPointIndex{&circuit.in_b, {key.circuit.in_b()}});
  VectorSums<Fp> l = sum(key.l, HostPointIndex{nullptr, {{}, first_in_l}});
  std::vector<Sums> sums(a.of_bits.size());
  for (size_t i = 0; i < sums.size(); ++i) sums[i] = {a.take(i), b.take(i), l.take(i)};
  return sums;
}

}  // namespace cuzk::gpu
