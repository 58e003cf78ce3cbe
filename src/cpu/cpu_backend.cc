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
uint64_t resident_bytes(const Circuit& circuit) {
  const KeyLayout layout(circuit);
  return layout.params_bytes - layout[KeyVector::kB1].count * KeyLayout::kG1Bytes;
}

struct CpuKey : LoadedKey {
  CpuKey(std::shared_ptr<const KeyFile> key_file, std::atomic<uint64_t>& total)
      : file(std::move(key_file)), bytes(resident_bytes(file->circuit())), bytes_in_use(total) {
    bytes_in_use += bytes;
  }
  ~CpuKey() override { bytes_in_use -= bytes; }
  Residence residence() const override { return {bytes}; }

  std::shared_ptr<const KeyFile> file;
  uint64_t bytes;
  std::atomic<uint64_t>& bytes_in_use;
  Buffer<G1Affine> h;
  Buffer<G1Affine> l;
  Buffer<G1Affine> a;
  Buffer<G2Affine> b;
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
  explicit CpuBackend(ThreadPool& pool) : pool_(pool) {}

  std::string name() const override { return concat("CPU, ", pool_.size(), " threads"); }
  bool has_urgent_lane() const override { return true; }

  // Keys may take half of the host's memory. A proof needs about half its key's size in addition,
  // and the page cache needs room too.
  bool has_room_for(const Circuit& circuit) const override {
    return key_bytes_ + resident_bytes(circuit) <= host_memory() / 2;
  }

  Residence forecast(const KeyFile& file, KeyUse /*use*/) const override {
    const uint64_t bytes = resident_bytes(file.circuit());
    require(bytes * 3 / 2 <= host_memory(), ErrorCode::kOutOfMemory, "the CPU backend needs ",
            format_bytes(bytes * 3 / 2), " for this key, but it may use only ",
            format_bytes(host_memory()));
    return {bytes};
  }

  KeyOrNoRoom try_load(std::shared_ptr<const KeyFile> file, const std::stop_token& stop,
                       KeyUse use) override {
    if (key_bytes_ + forecast(*file, use).bytes * 3 / 2 > host_memory()) {
      return NoRoom{"other keys fill the host's memory"};
    }
    auto key = std::make_unique<CpuKey>(std::move(file), key_bytes_);
    key->h = read<Fp>(*key->file, KeyVector::kH, stop);
    key->l = read<Fp>(*key->file, KeyVector::kL, stop);
    key->a = read<Fp>(*key->file, KeyVector::kA, stop);
    key->b = read<Fp2>(*key->file, KeyVector::kB2, stop);
    return key;
  }

  G1 quotient(const LoadedKey& loaded, const Witness& witness, TaskContext& context) override {
    const auto& key = dynamic_cast<const CpuKey&>(loaded);
    const KeyFile& file = *key.file;
    const Buffer<Fr> scalars =
        file.is_prepared() ? quotient_by_row(file.circuit(), file.shifts(), witness, pool_, context)
                           : quotient_coefficients(file.circuit(), witness, pool_, context);
    const Stopwatch clock;
    const G1 sum = msm<Fp>(key.h, std::span(scalars).first(key.h.size()), pool_, context.stop);
    context.times[Stage::kMsmH] += clock.elapsed();
    return sum;
  }

  std::vector<Sums> sums(const LoadedKey& loaded, std::span<const Witness* const> witnesses,
                         Range variables, TaskContext& context) override {
    const auto& key = dynamic_cast<const CpuKey&>(loaded);
    const Circuit& circuit = key.file->circuit();
    const auto by_rank = [](const RankedSet& set, const auto& points) {
      return [&](size_t j) { return set.contains(j) ? &points[set.rank(j)] : nullptr; };
    };
    const auto in_l = [&, first = key.file->first_in_l()](size_t j) {
      return j >= first ? &key.l[j - first] : nullptr;
    };
    std::vector<Sums> result;
    for (const Witness* witness : witnesses) {
      const WitnessView values = witness->view(circuit);
      result.push_back({sum<Fp>(values, variables, by_rank(circuit.in_a, key.a), context),
                        sum<Fp2>(values, variables, by_rank(circuit.in_b, key.b), context),
                        sum<Fp>(values, variables, in_l, context)});
    }
    return result;
  }

  GeneratorMultiplier<Fp> g1_multiplier(size_t count) override { return multiplier<Fp>(count); }
  GeneratorMultiplier<Fp2> g2_multiplier(size_t count) override { return multiplier<Fp2>(count); }
  std::unique_ptr<PointWorker> point_worker() override {
    return std::make_unique<CpuPointWorker>(pool_);
  }

 private:
  template <class F>
  Buffer<Affine<F>> read(const KeyFile& file, KeyVector vector, const std::stop_token& stop) {
    Buffer<Affine<F>> points(file.count(vector));
    pool_.for_ranges(points.size(), kPointsAtATime, [&](Range range) {
      throw_if_stopped(stop);
      file.read_points(vector, range.begin, std::span(&points[range.begin], range.size()));
    });
    return points;
  }

  // point_of(j) is the address of variable j's point, or null if it has none.
  template <class F, class PointOf>
  Point<F> sum(const WitnessView& values, Range variables, const PointOf& point_of,
               TaskContext& context) {
    Stopwatch clock;
    Point<F> total = bit_sum<F>(values, variables, point_of, context.stop);
    context.times[Stage::kBitSums] += clock.lap();
    for (const Range range : split(variables, size_t{1} << 23)) {
      std::vector<Affine<F>> points;
      std::vector<Fr> scalars;
      for (size_t j = range.begin; j < range.end; ++j) {
        if (!values.wide.contains(j) || point_of(j) == nullptr) continue;
        points.push_back(*point_of(j));
        scalars.push_back(values[j]);
      }
      total += msm<F>(points, scalars, pool_, context.stop);
    }
    context.times[std::is_same_v<F, Fp> ? Stage::kWideG1 : Stage::kWideG2] += clock.lap();
    return total;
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
  std::atomic<uint64_t> key_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(ThreadPool& pool) {
  return std::make_unique<CpuBackend>(pool);
}

}  // namespace cuzk
