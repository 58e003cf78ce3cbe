// Owns a device's share of its card's memory: the loaded keys and two arenas.
//
// Urgent keys are wholly on the card, and their tasks have the urgent arena. All other keys share
// the main arena, and the card holds as many of their points as memory_plan.h allows. A new plan is
// made whenever such a key is loaded or freed, and whenever a task starts on an idle device. Every
// key then gives up what the plan takes from it, but a key gains points only for a task of its own.
//
// The main lane and the side lane share the main arena. While the side lane has a task, the first
// part of the arena is its own, and a quotient of the same key may work in the rest. Everything
// else that uses or changes the arena waits until both lanes are free.
#pragma once

#include <functional>

#include "base/turns.h"
#include "cuda/memory/hot_points.h"
#include "cuda/memory/options.h"

namespace cuzk::gpu {

// This much stays free for what the driver takes as kernels first run.
constexpr size_t kGrowthBytes = size_t{512} << 20;

// The arena of an urgent key, on a device that may take `cap` bytes.
size_t urgent_arena_for(const TaskNeeds& needs, size_t cap);

// What CudaOptions::idle_release comes to on this card. Nothing means never.
std::optional<Milliseconds> idle_release_of(const Card& card, const CudaOptions& options);

// Any thread that has selected the card may call it.
class CardMemory {
 public:
  enum class Task : uint8_t { kQuotient, kSums, kSideSums };

  // A part of an arena, which nobody else uses while the turn is held.
  struct Room {
    Turns::Turn turn;
    Workspace arena;
  };

  // What a task holds while it runs. It must fill the vectors that it reads first.
  struct Loan {
    enum class Place : uint8_t {
      kUrgent,
      kWhole,     // It has the whole main arena.
      kMainPart,  // It has the main arena except for the part of the sums beside it.
      kSidePart,
    };

    Room room;
    Place place;
    KeyOnCard& key;
    SumsRoute route = SumsRoute::kOnePass;
    std::shared_ptr<void> side_part{};  // It gives the side lane's part back when it is destroyed.
  };

  // Allocates a key's tables on the card.
  using MakeKey = std::function<std::unique_ptr<KeyOnCard>()>;

  CardMemory(const Card& card, const CudaOptions& options);

  // These two implement the functions of Backend with the same names.
  Residence forecast(KeyDemand demand, bool is_urgent) const;
  KeyOrNoRoom try_load(const KeyDemand& demand, bool is_urgent, const MakeKey& make_key,
                       Transfer& transfer, const std::stop_token& stop);
  // Waits until the task can have its memory. Sums in the side lane wait for a running quotient
  // too, since that has the whole arena. If the plan has no side lane any more, they get the whole
  // arena. Throws CardIsFull if another program has taken the memory for the arena.
  Loan lend(const LoadedKey& loaded, Task task, const std::stop_token& stop);
  static const KeyOnCard& key_of(const LoadedKey& loaded);
  // For the task that holds the side lane's part. It waits for the running quotient to end, and the
  // next one waits until the room is given back.
  Room borrow_main_part(const std::stop_token& stop);
  // Waits for both lanes, and lends the body up to `most` bytes that are free and within the
  // budget. Does nothing if there are fewer than `least`.
  void with_spare(size_t least, size_t most, const std::function<void(Workspace)>& body);
  // Frees the hot points of the keys that are not urgent, and the main arena. Up to `kept` of those
  // bytes stay taken, as the arena.
  void rest(size_t kept);

 private:
  struct Tenant;

  // Waits until neither the main lane nor the side lane has a task, and returns the main lane's
  // turn.
  Turns::Turn take_whole_arena(const std::stop_token& stop);
  std::optional<NoRoom> admit(Tenant& tenant, const MakeKey& make_key, const std::stop_token& stop);
  std::optional<NoRoom> admit_urgent(Tenant& tenant, const MakeKey& make_key,
                                     const std::stop_token& stop);
  void release(Tenant& tenant);
  void require_room(size_t needed, size_t most) const;
  // The bytes that are kept free until an urgent key is loaded, so that it need not wait for a
  // task.
  size_t urgent_room() const;

  // These need the lock.
  NoRoom no_room_for(const Tenant& tenant) const;
  void measure_budget(bool exactly);
  size_t held() const;
  size_t urgent_bytes() const;
  size_t wanted_urgent_arena() const;
  size_t least_main_arena() const;
  Workspace main_part() const;
  std::vector<KeyDemand> demands() const;
  std::vector<KeyDemand> demands_with_active(const Tenant& tenant) const;
  std::optional<MemoryPlan> plan_in(size_t budget, std::span<const KeyDemand> keys) const;
  std::optional<MemoryPlan> make_plan(std::span<const KeyDemand> keys);
  // These need the lock and the whole arena.
  void prepare_for_task(Tenant& tenant);
  void shrink_to(const MemoryPlan& plan);
  void resize_main_arena(size_t wanted, size_t least);
  void give_points(Tenant& tenant);

  const Card& card_;
  const Milliseconds min_idle_;
  const size_t cap_;  // The budget when no other program is in the way.
  // A thread takes these turns in this order, and the lock after them.
  Turns side_turns_;
  Turns main_turns_;
  Turns urgent_turns_;
  std::mutex mutex_;
  size_t budget_ = 0;  // It is the cap, or less while other programs are in the way.
  Array<uint8_t> main_arena_;
  Array<uint8_t> urgent_arena_;
  std::vector<Tenant*> tenants_;  // The keys that are not urgent, in the order they became active.
  std::vector<Tenant*> urgent_tenants_;
  const Tenant* in_side_lane_ = nullptr;  // A task of this key has the side lane's part.
};

}  // namespace cuzk::gpu
