// Owns a device's share of its card's memory: an arena for each lane, and the loaded keys.
//
// An urgent key is always wholly on the card. The points of other keys are cached there:
// memory_plan.h says how many each key may keep. Points are evicted between tasks, and a task reads
// back those for which its key has room again.
#pragma once

#include <list>

#include "base/turns.h"
#include "cuda/memory/memory_plan.h"
#include "cuda/prover/device_key.h"
#include "cuda/prover/key_shape.h"
#include "cuda/prover/options.h"

namespace cuzk::gpu {

// This much stays free for the transfer buffers, and for what the driver takes as kernels first
// run.
constexpr size_t kGrowthBytes = size_t{512} << 20;

// Runs allocations that the plan allows. If one fails, another program must have taken the memory,
// so the error becomes kBusy.
template <class Body>
void busy_if_full(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory) throw;
    fail(ErrorCode::kBusy, error.what());
  }
}

KeyDemand demand_of(KeyShape key, KeyUse use, ArenaNeeds needs);
// The arena of an urgent key, on a device that may take `cap` bytes.
size_t urgent_arena_for(ArenaNeeds needs, size_t cap);

// What CudaOptions::idle_release comes to on this card. Nothing means never.
std::optional<Milliseconds> idle_release_of(const Card& card, const CudaOptions& options);

// Any thread that has selected the card may call it.
class CardMemory {
 public:
  // A task's hold on its lane. Vectors that it reads must be filled first.
  struct Loan {
    Turns::Turn turn;
    bool is_urgent;
    Workspace arena;
    DeviceKey& key;
  };

  CardMemory(const Card& card, const CudaOptions& options, PinnedCache& pinned);

  // These two implement the functions of Backend with the same names.
  Residence forecast(const KeyFile& file, KeyUse use, ArenaNeeds needs) const;
  std::unique_ptr<LoadedKey> load(std::shared_ptr<const KeyFile> file, KeyUse use, ArenaNeeds needs,
                                  Transfer& transfer, const std::stop_token& stop);
  // Waits for the main lane, and lends the body up to `most` bytes that are free and within the
  // budget. Does nothing if there are fewer than `least`.
  void with_spare(size_t least, size_t most, const std::function<void(Workspace)>& body);
  // Waits for the lane. Fails with kBusy if another program has taken the memory for its arena.
  Loan lend(const LoadedKey& loaded, const std::stop_token& stop);
  // Frees the hot points of the keys that are not urgent, and the main arena. Up to `kept` of those
  // bytes stay taken, as the arena.
  void rest(size_t kept);

 private:
  struct Tenant;
  // What a new plan does with the room that `rest` has kept, while other programs fill the card.
  enum class KeptRoom : uint8_t { kBorrow, kDivide };
  struct LaneMemory {
    Turns turns;
    Array<uint8_t> arena;
  };

  void admit(Tenant& tenant, const std::function<void()>& make_tables, const std::stop_token& stop);
  void release(Tenant& tenant);
  void require_room(size_t needed, size_t most) const;
  // The bytes that are kept free for an urgent key until one is loaded.
  size_t urgent_room() const;

  // These need the lock.
  void measure(bool exactly);
  size_t held() const;
  size_t urgent_bytes() const;
  size_t urgent_arena() const;
  // These need the main lane's turn too.
  bool rearrange(Tenant* growing, KeptRoom kept_room = KeptRoom::kDivide,
                 const std::function<void()>& before_growing = {});
  void resize_main_arena(size_t wanted, size_t least);

  const Card& card_;
  PinnedCache& pinned_;
  const Milliseconds min_idle_;
  const size_t cap_;  // The budget when no other program is in the way.
  LaneMemory main_;
  LaneMemory urgent_;
  std::mutex mutex_;  // Taken after any turn.
  size_t budget_ = 0;
  std::list<Tenant*> tenants_;  // In the order in which they became active.
};

}  // namespace cuzk::gpu
