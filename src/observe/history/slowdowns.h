// Notices when a circuit's proofs have become slower. docs/slowdowns.md gives the rule.
#pragma once

#include <deque>

#include "observe/history/job_record.h"

namespace cuzk {

struct Slowdown {
  // Such as "15% slower (3.4 s, was 3.0 s); the stage ntt grew most; build changed from a to b".
  std::string text() const;

  double growth = 0;  // 0.15 stands for 15% more time.
  double usual_ms = 0;
  double since = 0;  // When it was noticed, in seconds since 1970.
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

 private:
  std::deque<JobRecord> earlier_;  // It stands still during a slowdown.
  std::deque<JobRecord> recent_;
  std::optional<Slowdown> slowdown_;
};

}  // namespace cuzk
