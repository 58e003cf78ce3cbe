#include "observe/history/job_record.h"

#include <algorithm>
#include <atomic>

namespace cuzk {

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

uint64_t next_record_id() {
  static std::atomic<uint64_t> latest = 0;
  const auto now = static_cast<uint64_t>(1e6 * unix_time());
  uint64_t before = latest;
  while (!latest.compare_exchange_weak(before, std::max(before + 1, now))) {
  }
  return std::max(before + 1, now);
}

JobRecord tidied(JobRecord record) {
  constexpr size_t kLongestId = 256;
  constexpr size_t kLongestCause = 1000;
  record.sector = only_sector(record.sectors, record.faults);
  record.request_id = record.request_id.substr(0, kLongestId);
  record.error = record.error.substr(0, kLongestCause);
  for (auto& [sector, cause] : record.faults) cause = cause.substr(0, kLongestCause);
  return record;
}

std::optional<uint64_t> only_sector(const std::vector<uint64_t>& sectors,
                                    const SectorFaults& faults) {
  if (faults.size() == 1) return faults.begin()->first;
  return sectors.size() == 1 ? std::optional(sectors[0]) : std::nullopt;
}

const char* outcome_of(const JobResult& result) {
  if (!result.error) return outcomes::kCompleted;
  return result.is_cancelled() ? outcomes::kCancelled : outcomes::kFailed;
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
