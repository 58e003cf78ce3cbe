#include "cuda/memory/card_memory.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
// The budget ignores a smaller change in the free memory, since a new budget means reading points
// again.
constexpr size_t kSteadyBytes = 384 * kMiB;

size_t less(size_t from, size_t amount) { return from - std::min(from, amount); }

// Runs a body that allocates on the card or starts kernels there. Another program can take the
// memory for either at any moment, and the result then says so.
template <class Body>
std::optional<NoRoom> unless_full(const Body& body) {
  try {
    body();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory) throw;
    return NoRoom{error.what()};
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

size_t urgent_arena_for(const TaskNeeds& needs, size_t cap) {
  return std::clamp(std::min(cap / 40, 1024 * kMiB), needs.arena().least, needs.arena().best);
}

std::optional<Milliseconds> idle_release_of(const Card& card, const CudaOptions& options) {
  const bool shares_by_turns = !options.reserve && default_reserve(card) == 0;
  const Milliseconds time = options.idle_release.value_or(
      shares_by_turns ? Milliseconds(std::chrono::seconds(10)) : Milliseconds::max());
  return time == Milliseconds::max() ? std::nullopt : std::optional(time);
}

// A loaded key, as its owner sees it.
struct CardMemory::Tenant : LoadedKey {
  Tenant(CardMemory& its_owner, const KeyDemand& its_demand, bool urgent)
      : owner(its_owner), demand(its_demand), is_urgent(urgent) {}
  Tenant(const Tenant&) = delete;
  Tenant& operator=(const Tenant&) = delete;
  ~Tenant() override { owner.release(*this); }

  Residence residence() const override {
    Tier tier = Tier::kHot;
    for (const HotPoints* vector : key->vectors()) tier = std::max(tier, vector->tier());
    return {bytes(), tier};
  }
  bool has_side_lane() const override { return plan_has_side_lane; }

  void follow(const KeyPlan& new_plan) {
    plan = new_plan;
    plan_has_side_lane = plan.side != 0;
  }
  VectorBytes hot() const {
    VectorBytes bytes;
    if (!key) return bytes;
    for (const HotPoints* vector : key->vectors()) bytes[vector->name()] = vector->hot_bytes();
    return bytes;
  }
  size_t bytes() const { return key ? demand.tables + hot().total() : 0; }
  // The bytes that the key always needs, apart from an arena.
  size_t fixed_bytes() const { return demand.tables + (is_urgent ? demand.whole.total() : 0); }
  size_t least_arena() const { return demand.tasks.arena().least; }

  CardMemory& owner;
  const KeyDemand demand;
  const bool is_urgent;
  std::unique_ptr<KeyOnCard> key;
  std::atomic<bool> plan_has_side_lane = false;
  // The owner's lock guards these.
  KeyPlan plan;
  Stopwatch since_used;
  bool is_loading = true;
};

CardMemory::CardMemory(const Card& card, const CudaOptions& options)
    : card_(card), min_idle_(options.min_idle), cap_(cap_of(card, options)) {}

void CardMemory::require_room(size_t needed, size_t most) const {
  require(needed <= most, ErrorCode::kOutOfMemory, "this circuit needs ", format_bytes(needed),
          " of GPU memory, but card ", card_.ordinal, " (", card_.name, ") has only ",
          format_bytes(most), " for it, given gpus.memory_limit and gpus.reserve; with the ",
          "driver's share, every circuit proves in ", format_bytes(kLeastCardBytes));
}

size_t CardMemory::urgent_room() const { return std::min(cap_ / 10, 1280 * kMiB); }

NoRoom CardMemory::no_room_for(const Tenant& tenant) const {
  return {concat("this circuit needs ", format_bytes(tenant.fixed_bytes() + tenant.least_arena()),
                 " of card ", card_.ordinal, ", where ", format_bytes(card_.memory().free),
                 " is free and other keys hold ", format_bytes(held()), " of at most ",
                 format_bytes(cap_))};
}

Residence CardMemory::forecast(KeyDemand demand, bool is_urgent) const {
  if (is_urgent) {
    demand.state = KeyDemand::State::kFixed;
    demand.hot = demand.whole;
  }
  require_room(demand.tables + demand.hot.total() + demand.tasks.arena().least, cap_);
  const VectorBytes hot = plan_memory(cap_, urgent_room(), {&demand, 1}).value().keys[0].hot;
  return {demand.tables + hot.total(), hot == demand.whole ? Tier::kHot : Tier::kCold};
}

KeyOrNoRoom CardMemory::try_load(const KeyDemand& demand, bool is_urgent, const MakeKey& make_key,
                                 Transfer& transfer, const std::stop_token& stop) {
  auto tenant = std::make_unique<Tenant>(*this, demand, is_urgent);
  std::unique_lock lock(mutex_);
  const size_t most = less(cap_, is_urgent ? 0 : urgent_bytes());
  lock.unlock();
  require_room(tenant->fixed_bytes() + tenant->least_arena(), most);
  const auto read_points = [&] {
    for (HotPoints* vector : tenant->key->vectors()) {
      vector->fill(transfer, stop);
      vector->check_the_rest(transfer, stop);
    }
  };
  std::optional<NoRoom> no_room =
      is_urgent ? admit_urgent(*tenant, make_key, stop) : admit(*tenant, make_key, stop);
  if (!no_room) no_room = unless_full(read_points);
  if (no_room) return *no_room;
  lock.lock();
  tenant->is_loading = false;
  tenant->since_used = {};
  return tenant;
}

// The tables come before the points, because a key can do without hot points.
std::optional<NoRoom> CardMemory::admit(Tenant& tenant, const MakeKey& make_key,
                                        const std::stop_token& stop) {
  const Turns::Turn turn = take_whole_arena(stop);
  const std::lock_guard lock(mutex_);
  tenants_.push_back(&tenant);
  const std::optional<MemoryPlan> plan = make_plan(demands_with_active(tenant));
  if (!plan) return no_room_for(tenant);
  shrink_to(*plan);
  resize_main_arena(plan->arena, least_main_arena());
  if (main_arena_.size() < tenant.least_arena()) return no_room_for(tenant);
  return unless_full([&] {
    tenant.key = make_key();
    give_points(tenant);
  });
}

// An urgent key waits for the other lanes only if it needs some of their memory.
std::optional<NoRoom> CardMemory::admit_urgent(Tenant& tenant, const MakeKey& make_key,
                                               const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  measure_budget(/*exactly=*/false);
  const bool moves_others =
      held() + tenant.fixed_bytes() + urgent_arena_for(tenant.demand.tasks, cap_) > budget_;
  lock.unlock();
  const Turns::Turn main_turn = moves_others ? take_whole_arena(stop) : Turns::none();
  const Turns::Turn urgent_turn = urgent_turns_.take(stop);
  const std::lock_guard relock(mutex_);
  urgent_tenants_.push_back(&tenant);
  if (moves_others) {
    const std::optional<MemoryPlan> plan = make_plan(demands());
    if (!plan) return no_room_for(tenant);
    shrink_to(*plan);
  }
  return unless_full([&] {
    tenant.key = make_key();
    for (HotPoints* vector : tenant.key->vectors()) vector->resize(vector->whole_bytes());
    // The new arena is allocated before the old one is freed, so a failure leaves the lane working.
    const size_t wanted = wanted_urgent_arena();
    if (urgent_arena_.size() < wanted) urgent_arena_ = Array<uint8_t>(wanted);
  });
}

// It does not wait for a running task. The arena then keeps its size until the next plan.
void CardMemory::release(Tenant& tenant) {
  const Turns::Turn turn = (tenant.is_urgent ? urgent_turns_ : main_turns_).try_take();
  const std::lock_guard lock(mutex_);
  std::erase(tenant.is_urgent ? urgent_tenants_ : tenants_, &tenant);
  try {
    card_.select();
    tenant.key.reset();
    if (turn && tenant.is_urgent && urgent_tenants_.empty()) urgent_arena_ = {};
    if (!turn || tenant.is_urgent || in_side_lane_ != nullptr) return;
    if (const std::optional<MemoryPlan> plan = make_plan(demands())) shrink_to(*plan);
  } catch (const Error&) {  // The card has failed, which its next task will report.
  }
}

// The side lane's turn can be given up at once, since sums need the main lane's turn to start.
Turns::Turn CardMemory::take_whole_arena(const std::stop_token& stop) {
  const Turns::Turn side_turn = side_turns_.take(stop);
  return main_turns_.take(stop);
}

CardMemory::Loan CardMemory::lend(const LoadedKey& loaded, Task task, const std::stop_token& stop) {
  using enum Loan::Place;
  const auto& known = dynamic_cast<const Tenant&>(loaded);
  if (known.is_urgent) {
    Turns::Turn turn = urgent_turns_.take(stop);
    return {{std::move(turn), Workspace(urgent_arena_)}, kUrgent, *known.key};
  }
  Turns::Turn main_turn = Turns::none();
  if (task == Task::kQuotient) {
    main_turn = main_turns_.take(stop);
    const std::lock_guard lock(mutex_);
    if (in_side_lane_ == &known)
      return {{std::move(main_turn), main_part()}, kMainPart, *known.key};
    if (in_side_lane_ != nullptr) main_turn.reset();
  }
  Turns::Turn side_turn = main_turn ? Turns::none() : side_turns_.take(stop);
  if (!main_turn) main_turn = main_turns_.take(stop);

  const std::lock_guard lock(mutex_);
  Tenant& tenant = **std::ranges::find(tenants_, &known);
  prepare_for_task(tenant);
  const KeyPlan& plan = tenant.plan;
  if (task != Task::kSideSums || plan.side == 0) {
    const SumsRoute route = plan.side == 0 ? plan.route : SumsRoute::kTwoPasses;
    return {{std::move(main_turn), Workspace(main_arena_)}, kWhole, *tenant.key, route};
  }
  std::shared_ptr<void> side_part(nullptr, [this](void* /*nothing*/) {
    const std::lock_guard again(mutex_);
    in_side_lane_ = nullptr;
  });
  in_side_lane_ = &tenant;
  return {{std::move(side_turn), Workspace(main_arena_.data(), plan.side)},
          kSidePart,
          *tenant.key,
          plan.route,
          std::move(side_part)};
}

const KeyOnCard& CardMemory::key_of(const LoadedKey& loaded) {
  return *dynamic_cast<const Tenant&>(loaded).key;
}

CardMemory::Room CardMemory::borrow_main_part(const std::stop_token& stop) {
  Turns::Turn turn = main_turns_.take(stop);
  const std::lock_guard lock(mutex_);
  return {std::move(turn), main_part()};
}

Workspace CardMemory::main_part() const {
  const size_t side = in_side_lane_->plan.side;
  return {main_arena_.data() + side, main_arena_.size() - side};
}

void CardMemory::prepare_for_task(Tenant& tenant) {
  if (tenant.since_used.lap() >= min_idle_) {
    std::erase(tenants_, &tenant);
    tenants_.push_back(&tenant);
  }
  const std::vector<KeyDemand> keys = demands_with_active(tenant);
  std::optional<MemoryPlan> plan = make_plan(keys);
  // If other programs leave less than the keys need, whatever a plan freed might never come back.
  // So the task works in the arena as it is, which is how it uses the room that `rest` has kept.
  if (budget_ < held() && !plan_in(budget_, keys) && main_arena_.size() >= least_main_arena()) {
    plan.reset();
  }
  if (plan) {
    shrink_to(*plan);
    resize_main_arena(plan->arena, least_main_arena());
    give_points(tenant);
  }
  if (!plan || plan->arena != main_arena_.size()) {
    shrink_to(plan_as_held(main_arena_.size(), demands()));
  }
  if (main_arena_.size() < tenant.least_arena()) {
    throw CardIsFull(concat("a task needs ", format_bytes(tenant.least_arena()), " of card ",
                            card_.ordinal, ", where ", format_bytes(card_.memory().free),
                            " is free"));
  }
}

void CardMemory::rest(size_t kept) {
  const Turns::Turn turn = take_whole_arena({});
  const std::lock_guard lock(mutex_);
  size_t had = main_arena_.size();
  for (Tenant* tenant : tenants_) {
    if (tenant->is_loading) continue;
    had += tenant->hot().total();
    for (HotPoints* vector : tenant->key->vectors()) vector->resize(0);
  }
  resize_main_arena(std::min(kept, had), 0);
}

void CardMemory::with_spare(size_t least, size_t most, const std::function<void(Workspace)>& body) {
  const Turns::Turn turn = take_whole_arena({});
  const std::lock_guard lock(mutex_);
  measure_budget(/*exactly=*/false);
  const size_t bytes = std::min(most, less(budget_, held()));
  Array<uint8_t> spare;
  if (bytes >= least && !unless_full([&] { spare = Array<uint8_t>(bytes); }))
    body(Workspace(spare));
}

void CardMemory::measure_budget(bool exactly) {
  const size_t now = std::min(cap_, less(held() + card_.memory().free, kGrowthBytes));
  if (exactly || budget_ == 0 || std::max(now, budget_) - std::min(now, budget_) > kSteadyBytes) {
    budget_ = now;
  }
}

size_t CardMemory::held() const {
  size_t bytes = main_arena_.size() + urgent_arena_.size();
  for (const Tenant* tenant : tenants_) bytes += tenant->bytes();
  for (const Tenant* tenant : urgent_tenants_) bytes += tenant->bytes();
  return bytes;
}

size_t CardMemory::wanted_urgent_arena() const {
  size_t bytes = 0;
  for (const Tenant* tenant : urgent_tenants_) {
    bytes = std::max(bytes, urgent_arena_for(tenant->demand.tasks, cap_));
  }
  return bytes;
}

size_t CardMemory::urgent_bytes() const {
  size_t bytes = std::max(urgent_arena_.size(), wanted_urgent_arena());
  for (const Tenant* tenant : urgent_tenants_) bytes += tenant->fixed_bytes();
  return bytes;
}

size_t CardMemory::least_main_arena() const {
  size_t bytes = 0;
  for (const Tenant* tenant : tenants_) bytes = std::max(bytes, tenant->least_arena());
  return bytes;
}

std::vector<KeyDemand> CardMemory::demands() const {
  std::vector<KeyDemand> keys;
  for (const Tenant* tenant : tenants_) {
    KeyDemand& key = keys.emplace_back(tenant->demand);
    key.hot = tenant->hot();
    if (tenant->since_used.elapsed() >= min_idle_) key.state = KeyDemand::State::kIdle;
    if (tenant->is_loading) key.state = KeyDemand::State::kFixed;
  }
  return keys;
}

std::vector<KeyDemand> CardMemory::demands_with_active(const Tenant& tenant) const {
  std::vector<KeyDemand> keys = demands();
  keys[std::ranges::find(tenants_, &tenant) - tenants_.begin()].state = KeyDemand::State::kActive;
  return keys;
}

std::optional<MemoryPlan> CardMemory::plan_in(size_t budget,
                                              std::span<const KeyDemand> keys) const {
  const size_t urgent = urgent_bytes();
  return plan_memory(less(budget, urgent), urgent == 0 ? urgent_room() : 0, keys);
}

// If no plan fits the budget, the memory that is already held can still be divided anew.
std::optional<MemoryPlan> CardMemory::make_plan(std::span<const KeyDemand> keys) {
  measure_budget(/*exactly=*/false);
  if (std::optional<MemoryPlan> plan = plan_in(budget_, keys)) return plan;
  measure_budget(/*exactly=*/true);
  return plan_in(std::max(budget_, held()), keys);
}

// Puts the plan in force, and frees what it takes away. Nothing grows here.
void CardMemory::shrink_to(const MemoryPlan& plan) {
  for (size_t i = 0; i < tenants_.size(); ++i) {
    Tenant& tenant = *tenants_[i];
    tenant.follow(plan.keys[i]);
    if (!tenant.key) continue;
    for (HotPoints* vector : tenant.key->vectors()) {
      if (vector->hot_bytes() > tenant.plan.hot[vector->name()]) vector->resize(0);
    }
  }
  if (plan.arena < main_arena_.size()) resize_main_arena(plan.arena, least_main_arena());
}

// If the card has no room for the wanted size after all, the arena gets the least one, or none.
void CardMemory::resize_main_arena(size_t wanted, size_t least) {
  if (wanted == main_arena_.size()) return;
  main_arena_ = {};
  for (const size_t bytes : {wanted, least}) {
    if (bytes == 0 || !unless_full([&] { main_arena_ = Array<uint8_t>(bytes); })) return;
    measure_budget(/*exactly=*/true);
  }
}

// A vector for which the card has no room after all is left with no hot points.
void CardMemory::give_points(Tenant& tenant) {
  for (HotPoints* vector : tenant.key->vectors()) {
    const size_t wanted = tenant.plan.hot[vector->name()];
    if (vector->hot_bytes() != wanted && unless_full([&] { vector->resize(wanted); })) {
      measure_budget(/*exactly=*/true);
    }
  }
}

}  // namespace cuzk::gpu
