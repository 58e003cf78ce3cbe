// What the planners decide for the real circuits, whose keys are too large to load in a test.
#include "circuits/circuits.h"
#include "cuda/prover/card_memory.h"
#include "cuda/prover/tasks.h"
#include "support/gpu_fixture.h"
#include "support/known_cards.h"

namespace cuzk::gpu {
namespace {

constexpr size_t kGiB = size_t{1} << 30;

class FullSize : public GpuTest, public testing::WithParamInterface<CircuitId> {
 protected:
  // What a device has for this circuit's key, if that much of its card is free when it starts.
  size_t budget_in(size_t card_bytes) const {
    const size_t cap = card_bytes - kContextBytes;
    const KeyDemand urgent = demand_of({winning_, false}, {}, urgent_needs_);
    return cap - kGrowthBytes - urgent_arena_for(urgent.arena, cap) -
           std::reduce(urgent.whole.begin(), urgent.whole.end(), urgent.tables);
  }

  KeyDemand demand_on(const CardProfile& card, KeyShape key) const {
    return demand_of(key, use_, arena_needs(stream(), key, use_, card));
  }

  // The model's time for the parts of a proof that depend on the memory plan.
  double seconds_with(const MemoryPlan& plan, KeyShape key, const CardProfile& card) const {
    const VectorBytes whole = key.whole_bytes();
    const VectorBytes& hot = plan.hot[0];
    const size_t hot_others = hot[1] + hot[2] + hot[3];
    const bool overlaps =
        is_worth_overlapping(stream(), key, use_.partitions, plan.arena, hot_others);
    const size_t room = plan.arena - (overlaps ? first_pass_bytes(circuit, use_.partitions) : 0) -
                        circuit.domain() * sizeof(Fr);
    const MsmProblem problem = quotient_problem(key, (whole[0] - hot[0]) / sizeof(G1Affine));
    const MsmPlan best = rank_plans(problem, card, room, [&](const MsmPlan& candidate) {
      return staged_msm_bytes<Fp>(stream(), problem, candidate);
    })[0];
    const auto link_seconds = [&](size_t bytes) {
      return static_cast<double>(bytes) / card.link_bytes;
    };
    const double h_link = use_.partitions * link_seconds(whole[0] - hot[0]);
    const double quotients = std::max(use_.partitions * seconds_for(problem, best, card), h_link);
    const double sums = link_seconds(whole[1] + whole[2] + whole[3] - hot_others);
    return overlaps ? std::max(quotients, h_link + sums) : quotients + sums;
  }

  std::vector<KeyShape> shapes() const {
    if (use_.partitions == 1) return {{circuit, false}};
    return {{circuit, false}, {circuit, true}};
  }

  void SetUp() override {
    GpuTest::SetUp();
    urgent_needs_ = arena_needs(stream(), {winning_, false});
  }

  const Circuit circuit = record_circuit(GetParam());

 private:
  const KeyUse use_{.partitions = shape_of(GetParam()).partitions};
  const Circuit winning_ = record_circuit({ProofKind::kWinning, GetParam().size});
  ArenaNeeds urgent_needs_;
};

// One test asks all three questions, since recording a circuit takes most of its time.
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
      }
    }
    EXPECT_LT(demand_on(slow_link, key).arena.cheap_to_stream,
              demand_on(h100, key).arena.cheap_to_stream / 3);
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
