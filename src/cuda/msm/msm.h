// Multi-scalar multiplication on the card, by Pippenger's method. The scalars' digits are
// Eisenstein integers (math/eisenstein.h), so each window has one bucket for six digits.
#pragma once

#include <future>
#include <stop_token>

#include "cuda/msm/adder.h"
#include "cuda/msm/fold.h"
#include "cuda/msm/msm_plan.h"
#include "r1cs/witness.h"

namespace cuzk::gpu {

// Scalar i is factor * values[i], or with `reversed_bits`, factor * values[i reversed].
struct ScalarVector {
  const Fr* values;
  Fr factor = Fr::one();
  uint32_t reversed_bits = 0;
};

// Which variables have a point in one of a key's vectors, and which point.
struct PointIndex {
  RankedSetView members{};  // If it is null, the members are all from `first_member` on.
  uint32_t first_member = 0;

  CUZK_HD bool contains(uint32_t j) const {
    return members.words == nullptr ? j >= first_member : members.contains(j);
  }
  CUZK_HD uint32_t rank(uint32_t j) const {
    return members.words == nullptr ? j - first_member : members.rank(j);
  }
};

// The same on the host, which also needs the way back from points to variables.
struct HostPointIndex {
  const RankedSet* members = nullptr;
  PointIndex on_card;

  // The points that belong to some variables, and the shortest range of variables that has some
  // points.
  Range points_of(Range variables) const { return {rank(variables.begin), rank(variables.end)}; }
  Range variables_of(Range points) const {
    if (points.size() == 0) return {};
    return {select(points.begin), select(points.end - 1) + 1};
  }

 private:
  size_t rank(size_t j) const {
    return members != nullptr ? members->rank(j) : j - std::min<size_t>(j, on_card.first_member);
  }
  size_t select(size_t point) const {
    return members != nullptr ? members->select(point) : point + on_card.first_member;
  }
};

// Some consecutive points of a vector, on the card.
template <class F>
struct PointSlice {
  const StoredPoint<F>* points = nullptr;
  Range range;
};

// A slice's hot points and its cold ones. Either may be empty.
template <class F>
using SlicePair = std::array<PointSlice<F>, 2>;

// Copies the slice's points of wide variables to `gathered`, each at its variable's rank in `wide`.
template <class F>
void gather_wide_points(const Stream& stream, const PointSlice<F>& slice,
                        const HostPointIndex& index, RankedSetView wide, StoredPoint<F>* gathered);

// Where a slice's digits are written, as the keys of its lists.
struct ListRoom {
  uint32_t* keys;
  uint32_t* entries;  // For lists whose items are not consecutive points.
};

// One or more sums over the same points, which may come in any number of slices.
template <class F>
class Msm {
 public:
  // From the quickest to the slowest, by the model.
  static std::vector<MsmPlan> plans(const Stream& stream, MsmProblem problem,
                                    const CardProfile& card, size_t memory);
  static size_t bytes_of(const Stream& stream, const MsmPlan& plan);

  // Takes memory and launches nothing.
  Msm(const SumStreams& streams, Workspace& workspace, const MsmPlan& plan,
      std::stop_token stop = {});
  // Comes before the first `add`, and after the adding stream has been given the work that makes
  // the scalars.
  void start();

  // Adds to sum `which`. All calls must have the same factor, and an Msm that uses this `add` must
  // not use the one below.
  void add(const SlicePair<F>& slice, const ScalarVector& scalars, size_t which = 0);
  // Adds to sum `which` the slice's points whose variables are wide. `wide` is the host's copy of
  // the witness's set.
  void add(size_t which, const SlicePair<F>& slice, const HostPointIndex& index,
           const WitnessView& witness, const RankedSet& wide);

  // Returns once the card is done, so its memory can be used again. Each sum's last steps then run
  // on a thread of the host, while the caller gives the card its next work.
  std::vector<std::future<Point<F>>> finish();

  // Lends its adder to the bit sums. It must have been started.
  BorrowedAdder<F> lend_adder();

 private:
  void add_digits(size_t which, const ListPoints<F>& points, const uint32_t* entries, size_t count);

  SumStreams streams_;
  MsmPlan plan_;
  EisensteinBase base_;
  std::stop_token stop_;
  Bucket<F>* buckets_;
  Workspace after_fold_;  // The fold comes after the last list, so they share their memory.
  KiteFolder<F> folder_;
  BucketAdder<F> adder_;
  ListRoom room_;
  std::optional<Fr> factor_;  // By which the sums are multiplied at the end.
};

}  // namespace cuzk::gpu
