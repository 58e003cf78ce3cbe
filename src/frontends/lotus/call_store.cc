#include "frontends/lotus/call_store.h"

#include <algorithm>

#include "base/log.h"
#include "base/state_folder.h"

namespace cuzk::lotus {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecord = ".json";
constexpr std::string_view kInput = ".input";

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

std::string number_json(std::optional<uint64_t> number) {
  return number ? std::to_string(*number) : "null";
}

std::optional<uint64_t> number_if_any(const std::optional<JsonValue>& json) {
  return json ? std::optional(json->integer()) : std::nullopt;
}

void remove_quietly(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

}  // namespace

void read_record(std::string_view text, StoredCall& call) {
  const JsonDocument document(text, "record", nullptr);
  const JsonValue json = document.root();
  const uint64_t version = json["version"].integer();
  require(version <= CallStore::kVersion, ErrorCode::kIo, "it has version ", version,
          ", so a later release of cuzk wrote it; let that release finish its calls");
  StoredCall read{.id = call.id,
                  .miner_url = std::string(json["miner"].string()),
                  .seal_type = number_if_any(json.find("seal_type")),
                  .received_ms = json["received_ms"].integer(),
                  .input_bytes = number_if_any(json.find("input_bytes")),
                  .crashes = json["crashes"].integer()};
  if (const std::optional<JsonValue> error = json.find("error")) {
    read.result = CallResult{
        .error = CallError{(*error)["Code"].integer(), std::string((*error)["Message"].string())}};
  } else if (const std::optional<JsonValue> proof = json.find("proof")) {
    read.result = CallResult{read_bytes(*proof)};
  }
  call = std::move(read);
}

fs::path CallStore::path_of(const CallId& id, std::string_view extension) const {
  return folder_ / concat(stem_of(id), extension);
}

std::vector<StoredCall> CallStore::recover() const try {
  std::vector<StoredCall> calls;
  const std::vector<fs::path> paths(fs::directory_iterator(folder_), fs::directory_iterator{});
  for (const fs::path& path : paths) {
    const std::optional<CallId> id = id_of(path);
    if (!id) continue;
    const fs::path record = path_of(*id, kRecord);
    // An input without a record was never answered, so no miner waits for it.
    if (path.extension() == ".new" || (path.extension() == kInput && !exists(record))) {
      remove_quietly(path);
    }
    if (path != record) continue;
    const std::string text = read_file(path);
    try {
      read_record(text, calls.emplace_back(StoredCall{*id}));
    } catch (const Error& error) {
      require(error.code() != ErrorCode::kIo, ErrorCode::kIo, path.string(), ": ", error.what());
      log_at(LogLevel::kWarn, path.string(),
             " is damaged, so its call starts anew: ", error.what());
    }
  }
  std::ranges::sort(calls, {}, &StoredCall::received_ms);
  return calls;
} catch (const fs::filesystem_error& error) {
  fail(ErrorCode::kIo, "cannot read ", folder_.string(), ": ", error.code().message());
}

File CallStore::create_input(const CallId& id) const { return File::create(path_of(id, kInput)); }

std::string CallStore::read_input(const StoredCall& call) const {
  return read_file(path_of(call.id, kInput));
}

// If the disk cannot say, the input is not given up for lost.
bool CallStore::has_input(const StoredCall& call) const {
  std::error_code error;
  const uint64_t size = file_size(path_of(call.id, kInput), error);
  if (error) return error != std::errc::no_such_file_or_directory;
  return size == call.input_bytes.value_or(size);
}

void CallStore::save(const StoredCall& call) const {
  const CallResult result = call.result.value_or(CallResult());
  replace_file_durably(
      path_of(call.id, kRecord),
      concat(R"({"version":)", kVersion, R"(,"miner":)", json_string(call.miner_url),
             R"(,"seal_type":)", number_json(call.seal_type), R"(,"received_ms":)",
             call.received_ms, R"(,"input_bytes":)", number_json(call.input_bytes),
             R"(,"crashes":)", call.crashes, R"(,"proof":)", proof_json(result), R"(,"error":)",
             error_json(result), "}\n"));
  if (call.result) remove_quietly(path_of(call.id, kInput));
}

void CallStore::remove(const CallId& id) const {
  for (const std::string_view extension : {kRecord, kInput}) remove_quietly(path_of(id, extension));
}

}  // namespace cuzk::lotus
