// Each proof's `work` time is compared with those of earlier proofs of its circuit, and adds to a
// sum of evidence or takes from it, as in a CUSUM test. It adds if its time was rare among the
// earlier proofs while a time 15% shorter, or shorter still, was common. So times with two usual
// peaks raise no alarm, and a slowdown that is hard to see is named late instead of being missed.
//
// A slowdown begins when the latest proofs have grown enough and the sum has reached its limit. It
// ends when the sum has fallen to zero, which takes at least five usual proofs. The earlier proofs
// follow a slow creep, so that is seldom noticed.
//
// slowdowns_test.cc simulates a machine, and counts how soon a slowdown of 15% is named. In 200
// histories with 3% of noise, each was named within 10 proofs, with no false alarm. With 10% of
// noise, 120 were named within 20 proofs and all within 100, with 2 false alarms.
#include "observe/history/slowdowns.h"

#include <algorithm>
#include <iomanip>
#include <utility>

namespace cuzk {
namespace {

using Proofs = std::deque<JobRecord>;

constexpr size_t kMostRecent = 50;
constexpr size_t kLeastEarlier = 20;
constexpr size_t kMostEarlier = 200;
constexpr double kLeastGrowth = 0.08;
constexpr double kLeastGrowthMs = 10;
constexpr double kSecondsUntilAccepted = 86400;

// The evidence is weighed for a slowdown of this size, and larger ones give at least some too.
constexpr double kSoughtFactor = 1.15;
// Two times are alike if they differ by less than this factor.
constexpr double kAlikeFactor = 1.03;
// One proof's evidence is bounded, so it takes at least seven slow proofs to have enough.
constexpr double kMostEvidenceFor = 2;
constexpr double kMostEvidenceAgainst = 3;
constexpr double kEnoughEvidence = 14;
// Half of that is enough if this many of the latest proofs each took longer than 90% of the earlier
// ones. That is the quicker test where the times have one narrow peak.
constexpr size_t kEnoughSlowProofs = 9;

double quantile(const std::vector<double>& sorted, double share) {
  return sorted[static_cast<size_t>(share * sorted.size())];
}

double time_of(const JobRecord& proof, const std::string& stage) {
  const auto found = proof.times_ms.find(stage);
  return found == proof.times_ms.end() ? 0 : found->second;
}

// Jobs that share the cores and the card take longer for it, so a proof is compared only with
// proofs that had company if it had, and had none if it had none. The times are returned sorted.
std::vector<double> times_of(const Proofs& proofs, const std::string& stage, bool had_company) {
  std::vector<double> times;
  for (const JobRecord& proof : proofs) {
    if (proof.had_company == had_company) times.push_back(time_of(proof, stage));
  }
  std::ranges::sort(times);
  return times;
}

// The larger group gives way, so that a long busy spell does not displace all the proofs that ran
// alone, nor a long quiet one all those that had company.
void forget_the_oldest(Proofs& earlier) {
  while (earlier.size() > kMostEarlier) {
    const size_t with_company = std::ranges::count(earlier, true, &JobRecord::had_company);
    const bool larger_group = 2 * with_company > earlier.size();
    earlier.erase(std::ranges::find(earlier, larger_group, &JobRecord::had_company));
  }
}

// Returns the logarithm of how much likelier `time` is after a slowdown than without one. Both
// likelihoods are counts of earlier times, so nothing is assumed about how those are distributed.
double evidence_of(double time, const std::vector<double>& earlier) {
  const auto count_like = [&](double wanted) -> double {
    return std::ranges::upper_bound(earlier, wanted * kAlikeFactor) -
           std::ranges::lower_bound(earlier, wanted / kAlikeFactor);
  };
  const double before = time / kSoughtFactor;
  double if_slower = count_like(before);
  // A larger slowdown could have come from any shorter time. That counts half, or else every proof
  // in the slower of two usual peaks would add evidence.
  for (int tenth = 1; tenth < 10; ++tenth) {
    const double shorter = std::min(before, quantile(earlier, tenth / 10.0));
    if_slower = std::max(if_slower, count_like(shorter) / 2);
  }
  return std::clamp(std::log((if_slower + 1) / (count_like(time) + 1)), -kMostEvidenceAgainst,
                    kMostEvidenceFor);
}

// Compares each latest proof with the earlier one of the same rank, and returns the median of
// compare(its time, that time). Unlike the median time, this does not jump between two peaks.
template <class Compare>
double typical_change(const Proofs& earlier, const Proofs& latest, const std::string& stage,
                      Compare compare) {
  std::vector<double> changes;
  for (const bool had_company : {false, true}) {
    const std::vector<double> peers = times_of(earlier, stage, had_company);
    if (peers.size() < kLeastEarlier) continue;
    const std::vector<double> times = times_of(latest, stage, had_company);
    for (size_t i = 0; i < times.size(); ++i) {
      changes.push_back(compare(times[i], quantile(peers, (i + 0.5) / times.size())));
    }
  }
  std::ranges::sort(changes);
  return quantile(changes, 0.5);
}

double growth_of(const Proofs& earlier, const Proofs& latest) {
  return typical_change(earlier, latest, "work",
                        [](double now, double before) { return now / std::max(before, 1.0) - 1; });
}

// A task's time is divided into the backend's stages, where the backend measures those.
std::string stage_that_grew(const Proofs& earlier, const Proofs& latest) {
  const auto growth = [&](const char* stage) {
    return typical_change(earlier, latest, stage, std::minus());
  };
  constexpr std::array kOwnStages = {"read", "witness", "quotient", "sums", "verify"};
  std::string stage = *std::ranges::max_element(kOwnStages, {}, growth);
  const char* part = *std::ranges::max_element(kStageNames, {}, growth);
  return (stage == "quotient" || stage == "sums") && growth(part) > 0 ? part : stage;
}

std::string commonest(const auto& proofs, const std::string& name) {
  std::map<std::string, size_t> counts;
  for (const JobRecord& proof : proofs) {
    ++counts[proof.conditions.contains(name) ? proof.conditions.at(name) : ""];
  }
  return std::ranges::max_element(counts, {}, [](const auto& pair) { return pair.second; })->first;
}

std::vector<std::string> changes_between(const Proofs& earlier, const Proofs& recent) {
  // The other group's earlier proofs may be from long ago.
  std::vector<std::reference_wrapper<const JobRecord>> peers;
  for (const JobRecord& proof : earlier) {
    if (proof.had_company == recent.back().had_company) peers.emplace_back(proof);
  }
  std::vector<std::string> changes;
  for (const auto& [name, value] : recent.back().conditions) {
    const std::string before = commonest(peers, name);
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
                            std::setprecision(2), lately_ms() / 1000, " s, was ", usual_ms / 1000,
                            " s); the stage ", stage, " grew most");
  for (const std::string& change : changes) text += "; " + change;
  return changes.empty() ? text + "; nothing that the daemon watches has changed" : text;
}

bool Slowdown::has_become_usual(double now) const { return now > since + kSecondsUntilAccepted; }

SlowdownDetector::News SlowdownDetector::add(JobRecord proof) {
  if (slowdown_ && slowdown_->has_become_usual(proof.ended)) {
    evidence_ = 0;
    were_slow_.reset();
    slowdown_.reset();
    earlier_ = std::exchange(recent_, {});
    earlier_.push_back(std::move(proof));
    return News::kAccepted;
  }
  forget_the_oldest(earlier_);
  const std::vector<double> peers = times_of(earlier_, "work", proof.had_company);
  if (peers.size() < kLeastEarlier) {
    // Nothing can be said of this proof yet, so it helps to define what is usual.
    if (!slowdown_) earlier_.push_back(std::move(proof));
    return News::kNone;
  }
  evidence_ =
      std::clamp(evidence_ + evidence_of(time_of(proof, "work"), peers), 0.0, kEnoughEvidence);
  were_slow_ <<= 1;
  were_slow_[0] = time_of(proof, "work") > quantile(peers, 0.9);
  recent_.push_back(std::move(proof));
  if (slowdown_ && evidence_ == 0) {
    slowdown_.reset();
    recent_.clear();
    were_slow_.reset();
    return News::kRecovered;
  }
  // Proofs that may be part of a slowdown must not define what is usual.
  for (; recent_.size() > (evidence_ > 0 ? kMostRecent : kLatest); recent_.pop_front()) {
    if (!slowdown_) earlier_.push_back(std::move(recent_.front()));
  }
  const double needed = kEnoughEvidence / (were_slow_.count() >= kEnoughSlowProofs ? 2 : 1);
  return slowdown_ || evidence_ >= needed ? describe(quantile(peers, 0.5)) : News::kNone;
}

Proofs SlowdownDetector::latest() const {
  return {recent_.end() - std::min<ptrdiff_t>(std::ssize(recent_), kLatest), recent_.end()};
}

std::optional<Trend> SlowdownDetector::trend() const {
  if (slowdown_) return *slowdown_;
  if (recent_.empty()) return std::nullopt;
  const std::vector<double> peers = times_of(earlier_, "work", recent_.back().had_company);
  if (peers.size() < kLeastEarlier) return std::nullopt;
  return Trend{growth_of(earlier_, latest()), quantile(peers, 0.5)};
}

SlowdownDetector::News SlowdownDetector::describe(double usual_ms) {
  const Proofs proofs = latest();
  const double growth = growth_of(earlier_, proofs);
  // A slowdown that is ending keeps its last description until the evidence is gone.
  const double least =
      slowdown_ ? 0 : std::max(kLeastGrowth, kLeastGrowthMs / std::max(usual_ms, 1.0));
  if (growth <= least) return News::kNone;
  const News news = slowdown_ ? News::kNone : News::kSlower;
  if (!slowdown_) evidence_ = kEnoughEvidence;
  slowdown_ = Slowdown{{growth, usual_ms},
                       slowdown_ ? slowdown_->since : proofs.back().ended,
                       stage_that_grew(earlier_, proofs),
                       changes_between(earlier_, proofs)};
  return news;
}

}  // namespace cuzk
