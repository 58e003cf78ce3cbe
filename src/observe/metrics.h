// Prometheus metrics, kept from the engine's events. docs/watching.md lists them.
#pragma once

#include "observe/snapshot.h"

namespace cuzk {

// Any number of threads may call it at once.
class Metrics {
 public:
  // Every kind is listed from the start, or Prometheus would not see its first failure as a rise.
  Metrics() {
    for (const ProofKind kind : kProofKinds) kinds_[kind] = {};
  }

  void record(const Event& event);
  // Gives the metrics in Prometheus's text format.
  std::string text(const Snapshot& now);

 private:
  static constexpr std::array kBounds = {0.01, 0.025, 0.05, 0.1,  0.25, 0.5,  1.0,
                                         2.5,  5.0,   10.0, 30.0, 60.0, 300.0};

  struct Histogram {
    void add(Milliseconds time);
    void write(std::ostream& out, std::string_view name, const std::string& labels) const;

    std::array<uint64_t, kBounds.size()> at_most{};
    uint64_t count = 0;
    double seconds = 0;
  };

  // The times are of completed proofs only.
  struct OfKind {
    Histogram total;
    std::map<std::string, Histogram> stages;
  };

  void write_kinds(std::ostream& out, const JobCounts& jobs) const;

  std::mutex mutex_;
  std::map<ProofKind, OfKind> kinds_;
  std::map<CircuitId, bool> preload_failed_;
  std::set<JobId> unfinished_repeats_;  // Nothing of a repeat may raise an alert.
  uint64_t repeats_ = 0;
  uint64_t redone_ = 0;
  uint64_t devices_lost_ = 0;
  uint64_t with_faulty_sectors_ = 0;
};

}  // namespace cuzk
