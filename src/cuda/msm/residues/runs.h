// Adds runs of points as residues. It takes the place of the plain kernel for the same runs, and
// reads and leaves buckets in the same form. Its points are stored as residues.
//
// A warp has 16 runs in G1 and 8 in G2. One lane prepares each run and judges its result, and a
// quad adds it. All runs take as many steps as the longest, and each sum is set aside when its own
// run ends.
#pragma once

#include "cuda/msm/residues/add.h"
#include "cuda/msm/residues/laws.h"

namespace cuzk::gpu {

template <class F>
struct AddAsResidues {
  using Law = ResidueLaw<F>;
  static constexpr uint32_t kParts = 16 / kRunsAWarp<F>;
  static constexpr uint32_t kCoordinates = std::tuple_size_v<typename Law::Sum>;
  static constexpr uint32_t kRuns = kRunsAWarp<F>;

  // Number r of quad g is row 8 r + g, which is part row / kRuns of run row % kRuns. A slot holds
  // in turn an element of Fp, the N residues of its four lanes, its quarters, and an element again.
  using Slot = std::array<Chunk, 4>;
  struct Shared {
    std::array<std::array<Slot, 16>, kCoordinates> slots;
    std::array<Run, kRuns> runs;
  };

  // With all 255 registers the compiler can interleave several reductions, which gains more than a
  // third more warps would.
  static constexpr uint32_t kWarps = 1;
  static constexpr uint32_t kBlocks = 8;
  static constexpr size_t kLeavesSharedBytes =
      kSortSharedBytes + kBlocks * (kWarps * sizeof(Shared) + 1024);

  Runs<F> runs;
  uint32_t count;
  const ResidueTables* tables;
  uint32_t* left;

  CUZK_HD void operator()(uint32_t warp, Shared& shared) const {
    PerLane<Start> starts;
    PerLane<Bucket<F>*> homes;
    each_lane([&](uint32_t lane) {
      const uint32_t run = warp * kRuns + lane;
      starts[lane] = Start::kIdle;
      if (lane >= kRuns) return;
      shared.runs[lane] = {0, 0};
      if (run >= count) return;
      runs.begin(run);
      const RunTask<F> task = runs.task(run);
      homes[lane] = task.home;
      starts[lane] = prepare(task, lane, shared);
    });
    sync_lanes();
    const uint32_t busy = lanes_where([&](uint32_t lane) { return starts[lane] != Start::kIdle; });
    const auto runs_that = [&](Start start) {
      return lanes_where([&](uint32_t lane) { return starts[lane] == start; });
    };
    const Starts how{runs_that(Start::kTurned), runs_that(Start::kFromPoint)};
    const uint32_t suspects = busy == 0 ? 0 : add(how, shared);
    const uint32_t failed = lanes_where([&](uint32_t lane) {
      if (starts[lane] == Start::kIdle) return false;
      const bool is_suspect = kParts == 2 && (suspects >> 4 * lane & 15) != 0;
      return is_suspect || !store(homes[lane], lane, shared);
    });
    each_lane([&](uint32_t lane) {
      if (lane == 0) left[warp] = failed;
    });
  }

 private:
  enum class Start : uint8_t { kIdle, kAsItIs, kTurned, kFromPoint };
  // Bit i says whether run i's sum is first multiplied by lambda, or is a stored point.
  struct Starts {
    uint32_t turned;
    uint32_t from_point;
  };
  using Elements = std::array<Fp, kCoordinates * kParts>;

  CUZK_HD static Slot& slot_of(Shared& shared, uint32_t run, uint32_t element) {
    return shared.slots[element / kParts][element % kParts * kRuns + run];
  }
  CUZK_HD static void put(Slot& slot, const Fp& value) {
    slot[0] = {words::part<0, 4>(value.montgomery)};
    slot[1] = {words::part<4, 4>(value.montgomery)};
    slot[2] = {words::part<8, 4>(value.montgomery)};
  }
  CUZK_HD static Fp get(const Slot& slot) {
    return {
        words::join(words::join(Chunk{slot[0]}.words, Chunk{slot[1]}.words), Chunk{slot[2]}.words)};
  }

  // Puts the sum so far into the run's slots. An empty bucket starts from the run's first point.
  CUZK_HD Start prepare(const RunTask<F>& task, uint32_t lane, Shared& shared) const {
    Bucket<F> start = *task.home;
    Run run = task.points.run;
    const bool turns = task.turns && !start.is_identity();
    if (run.count == 0 && !turns) return Start::kIdle;
    const bool is_empty = start.is_identity();
    if (is_empty) {
      start = first_point(task.points);
      run = run.without_first();
    }
    shared.runs[lane] = run;
    const auto elements = __builtin_bit_cast(Elements, start);
    CUZK_UNROLL
    for (uint32_t i = 0; i < elements.size(); ++i) put(slot_of(shared, lane, i), elements[i]);
    return is_empty ? Start::kFromPoint : turns ? Start::kTurned : Start::kAsItIs;
  }

  // The coordinates that the law does not scale are the point's own, and stay as they are stored.
  CUZK_HD Bucket<F> first_point(const RunPoints<F>& points) const {
    if constexpr (std::is_same_v<F, Fp>) {
      return Hessian::from(points[0]);
    } else {
      const uint32_t entry = points.entry_at(0);
      G2 point = G2::from(points.point_of(entry & ~kNegated));
      if ((entry & kNegated) != 0) {
        point.y = {tables->stored.negated(point.y.re), tables->stored.negated(point.y.im)};
      }
      return point;
    }
  }

  // Returns false, and stores nothing, if an addition failed.
  CUZK_HD static bool store(Bucket<F>* home, uint32_t lane, Shared& shared) {
    Elements elements;
    CUZK_UNROLL
    for (uint32_t i = 0; i < elements.size(); ++i) elements[i] = get(slot_of(shared, lane, i));
    const auto sum = __builtin_bit_cast(Bucket<F>, elements);
    if (may_have_failed(sum)) return false;
    *home = sum;
    return true;
  }

  // The next point of each of a quad's runs, and the entry after it.
  struct Ahead {
    std::array<ThreeWords, 2> coordinates;
    std::array<uint32_t, 2 / kParts> entries;
    bool is_negated;
  };

  CUZK_HD static const Run& run_at(const Shared& shared, uint32_t lane, uint32_t row) {
    return shared.runs[(8 * row + lane / 4) % kRuns];
  }
  // A lane's three words lie apart. Were two of them loaded or stored by one instruction, they
  // would have to be neighbouring registers, which a matrix product does not allow.
  CUZK_HD static words::Words<3> words_of(const Fp& integer, uint32_t lane) {
    const uint32_t* first = &integer.montgomery[lane % 4];
    return {first[0], first[4], first[8]};
  }
  CUZK_HD static PerLane<ThreeWords> words_of(const std::array<Slot, 16>& slots) {
    PerLane<ThreeWords> words;
    each_lane([&](uint32_t lane) {
      CUZK_UNROLL
      for (uint32_t i = 0; i < 6; ++i)
        words[lane][i / 3][i % 3] = slots[i / 3 * 8 + lane / 4][i % 3].words[lane % 4];
    });
    return words;
  }

  // Reads point `step`, whose entry has been read, and the next entry. A run that has ended reads
  // its last point again, and one without points the list's first.
  CUZK_HD void read_ahead(Ahead& ahead, uint32_t lane, uint32_t step, const Shared& shared) const {
    CUZK_UNROLL
    for (uint32_t row = 0; row < 2; ++row) {
      const uint32_t entry = ahead.entries[row / kParts];
      const Fp* point = reinterpret_cast<const Fp*>(runs.points.at(entry & ~kNegated));
      ahead.is_negated = (entry & kNegated) != 0;
      const uint32_t first = kParts == 1 ? (ahead.is_negated ? 1 : 0) : row;
      ahead.coordinates[0][row] = words_of(point[first], lane);
      ahead.coordinates[1][row] = words_of(point[first ^ kParts], lane);
    }
    read_entries(ahead, lane, step + 1, shared);
  }
  CUZK_HD void read_entries(Ahead& ahead, uint32_t lane, uint32_t step,
                            const Shared& shared) const {
    CUZK_UNROLL
    for (uint32_t row = 0; row < ahead.entries.size(); ++row) {
      const Run run = run_at(shared, lane, row);
      ahead.entries[row] =
          runs.schedule.list.entries[run.count == 0 ? 0 : run[std::min(step, run.count - 1)]];
    }
  }

  // Replaces the sums in the slots by those with their runs added. Returns the lanes that may have
  // met G2's identity, which its law does not notice.
  CUZK_HD uint32_t add(Starts starts, Shared& shared) const {
    PerLane<Ahead> ahead{};
    PerLane<uint32_t> lengths;
    each_lane([&](uint32_t lane) { lengths[lane] = shared.runs[lane % kRuns].count; });
    // If no run has a point, the list may be empty.
    if (lanes_where([&](uint32_t lane) { return lengths[lane] > 0; }) != 0) {
      each_lane([&](uint32_t lane) {
        read_entries(ahead[lane], lane, 0, shared);
        read_ahead(ahead[lane], lane, 0, shared);
      });
    }
    const ResidueField field(*tables);
    typename Law::Sum sum = take_sums(field, starts, shared);
    PerLane<bool> is_suspect{};
    CUZK_NO_UNROLL
    for (uint32_t step = 0; goes_on(sum, lengths, step, shared); ++step) {
      std::array<PerLane<ThreeWords>, 2> point;
      PerLane<bool> is_negated;
      each_lane([&](uint32_t lane) {
        const ThreeWords& y = point[1][lane] = ahead[lane].coordinates[1];
        point[0][lane] = ahead[lane].coordinates[0];
        is_negated[lane] = ahead[lane].is_negated;
        if (kParts == 2 && (y[0][0] | y[0][1] | y[1][0]) == 0 &&
            step < run_at(shared, lane, 0).count) {
          is_suspect[lane] = true;
        }
      });
      const Residues first = field.from_stored(point[0]);
      const Residues second = field.from_stored(point[1]);
      each_lane([&](uint32_t lane) { read_ahead(ahead[lane], lane, step + 1, shared); });
      Law::add(field, sum, first, second, is_negated);
    }
    return_sums(field, shared);
    return lanes_where([&](uint32_t lane) { return is_suspect[lane]; });
  }

  CUZK_HD static typename Law::Sum take_sums(const ResidueField& field, Starts starts,
                                             Shared& shared) {
    const auto has = [](uint32_t runs, uint32_t lane, uint32_t row) {
      return (runs >> (8 * row + lane / 4) % kRuns & 1) != 0;
    };
    typename Law::Sum sum;
    CUZK_UNROLL
    for (uint32_t c = 0; c < kCoordinates; ++c) {
      sum[c] = field.from_integers(words_of(shared.slots[c]));
      if (!Law::is_scaled(c) && starts.from_point != 0) {
        const Residues stored = field.from_stored(words_of(shared.slots[c]));
        field.each_residue([&](const ResidueAt& at, const WordModulus& /*modulus*/) {
          if (has(starts.from_point, at.lane, at.row)) at(sum[c]) = at(stored);
        });
      }
      if (!Law::has_factor(c)) continue;
      sum[c] = field.product(sum[c], field.constant([&](uint32_t lane, uint32_t row) {
        return Law::factor(c, has(starts.turned, lane, row));
      }));
    }
    field.each_residue([&](const ResidueAt& at, const WordModulus& modulus) {
      at(sum[0]) = modulus.least(at(sum[0]));
    });
    sync_lanes();
    return sum;
  }

  // Sets aside the sums of the runs that have `step` points, and returns whether any has more.
  CUZK_HD static bool goes_on(const typename Law::Sum& sum, const PerLane<uint32_t>& lengths,
                              uint32_t step, Shared& shared) {
    if (lanes_where([&](uint32_t lane) { return lengths[lane] == step; }) == 0) return true;
    each_lane([&](uint32_t lane) {
      CUZK_UNROLL
      for (uint32_t row = 0; row < 2; ++row) {
        if (run_at(shared, lane, row).count != step) continue;
        CUZK_UNROLL
        for (uint32_t i = 0; i < 3 * kCoordinates; ++i) {
          shared.slots[i / 3][8 * row + lane / 4][i % 3].words[lane % 4] =
              sum[i / 3][lane][row][3 + i % 3];
        }
      }
    });
    return lanes_where([&](uint32_t lane) { return lengths[lane] > step; }) != 0;
  }

  CUZK_HD void return_sums(const ResidueField& field, Shared& shared) const {
    sync_lanes();
    CUZK_NO_UNROLL
    for (uint32_t c = 0; c < kCoordinates; ++c) {
      const auto quarters = field.to_quarters(words_of(shared.slots[c]),
                                              tables->to_integer[Law::is_scaled(c) ? 1 : 0]);
      sync_lanes();
      each_lane([&](uint32_t lane) {
        shared.slots[c][lane / 4][lane % 4] = quarters[lane][0];
        shared.slots[c][8 + lane / 4][lane % 4] = quarters[lane][1];
      });
    }
    sync_lanes();
    each_lane([&](uint32_t lane) {
      CUZK_NO_UNROLL
      for (uint32_t i = lane; i < 16 * kCoordinates; i += kLanes) {
        Slot& slot = shared.slots[i / 16][i % 16];
        put(slot, ResidueField::from_quarters(Slot{slot}));
      }
    });
    sync_lanes();
  }
};

template <class F>
void add_as_residues(const Stream& stream, const Runs<F>& runs, uint32_t count,
                     const ResidueTables* tables, uint32_t* left) {
  launch_warps(stream, divide_up(count, AddAsResidues<F>::kRuns),
               AddAsResidues<F>{runs, count, tables, left});
}

}  // namespace cuzk::gpu
