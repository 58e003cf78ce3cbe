#include "cpu/cpu_backend.h"

#include <mutex>

#include "base/error.h"
#include "base/host_memory.h"
#include "cpu/quotient.h"
#include "groth16/keys/key_file.h"
#include "math/curve.h"
#include "math/fixed_base.h"
#include "math/msm.h"
#include "math/point_kernels.h"

namespace cuzk {
namespace {

constexpr size_t kPointsAtATime = size_t{1} << 16;

// The bytes of the key's vectors that a proof reads.
uint64_t point_bytes(const Circuit& circuit) {
  const KeyLayout layout(circuit);
  return layout.params_bytes - layout[KeyVector::kB1].count * KeyLayout::kG1Bytes;
}

// A quotient works in four vectors of the domain's size. The slices of a sum take less.
uint64_t work_bytes(const Circuit& circuit) { return 4 * circuit.domain() * sizeof(Fr); }

// One of a key's vectors. Its points are either all held, or read from the file whenever they are
// needed.
template <class F>
class CpuVector {
 public:
  CpuVector(const KeyFile& file, KeyVector vector) : file_(file), vector_(vector) {}

  size_t size() const { return file_.count(vector_); }
  void hold(ThreadPool& pool, const std::stop_token& stop) {
    held_ = read({0, size()}, pool, stop);
  }

  // Returns body(points), for the points with these numbers.
  template <class Body>
  auto with_points(Range numbers, ThreadPool& pool, const std::stop_token& stop,
                   const Body& body) const {
    const bool is_held = held_.size() > 0;
    const Buffer<Affine<F>> streamed = read(is_held ? Range{} : numbers, pool, stop);
    return body(
        std::span(is_held ? held_.data() + numbers.begin : streamed.data(), numbers.size()));
  }

 private:
  Buffer<Affine<F>> read(Range numbers, ThreadPool& pool, const std::stop_token& stop) const {
    Buffer<Affine<F>> points(numbers.size());
    pool.for_ranges(points.size(), kPointsAtATime, [&](Range range) {
      throw_if_stopped(stop);
      file_.read_points(vector_, numbers.begin + range.begin,
                        std::span(&points[range.begin], range.size()));
    });
    return points;
  }

  const KeyFile& file_;
  KeyVector vector_;
  Buffer<Affine<F>> held_;
};

// Says which variables have a point in a vector, and which point.
struct PointNumbers {
  bool has(size_t j) const { return members != nullptr ? members->contains(j) : j >= first; }
  // The number of points that belong to earlier variables.
  size_t before(size_t j) const {
    return members != nullptr ? members->rank(j) : j - std::min(j, first);
  }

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

  void scale(std::span<G1Affine> points, std::span<const Fr> scalars) override {
    run(points.size(), ScalePoints{points.data(), scalars.data()});
  }
  void transform(std::span<G1Affine> points, std::span<const Fr> twiddles) override {
    for (const auto& stage : PointButterflies::stages(points, twiddles)) {
      run(points.size() / 2, stage);
    }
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

class CpuBackend : public Backend {
 public:
  CpuBackend(ThreadPool& pool, const CpuOptions& options) : pool_(pool), options_(options) {}

  std::string name() const override { return concat("CPU, ", pool_.size(), " threads"); }
  bool has_urgent_lane() const override { return true; }

  // Keys may take half of the host's memory, since proofs and the page cache need room too.
  bool has_room_for(const Circuit& circuit) const override {
    return key_bytes_ + place_of(circuit).bytes <= host_memory() / 2;
  }

  Residence forecast(const KeyFile& file, KeyUse /*use*/) const override {
    const Residence place = place_of(file.circuit());
    const uint64_t needed = place.bytes + work_bytes(file.circuit());
    require(needed <= host_memory(), ErrorCode::kOutOfMemory, "the CPU backend needs ",
            format_bytes(needed), " for this key, but it may use only ",
            format_bytes(host_memory()));
    return place;
  }

  KeyOrNoRoom try_load(std::shared_ptr<const KeyFile> file, const std::stop_token& stop,
                       KeyUse use) override {
    const Residence place = forecast(*file, use);
    if (key_bytes_ + place.bytes + work_bytes(file->circuit()) > host_memory()) {
      return NoRoom{"other keys fill the host's memory"};
    }
    auto key = std::make_unique<CpuKey>(std::move(file), place, key_bytes_);
    if (place.tier == Tier::kHot) {
      for (CpuVector<Fp>* vector : {&key->h, &key->l, &key->a}) vector->hold(pool_, stop);
      key->b.hold(pool_, stop);
    } else if (key->file->is_prepared()) {
      // Damage in a prepared file must show now, so that the published key can take its place.
      for (const CpuVector<Fp>* vector : {&key->h, &key->l}) {
        for (const Range slice : slices_of({0, vector->size()})) {
          vector->with_points(slice, pool_, stop, [](auto /*points*/) {});
        }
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
    G1 sum;
    for (const Range slice : slices_of({0, key.h.size()})) {
      sum += key.h.with_points(slice, pool_, context.stop, [&](std::span<const G1Affine> points) {
        return msm<Fp>(points, {&scalars[slice.begin], slice.size()}, pool_, context.stop);
      });
    }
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
    for (const Range slice : slices_of(variables)) {
      add_slice(key.a, {&circuit.in_a}, values, slice, sums, &Sums::a, context);
      add_slice(key.b, {&circuit.in_b}, values, slice, sums, &Sums::b, context);
      add_slice(key.l, {nullptr, key.file->first_in_l()}, values, slice, sums, &Sums::l, context);
    }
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
    if (bytes <= std::min(options_.largest_held_key, host_memory() / 2)) return {bytes};
    return {0, Tier::kCold};
  }

  std::vector<Range> slices_of(Range range) const {
    return split(range, options_.slice_for_a_thread * pool_.size());
  }

  // Adds to that part of each witness's sums. The variables' points are read once for all of them.
  template <class F>
  void add_slice(const CpuVector<F>& vector, PointNumbers numbers,
                 std::span<const WitnessView> witnesses, Range variables, std::span<Sums> sums,
                 Point<F> Sums::*part, TaskContext& context) {
    const Range own = {numbers.before(variables.begin), numbers.before(variables.end)};
    Stopwatch clock;
    vector.with_points(own, pool_, context.stop, [&](std::span<const Affine<F>> points) {
      const auto point_of = [&](size_t j) {
        return numbers.has(j) ? &points[numbers.before(j) - own.begin] : nullptr;
      };
      for (size_t i = 0; i < witnesses.size(); ++i) {
        sums[i].*part += bit_sum<F>(witnesses[i], variables, point_of, context.stop);
        context.times[Stage::kBitSums] += clock.lap();
        sums[i].*part += wide_sum<F>(witnesses[i], variables, point_of, context.stop);
        context.times[std::is_same_v<F, Fp> ? Stage::kWideG1 : Stage::kWideG2] += clock.lap();
      }
    });
  }

  // In these two, point_of(j) is the address of variable j's point, or null if it has none.
  template <class F, class PointOf>
  Point<F> wide_sum(const WitnessView& values, Range variables, const PointOf& point_of,
                    const std::stop_token& stop) {
    std::vector<size_t> chosen;
    for (size_t j = variables.begin; j < variables.end; ++j) {
      if (values.wide.contains(j) && point_of(j) != nullptr) chosen.push_back(j);
    }
    Buffer<Affine<F>> points(chosen.size());
    Buffer<Fr> scalars(chosen.size());
    pool_.for_each_index(chosen.size(), [&](size_t i) {
      points[i] = *point_of(chosen[i]);
      scalars[i] = values[chosen[i]];
    });
    return msm<F>(points, scalars, pool_, stop);
  }

  template <class F, class PointOf>
  Point<F> bit_sum(const WitnessView& values, Range variables, const PointOf& point_of,
                   const std::stop_token& stop) {
    Point<F> total;
    std::mutex mutex;
    pool_.for_ranges(variables.size(), kPointsAtATime, [&](Range range) {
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
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool, const CpuOptions& options) {
  return std::make_unique<CpuBackend>(pool, options);
}

}  // namespace cuzk
