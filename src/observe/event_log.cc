#include "observe/event_log.h"

#include <iomanip>

#include "base/log.h"
#include "base/quote.h"
#include "observe/history/job_record.h"

namespace cuzk {
namespace {

constexpr size_t kMostFaultsLogged = 20;

// Gives a field of a text line, such as " read_ms=12.5".
std::string time_field(std::string_view name, Milliseconds time) {
  return concat(' ', name, "_ms=", std::fixed, std::setprecision(1), time.count());
}

template <size_t Count>
std::string time_fields(const std::array<const char*, Count>& names,
                        const std::array<Milliseconds, Count>& times) {
  std::string fields;
  for (size_t i = 0; i < Count; ++i) fields += time_field(names[i], times[i]);
  return fields;
}

void write(const JobAccepted& event) {
  LogFields fields;
  fields.add_number("job", event.id);
  fields.add_text("request_id", event.origin.name);
  fields.add_text("proof_kind", api_name_of(event.kind));
  const std::string line = concat("job ", event.id, " accepted: kind=", name_of(event.kind),
                                  " priority=", kPriorityNames[static_cast<size_t>(event.priority)],
                                  " request_id=", quote(event.origin.name),
                                  event.origin.is_repeat ? " repeat=true" : "");
  write_log_line(LogLevel::kInfo, line, fields);
}

void write(const JobRead& /*event*/) {}

void write(const JobNoted& event) { log_at(LogLevel::kInfo, "job ", event.id, ": ", event.note); }

void write(const StageStarted& /*event*/) {}

void write(const StageFinished& event) {
  log_at(LogLevel::kDebug, "job ", event.id, ":",
         event.partition ? concat(" partition=", *event.partition) : "",
         time_field(kJobStageNames[static_cast<size_t>(event.stage)], event.time));
}

void write(const TaskReturned& /*event*/) {}

void write(const PartitionRedone& event) {
  log_at(LogLevel::kError, "job ", event.id, ": the proof of partition ", event.partition,
         " does not verify; doing it again");
}

LogFields fields_of(const JobFinished& event, const std::string& request_file) {
  const JobResult& result = event.result;
  LogFields fields;
  fields.add_number("job", result.id);
  fields.add_text("request_id", event.origin.name);
  fields.add_text("proof_kind", api_name_of(result.kind));
  fields.add_text("outcome", outcome_of(result));
  if (result.circuit) fields.add_text("circuit_id", name_of(*result.circuit));
  if (event.origin.miner) fields.add_number("miner", *event.origin.miner);
  if (const auto sector = only_sector(event.origin.sectors, result.faulty_sectors))
    fields.add_number("sector", *sector);
  if (result.error) fields.add_text("error", result.error->what());
  if (!request_file.empty()) fields.add_text("request_file", request_file);
  for (const auto& [name, ms] : times_ms_of(result)) fields.add_number(name + "_ms", ms);
  fields.add_number("link_bytes", result.times.backend.link_bytes);
  return fields;
}

void write(const JobFinished& event, const std::string& request_file) {
  const JobResult& result = event.result;
  const JobOrigin& origin = event.origin;
  std::string line = concat("job ", result.id, ' ', outcome_of(result), ':',
                            result.circuit ? " circuit=" + name_of(*result.circuit) : "",
                            time_field("total", result.times.total));
  LogLevel level = LogLevel::kInfo;
  if (!result.error) {
    line += time_fields(kJobStageNames, result.times.by_stage) +
            time_fields(kStageNames, result.times.backend.by_stage) +
            concat(" link_bytes=", result.times.backend.link_bytes);
  } else if (result.is_cancelled()) {
    line += concat(": ", result.error->what());
    if (class_of(result.kind).has_deadline) level = LogLevel::kWarn;
  } else {
    level = result.error->code() == ErrorCode::kInvalidInput ? LogLevel::kWarn : LogLevel::kError;
    const std::optional<uint64_t> sector = only_sector(origin.sectors, result.faulty_sectors);
    line += concat(": ", result.error->what(), "; request_id=", quote(origin.name),
                   origin.miner ? concat(" miner=f0", *origin.miner) : "",
                   sector ? concat(" sector=", *sector) : "",
                   request_file.empty() ? "" : " request_file=" + request_file);
  }
  write_log_line(level, line, fields_of(event, request_file));
  // The error gives the cause of the first faulty sector.
  size_t count = 0;
  for (const auto& [sector, cause] : result.faulty_sectors) {
    if (count++ == 0) continue;
    log_at(count <= kMostFaultsLogged ? level : LogLevel::kDebug, "job ", result.id, ": in sector ",
           sector, ", ", cause);
  }
}

void write(const KeyLoaded& event) {
  log_at(event.published ? LogLevel::kInfo : LogLevel::kWarn, "key ", name_of(event.circuit),
         " loaded:", time_field("load", event.time), event.prepared ? " prepared" : "",
         event.published ? "" : " (a test key: the network rejects its proofs)");
}

void write(const PreparedKeyUnused& event) {
  log_at(event.is_missing ? LogLevel::kInfo : LogLevel::kWarn, "key ", name_of(event.circuit), ": ",
         event.reason,
         "; proving from the .params file alone. `cuzk keys prepare` makes it faster");
}

void write(const KeyEvicted& event) {
  log_at(LogLevel::kInfo, "key ", name_of(event.circuit), " unloaded");
}

void write(const KeyDownloading& event) {
  log_at(LogLevel::kWarn, "key ", name_of(event.circuit),
         " is still downloading: its jobs wait until its files are whole");
}

void write(const KeyNoted& event) {
  log_at(LogLevel::kWarn, "key ", name_of(event.circuit), ": ", event.note);
}

void write(const KeyRefused& event) {
  log_at(LogLevel::kWarn, "device ", event.device, " cannot load key ", name_of(event.circuit),
         ", whose jobs go to the other devices: ", event.why);
}

void write(const KeyWaitsForRoom& event) {
  log_at(LogLevel::kWarn, "key ", name_of(event.circuit), " waits for memory: ", event.why);
}

void write(const DeviceJoined& event) {
  log_at(LogLevel::kInfo, "device ", event.device, " is in service: ", event.name);
}

void write(const DeviceWaiting& event) {
  log_at(LogLevel::kWarn, "device ", event.device,
         " is full, and will be tried again: ", event.why);
}

void write(const Preloaded& /*event*/) {}

void write(const PreloadFailed& event) {
  log_at(LogLevel::kError, "cannot preload ", name_of(event.circuit), ": ", event.why);
}

void write(const DeviceLost& event) {
  log_at(LogLevel::kError, "device ", event.device, " has left service: ", event.why, "; ",
         event.devices_left, " left");
}

}  // namespace

void log_event(const Event& event, const std::string& request_file) {
  const auto write_one = [&]<class Kind>(const Kind& one) {
    if constexpr (std::is_same_v<Kind, JobFinished>) {
      write(one, request_file);
    } else {
      write(one);
    }
  };
  std::visit(write_one, event);
}

}  // namespace cuzk
