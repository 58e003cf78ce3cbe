#include "cuda/msm/msm_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/bytes.h"
#include "base/error.h"
#include "base/range.h"
#include "math/eisenstein.h"

namespace cuzk::gpu {
namespace {

// What the kernels of one group do. Arithmetic is in products of Fp, counted from the kernels'
// instructions, so it holds for every card.
struct GroupCosts {
  double mixed_addition;  // Of a key's point to a bucket.
  double full_addition;   // Of two buckets.
  double visit;           // Turning a bucket by lambda, and reducing it to be stored.
  double conversion;      // What residues add to a visit. It is fitted to measured sums.
  double point_bytes;
  double bucket_bytes;
  double threads;         // The number that a multiprocessor runs at once.
  double ending_seconds;  // The last steps of the fold, and the host's work on its sums.
};
constexpr GroupCosts kG1Costs = {7.4, 11, 2.8, 4.2, 96, 144, 384, 1.1e-3};
constexpr GroupCosts kG2Costs = {28.5, 44, 5, 0, 192, 384, 256, 3.4e-3};

constexpr double kRecodingADigit = 0.14;
constexpr double kSortingAnEntry = 0.15;
// An entry is written once as a digit, and then counted and moved by each of three levels.
constexpr double kSortedEntryBytes = 60;
// A key is counted, summed, ranked and ordered.
constexpr double kSortedKeyBytes = 52;
// The launches and waits that even the shortest list needs. They are the driver's time.
constexpr double kListSeconds = 250e-6;

// The sort takes keys of up to 27 bits.
constexpr size_t kMostKeys = size_t{1} << 27;
// A longer list gains nothing from being shared by several windows, or by more of the bit sums.
constexpr size_t kLongestSharedList = size_t{1} << 26;

double buckets_of(uint32_t windows) { return EisensteinBase(windows).kite().count(); }
double slices_of(const MsmProblem& problem, const MsmPlan& plan) {
  return static_cast<double>(divide_up(std::max<size_t>(problem.scalars, 1), plan.slice));
}

// Every way to cut the problem into slices and lists, for one number of windows.
std::vector<MsmPlan> candidates(const MsmProblem& problem, uint32_t windows) {
  const size_t longest = std::clamp<size_t>(problem.scalars, 1, problem.longest_slice);
  std::vector<MsmPlan> plans;
  // Twice any number of cuts is tried too, so halving the longest slice never adds a candidate.
  const auto after = [](size_t cuts) { return cuts + divide_up(std::bit_floor(cuts), 4); };
  for (size_t cuts = 1; cuts <= std::min<size_t>(longest, 4096); cuts = after(cuts)) {
    const size_t slice = divide_up(longest, cuts);
    for (const uint32_t lists : {1U, 2U, 3U, 4U, 6U, windows}) {
      const auto together = static_cast<uint32_t>(divide_up(windows, lists));
      if (together > 1 && (slice * together > kLongestSharedList ||
                           3 * buckets_of(windows) * together > kMostKeys)) {
        continue;
      }
      const size_t bit_entries = std::min(problem.bit_entries, kLongestSharedList / 2) / cuts;
      plans.push_back({windows, together, slice, problem.batch, bit_entries, problem.bit_buckets,
                       problem.arithmetic});
    }
  }
  return plans;
}

}  // namespace

MsmWork work_of(const MsmProblem& problem, const MsmPlan& plan) {
  const GroupCosts& group = problem.in_g2 ? kG2Costs : kG1Costs;
  const auto windows = static_cast<double>(plan.windows * problem.batch);
  const double digits = static_cast<double>(problem.scalars) * windows;
  const double additions = digits * problem.density;
  const double buckets = buckets_of(plan.windows) * windows;
  // A bucket's first point is only copied, and an empty bucket costs no arithmetic.
  const double used = buckets * -std::expm1(-additions / buckets);
  const double keys = 3 * buckets * slices_of(problem, plan);
  const double visit =
      group.visit + (plan.arithmetic == Arithmetic::kResidues ? group.conversion : 0);
  const double adding = (additions - used) * group.mixed_addition;
  return {
      .additions = additions,
      .adding_products = adding,
      .products = adding + keys * visit + 2 * std::min(buckets, 2 * used) * group.full_addition +
                  digits * kRecodingADigit + additions * kSortingAnEntry,
      .streamed_bytes = additions * kSortedEntryBytes + (digits - additions) * 12 +
                        keys * kSortedKeyBytes + 3 * buckets * group.bucket_bytes,
      .scattered_bytes = additions * group.point_bytes + 2 * keys * group.bucket_bytes,
  };
}

double seconds_for(const MsmProblem& problem, const MsmPlan& plan, const CardProfile& card) {
  const GroupCosts& group = problem.in_g2 ? kG2Costs : kG1Costs;
  const MsmWork work = work_of(problem, plan);
  const double lists = slices_of(problem, plan) * static_cast<double>(problem.batch) *
                       static_cast<double>(divide_up(plan.windows, plan.windows_per_list));
  // A kernel ends with a part of a wave, during which some of the card is idle.
  const double waves =
      buckets_of(plan.windows) * plan.windows_per_list / (group.threads * card.multiprocessors);
  const double busy = std::min(waves / (waves + 0.25), 1.0);
  const double gain = plan.arithmetic == Arithmetic::kResidues
                          ? std::max(card.residue_gain(problem.in_g2), 1.0)
                          : 1;
  const double products = work.products - work.adding_products * (1 - 1 / gain);
  const double multiplying = products / card.products / busy;
  const double sorting = work.streamed_bytes / card.streamed_bytes * 2 + lists * kListSeconds;
  const double moving =
      work.streamed_bytes / card.streamed_bytes + work.scattered_bytes / card.scattered_bytes;
  const double exposed = sorts_beside(problem.in_g2, plan.arithmetic) ? sorting / lists : sorting;
  return std::max({multiplying + exposed, moving, sorting}) + lists * 40e-6 + group.ending_seconds;
}

size_t cheap_to_stream(MsmProblem problem, const CardProfile& card) {
  problem.arithmetic = card.arithmetic(problem.in_g2);
  const auto takes_nothing = [](const MsmPlan& /*plan*/) { return size_t{0}; };
  const MsmPlan plan = rank_plans(problem, card, 0, takes_nothing)[0];
  return static_cast<size_t>(seconds_for(problem, plan, card) / 2 * card.link_bytes);
}

std::vector<MsmPlan> rank_plans(const MsmProblem& problem, const CardProfile& card, size_t memory,
                                const BytesOfPlan& bytes_of) {
  std::vector<std::pair<double, MsmPlan>> timed;
  for (uint32_t windows = EisensteinBase::kFewestDigits; windows <= EisensteinBase::kMostDigits;
       ++windows) {
    std::optional<std::pair<double, MsmPlan>> best;
    for (const MsmPlan& plan : candidates(problem, windows)) {
      const double seconds = seconds_for(problem, plan, card);
      if ((!best || seconds < best->first) && bytes_of(plan) <= memory) best = {seconds, plan};
    }
    if (best) timed.push_back(*best);
  }
  if (timed.empty()) fail(ErrorCode::kOutOfMemory, "an MSM cannot work in ", format_bytes(memory));
  std::ranges::sort(timed, {}, &std::pair<double, MsmPlan>::first);
  std::vector<MsmPlan> plans(timed.size());
  std::ranges::transform(timed, plans.begin(), &std::pair<double, MsmPlan>::second);
  return plans;
}

}  // namespace cuzk::gpu
