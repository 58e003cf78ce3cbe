#include "cuda/msm/tuner.h"

#include <algorithm>

namespace cuzk::gpu {

std::optional<size_t> Tuner::Shortlist::on_trial() const {
  const size_t run = runs % kRunsBetweenTrials;
  if (run == 0 || run > kTrialsOfAPlan * plans.size()) return std::nullopt;
  return (run - 1) % plans.size();
}

void Tuner::set_profile(const CardProfile& card) {
  card_ = card;
  shortlists_.clear();
}

Tuner::Trial Tuner::choose(const MsmProblem& problem, size_t memory, const BytesOfPlan& bytes_of) {
  // The arena's size changes as keys and other programs come and go, and each size has its lists.
  constexpr size_t kMostShortlists = 256;
  auto found = shortlists_.find({problem, memory});
  if (found == shortlists_.end()) {
    std::vector<MsmPlan> plans = rank_plans(problem, card_, memory, bytes_of);
    const double limit = kShortlistFactor * seconds_for(problem, plans[0], card_);
    std::erase_if(plans,
                  [&](const MsmPlan& plan) { return seconds_for(problem, plan, card_) > limit; });
    plans.resize(std::min(plans.size(), kLongestShortlist));
    if (shortlists_.size() == kMostShortlists) shortlists_.clear();
    const std::vector times(plans.size(), Milliseconds::max());
    found = shortlists_.insert({{problem, memory}, {std::move(plans), times}}).first;
  }
  const Shortlist& list = found->second;
  const size_t quickest = std::ranges::min_element(list.best_times) - list.best_times.begin();
  return {list.plans[list.on_trial().value_or(quickest)], problem, memory};
}

void Tuner::record(const Trial& trial, Milliseconds time) {
  const auto found = shortlists_.find({trial.problem, trial.memory});
  if (!tries_plans_ || found == shortlists_.end()) return;
  Shortlist& list = found->second;
  if (const std::optional<size_t> tried = list.on_trial()) {
    const bool is_first_of_round = list.runs % kRunsBetweenTrials <= list.plans.size();
    list.best_times[*tried] = is_first_of_round ? time : std::min(time, list.best_times[*tried]);
  }
  ++list.runs;
}

}  // namespace cuzk::gpu
