#include "cpu/cpu_backend.h"

#include <mutex>

#include "base/error.h"
#include "cpu/cpu_cost.h"
#include "cpu/cpu_vector.h"
#include "cpu/quotient.h"
#include "groth16/keys/key_file.h"
#include "groth16/time_estimator.h"
#include "math/curve.h"
#include "math/fixed_base.h"
#include "math/msm.h"
#include "math/point_kernels.h"

namespace cuzk {
namespace {

constexpr size_t kBitsAtATime = size_t{1} << 16;

// The bytes of the key's vectors that a proof reads.
uint64_t point_bytes(const Circuit& circuit) {
  const KeyLayout layout(circuit);
  return layout.params_bytes - layout[KeyVector::kB1].count * KeyLayout::kG1Bytes;
}

// Says which variables have a point in a vector, and which point.
struct PointNumbers {
  bool has(size_t j) const { return members != nullptr ? members->contains(j) : j >= first; }
  // The number of points that belong to earlier variables.
  size_t before(size_t j) const {
    return members != nullptr ? members->rank(j) : j - std::min(j, first);
  }
  Range of(Range variables) const { return {before(variables.begin), before(variables.end)}; }

  const RankedSet* members;  // If it is null, every variable from `first` on has one.
  size_t first = 0;
};

struct CpuKey : LoadedKey {
  CpuKey(std::shared_ptr<const KeyFile> key_file, Residence its_place, std::atomic<uint64_t>& total)
      : file(std::move(key_file)), place(its_place), bytes_in_use(total) {
    bytes_in_use += place.bytes;
  }
  ~CpuKey() override { bytes_in_use -= place.bytes; }
  Residence residence() const override { return place; }

  std::shared_ptr<const KeyFile> file;
  Residence place;
  std::atomic<uint64_t>& bytes_in_use;
  CpuVector<Fp> h{*file, KeyVector::kH};
  CpuVector<Fp> l{*file, KeyVector::kL};
  CpuVector<Fp> a{*file, KeyVector::kA};
  CpuVector<Fp2> b{*file, KeyVector::kB2};
};

class CpuPointWorker : public PointWorker {
 public:
  explicit CpuPointWorker(ThreadPool& pool) : pool_(pool) {}

  void scale_and_add(std::span<G1Affine> points, std::span<const Fr> scalars,
                     std::span<const G1Affine> addends) override {
    run(points.size(), ScalePoints{points.data(), scalars.data(), addends.data()});
  }
  void transform(std::span<G1Affine> points, const BlockTransforms& transforms) override {
    transforms.apply(points, [&](size_t count, const auto& kernel) { run(count, kernel); });
  }
  void sparse_sums(const SparseSums& sums, std::span<G1Affine> out) override {
    run(out.size(), AddSparseTerms{sums.points.data(), sums.coefficients.data(), sums.terms.data(),
                                   sums.ranges.data(), out.data()});
  }

 private:
  template <class Kernel>
  void run(size_t count, const Kernel& kernel) {
    pool_.for_ranges(count, 64, [&](Range range) {
      for (size_t i = range.begin; i < range.end; ++i) kernel(i);
    });
  }

  ThreadPool& pool_;
};

class CpuBackend : public Backend, public TimeEstimator {
 public:
  CpuBackend(ThreadPool& pool, const CpuOptions& options) : pool_(pool), options_(options) {}

  std::string name() const override { return concat("CPU, ", pool_.size(), " threads"); }
  bool has_urgent_lane() const override { return true; }

  void start() override {
    if (options_.is_timed) addition_time_ = measure_addition_time(pool_);
  }
  Milliseconds proof_time(const Circuit& circuit) const override {
    return addition_time_ * proof_work(circuit);
  }

  // Keys may take half of the memory, since proofs and the page cache need room too.
  bool has_room_for(const Circuit& circuit) const override {
    return key_bytes_ + place_of(circuit).bytes <= options_.memory / 2;
  }

  Residence forecast(const KeyFile& file, KeyUse use) const override {
    const Residence place = place_of(file.circuit());
    const uint64_t needed = place.bytes + proof_bytes(file, use.partitions, options_.slice);
    require(needed <= options_.memory, ErrorCode::kOutOfMemory, "the CPU needs ",
            format_bytes(needed), " of host memory for this proof, but it may use only ",
            format_bytes(options_.memory));
    return place;
  }

  KeyOrNoRoom try_load(std::shared_ptr<const KeyFile> file, const std::stop_token& stop,
                       KeyUse use) override {
    const Residence place = forecast(*file, use);
    const uint64_t needed = place.bytes + proof_bytes(*file, use.partitions, options_.slice);
    if (options_.machine_memory) {
      const uint64_t held = resident_bytes();
      require(held + needed <= *options_.machine_memory, ErrorCode::kOutOfMemory, "the CPU needs ",
              format_bytes(needed), " of host memory for this proof, but the daemon holds ",
              format_bytes(held), " of the machine's ", format_bytes(*options_.machine_memory));
    }
    if (key_bytes_ + needed > options_.memory) {
      return NoRoom{"other keys fill the host's memory"};
    }
    auto key = std::make_unique<CpuKey>(std::move(file), place, key_bytes_);
    if (place.tier == Tier::kHot) {
      for (CpuVector<Fp>* vector : {&key->h, &key->l, &key->a}) vector->hold(pool_, stop);
      key->b.hold(pool_, stop);
    } else if (key->file->is_prepared()) {
      // Damage in a prepared file must show now, so that the published key can take its place.
      for (const CpuVector<Fp>* vector : {&key->h, &key->l}) {
        vector->for_each_slice(split({0, vector->size()}, options_.slice), pool_, stop,
                               [](size_t /*index*/, auto /*points*/) {});
      }
    }
    return key;
  }

  G1 quotient(const LoadedKey& loaded, const Witness& witness, TaskContext& context) override {
    const auto& key = dynamic_cast<const CpuKey&>(loaded);
    const KeyFile& file = *key.file;
    const Buffer<Fr> scalars =
        file.is_prepared() ? quotient_by_row(file.circuit(), file.shifts(), witness, pool_, context)
                           : quotient_coefficients(file.circuit(), witness, pool_, context);
    const Stopwatch clock;
    const std::vector<Range> slices = split({0, key.h.size()}, options_.slice);
    SlicedMsm<Fp> msm(key.h.size(), pool_, context.stop);
    key.h.for_each_slice(slices, pool_, context.stop, [&](size_t index, auto points) {
      msm.add(points, {&scalars[slices[index].begin], points.size()});
    });
    const G1 sum = msm.total();
    context.times[Stage::kMsmH] += clock.elapsed();
    return sum;
  }

  std::vector<Sums> sums(const LoadedKey& loaded, std::span<const Witness* const> witnesses,
                         Range variables, TaskContext& context) override {
    const auto& key = dynamic_cast<const CpuKey&>(loaded);
    const Circuit& circuit = key.file->circuit();
    std::vector<WitnessView> values;
    for (const Witness* witness : witnesses) values.push_back(witness->view(circuit));
    std::vector<Sums> sums(values.size());
    const auto fill = [&](auto part, const auto& vector, PointNumbers numbers) {
      const auto found = sums_over(vector, numbers, values, variables, context);
      for (size_t i = 0; i < sums.size(); ++i) sums[i].*part = found[i];
    };
    fill(&Sums::a, key.a, {&circuit.in_a});
    fill(&Sums::b, key.b, {&circuit.in_b});
    fill(&Sums::l, key.l, {nullptr, key.file->first_in_l()});
    return sums;
  }

  GeneratorMultiplier<Fp> g1_multiplier(size_t count) override { return multiplier<Fp>(count); }
  GeneratorMultiplier<Fp2> g2_multiplier(size_t count) override { return multiplier<Fp2>(count); }
  std::unique_ptr<PointWorker> point_worker() override {
    return std::make_unique<CpuPointWorker>(pool_);
  }

 private:
  Residence place_of(const Circuit& circuit) const {
    const uint64_t bytes = point_bytes(circuit);
    if (bytes <= std::min(options_.largest_held_key, options_.memory / 2)) return {bytes};
    return {0, Tier::kCold};
  }

  // Returns each witness's sum over one vector, whose points are read once for all of them.
  template <class F>
  std::vector<Point<F>> sums_over(const CpuVector<F>& vector, PointNumbers numbers,
                                  std::span<const WitnessView> witnesses, Range variables,
                                  TaskContext& context) {
    const std::vector<Range> slices = split(variables, options_.slice);
    std::vector<Range> own(slices.size());
    std::ranges::transform(slices, own.begin(), [&](Range slice) { return numbers.of(slice); });
    std::vector<Point<F>> sums(witnesses.size());
    std::vector<SlicedMsm<F>> wide_sums;
    for (const WitnessView& values : witnesses) {
      const size_t wide = values.wide.rank(variables.end) - values.wide.rank(variables.begin);
      wide_sums.emplace_back(std::min(wide, numbers.of(variables).size()), pool_, context.stop);
    }
    Milliseconds& wide_time =
        context.times[std::is_same_v<F, Fp> ? Stage::kWideG1 : Stage::kWideG2];
    Stopwatch clock;
    vector.for_each_slice(own, pool_, context.stop, [&](size_t index, auto points) {
      wide_time += clock.lap();
      const auto point_of = [&](size_t j) {
        return numbers.has(j) ? &points[numbers.before(j) - own[index].begin] : nullptr;
      };
      for (size_t i = 0; i < witnesses.size(); ++i) {
        sums[i] += bit_sum<F>(witnesses[i], slices[index], point_of, context.stop);
        context.times[Stage::kBitSums] += clock.lap();
        add_wide_terms(wide_sums[i], witnesses[i], slices[index], point_of, context.stop);
        wide_time += clock.lap();
      }
    });
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += wide_sums[i].total();
    wide_time += clock.lap();
    return sums;
  }

  // In these two, point_of(j) is the address of variable j's point, or null if it has none.
  template <class F, class PointOf>
  void add_wide_terms(SlicedMsm<F>& sum, const WitnessView& values, Range variables,
                      const PointOf& point_of, const std::stop_token& stop) {
    const size_t first = values.wide.rank(variables.begin);
    const size_t count = values.wide.rank(variables.end) - first;
    // A variable that has no point keeps the scalar zero.
    Buffer<Affine<F>> points(count);
    Buffer<Fr> scalars(count);
    pool_.for_each_index(variables.size(), [&](size_t offset) {
      const size_t j = variables.begin + offset;
      const Affine<F>* point = values.wide.contains(j) ? point_of(j) : nullptr;
      if (point == nullptr) return;
      const size_t rank = values.wide.rank(j);
      points[rank - first] = *point;
      scalars[rank - first] = values.wide_values[rank];
    });
    merge_equal_scalars<F>(points, scalars, pool_, stop);
    sum.add(points, scalars);
  }

  template <class F, class PointOf>
  Point<F> bit_sum(const WitnessView& values, Range variables, const PointOf& point_of,
                   const std::stop_token& stop) {
    Point<F> total;
    std::mutex mutex;
    pool_.for_ranges(variables.size(), kBitsAtATime, [&](Range range) {
      throw_if_stopped(stop);
      std::vector<const Affine<F>*> points;
      for (size_t j = variables.begin + range.begin; j < variables.begin + range.end; ++j) {
        if (test_bit(values.bits, j) && point_of(j) != nullptr) points.push_back(point_of(j));
      }
      const Point<F> part = sum_points<F>(points);
      const std::scoped_lock lock(mutex);
      total += part;
    });
    return total;
  }

  template <class F>
  GeneratorMultiplier<F> multiplier(size_t count) {
    const uint32_t window = fixed_base_window(count);
    const auto table =
        std::make_shared<Buffer<Affine<F>>>(fixed_base_table(generator<F>(), window, pool_));
    return [this, window, table](std::span<const Fr> scalars, std::span<Affine<F>> encoded) {
      const FixedBase<F> work{table->data(), window, scalars.data(), encoded.data(),
                              scalars.size()};
      pool_.for_ranges(divide_up(scalars.size(), kFixedBaseBatch), 16, [&](Range batches) {
        for (size_t batch = batches.begin; batch < batches.end; ++batch) work(batch);
      });
    };
  }

  ThreadPool& pool_;
  const CpuOptions options_;
  std::atomic<uint64_t> key_bytes_ = 0;
  Milliseconds addition_time_{};
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool, const CpuOptions& options) {
  return std::make_unique<CpuBackend>(pool, options);
}

}  // namespace cuzk
