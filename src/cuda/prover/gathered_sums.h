// The sums of A, B and L for a circuit that has few wide variables, in two passes for each vector.
//
// The first pass reads the vector, adds the points of the bits, and gathers those of the wide
// variables. It needs little memory. The second sums the gathered points for each witness.
#pragma once

#include "cuda/prover/sums_task.h"

namespace cuzk::gpu {

// The least room for the second pass, and the room beyond which it gains nothing.
size_t least_second_pass_bytes(const Stream& stream, const Circuit& circuit, size_t witnesses);
size_t best_second_pass_bytes(const Stream& stream, const Circuit& circuit, size_t witnesses);

class GatheredSums {
 public:
  // The points that the first pass has gathered, and each witness's sum so far.
  template <class F>
  struct Halfway {
    const StoredPoint<F>* points;
    double density;  // The share of the wide variables that have one.
    std::vector<Point<F>> sums;
  };

  // Keeps the witnesses' bits and the gathered points in the workspace. The witnesses must be
  // whole.
  GatheredSums(Worker& worker, Workspace& workspace, const DeviceKey& key,
               std::span<const Witness* const> witnesses, Range variables, TaskContext& context);

  template <class F>
  Halfway<F> first_pass(Worker& worker, Workspace workspace, const PointVector<F>& vector,
                        const HostPointIndex& index, TaskContext& context) const;
  // It must end before the next vector's first pass starts.
  template <class F>
  std::vector<Point<F>> second_pass(Worker& worker, Workspace workspace, Halfway<F> halfway,
                                    TaskContext& context) const;

 private:
  const DeviceKey& key_;
  std::span<const Witness* const> witnesses_;
  Range variables_;
  std::vector<WitnessView> bits_;
  void* gathered_;
};

}  // namespace cuzk::gpu
