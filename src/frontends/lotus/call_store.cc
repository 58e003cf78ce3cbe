// A call's record is a JSON object with these fields. A call whose record is damaged or unreadable
// is proved anew, and one of a later version is logged and left alone.
//
//   version         2. Version 1 lacks the two checksums, and is still read.
//   miner           The miner's URL. If that is no longer listed, the result goes to the miner with
//                   the same actor id, or is kept until one is listed.
//   seal_type       The sector's seal type.
//   received_ms     When the call came, counted from 1970.
//   input_bytes     The input's length.
//   crashes         How often the daemon had died while reading or proving it. A call that only
//                   waited is not blamed, and after one crash a call is proved alone.
//   proof, error    The result as Lotus takes it. Both are null until there is one.
//   input_checksum  SHA-256, chained over each MiB of the input.
//   checksum        SHA-256 of the call's name and the other fields.
#include "frontends/lotus/call_store.h"

#include <algorithm>

#include "base/hash.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/state_folder.h"

namespace cuzk::lotus {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecord = ".json";
constexpr std::string_view kInput = ".input";
constexpr std::string_view kInUse = "in-use";

std::string stem_of(const CallId& id) {
  return concat(name_of(id.kind), '-', id.sector.miner, '-', id.sector.number, '-', id.uuid);
}

// Gives nothing for a file that is not one of ours.
std::optional<CallId> id_of(const fs::path& path) {
  const std::string name = path.filename();
  const std::string stem = name.substr(0, name.find('.'));
  std::istringstream parts(stem.substr(stem.find('-') + 1));
  CallId id{.kind = stem.starts_with("snap") ? ProofKind::kSnap : ProofKind::kPorep};
  char dash = 0;
  parts >> id.sector.miner >> dash >> id.sector.number >> dash >> id.uuid;
  const bool is_uuid = id.uuid.size() == kNilUuid.size() &&
                       id.uuid.find_first_not_of("0123456789abcdef-") == std::string::npos;
  return is_uuid && stem_of(id) == stem ? std::optional(id) : std::nullopt;
}

std::optional<uint64_t> number_if_any(const std::optional<JsonValue>& json) {
  return json ? std::optional(json->integer()) : std::nullopt;
}

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

void create_quietly(const fs::path& path) try {
  File::open_or_create(path);
} catch (const Error& error) {
  log_at(LogLevel::kWarn, error.what());
}

// A link to nowhere counts, and so does whatever the disk cannot tell of.
bool may_exist(const fs::path& path) {
  std::error_code ignored;
  return symlink_status(path, ignored).type() != fs::file_type::not_found;
}

std::string record_json(const StoredCall& call, const std::optional<std::string>& checksum) {
  const CallResult result = call.result.value_or(CallResult());
  return json_object("version", CallStore::kVersion, "miner", call.miner_url, "seal_type",
                     call.seal_type, "received_ms", call.received_ms, "input_bytes",
                     call.input_bytes, "input_checksum", call.input_checksum, "crashes",
                     call.crashes, "proof", RawJson{proof_json(result)}, "error",
                     RawJson{error_json(result)}, "checksum", checksum);
}

// It covers the name too, so that no call is given another's result.
std::string checksum_of(const StoredCall& call) {
  return to_hex(sha256({as_bytes(stem_of(call.id)), as_bytes(record_json(call, std::nullopt))}));
}

StoredCall read_fields(const JsonValue& json, const CallId& id) {
  StoredCall call{.id = id,
                  .miner_url = std::string(json["miner"].string()),
                  .seal_type = number_if_any(json.find("seal_type")),
                  .received_ms = json["received_ms"].integer(),
                  .input_bytes = number_if_any(json.find("input_bytes")),
                  .crashes = json["crashes"].integer()};
  if (const auto sum = json.find("input_checksum")) call.input_checksum = sum->string();
  if (const std::optional<JsonValue> error = json.find("error")) {
    call.result = CallResult{
        .error = CallError{(*error)["Code"].integer(), std::string((*error)["Message"].string())}};
  } else if (const std::optional<JsonValue> proof = json.find("proof")) {
    call.result = CallResult{read_bytes(*proof)};
  }
  return call;
}

}  // namespace

void InputChecksum::add(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    value_ = sha256({value_, as_bytes(bytes.substr(at, kPieceBytes))});
  }
}

CallResult lost_input() {
  return failed_call(CallError::kWorkerRestarted,
                     "its input is gone from cuzk's daemon.state_dir, or was damaged there");
}

// The version's own digit may be what is damaged, so a checksum that fits overrules it.
bool read_record(std::string_view text, StoredCall& call) {
  const JsonDocument document(text, "record", nullptr);
  const JsonValue json = document.root();
  const uint64_t version = json["version"].integer();
  try {
    StoredCall read = read_fields(json, call.id);
    if (version != 1 || json.find("checksum")) {
      if (json["checksum"].string() != checksum_of(read)) refuse("its checksum does not fit");
    }
    call = std::move(read);
    return true;
  } catch (const Error&) {
    if (version > CallStore::kVersion) return false;
    throw;
  }
}

fs::path CallStore::path_of(const CallId& id, std::string_view extension) const {
  return folder_ / concat(stem_of(id), extension);
}

fs::path CallStore::running_mark(const CallId& id, uint64_t crash) const {
  return path_of(id, concat(".running-", crash));
}

std::vector<StoredCall> CallStore::recover() const try {
  std::vector<StoredCall> calls;
  const std::vector<fs::path> paths(fs::directory_iterator(created_folder(folder_)),
                                    fs::directory_iterator{});
  for (const fs::path& path : paths) {
    const std::optional<CallId> id = id_of(path);
    if (!id) continue;
    const fs::path record = path_of(*id, kRecord);
    // A call without a record was never answered or has been returned, so no miner waits for it.
    if (path.extension() == ".new" || !may_exist(record)) remove_quietly(path);
    if (path != record) continue;
    if (std::optional<StoredCall> call = read_call(*id)) calls.push_back(std::move(*call));
  }
  std::ranges::sort(calls, {}, &StoredCall::received_ms);
  return calls;
} catch (const fs::filesystem_error& error) {
  fail(ErrorCode::kIo, "cannot read ", folder_.string(), ": ", error.code().message());
}

std::optional<StoredCall> CallStore::read_call(const CallId& id) const {
  const fs::path path = path_of(id, kRecord);
  StoredCall call{id};
  try {
    if (!read_record(read_file(path), call)) {
      log_at(LogLevel::kError, path.string(),
             " was written by a later release of cuzk, and is left for that release to finish");
      return std::nullopt;
    }
  } catch (const Error& error) {
    log_at(LogLevel::kWarn, path.string(), " is damaged, so its call starts anew: ", error.what());
  }
  for (uint64_t crash = call.crashes + 1; crash <= StoredCall::kMostCrashes; ++crash) {
    if (may_exist(running_mark(id, crash))) call.crashes = crash;
  }
  return call;
}

// Only a running daemon writes, so a folder that it has to make again is in use.
void CallStore::restore_folder() const {
  const bool was_gone = !may_exist(folder_);
  created_folder(folder_);
  if (was_gone) begin_use();
}

File CallStore::create_input(const CallId& id) const {
  restore_folder();
  return File::create(path_of(id, kInput));
}

void CallStore::replace_input(const CallId& id, std::string_view input) const {
  replace_file_durably(path_of(id, kInput), input);
}

std::optional<std::string> CallStore::read_input(const StoredCall& call) const {
  const fs::path path = path_of(call.id, kInput);
  std::error_code unknown;
  const fs::file_type type = status(path, unknown).type();
  if (type != fs::file_type::regular && type != fs::file_type::none) return std::nullopt;
  std::string input = read_file(path);
  if (input.size() != call.input_bytes.value_or(input.size())) return std::nullopt;
  // Without a checksum, at least a block of zeros can be told from anything that a miner sends.
  bool is_whole = !call.input_checksum && input.find('\0') == std::string::npos;
  if (call.input_checksum) {
    InputChecksum checksum;
    checksum.add(input);
    is_whole = checksum.text() == *call.input_checksum;
  }
  return is_whole ? std::optional(std::move(input)) : std::nullopt;
}

void CallStore::save(const StoredCall& call) const {
  restore_folder();
  replace_file_durably(path_of(call.id, kRecord), record_json(call, checksum_of(call)) + '\n');
  if (call.result && call.result->error) remove_quietly(path_of(call.id, kInput));
}

void CallStore::mark_running(const StoredCall& call, bool is_running) const {
  const fs::path mark = running_mark(call.id, call.crashes + 1);
  is_running ? create_quietly(mark) : remove_quietly(mark);
}

void CallStore::remove(const CallId& id) const {
  for (const std::string_view extension : {kRecord, kInput}) remove_quietly(path_of(id, extension));
  for (uint64_t crash = 1; crash <= StoredCall::kMostCrashes; ++crash) {
    remove_quietly(running_mark(id, crash));
  }
}

bool CallStore::begin_use() const {
  if (may_exist(folder_ / kInUse)) return true;
  create_quietly(folder_ / kInUse);
  return false;
}

void CallStore::end_use() const { remove_quietly(folder_ / kInUse); }

}  // namespace cuzk::lotus
