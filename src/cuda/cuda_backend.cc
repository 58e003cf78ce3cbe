// Runs tasks in a card's three lanes.
#include "cuda/cuda_backend.h"

#include "cuda/memory/card_memory.h"
#include "cuda/prover/tasks.h"
#include "cuda/setup/key_making.h"
#include "cuda/setup/measure_card.h"
#include "cuda/setup/profiler.h"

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
    card_.start();
    parts_ = std::make_unique<Parts>(card_, options_);
  }

  std::optional<Milliseconds> idle_release() const override {
    return idle_release_of(card_, options_);
  }

  void rest(const KeyFile* keeps_room_for) override {
    card_.select();
    const KeyDemand kept = keeps_room_for == nullptr ? KeyDemand() : demand(*keeps_room_for, {});
    parts_->memory.rest(kept.tables + kept.tasks.arena().least);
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
    return parts_->memory.forecast(demand(file, use), use.is_urgent);
  }

  KeyOrNoRoom try_load(std::shared_ptr<const KeyFile> file, const std::stop_token& stop,
                       KeyUse use) override {
    card_.select();
    const auto make_key = [&] {
      return std::make_unique<DeviceKey>(card_, file, use, *pinned_,
                                         arithmetic_for(use, /*in_g2=*/false),
                                         arithmetic_for(use, /*in_g2=*/true));
    };
    return parts_->memory.try_load(demand(*file, use), use.is_urgent, make_key, parts_->loader,
                                   stop);
  }

  G1 quotient(const LoadedKey& loaded, const Witness& witness, TaskContext& context) override {
    return run(loaded, Task::kQuotient, context, [&](Worker& worker, const Loan& loan) {
      return run_quotient(worker, loan.room.arena, key_of(loaded), witness, context,
                          /*is_alone=*/loan.place != Loan::Place::kMainPart);
    });
  }

  std::vector<Sums> sums(const LoadedKey& loaded, std::span<const Witness* const> witnesses,
                         Range variables, TaskContext& context) override {
    const DeviceKey& key = key_of(loaded);
    // The plan's route is for whole witnesses, and for no more of them than a job has.
    const bool is_planned = witnesses.size() <= key.partitions &&
                            std::ranges::all_of(witnesses, [](const Witness* witness) {
                              return witness->form == WitnessForm::kWhole;
                            });
    const Task task = is_planned && context.is_in_side_lane ? Task::kSideSums : Task::kSums;
    return run(loaded, task, context, [&](Worker& worker, const Loan& loan) {
      const Workspace& arena = loan.room.arena;
      if (!is_planned || loan.route == SumsRoute::kOnePass) {
        return sums_in_one_pass(worker, arena, key, witnesses, variables, context);
      }
      if (loan.route == SumsRoute::kFirstPassesBeside) {
        return sums_with_first_passes_beside(worker, arena, parts_->main, parts_->memory, key,
                                             witnesses, variables, context);
      }
      return sums_in_two_passes(worker, arena, key, witnesses, variables, context);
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
  using Task = CardMemory::Task;
  using Loan = CardMemory::Loan;

  struct Parts {
    Parts(const Card& card, const CudaOptions& options)
        : link(options.link_limit),
          twiddles(card),
          main(card, Worker::Role::kMain, way, link, twiddles),
          side(card, Worker::Role::kSide, way, link, twiddles),
          urgent(card, Worker::Role::kUrgent, way, link, twiddles),
          loader(card, &way, link, Transfer::Room::kForDecoding, Transfer::kLoaderThreads),
          memory(card, options) {
      // A quotient waits for its points, while the sums beside it have time until the job's end.
      main.transfer.link().lead(link_way);
      side.transfer.link().follow(link_way);
    }

    RightOfWay way{std::chrono::milliseconds(2)};  // An urgent job's tasks follow each other.
    RightOfWay link_way;
    LinkLimit link;
    CardGauge gauge;
    Twiddles twiddles;
    Worker main;
    Worker side;
    Worker urgent;
    Transfer loader;
    CardMemory memory;
  };

  static const DeviceKey& key_of(const LoadedKey& loaded) {
    return dynamic_cast<const DeviceKey&>(CardMemory::key_of(loaded));
  }

  KeyDemand demand(const KeyFile& file, KeyUse use) const {
    return demand_of(parts_->main.stream, file, use, profiler_.profile());
  }

  // A key keeps its arithmetic while it is loaded. An urgent key is loaded before the card is
  // measured.
  Arithmetic arithmetic_for(KeyUse use, bool in_g2) const {
    if (options_.always_residues) return Arithmetic::kResidues;
    return use.is_urgent ? Arithmetic::kMontgomery : profiler_.profile().arithmetic(in_g2);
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
      // The caller has the whole arena, so the side lane is idle.
      for (Worker* each : {&worker, &parts_->side}) each->tuner.set_profile(profiler_.profile());
    }
  }

  // Gets the task its memory and its worker, and reads back the points that have room again.
  template <class Body>
  std::invoke_result_t<Body, Worker&, const Loan&> run(const LoadedKey& loaded, Task task,
                                                       TaskContext& context, const Body& body) {
    using enum Loan::Place;
    card_.select();
    const Loan loan = parts_->memory.lend(loaded, task, context.stop);
    Worker& worker = loan.place == kUrgent     ? parts_->urgent
                     : loan.place == kSidePart ? parts_->side
                                               : parts_->main;
    std::optional<RightOfWay::Hold> hold;
    if (loan.place == kUrgent) hold.emplace(parts_->way);
    if (loan.place == kWhole && is_tuning_ && profiler_.is_due() &&
        loan.room.arena.left() >= kLeastMeasuringBytes) {
      measure_in(loan.room.arena);
    }
    return worker.run(context, [&] {
      const Stopwatch filling;
      for (HotPoints* vector : loan.key.vectors()) {
        const bool is_read = (vector->name() == KeyVector::kH) == (task == Task::kQuotient);
        if (is_read) vector->fill(worker.transfer, context.stop);
      }
      context.times[Stage::kUpload] += filling.elapsed();
      return body(worker, loan);
    });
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
