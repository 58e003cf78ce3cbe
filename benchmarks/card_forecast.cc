// Prints the predictions in docs/sizing.md: how long the planner's model expects a PoRep's
// largest sum to take on each known card, as a multiple of its time on an H100. It needs no card.
#include <cstdio>

#include "cuda/msm/msm_plan.h"
#include "support/known_cards.h"

namespace cuzk::gpu {
namespace {

double seconds_on(const KnownCard& card) {
  constexpr MsmProblem kQuotientSum{.scalars = 130'278'869, .density = 0.7};
  const auto takes_no_memory = [](const MsmPlan&) -> size_t { return 0; };
  const MsmPlan plan = rank_plans(kQuotientSum, card.profile(), 0, takes_no_memory).front();
  return seconds_for(kQuotientSum, plan, card.profile());
}

}  // namespace
}  // namespace cuzk::gpu

int main() {
  using namespace cuzk::gpu;
  for (const KnownCard& card : kKnownCards) {
    std::printf("%-8s %.1f\n", std::string(card.name).c_str(),
                seconds_on(card) / seconds_on(kKnownCards.front()));
  }
}
