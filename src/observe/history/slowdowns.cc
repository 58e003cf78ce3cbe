#include "observe/history/slowdowns.h"

#include <algorithm>
#include <iomanip>
#include <utility>

namespace cuzk {
namespace {

using Proofs = std::deque<JobRecord>;

constexpr size_t kRecent = 10;
constexpr size_t kLeastEarlier = 20;
constexpr size_t kMostEarlier = 200;
constexpr double kLeastGrowth = 0.08;
constexpr double kLeastGrowthMs = 10;
constexpr double kStandardErrors = 4.5;
// This many of the recent proofs must each be slower than nine in ten of the earlier ones. That
// guards against times with two peaks, whose median can jump from one to the other by chance.
constexpr ptrdiff_t kLeastSlowProofs = 9;
constexpr double kSecondsUntilAccepted = 86400;

double quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + static_cast<ptrdiff_t>(share * values.size());
  std::ranges::nth_element(values, place);
  return *place;
}

double time_of(const JobRecord& proof, const std::string& stage) {
  const auto found = proof.times_ms.find(stage);
  return found == proof.times_ms.end() ? 0 : found->second;
}

// Jobs that share the cores and the card take longer for it, so a proof is compared only with
// proofs that had company if it had, and had none if it had none.
std::vector<double> times_of(const Proofs& proofs, const std::string& stage, bool had_company) {
  std::vector<double> times;
  for (const JobRecord& proof : proofs) {
    if (proof.had_company == had_company) times.push_back(time_of(proof, stage));
  }
  return times;
}

// The logarithm of each proof's time over the usual one. A proof is left out if there are too few
// earlier ones to compare it with.
std::vector<double> log_ratios(const Proofs& proofs, const Proofs& earlier) {
  std::vector<double> ratios;
  for (const bool had_company : {false, true}) {
    const std::vector<double> peers = times_of(earlier, "work", had_company);
    if (peers.size() < kLeastEarlier) continue;
    const double usual = std::max(quantile(peers, 0.5), 1.0);
    for (const double time : times_of(proofs, "work", had_company)) {
      ratios.push_back(std::log(std::max(time, 1.0) / usual));
    }
  }
  return ratios;
}

// For normal noise, the deviation is 1.48 times the median distance from the median, and a median
// varies 1.25 times as much as a mean.
double error_of_the_difference(std::vector<double> earlier) {
  for (double& ratio : earlier) ratio = std::abs(ratio);
  return 1.25 * 1.48 * quantile(earlier, 0.5) * std::sqrt(1.0 / kRecent + 1.0 / earlier.size());
}

// A task's time is divided into the backend's stages, where the backend measures those.
std::string stage_that_grew(const Proofs& earlier, const Proofs& recent) {
  const auto growth = [&](const char* stage) {
    std::vector<double> extras;
    for (const bool had_company : {false, true}) {
      const std::vector<double> peers = times_of(earlier, stage, had_company);
      if (peers.size() < kLeastEarlier) continue;
      const double usual = quantile(peers, 0.5);
      for (const double time : times_of(recent, stage, had_company)) extras.push_back(time - usual);
    }
    return quantile(extras, 0.5);
  };
  constexpr std::array kOwnStages = {"read", "witness", "quotient", "sums", "verify"};
  std::string stage = *std::ranges::max_element(kOwnStages, {}, growth);
  const char* part = *std::ranges::max_element(kStageNames, {}, growth);
  return (stage == "quotient" || stage == "sums") && growth(part) > 0 ? part : stage;
}

std::string commonest(const Proofs& proofs, const std::string& name) {
  std::map<std::string, size_t> counts;
  for (const JobRecord& proof : proofs) {
    ++counts[proof.conditions.contains(name) ? proof.conditions.at(name) : ""];
  }
  return std::ranges::max_element(counts, {}, [](const auto& pair) { return pair.second; })->first;
}

std::vector<std::string> changes_between(const Proofs& earlier, const Proofs& recent) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : recent.back().conditions) {
    const std::string before = commonest(earlier, name);
    const std::string now = commonest(recent, name);
    // A condition that only one side knows, such as a new build's new setting, has not changed.
    if (before == now || before.empty() || now.empty()) continue;
    changes.push_back(concat(name, " changed from ", before, " to ", now));
  }
  return changes;
}

}  // namespace

std::string Slowdown::text() const {
  std::string text = concat(std::lround(100 * growth), "% slower (", std::fixed,
                            std::setprecision(2), usual_ms * (1 + growth) / 1000, " s, was ",
                            usual_ms / 1000, " s); the stage ", stage, " grew most");
  for (const std::string& change : changes) text += "; " + change;
  return changes.empty() ? text + "; nothing that the daemon watches has changed" : text;
}

SlowdownDetector::News SlowdownDetector::add(JobRecord proof) {
  if (slowdown_ && proof.ended > slowdown_->since + kSecondsUntilAccepted) {
    slowdown_.reset();
    earlier_ = std::exchange(recent_, {});
    earlier_.push_back(std::move(proof));
    return News::kAccepted;
  }
  while (earlier_.size() > kMostEarlier) earlier_.pop_front();
  const std::vector<double> peers = times_of(earlier_, "work", proof.had_company);
  if (peers.size() < kLeastEarlier) {
    // Nothing can be said of this proof yet, so it helps to define what is usual.
    if (!slowdown_) earlier_.push_back(std::move(proof));
    return News::kNone;
  }
  recent_.push_back(std::move(proof));
  for (; recent_.size() > kRecent; recent_.pop_front()) {
    if (!slowdown_) earlier_.push_back(std::move(recent_.front()));
  }

  const std::vector<double> before = log_ratios(earlier_, earlier_);
  const std::vector<double> now = log_ratios(recent_, earlier_);
  if (now.size() < kLeastSlowProofs) return News::kNone;
  const double usual_ms = quantile(peers, 0.5);
  const double shift = quantile(now, 0.5);
  const double threshold =
      std::max({std::log1p(kLeastGrowth), std::log1p(kLeastGrowthMs / usual_ms),
                kStandardErrors * error_of_the_difference(before)});
  const double slow = quantile(before, 0.9);
  const auto slow_proofs = std::ranges::count_if(now, [&](double ratio) { return ratio > slow; });
  if (!slowdown_ && (shift <= threshold || slow_proofs < kLeastSlowProofs)) return News::kNone;
  if (shift < threshold / 2) {
    slowdown_.reset();
    return News::kRecovered;
  }
  const News news = slowdown_ ? News::kNone : News::kSlower;
  slowdown_ = {.growth = std::expm1(shift),
               .usual_ms = usual_ms,
               .since = slowdown_ ? slowdown_->since : recent_.back().ended,
               .stage = stage_that_grew(earlier_, recent_),
               .changes = changes_between(earlier_, recent_)};
  return news;
}

}  // namespace cuzk
