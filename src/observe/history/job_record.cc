#include "observe/history/job_record.h"

#include <algorithm>

namespace cuzk {

std::optional<uint64_t> only_sector(const std::vector<uint64_t>& sectors,
                                    const SectorFaults& faults) {
  if (faults.size() == 1) return faults.begin()->first;
  return sectors.size() == 1 ? std::optional(sectors[0]) : std::nullopt;
}

const char* outcome_of(const JobResult& result) {
  if (!result.error) return "completed";
  return result.is_cancelled() ? "cancelled" : "failed";
}

std::map<std::string, double> times_ms_of(const JobResult& result) {
  std::map<std::string, double> times = {{"total", result.times.total.count()},
                                         {"work", work_time(result.spans).count()}};
  for (size_t i = 0; i < kJobStageNames.size(); ++i) {
    times[kJobStageNames[i]] = result.times.by_stage[i].count();
  }
  for (size_t i = 0; i < kStageNames.size(); ++i) {
    times[kStageNames[i]] = result.times.backend.by_stage[i].count();
  }
  return times;
}

Milliseconds work_time(std::vector<JobSpan> spans) {
  std::ranges::sort(spans, {}, &JobSpan::start);
  Milliseconds sum{};
  Milliseconds covered_until{};
  for (const JobSpan& span : spans) {
    const Milliseconds end = span.start + span.time;
    if (span.stage == JobStage::kKey || span.stage == JobStage::kQueue || end <= covered_until) {
      continue;
    }
    sum += end - std::max(span.start, covered_until);
    covered_until = end;
  }
  return sum;
}

}  // namespace cuzk
