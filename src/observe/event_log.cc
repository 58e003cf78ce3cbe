#include "observe/event_log.h"

#include <iomanip>

#include "base/quote.h"
#include "observe/log.h"

namespace cuzk {
namespace {

// Such as " read_ms=12.5".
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
  log_at(LogLevel::kInfo, "job ", event.id, " accepted: kind=", name_of(event.kind),
         " priority=", kPriorityNames[static_cast<size_t>(event.priority)],
         " request_id=", quote(event.name));
}

void write(const JobRead& /*event*/) {}

// A proof that the chain would reject costs its owner as much as a failed one.
void write(const JobNoted& event) {
  const bool is_costly = event.note.find("would reject") != std::string::npos;
  log_at(is_costly ? LogLevel::kWarn : LogLevel::kInfo, "job ", event.id, ": ", event.note);
}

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

void write(const JobFinished& event) {
  const auto& [id, kind, circuit, proof, error, times, spans, faulty_sectors] = event.result;
  const std::string summary =
      (circuit ? " circuit=" + name_of(*circuit) : "") + time_field("total", times.total);
  if (!error) {
    log_at(LogLevel::kInfo, "job ", id, " completed:", summary,
           time_fields(kJobStageNames, times.by_stage),
           time_fields(kStageNames, times.backend.by_stage),
           " link_bytes=", times.backend.link_bytes);
  } else if (event.result.is_cancelled()) {
    log_at(class_of(kind).has_deadline ? LogLevel::kWarn : LogLevel::kInfo, "job ", id,
           " cancelled:", summary);
  } else {
    const LogLevel level =
        error->code() == ErrorCode::kInvalidInput ? LogLevel::kWarn : LogLevel::kError;
    log_at(level, "job ", id, " failed:", summary, ": ", error->what());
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

void log_event(const Event& event) {
  std::visit([](const auto& alternative) { write(alternative); }, event);
}

}  // namespace cuzk
