#include "observe/history/record_maker.h"

#include <absl/strings/str_join.h>
#include <sys/resource.h>

#include "engine/keys/key_label.h"

namespace cuzk {
namespace {

// A job that reads less than this from the disk loses no time to speak of.
constexpr uint64_t kLeastDiskBytes = 256 << 20;

}  // namespace

uint64_t bytes_read_from_disk() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return uint64_t{512} * usage.ru_inblock;
}

std::optional<JobRecord> RecordMaker::follow(const Event& event) {
  if (const auto* joined = std::get_if<DeviceJoined>(&event)) {
    device_names_[joined->device] = joined->name;
  }
  const auto* stage = std::get_if<StageStarted>(&event);
  if (stage != nullptr && stage->stage == JobStage::kWitness && !started_.contains(stage->id)) {
    const bool found_company = !started_.empty();
    started_[stage->id] = {{}, disk_bytes_(), ++starts_, found_company};
  }
  if (const auto* accepted = std::get_if<JobAccepted>(&event)) {
    ids_[accepted->id] = next_record_id();
    return tidied(record_of(accepted->id, accepted->kind, accepted->origin));
  }
  const auto* finished = std::get_if<JobFinished>(&event);
  return finished == nullptr ? std::nullopt : std::optional(tidied(finish(*finished)));
}

JobRecord RecordMaker::record_of(JobId job, ProofKind kind, const JobOrigin& origin) {
  return {.id = ids_[job],
          .ended = unix_time(),
          .number = job,
          .request_id = origin.name,
          .is_repeat = origin.is_repeat,
          .miner = origin.miner,
          .sectors = origin.sectors,
          .kind = kind,
          .outcome = outcomes::kUnfinished,
          .conditions = lasting};
}

JobRecord RecordMaker::finish(const JobFinished& event) {
  const JobResult& result = event.result;
  JobRecord record = record_of(result.id, result.kind, event.origin);
  ids_.erase(result.id);
  record.faults = result.faulty_sectors;
  record.circuit = result.circuit;
  record.outcome = outcome_of(result);
  record.times_ms = times_ms_of(result);
  if (result.error) record.error = result.error->what();
  if (const auto node = started_.extract(result.id)) {
    record.had_company = node.mapped().found_company || node.mapped().starts != starts_;
    record.conditions.merge(conditions_of(event, node.mapped()));
  }
  return record;
}

Conditions RecordMaker::conditions_of(const JobFinished& event, const Started& started) {
  std::set<size_t> devices;
  std::set<std::string> plans;
  for (const JobSpan& span : event.result.spans) {
    if (span.device) devices.insert(*span.device);
    if (!span.backend.plan.empty()) plans.insert(span.backend.plan);
  }
  Conditions conditions = cards_.conditions_during(started.stopwatch.elapsed(), devices);
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const size_t device : devices) names.push_back(concat(device, ": ", device_names_[device]));
  if (!names.empty()) conditions["card"] = absl::StrJoin(names, ", ");
  if (!plans.empty()) conditions["plan"] = absl::StrJoin(plans, ", ");
  if (!event.key) return conditions;

  const Residence& residence = event.key->residence;
  conditions["key_tier"] = name_of(residence.tier);
  conditions["key"] = concat(key_label(event.key->is_test_key, event.key->is_prepared), ", with ",
                             std::llround(residence.bytes / 0x1p30), " GiB on the devices");
  const bool read_much = disk_bytes_() - started.disk_bytes >= kLeastDiskBytes;
  conditions["key_read_from_disk"] = residence.tier == Tier::kCold && read_much ? "yes" : "no";
  return conditions;
}

}  // namespace cuzk
