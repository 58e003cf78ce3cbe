#include "cuda/prover/card_memory.h"

#include <numeric>

namespace cuzk::gpu {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
// A smaller change in the free memory is not worth reading points again for.
constexpr size_t kSteadyBytes = 384 * kMiB;
// Enough for the tables of any key. A key that is loading cannot give up its points, so this much
// is kept free for a second key to load meanwhile.
constexpr size_t kNewKeyBytes = 256 * kMiB;

size_t less(size_t from, size_t amount) { return from - std::min(from, amount); }

size_t sum_of(const VectorBytes& bytes) { return std::reduce(bytes.begin(), bytes.end()); }

// Returns false if the card was too full for what the body allocates.
template <class Body>
bool fits(const Body& body) {
  try {
    body();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory) throw;
    return false;
  }
}

size_t default_reserve(const Card& card) {
  return card.memory().total >= 20'000'000'000 ? 8192 * kMiB : 0;
}

// What other programs hold at the moment counts towards their reserve.
size_t cap_of(const Card& card, const CudaOptions& options) {
  const size_t total = card.memory().total;
  const size_t reserve = options.reserve.value_or(default_reserve(card));
  const size_t driver = reserve == 0 ? kGrowthBytes : kContextBytes + kGrowthBytes;
  const size_t share =
      less(total, reserve + driver) / std::ranges::count(options.ordinals, card.ordinal);
  return options.memory_limit == 0 ? share
                                   : std::min(share, less(options.memory_limit, kContextBytes));
}

}  // namespace

KeyDemand demand_of(KeyShape key, KeyUse use, ArenaNeeds needs) {
  return {.tables = DeviceCircuit::bytes_for(key.circuit),
          .arena = needs,
          .rereads_h = use.partitions > 1,
          .whole = key.whole_bytes()};
}

size_t urgent_arena_for(ArenaNeeds needs, size_t cap) {
  return std::clamp(std::min(cap / 40, 1024 * kMiB), needs.least, needs.best);
}

std::optional<Milliseconds> idle_release_of(const Card& card, const CudaOptions& options) {
  const bool shares_by_turns = !options.reserve && default_reserve(card) == 0;
  const Milliseconds time = options.idle_release.value_or(
      shares_by_turns ? Milliseconds(std::chrono::seconds(10)) : Milliseconds::max());
  return time == Milliseconds::max() ? std::nullopt : std::optional(time);
}

struct CardMemory::Tenant : LoadedKey {
  Tenant(CardMemory& its_owner, KeyUse use, const KeyDemand& its_demand)
      : owner(its_owner), is_urgent(use.is_urgent), demand(its_demand) {}
  Tenant(const Tenant&) = delete;
  Tenant& operator=(const Tenant&) = delete;
  ~Tenant() override { owner.release(*this); }

  Residence residence() const override {
    Tier tier = Tier::kHot;
    for (const HotPoints* vector : key->vectors) tier = std::max(tier, vector->tier());
    return {bytes(), tier};
  }

  VectorBytes hot() const {
    VectorBytes bytes{};
    for (size_t v = 0; v < bytes.size() && key; ++v) bytes[v] = key->vectors[v]->hot_bytes();
    return bytes;
  }
  size_t bytes() const { return key ? demand.tables + sum_of(hot()) : 0; }
  // The bytes that the key always needs, apart from an arena.
  size_t fixed_bytes() const { return demand.tables + (is_urgent ? sum_of(demand.whole) : 0); }

  CardMemory& owner;
  const bool is_urgent;
  const KeyDemand demand;
  std::unique_ptr<DeviceKey> key;
  // The owner's lock guards these.
  mutable Stopwatch since_used;
  bool is_loading = true;
};

CardMemory::CardMemory(const Card& card, const CudaOptions& options, PinnedCache& pinned)
    : card_(card), pinned_(pinned), min_idle_(options.min_idle), cap_(cap_of(card, options)) {}

void CardMemory::require_room(size_t needed, size_t most) const {
  require(needed <= most, ErrorCode::kOutOfMemory, "this circuit needs ", format_bytes(needed),
          " of GPU memory, but card ", card_.ordinal, " (", card_.name, ") has only ",
          format_bytes(most), " for it, given gpus.memory_limit and gpus.reserve; with the ",
          "driver's share, every circuit proves in ", format_bytes(kLeastCardBytes));
}

size_t CardMemory::urgent_room() const { return std::min(cap_ / 10, 1280 * kMiB); }

Residence CardMemory::forecast(const KeyFile& file, KeyUse use, ArenaNeeds needs) const {
  KeyDemand demand = demand_of(file, use, needs);
  if (use.is_urgent) {
    demand.state = KeyDemand::State::kFixed;
    demand.hot = demand.whole;
  }
  require_room(demand.tables + sum_of(demand.hot) + needs.least, cap_);
  const VectorBytes hot = plan_memory(cap_, urgent_room(), {&demand, 1}).value().hot[0];
  return {demand.tables + sum_of(hot), hot == demand.whole ? Tier::kHot : Tier::kCold};
}

std::unique_ptr<LoadedKey> CardMemory::load(std::shared_ptr<const KeyFile> file, KeyUse use,
                                            ArenaNeeds needs, Transfer& transfer,
                                            const std::stop_token& stop) {
  auto tenant = std::make_unique<Tenant>(*this, use, demand_of(*file, use, needs));
  const auto make_tables = [&] {
    const KeyDemand& demand = tenant->demand;
    // Every partition reads H. B is read once a job, but pinning it still saves the host a fifth of
    // its copying, and it is small enough to leave most of a large budget unused.
    // The side worker cannot fill a shelf, so what B loses of its own may stay lost until a reload.
    using enum PinnedCache::Claim;
    const auto shelf = [&](size_t bytes, PinnedCache::Claim claim) {
      return demand.rereads_h ? pinned_.shelf_of(file->identity(), bytes, claim) : nullptr;
    };
    tenant->key = std::make_unique<DeviceKey>(card_, file, pinned_, shelf(demand.whole[0], kNeeded),
                                              shelf(demand.whole[3], kSpare));
  };
  admit(*tenant, make_tables, stop);
  busy_if_full([&] {
    for (HotPoints* vector : tenant->key->vectors) {
      vector->fill(transfer, stop);
      vector->check_the_rest(transfer, stop);
    }
  });
  const std::lock_guard lock(mutex_);
  tenant->is_loading = false;
  tenant->since_used = {};
  return tenant;
}

// An urgent key waits for the main lane only if it needs some of that lane's memory.
void CardMemory::admit(Tenant& tenant, const std::function<void()>& make_tables,
                       const std::stop_token& stop) {
  Turns::Turn main_turn = Turns::none();
  std::unique_lock lock(mutex_);
  const size_t needed = tenant.fixed_bytes() + tenant.demand.arena.least;
  require_room(needed, less(cap_, tenant.is_urgent ? 0 : urgent_bytes()));
  measure(/*exactly=*/false);
  const bool moves_others =
      !tenant.is_urgent ||
      held() + tenant.fixed_bytes() + urgent_arena_for(tenant.demand.arena, cap_) > budget_;
  lock.unlock();
  if (moves_others) main_turn = main_.turns.take(stop);
  const Turns::Turn urgent_turn = tenant.is_urgent ? urgent_.turns.take(stop) : Turns::none();
  const std::lock_guard relock(mutex_);
  tenants_.push_back(&tenant);
  busy_if_full([&] {
    const bool has_plan =
        !moves_others || (tenant.is_urgent ? rearrange(nullptr)
                                           : rearrange(&tenant, KeptRoom::kDivide, make_tables));
    require(has_plan && (tenant.is_urgent || main_.arena.size() >= tenant.demand.arena.least),
            ErrorCode::kBusy, "this circuit needs ", format_bytes(needed), " of card ",
            card_.ordinal, ", where ", format_bytes(card_.memory().free),
            " is free and other keys hold ", format_bytes(held()), " of at most ",
            format_bytes(cap_));
    if (!tenant.is_urgent) return;
    make_tables();
    for (HotPoints* vector : tenant.key->vectors) vector->resize(vector->whole_bytes());
    // The new arena is allocated before the old one is freed, so a failure leaves the lane working.
    if (urgent_.arena.size() < urgent_arena()) urgent_.arena = Array<uint8_t>(urgent_arena());
  });
}

void CardMemory::release(Tenant& tenant) {
  LaneMemory& lane = tenant.is_urgent ? urgent_ : main_;
  const Turns::Turn turn = lane.turns.try_take();  // If a task runs, the next one resizes.
  const std::lock_guard lock(mutex_);
  tenants_.remove(&tenant);
  try {
    card_.select();
    tenant.key.reset();
    if (turn && !tenant.is_urgent) rearrange(nullptr);
    if (turn && tenant.is_urgent && urgent_arena() == 0) urgent_.arena = {};
  } catch (const Error&) {  // The card has failed, which its next task will report.
  }
}

CardMemory::Loan CardMemory::lend(const LoadedKey& loaded, const std::stop_token& stop) {
  const auto& tenant = dynamic_cast<const Tenant&>(loaded);
  if (tenant.is_urgent) {
    Turns::Turn turn = urgent_.turns.take(stop);
    return {std::move(turn), true, Workspace(urgent_.arena), *tenant.key};
  }
  Turns::Turn turn = main_.turns.take(stop);
  const std::lock_guard lock(mutex_);
  const auto place = std::ranges::find(tenants_, &tenant);
  if (tenant.since_used.lap() >= min_idle_) tenants_.splice(tenants_.end(), tenants_, place);
  rearrange(*place, KeptRoom::kBorrow);
  if (main_.arena.size() < tenant.demand.arena.least) {
    fail(ErrorCode::kBusy, "a task needs ", format_bytes(tenant.demand.arena.least), " of card ",
         card_.ordinal, ", where ", format_bytes(card_.memory().free), " is free");
  }
  return {std::move(turn), false, Workspace(main_.arena), *tenant.key};
}

void CardMemory::rest(size_t kept) {
  const Turns::Turn turn = main_.turns.take({});
  const std::lock_guard lock(mutex_);
  size_t had = main_.arena.size();
  for (Tenant* tenant : tenants_) {
    if (tenant->is_urgent || tenant->is_loading) continue;
    had += sum_of(tenant->hot());
    for (HotPoints* vector : tenant->key->vectors) vector->resize(0);
  }
  resize_main_arena(std::min(kept, had), 0);
}

void CardMemory::with_spare(size_t least, size_t most, const std::function<void(Workspace)>& body) {
  const Turns::Turn turn = main_.turns.take({});
  const std::lock_guard lock(mutex_);
  measure(/*exactly=*/false);
  const size_t bytes = std::min(most, less(budget_, held()));
  Array<uint8_t> spare;
  if (bytes >= least && fits([&] { spare = Array<uint8_t>(bytes); })) body(Workspace(spare));
}

void CardMemory::measure(bool exactly) {
  const size_t now = std::min(cap_, less(held() + card_.memory().free, kGrowthBytes));
  if (exactly || budget_ == 0 || std::max(now, budget_) - std::min(now, budget_) > kSteadyBytes) {
    budget_ = now;
  }
}

size_t CardMemory::held() const {
  size_t bytes = main_.arena.size() + urgent_.arena.size();
  for (const Tenant* tenant : tenants_) bytes += tenant->bytes();
  return bytes;
}

size_t CardMemory::urgent_arena() const {
  size_t bytes = 0;
  for (const Tenant* tenant : tenants_) {
    if (tenant->is_urgent) bytes = std::max(bytes, urgent_arena_for(tenant->demand.arena, cap_));
  }
  return bytes;
}

size_t CardMemory::urgent_bytes() const {
  size_t bytes = std::max(urgent_.arena.size(), urgent_arena());
  for (const Tenant* tenant : tenants_) bytes += tenant->is_urgent ? tenant->fixed_bytes() : 0;
  return bytes;
}

// Applies a new memory plan, in which only `growing` gets more than it has. Returns false, and
// changes nothing, if no plan fits.
bool CardMemory::rearrange(Tenant* growing, KeptRoom kept_room,
                           const std::function<void()>& before_growing) {
  using enum KeyDemand::State;
  std::vector<Tenant*> tenants;
  std::vector<KeyDemand> demands;
  size_t least_arena = 0;
  for (Tenant* tenant : tenants_) {
    if (tenant->is_urgent) continue;
    tenants.push_back(tenant);
    KeyDemand& demand = demands.emplace_back(tenant->demand);
    demand.hot = tenant->hot();
    if (tenant != growing && tenant->since_used.elapsed() >= min_idle_) demand.state = kIdle;
    if (tenant != growing && tenant->is_loading) demand.state = kFixed;
    least_arena = std::max(least_arena, demand.arena.least);
  }
  const size_t spare = urgent_bytes() == 0
                           ? urgent_room()
                           : std::min(kNewKeyBytes, less(urgent_room(), urgent_bytes()));
  measure(/*exactly=*/false);
  auto plan = plan_memory(less(budget_, urgent_bytes()), spare, demands);
  if (!plan) {
    // What is already held can still be divided anew, such as the room that `rest` has kept.
    measure(/*exactly=*/true);
    // A task borrows that room as it is, since what a new plan freed might never come back.
    if (kept_room == KeptRoom::kBorrow && budget_ < held() && main_.arena.size() >= least_arena)
      return true;
    plan = plan_memory(less(std::max(budget_, held()), urgent_bytes()), spare, demands);
  }
  if (!plan) return false;

  VectorBytes wanted{};
  for (size_t i = 0; i < tenants.size(); ++i) {
    if (tenants[i] == growing) wanted = plan->hot[i];
    for (size_t v = 0; v < wanted.size(); ++v) {
      const size_t has = demands[i].hot[v];
      const bool changes = tenants[i] == growing ? plan->hot[i][v] != has : plan->hot[i][v] < has;
      if (changes && has > 0) tenants[i]->key->vectors[v]->resize(0);
    }
  }
  // Without a task to use it, the arena does not grow.
  const bool may_grow = growing != nullptr || plan->arena < main_.arena.size();
  if (may_grow) resize_main_arena(plan->arena, least_arena);
  if (before_growing) before_growing();
  for (size_t v = 0; v < wanted.size() && growing != nullptr; ++v) {
    HotPoints& vector = *growing->key->vectors[v];
    if (vector.hot_bytes() != wanted[v] && !fits([&] { vector.resize(wanted[v]); })) measure(true);
  }
  return true;
}

void CardMemory::resize_main_arena(size_t wanted, size_t least) {
  if (wanted == main_.arena.size()) return;
  main_.arena = {};
  for (const size_t bytes : {wanted, least}) {
    if (bytes == 0 || fits([&] { main_.arena = Array<uint8_t>(bytes); })) return;
    measure(/*exactly=*/true);
  }
}

}  // namespace cuzk::gpu
