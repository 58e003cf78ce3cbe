// Divides a card's memory between the work arena and the keys, and runs tasks in the arena.
#include "cuda/cuda_backend.h"

#include <list>

#include "cuda/key_making.h"
#include "cuda/tasks.h"

namespace cuzk {
namespace gpu {
namespace {

// Left for the driver, which loads kernels and their stacks as they are first used, for the
// transfer buffers, and for the rounding of allocations.
constexpr size_t kDriverShare = size_t{1} << 30;

// What one key holds, and the arena that it counts on.
struct Lease {
  size_t tables = 0;
  size_t points = 0;
  size_t arena = 0;
};

size_t point_bytes(const Circuit& circuit) {
  return (circuit.domain() + circuit.variables() + circuit.in_a.size()) * sizeof(G1Affine) +
         circuit.in_b.size() * sizeof(G2Affine);
}

class CudaBackend : public Backend {
 public:
  explicit CudaBackend(const CudaOptions& options)
      : card_(Card::open(options.ordinal)), worker_(card_), loader_(card_) {
    const uint64_t free = card_.memory().free;
    budget_ = free - std::min<uint64_t>(free, kDriverShare);
    if (options.memory_limit != 0) budget_ = std::min(budget_, options.memory_limit);
  }

  std::string name() const override { return card_.name; }

  DeviceReport report() const override {
    const Card::Memory memory = card_.memory();
    return {card_.ordinal, memory.total, memory.free};
  }

  // A card fills all the paths at once, in about the time that a core takes for 2^20 values.
  bool prefers_outline(const Circuit& circuit) const override {
    return circuit.wide.size() - circuit.in_outline.size() > size_t{1} << 23;
  }

  bool has_room_for(const Circuit& circuit) const override {
    const ArenaNeeds needs = arena_needs(worker_.stream, circuit);
    const std::scoped_lock lock(leases_mutex_);
    const Lease others = total();
    return others.tables + others.points + DeviceCircuit::bytes_for(circuit) +
               point_bytes(circuit) + std::max(others.arena, needs.best) <=
           budget_;
  }

  std::unique_ptr<LoadedKey> load(std::shared_ptr<const KeyFile> file,
                                  const std::stop_token& stop) override {
    card_.select();
    auto key = std::make_unique<Key>(*this, file->circuit());
    resize_arena();
    key->contents.emplace(card_, loader_, std::move(file), key->lease->points, stop);
    return key;
  }

  G1 quotient(const LoadedKey& key, const Witness& witness, TaskContext& context) override {
    card_.select();
    const std::scoped_lock lock(arena_mutex_);
    return run_quotient(worker_, Workspace(arena_), contents_of(key), witness, context);
  }

  std::vector<Sums> sums(const LoadedKey& key, std::span<const Witness* const> witnesses,
                         Range variables, TaskContext& context) override {
    card_.select();
    const std::scoped_lock lock(arena_mutex_);
    return run_sums(worker_, Workspace(arena_), contents_of(key), witnesses, variables, context);
  }

  GeneratorMultiplier<Fp> g1_multiplier(size_t count) override {
    return make_multiplier<Fp>(card_, count);
  }
  GeneratorMultiplier<Fp2> g2_multiplier(size_t count) override {
    return make_multiplier<Fp2>(card_, count);
  }
  std::unique_ptr<PointWorker> point_worker() override { return make_point_worker(card_); }

 private:
  struct Key : LoadedKey {
    Key(CudaBackend& owner, const Circuit& circuit)
        : backend(owner), lease(owner.grant_lease(circuit)) {
      bytes = lease->tables + lease->points;
      is_whole = lease->points == point_bytes(circuit);
    }
    Key(const Key&) = delete;
    Key& operator=(const Key&) = delete;
    ~Key() override {
      contents.reset();
      const std::scoped_lock lock(backend.leases_mutex_);
      backend.leases_.erase(lease);
    }

    CudaBackend& backend;
    std::list<Lease>::iterator lease;
    std::optional<DeviceKey> contents;
  };

  static const DeviceKey& contents_of(const LoadedKey& key) {
    const auto& contents = dynamic_cast<const Key&>(key).contents;
    if (!contents) fail(ErrorCode::kInternal, "the key is not loaded");
    return *contents;
  }

  Lease total() const {
    Lease sum;
    for (const Lease& lease : leases_) {
      sum = {sum.tables + lease.tables, sum.points + lease.points,
             std::max(sum.arena, lease.arena)};
    }
    return sum;
  }

  // A resident key gains more than a roomy arena, so the arena gives way first, down to its least.
  std::list<Lease>::iterator grant_lease(const Circuit& circuit) {
    const ArenaNeeds needs = arena_needs(worker_.stream, circuit);
    const std::scoped_lock lock(leases_mutex_);
    const Lease others = total();
    Lease lease{.tables = DeviceCircuit::bytes_for(circuit)};
    const size_t fixed = others.tables + others.points + lease.tables;
    const size_t least = std::max(others.arena, needs.least);
    require(fixed + least <= budget_, ErrorCode::kOutOfMemory, "this circuit needs ",
            format_bytes(lease.tables + needs.least), " of GPU memory, but ", card_.name, " has ",
            format_bytes(budget_ - others.tables - others.points), " to spare");
    lease.points = std::min(point_bytes(circuit), budget_ - fixed - least);
    lease.arena = std::min(needs.best, budget_ - fixed - lease.points);
    return leases_.insert(leases_.end(), lease);
  }

  void resize_arena() {
    const auto wanted = [&] {
      const std::scoped_lock lock(leases_mutex_);
      return total().arena;
    };
    const std::scoped_lock lock(arena_mutex_);
    const size_t bytes = wanted();
    const size_t old_bytes = arena_.size();
    if (bytes == old_bytes) return;
    arena_ = {};
    try {
      arena_ = Array<uint8_t>(bytes);
    } catch (const Error&) {
      arena_ = Array<uint8_t>(old_bytes);  // The other keys still need theirs.
      throw;
    }
  }

  Card card_;
  Worker worker_;
  Transfer loader_;
  uint64_t budget_ = 0;
  mutable std::mutex leases_mutex_;
  std::list<Lease> leases_;
  std::mutex arena_mutex_;
  Array<uint8_t> arena_;
};

}  // namespace
}  // namespace gpu

std::unique_ptr<Backend> make_cuda_backend(const CudaOptions& options) {
  return std::make_unique<gpu::CudaBackend>(options);
}

}  // namespace cuzk
