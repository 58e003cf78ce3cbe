#include "cuda/msm/msm_plan.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "base/range.h"

namespace cuzk::gpu {
namespace {

constexpr uint32_t kMostLevels = 5;
constexpr size_t kLongestSharedList = size_t{1} << 26;
constexpr size_t kPairsAThread = 512;

// In products, as measured on an H100.
constexpr double kMixedAddition = 10;
constexpr double kAffineAddition = 7.7;
constexpr double kInversion = 50;
constexpr double kFoldedBucket = 28;
constexpr double kSortedEntry = 0.8;  // In G1; a product in G2 takes three times as long.
constexpr double kLaunches = 4e6;     // What one list costs however short it is. Likewise.

double cost_of(const MsmProblem& problem, const MsmPlan& plan) {
  const double scale = problem.in_g2 ? 1.0 / 3 : 1;
  const size_t scalars = std::min(plan.slice, problem.longest_slice);
  const uint32_t together = plan.windows_per_list(scalars);
  const size_t entries = scalars * together;
  const size_t buckets = size_t{plan.windows.buckets()} * together / plan.windows.count;
  const double list = plan.adder.cost(entries, buckets, plan.adder.levels_for(entries, buckets)) +
                      scale * (kSortedEntry * static_cast<double>(entries) + kLaunches);
  const double lists =
      static_cast<double>(problem.scalars * plan.windows.count) / static_cast<double>(entries);
  return list * lists + kFoldedBucket * plan.windows.buckets();
}

// `shrink` halves the lists and the slices, and `shrink_pairs` the room for affine sums.
MsmPlan candidate(const MsmProblem& problem, uint32_t windows, uint32_t shrink,
                  uint32_t shrink_pairs) {
  const size_t scalars = std::max<size_t>(1, std::min(problem.scalars, problem.longest_slice));
  const size_t shared =
      std::min(std::max(scalars * windows, problem.bit_entries), kLongestSharedList);
  MsmPlan plan{.windows = {windows}, .batch = problem.batch};
  plan.adder.entries = divide_up(std::max(scalars, shared), size_t{1} << shrink);
  plan.slice = divide_up(scalars, divide_up(scalars, plan.adder.entries));
  plan.adder.buckets = std::max<size_t>(plan.windows.buckets(), problem.bit_buckets);
  plan.adder.threads = size_t{problem.multiprocessors} * (problem.in_g2 ? 256 : 512);
  plan.adder.pairs =
      std::min(plan.adder.entries * 5 / 8, plan.adder.threads * kPairsAThread) >> shrink_pairs;
  return plan;
}

}  // namespace

double AdderPlan::cost(size_t count, size_t bucket_count, uint32_t halvings) const {
  const auto group = static_cast<double>(1U << halvings);
  const auto used = static_cast<double>(std::min(count, bucket_count));
  const double padded = static_cast<double>(count) + used * (group - 1) / 2;
  if (halvings == 0) return padded * kMixedAddition;
  const double chunks = std::max(1.0, padded / 2 / static_cast<double>(pairs));
  return padded * ((1 - 1 / group) * kAffineAddition + kMixedAddition / group) +
         chunks * halvings * kInversion * static_cast<double>(threads);
}

uint32_t AdderPlan::levels_for(size_t count, size_t bucket_count) const {
  if (levels) return *levels;
  uint32_t best = 0;
  for (uint32_t next = 1; next <= kMostLevels && (pairs >> next) > 0; ++next) {
    if (cost(count, bucket_count, next) < cost(count, bucket_count, best)) best = next;
  }
  return best;
}

uint32_t MsmPlan::windows_per_list(size_t scalars) const {
  const size_t most = std::clamp<size_t>(adder.entries / scalars, 1, windows.count);
  return divide_up(windows.count, divide_up(windows.count, most));
}

MsmPlan plan_msm(const MsmProblem& problem, size_t memory,
                 const std::function<size_t(const MsmPlan&)>& bytes_of) {
  std::optional<MsmPlan> best;
  double best_cost = 0;
  for (uint32_t windows = 11; windows <= 64; ++windows) {
    for (uint32_t shrink = 0; shrink < 12; ++shrink) {
      for (const uint32_t shrink_pairs : {0, 1, 2, 3, 31}) {
        const MsmPlan plan = candidate(problem, windows, shrink, shrink_pairs);
        const double cost = cost_of(problem, plan);
        if ((best && cost >= best_cost) || bytes_of(plan) > memory) continue;
        best = plan;
        best_cost = cost;
      }
    }
  }
  if (!best) fail(ErrorCode::kOutOfMemory, "an MSM cannot work in ", format_bytes(memory));
  return *best;
}

}  // namespace cuzk::gpu
