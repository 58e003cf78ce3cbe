// Runs tasks in a card's two lanes.
#include "cuda/cuda_backend.h"

#include "cuda/prover/card_memory.h"
#include "cuda/prover/profiler.h"
#include "cuda/prover/tasks.h"
#include "cuda/setup/key_making.h"
#include "cuda/setup/measure_card.h"

namespace cuzk {
namespace gpu {
namespace {

class CudaBackend : public Backend {
 public:
  CudaBackend(int ordinal, CudaOptions options, std::shared_ptr<PinnedCache> pinned)
      : card_(Card::find(ordinal)),
        options_(std::move(options)),
        pinned_(std::move(pinned)),
        profiler_(within_link_limit(CardProfile::nominal(card_)), options_.measure_every) {}

  std::string name() const override { return card_.name; }
  bool has_urgent_lane() const override { return true; }

  void start() override {
    if (parts_) return;
    busy_if_full([&] {
      card_.start();
      parts_ = std::make_unique<Parts>(card_, options_, *pinned_);
    });
  }

  std::optional<Milliseconds> idle_release() const override {
    return idle_release_of(card_, options_);
  }

  void rest(const KeyFile* keeps_room_for) override {
    card_.select();
    parts_->memory.rest(keeps_room_for == nullptr
                            ? 0
                            : needs_of(*keeps_room_for).least +
                                  DeviceCircuit::bytes_for(keeps_room_for->circuit()));
  }

  void tune() override {
    if (!options_.tunes) return;
    card_.select();
    is_tuning_ = true;
    parts_->main.tuner.try_plans();
    parts_->memory.with_spare(kLeastMeasuringBytes, kMeasuringBytes,
                              [&](const Workspace& spare) { measure_in(spare); });
  }

  DeviceReport report() const override {
    const Card::Memory memory = card_.memory();
    return {card_.ordinal, memory.total,           memory.free, pinned_->used(), pinned_->limit(),
            driver_,       profiler_.description()};
  }

  // A card fills all the paths at once, in about the time that a core takes for 2^20 values.
  bool prefers_outline(const Circuit& circuit) const override {
    return circuit.wide.size() - circuit.in_outline.size() > size_t{1} << 23;
  }

  Residence forecast(const KeyFile& file, KeyUse use) const override {
    return parts_->memory.forecast(file, use, needs_of(file, use));
  }

  std::unique_ptr<LoadedKey> load(std::shared_ptr<const KeyFile> file, const std::stop_token& stop,
                                  KeyUse use) override {
    card_.select();
    const ArenaNeeds needs = needs_of(*file, use);
    return parts_->memory.load(std::move(file), use, needs, parts_->loader, stop);
  }

  G1 quotient(const LoadedKey& key, const Witness& witness, TaskContext& context) override {
    return run(key, {0, 1}, context, [&](Worker& worker, Workspace arena, const DeviceKey& points) {
      return run_quotient(worker, arena, points, witness, context);
    });
  }

  std::vector<Sums> sums(const LoadedKey& key, std::span<const Witness* const> witnesses,
                         Range variables, TaskContext& context) override {
    const Range vectors = {context.do_a_quotient ? 0U : 1U, 4};
    return run(key, vectors, context,
               [&](Worker& worker, Workspace arena, const DeviceKey& points) {
                 auto sums = run_sums_beside_quotients(worker, parts_->side, arena, points,
                                                       witnesses, variables, context);
                 return sums ? *std::move(sums)
                             : run_sums(worker, arena, points, witnesses, variables, context);
               });
  }

  GeneratorMultiplier<Fp> g1_multiplier(size_t count) override {
    return make_multiplier<Fp>(card_, count);
  }
  GeneratorMultiplier<Fp2> g2_multiplier(size_t count) override {
    return make_multiplier<Fp2>(card_, count);
  }
  std::unique_ptr<PointWorker> point_worker() override { return make_point_worker(card_); }

 private:
  struct Parts {
    Parts(const Card& card, const CudaOptions& options, PinnedCache& pinned)
        : link(options.link_limit),
          main(card, Worker::Role::kMain, way, link),
          side(card, Worker::Role::kSide, way, link),
          urgent(card, Worker::Role::kUrgent, way, link),
          loader(card, &way, link, Transfer::Room::kForDecoding, Transfer::kLoaderThreads),
          memory(card, options, pinned) {}

    RightOfWay way;
    LinkLimit link;
    CardGauge gauge;
    Worker main;
    Worker side;  // Only a task in the main lane uses it.
    Worker urgent;
    Transfer loader;
    CardMemory memory;
  };

  ArenaNeeds needs_of(const KeyFile& file, KeyUse use = {}) const {
    return arena_needs(parts_->main.stream, file, use, profiler_.profile());
  }

  CardProfile within_link_limit(CardProfile profile) const {
    if (options_.link_limit != 0) {
      profile.link_bytes = std::min(profile.link_bytes, static_cast<double>(options_.link_limit));
    }
    return profile;
  }

  // Needs the main lane's turn. The urgent lane keeps to the maker's figures, so that a WinningPoSt
  // always runs a plan that has run before.
  void measure_in(const Workspace& workspace) {
    Worker& worker = parts_->main;
    if (profiler_.record(within_link_limit(parts_->gauge.measure(worker.stream, workspace)))) {
      worker.tuner.set_profile(profiler_.profile());
    }
  }

  // `vectors` are those of DeviceKey::vectors that the task reads.
  template <class Body>
  std::invoke_result_t<Body, Worker&, Workspace, const DeviceKey&> run(const LoadedKey& loaded,
                                                                       Range vectors,
                                                                       TaskContext& context,
                                                                       const Body& body) {
    card_.select();
    const CardMemory::Loan loan = parts_->memory.lend(loaded, context.stop);
    Worker& worker = loan.is_urgent ? parts_->urgent : parts_->main;
    std::optional<RightOfWay::Hold> hold;
    if (loan.is_urgent) hold.emplace(parts_->way);
    if (!loan.is_urgent && is_tuning_ && profiler_.is_due() &&
        loan.arena.left() >= kLeastMeasuringBytes) {
      measure_in(loan.arena);
    }
    const uint64_t moved_before = worker.transfer.link().moved();
    const Stopwatch filling;
    for (size_t v = vectors.begin; v < vectors.end; ++v) {
      loan.key.vectors.at(v)->fill(worker.transfer, context.stop);
    }
    context.times[Stage::kUpload] += filling.elapsed();
    try {
      auto result = body(worker, loan.arena, loan.key);
      context.times.link_bytes += worker.transfer.link().moved() - moved_before;
      return result;
    } catch (...) {
      worker.wait();
      throw;
    }
  }

  const Card card_;
  const std::string driver_ = find_cuda_cards().driver;
  const CudaOptions options_;
  const std::shared_ptr<PinnedCache> pinned_;
  Profiler profiler_;
  std::atomic<bool> is_tuning_ = false;
  std::unique_ptr<Parts> parts_;
};

}  // namespace
}  // namespace gpu

std::vector<std::unique_ptr<Backend>> make_cuda_backends(const CudaOptions& options) {
  const auto pinned = std::make_shared<gpu::PinnedCache>(options.pinned_limit, options.min_idle);
  std::vector<std::unique_ptr<Backend>> backends;
  backends.reserve(options.ordinals.size());
  for (const int ordinal : options.ordinals) {
    CudaOptions own = options;
    if (options.limits_of_card.contains(ordinal)) {
      const CardLimits& limits = options.limits_of_card.at(ordinal);
      own.memory_limit = limits.memory_limit;
      own.reserve = limits.reserve;
      own.idle_release = limits.idle_release;
    }
    backends.push_back(std::make_unique<gpu::CudaBackend>(ordinal, std::move(own), pinned));
  }
  return backends;
}

}  // namespace cuzk
