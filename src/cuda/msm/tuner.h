// Chooses the plan of each MSM. The model shortlists the plans that it cannot tell apart, and the
// times of real tasks decide among them.
#pragma once

#include <map>
#include <optional>

#include "base/timer.h"
#include "cuda/msm/msm_plan.h"

namespace cuzk::gpu {

// One thread at a time may use it.
class Tuner {
 public:
  // A plan is on the shortlist if the model has it within this factor of the best.
  static constexpr double kShortlistFactor = 1.04;
  static constexpr size_t kLongestShortlist = 3;
  // A problem's first run is never a trial, because it also loads code and fills caches. Then each
  // plan runs this often, and is judged by its best time.
  static constexpr size_t kTrialsOfAPlan = 2;
  // The trials are repeated after this many runs, in case another program disturbed them.
  static constexpr size_t kRunsBetweenTrials = 200;

  struct Trial {
    MsmPlan plan;
    MsmProblem problem;
    size_t memory;
  };

  // It keeps to the model until `try_plans` is called.
  explicit Tuner(const CardProfile& card) : card_(card) {}

  const CardProfile& card() const { return card_; }
  void try_plans() { tries_plans_ = true; }
  // Forgets all shortlists and times.
  void set_profile(const CardProfile& card);

  // Fails with kOutOfMemory if no plan fits.
  Trial choose(const MsmProblem& problem, size_t memory, const BytesOfPlan& bytes_of);
  // Reports the time of a run that has finished. A run that fails is not reported.
  void record(const Trial& trial, Milliseconds time);

 private:
  struct Shortlist {
    std::vector<MsmPlan> plans;
    std::vector<Milliseconds> best_times;
    size_t runs = 0;

    // The plan that the next run tries, if it is a trial.
    std::optional<size_t> on_trial() const;
  };

  CardProfile card_;
  bool tries_plans_ = false;
  std::map<std::pair<MsmProblem, size_t>, Shortlist> shortlists_;
};

}  // namespace cuzk::gpu
