// What the planners decide for the real circuits, whose keys are too large to load in a test.
#include "circuits/circuits.h"
#include "cuda/prover/tasks.h"
#include "support/gpu_fixture.h"
#include "support/known_cards.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kGiB = size_t{1} << 30;

class FullSize : public GpuTest, public testing::WithParamInterface<CircuitId> {
 protected:
  // What a device has for this circuit's key, under that memory limit on a larger card.
  size_t budget_under(size_t limit) const {
    const size_t cap = limit - kContextBytes;
    return cap - urgent_arena_for(urgent_.tasks, cap) - urgent_.tables - urgent_.whole.total();
  }
  // The same if that much of its card is free. Starting takes a part of kContextBytes, and the rest
  // of those comes out of kGrowthBytes.
  size_t budget_in(size_t card_bytes) const {
    constexpr size_t kStartingBytes = size_t{768} << 20;
    return budget_under(card_bytes) + kContextBytes - kStartingBytes - kGrowthBytes;
  }

  KeyDemand demand_on(const CardProfile& card, KeyShape key) const {
    return demand_of(stream(), key, use_, card);
  }

  // The model's time for the parts of a proof that depend on the memory plan.
  double seconds_with(const MemoryPlan& plan, KeyShape key, const CardProfile& card) const {
    const VectorBytes whole = key.whole_bytes();
    const auto& [hot, route, side] = plan.keys[0];
    const bool overlaps = side != 0;
    const size_t room = plan.arena - side - circuit.domain() * sizeof(Fr);
    const MsmProblem problem = quotient_problem(key, (whole.h - hot.h) / sizeof(G1Affine));
    const MsmPlan best = rank_plans(problem, card, room, [&](const MsmPlan& candidate) {
      return staged_msm_bytes<Fp>(stream(), problem, candidate);
    })[0];
    const auto link_seconds = [&](size_t bytes) {
      return static_cast<double>(bytes) / card.link_bytes;
    };
    const double h_link = use_.partitions * link_seconds(whole.h - hot.h);
    const double quotients = std::max(use_.partitions * seconds_for(problem, best, card), h_link);
    const double sums = link_seconds(whole.for_sums() - hot.for_sums());
    return overlaps ? std::max(quotients, h_link + sums) : quotients + sums;
  }

  // A key that is loading cannot give up its points, so another's tables must come from the arena.
  static void expect_room_for_a_second_key(const KeyDemand& demand, const MemoryPlan& plan,
                                           size_t budget) {
    std::array keys = {demand, demand};
    if (!plan_memory(budget, 0, keys)) return;
    keys[0].state = KeyDemand::State::kFixed;
    keys[0].hot = plan.keys[0].hot;
    EXPECT_TRUE(plan_memory(budget, 0, keys));
  }

  std::vector<KeyShape> shapes() const {
    if (use_.partitions == 1) return {{circuit, false}};
    return {{circuit, false}, {circuit, true}};
  }

  void SetUp() override {
    GpuTest::SetUp();
    urgent_ = demand_of(stream(), {winning_, false});
  }

  const Circuit circuit = record_circuit(GetParam());

 private:
  const KeyUse use_{.partitions = shape_of(GetParam()).partitions};
  const Circuit winning_ = record_circuit({ProofKind::kWinning, GetParam().size});
  KeyDemand urgent_;
};

// One test asks all the questions, since recording a circuit takes most of its time.
TEST_P(FullSize, FitsTheLeastCardAndIsNeverSlowerOnALargerOne) {
  const CardProfile h100 = kKnownCards[0].profile();
  CardProfile slow_link = h100;
  slow_link.link_bytes = 12e9;
  for (const KeyShape key : shapes()) {
    for (const CardProfile& card : {h100, slow_link}) {
      const KeyDemand demand = demand_on(card, key);
      double before = INFINITY;
      for (size_t bytes = kLeastCardBytes; bytes <= 80 * kGiB; bytes += kGiB) {
        SCOPED_TRACE(concat(format_bytes(bytes), key.is_prepared ? ", prepared" : "", ", link of ",
                            card.link_bytes));
        const auto plan = plan_memory(budget_in(bytes), 0, {&demand, 1});
        ASSERT_TRUE(plan);
        const double seconds = seconds_with(*plan, key, card);
        EXPECT_LE(seconds, before);
        before = seconds;
        expect_room_for_a_second_key(demand, *plan, budget_in(bytes));
        if (!key.is_prepared) continue;
        // These are the three limits whose times docs/performance.md gives.
        const SumsRoute route = plan_memory(budget_under(bytes), 0, {&demand, 1})->keys[0].route;
        EXPECT_TRUE((bytes != 7 * kGiB && bytes != 16 * kGiB) ||
                    route == SumsRoute::kFirstPassesBeside);
        EXPECT_TRUE(bytes != 80 * kGiB || GetParam().size != SectorSize::k32GiB ||
                    route == SumsRoute::kBothPassesBeside);
      }
    }
    EXPECT_LT(demand_on(slow_link, key).tasks.cheap_to_stream,
              demand_on(h100, key).tasks.cheap_to_stream / 3);
  }
}

std::vector<CircuitId> large_circuits() {
  std::vector<CircuitId> ids;
  for (const ProofKind kind : {ProofKind::kPorep, ProofKind::kSnap, ProofKind::kWindow}) {
    for (const SectorSize size : {SectorSize::k32GiB, SectorSize::k64GiB})
      ids.push_back({kind, size});
  }
  return ids;
}

INSTANTIATE_TEST_SUITE_P(, FullSize, testing::ValuesIn(large_circuits()), [](const auto& test) {
  return concat(name_of(test.param.kind), "_", name_of(test.param.size));
});

}  // namespace
}  // namespace cuzk::gpu
