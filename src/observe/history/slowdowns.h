// Notices when a circuit's proofs have become slower. slowdowns.cc gives the rule.
#pragma once

#include <bitset>
#include <deque>

#include "observe/history/job_record.h"

namespace cuzk {

// Compares a circuit's latest proofs with its earlier ones.
struct Trend {
  double lately_ms() const { return usual_ms * (1 + growth); }

  double growth = 0;  // 0.15 stands for 15% more time.
  double usual_ms = 0;
};

struct Slowdown : Trend {
  // Returns a text such as "15% slower (3.45 s, was 3.00 s); the stage ntt grew most; ...".
  std::string text() const;
  // A slowdown counts as usual once it has lasted for a day. `now` is in seconds since 1970.
  bool has_become_usual(double now) const;

  double since = 0;  // It was noticed then, in seconds since 1970.
  std::string stage;
  std::vector<std::string> changes;
};

// It follows one circuit, and has neither a clock nor a thread.
class SlowdownDetector {
 public:
  enum class News : uint8_t { kNone, kSlower, kRecovered, kAccepted };

  // Takes the next completed proof. kAccepted means that a slowdown has lasted so long that its
  // times now count as the usual ones.
  News add(JobRecord proof);
  const std::optional<Slowdown>& slowdown() const { return slowdown_; }
  // During a slowdown it has that slowdown's figures. There is none until enough proofs have come.
  std::optional<Trend> trend() const;

 private:
  static constexpr size_t kLatest = 10;

  std::deque<JobRecord> latest() const;
  // Makes or renews `slowdown_` from the latest proofs, if those have grown enough.
  News describe(double usual_ms);

  std::deque<JobRecord> earlier_;  // It stands still during a slowdown.
  std::deque<JobRecord> recent_;
  double evidence_ = 0;             // This is the running sum of a CUSUM test.
  std::bitset<kLatest> were_slow_;  // It has a bit for each of the latest proofs.
  std::optional<Slowdown> slowdown_;
};

}  // namespace cuzk
